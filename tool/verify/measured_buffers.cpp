// A captured buffer has the size that it happened to have. To try other sizes, and to tell at a launch whether two
// buffers overlap, its count must be a formula. So the witness measures how far the default reaches into it, with each
// scalar halved in turn. The formula is a guess, which every probe then tests: the default must stay within it.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "verify/subject.hpp"

namespace winnow::verify {
namespace {

constexpr int64_t kWorkLimit = 40'000'000;
constexpr int64_t kUnboundedBytes = int64_t{1} << 38;
/// Each probe sends its inputs to the GPU, so they repeat after this many bytes unless they steer the kernel.
constexpr size_t kKeptBytes = size_t{1} << 18;

}  // namespace

/// One for each place in that buffer that a pointer points to, reaching as far as the next.
std::vector<Subject::Measured> Subject::split(size_t buffer) const {
  const Buffer& whole = tuned_.buffers[buffer];
  std::map<size_t, Names> places;
  for (const auto& [name, index] : tuned_.buffer_of) {
    if (index != buffer) continue;
    const Slot& slot = *find_slot(kernel_, name);
    if (slot.kind != Slot::Kind::pointer || slot.texture || tuned_.displacement_of.at(name) >= whole.bytes()) return {};
    places[tuned_.displacement_of.at(name)].insert(name);
  }
  std::vector<Measured> parts;
  for (auto place = places.begin(); place != places.end(); ++place) {
    const auto& [start, pointers] = *place;
    const size_t bytes = (std::next(place) == places.end() ? whole.bytes() : std::next(place)->first) - start;
    const auto add = [&, start = start](const Names& names) {
      Buffer part = whole;
      part.name = *names.begin();
      const bool steers =
          std::ranges::any_of(names, [&](const std::string& name) { return flow_.steering.contains(name); });
      const size_t kept = steers ? bytes : std::min(bytes, kKeptBytes * part.layout.size);
      if (whole.contents) part.contents = std::make_shared<const std::string>(whole.contents->substr(start, kept));
      parts.push_back(
          {std::move(part), bytes / whole.layout.size, names, static_cast<int64_t>(bytes / whole.layout.size)});
    };
    if (std::ranges::any_of(pointers, [&](const std::string& name) { return may_write(*find_slot(kernel_, name)); }))
      add(pointers);
    else
      for (const std::string& name : pointers) add({name});
  }
  return parts;
}

/// How many bytes of each measured buffer a few blocks of the default reach. None if it cannot be run.
std::optional<std::vector<uint64_t>> Subject::measure_ends(const Point& point, bool& indirect) const {
  Workload workload;
  try {
    workload = workload_at(point);
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<size_t> buffers;
  for (const Measured& one : measured_) {
    buffers.push_back(workload.buffer_of.at(one.buffer.name));
    workload.buffers[buffers.back()].count = kUnboundedBytes / one.buffer.layout.size;
  }
  const std::optional<witness::Launch> launch = launch_of(standard_, workload);
  if (!launch || std::ranges::min(launch->invocation.grid) < 1 || std::ranges::min(launch->invocation.block) < 1)
    return std::nullopt;
  witness::Hints hints;
  const auto run = witness::run_launch(*launch, workload, {.whole_grid = false, .work_limit = kWorkLimit}, hints, 0);
  if (run->stop) return std::nullopt;
  indirect = indirect || run->indirect || !hints.concrete.empty();
  std::vector<uint64_t> ends;
  ends.reserve(buffers.size());
  for (const size_t buffer : buffers) ends.push_back(run->memory.regions()[buffer].end);
  return ends;
}

void Subject::measure_buffers() {
  std::vector<Measured> parts;
  for (size_t buffer = 0; buffer < tuned_.buffers.size(); ++buffer)
    if (tuned_.buffers[buffer].count > 1 && count_of(tuned_, buffer).constant())
      std::ranges::move(split(buffer), std::back_inserter(parts));
  measured_ = std::move(parts);
  bool indirect = false;
  const auto ends = measured_.empty() ? std::nullopt : measure_ends(domain_.tuned(), indirect);
  std::vector<Expr> counts;
  for (size_t i = 0; ends && i < measured_.size(); ++i) {
    const int64_t room = measured_[i].room;
    const auto used =
        static_cast<int64_t>(((*ends)[i] + measured_[i].buffer.layout.size - 1) / measured_[i].buffer.layout.size);
    // A few blocks may stop a little short of the end. Far short, the rest of the allocation is someone else's.
    if (used <= room) counts.emplace_back(!indirect && used > 0 && used < room / 2 ? used : room);
  }
  if (counts.size() != measured_.size()) return measured_.clear();

  std::vector<Expr> factors(counts.size(), 1);
  std::vector<int64_t> divisors(counts.size(), 1);
  for (size_t axis = 0; axis < domain_.axes.size() && !counts.empty(); ++axis) {
    const Axis& along = domain_.axes[axis];
    Point halved = domain_.tuned();
    halved[axis] /= 2;
    const auto shorter = is_real(along.type) || along.tuned < 2 ? std::nullopt : measure_ends(halved, indirect);
    for (size_t i = 0; shorter && i < counts.size(); ++i) {
      const double ratio = (*shorter)[i] > 0 ? static_cast<double>((*ends)[i]) / static_cast<double>((*shorter)[i]) : 1;
      const double degree =
          std::log(ratio) / std::log(static_cast<double>(along.tuned) / static_cast<double>(halved[axis]));
      for (int64_t power = std::llround(degree); power > 0 && divisors[i] < kUnboundedBytes / along.tuned; --power) {
        const int64_t count = counts[i].constant()->integer(), common = std::gcd(count, along.tuned);
        counts[i] = count / common;
        divisors[i] *= along.tuned / common;
        factors[i] = factors[i] * Expr::name(along.name);
      }
    }
  }
  for (size_t i = 0; i < counts.size(); ++i)
    measured_[i].count =
        divisors[i] == 1 ? counts[i] * factors[i] : Expr::make(Op::ceil_div, {counts[i] * factors[i], divisors[i]});
}

}  // namespace winnow::verify
