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

std::optional<std::string> needed_input_left_out(const Launch& launch, const Run& standard, const Run& variant,
                                                 const Workload& workload, RunOptions options, Hints& hints) {
  const Marker last_inputs = marker_of_last_inputs(standard, workload);
  options.marker = [&](Place place) -> Marks {
    if (place.region >= workload.buffers.size()) return 0;
    const Cell* wanted = standard.memory.regions()[place.region].find(place.offset);
    if (!wanted || wanted->read_at == 0 || wanted->written_at != 0) return 0;
    const Cell* got = variant.memory.regions()[place.region].find(place.offset);
    return got && got->is_set ? last_inputs(place) & ~variant.used : mark_of(place.region);
  };
  std::map<size_t, int64_t> suspects;
  for (size_t i = 0; i < workload.buffers.size(); ++i)
    if (const std::optional<int64_t> offset = first_marked(standard, i, options.marker)) suspects[i] = *offset;
  if (suspects.empty()) return std::nullopt;

  const Marks needed = run_launch(launch, workload, options, hints, 1)->used;
  for (const auto& [buffer, offset] : suspects)
    if ((needed & mark_of(buffer)) != 0) return standard.memory.regions()[buffer].element_name(offset);
  return std::nullopt;
}

}  // namespace winnow::witness
