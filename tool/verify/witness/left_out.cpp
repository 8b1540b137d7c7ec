#include "verify/witness/left_out.hpp"

namespace winnow::witness {
namespace {

/// Beyond eight buffers, several share a mark.
Marks mark_of(size_t buffer) { return static_cast<Marks>(1U << buffer % 8); }

/// The lowest offset, on the pages that a run has touched of a buffer, that gets a mark.
std::optional<int64_t> first_marked(const Run& run, size_t buffer, const Marker& marker) {
  const Region& region = run.memory.regions()[buffer];
  std::optional<int64_t> first;
  for (const auto& [number, page] : region.pages)
    for (uint64_t i = 0; i < Region::kPageCells; ++i) {
      const auto offset = static_cast<int64_t>((number * Region::kPageCells + i) * region.cell_bytes);
      if ((!first || offset < *first) && marker({buffer, offset}) != 0) first = offset;
    }
  return first;
}

/// The workload with one value in all its inputs or, without a value, with their own contents.
Workload with_inputs(Workload workload, const Run& standard, std::optional<double> value) {
  for (size_t i = 0; i < workload.buffers.size(); ++i)
    if (!standard.memory.regions()[i].written)
      workload.buffers[i].twist = value ? Twist{Twist::Kind::uniform, *value, *value} : Twist();
  return workload;
}

/// The name of the first suspect in a buffer whose suspects the default uses. `variants` are runs of the variant.
std::optional<std::string> needed_suspect(Ran standard, std::span<const Run* const> variants, const Workload& workload,
                                          RunOptions options, Hints hints) {
  const Marker last_inputs = marker_of_last_inputs(standard.run, workload);
  options.marker = [&](Place place) -> Marks {
    if (place.region >= workload.buffers.size()) return 0;
    const Cell* wanted = standard.run.memory.regions()[place.region].find(place.offset);
    if (!wanted || wanted->read_at == 0 || wanted->written_at != 0) return 0;
    const auto may_use_it = [&](const Run* variant) {
      const Cell* got = variant->memory.regions()[place.region].find(place.offset);
      return got && got->is_set && (last_inputs(place) & ~variant->used) == 0;
    };
    return std::ranges::any_of(variants, may_use_it) ? 0 : mark_of(place.region);
  };
  std::map<size_t, int64_t> suspects;
  for (size_t i = 0; i < workload.buffers.size(); ++i)
    if (const std::optional<int64_t> offset = first_marked(standard.run, i, options.marker)) suspects[i] = *offset;
  if (suspects.empty()) return std::nullopt;

  const Marks needed = run_launch(standard.launch, workload, options, hints, 1)->used;
  for (const auto& [buffer, offset] : suspects)
    if ((needed & mark_of(buffer)) != 0) return standard.run.memory.regions()[buffer].element_name(offset);
  return std::nullopt;
}

}  // namespace

Marker marker_of_last_inputs(const Run& standard, const Workload& workload) {
  std::vector<std::pair<int64_t, int64_t>> last(workload.buffers.size());
  for (size_t i = 0; i < last.size(); ++i) {
    const Region& region = standard.memory.regions()[i];
    const auto end = static_cast<int64_t>(region.end);
    if (!region.written)
      last[i] = {end - std::max<int64_t>(static_cast<int64_t>(region.buffer.layout.size), region.cell_bytes), end};
  }
  return [last = std::move(last)](Place place) -> Marks {
    if (place.region >= last.size()) return 0;
    const auto [first, end] = last[place.region];
    return place.offset >= first && place.offset < end ? mark_of(place.region) : 0;
  };
}

std::optional<std::string> needed_input_left_out(Ran standard, Ran variant, const Workload& workload,
                                                 const RunOptions& options, const Hints& hints) {
  std::vector<const Run*> variants = {&variant.run};
  if (!needed_suspect(standard, variants, workload, options, hints)) return std::nullopt;

  RunOptions known = options;
  known.all_known = true;
  known.marker = marker_of_last_inputs(standard.run, workload);
  Hints own_hints = hints;
  std::vector<std::unique_ptr<Run>> on_other_data;
  for (const std::optional<double> value : std::initializer_list<std::optional<double>>{std::nullopt, 0, 1}) {
    on_other_data.push_back(
        run_launch(variant.launch, with_inputs(workload, standard.run, value), known, own_hints, 2));
    variants.push_back(on_other_data.back().get());
  }
  return needed_suspect(standard, variants, workload, options, hints);
}

}  // namespace winnow::witness
