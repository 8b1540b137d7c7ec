#include "models/walk/extrapolation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace winnow::model {
namespace {

/// A loop that data may end is extrapolated only once no lane has left it for this long.
constexpr int kPatience = 24;
/// A loop is short if it has at most this many iterations left, which issue at most this many instructions in all.
constexpr int kShortLoop = 24, kLittleWork = 2048;
constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

/// How many consecutive iterations are walked to stand for the rest: enough for small strides to use up a sector, and
/// fewer the more an iteration costs to walk.
int window_of(const Loop& loop) {
  if (loop.height > 0) return loop.height > 1 ? 1 : 2;
  return loop.issued <= 48 ? 8 : loop.issued <= 256 ? 4 : 2;
}

/// The first k for which the comparison of `margin + k * slope` with 0 comes out otherwise than now, or kNever.
int64_t steps_to_flip(Mode mode, int64_t margin, int64_t slope) {
  constexpr int64_t kHuge = int64_t{1} << 60;
  if (slope == 0 || std::abs(margin) > kHuge || std::abs(slope) > kHuge) return kNever;
  if (mode == Mode::eq || mode == Mode::ne) {
    if (margin == 0) return 1;
    return margin % slope == 0 && margin / slope < 0 ? -margin / slope : kNever;
  }
  if (mode == Mode::le || mode == Mode::gt) --margin;
  if (margin < 0) return slope > 0 ? (-margin + slope - 1) / slope : kNever;
  return slope < 0 ? margin / -slope + 1 : kNever;
}

}  // namespace

void Margin::record(const Instruction& comparison, const Lanes& left, const Lanes& right) {
  const int width = bits_of(comparison.type);
  const bool wraps = is_signed(comparison.type) || comparison.mode == Mode::eq || comparison.mode == Mode::ne;
  const auto widened = [&](uint64_t value) {
    return wraps ? static_cast<uint64_t>(sign_extended(value, width)) : value & ~uint64_t{0} >> (64 - width);
  };
  earlier = latest;
  for (int lane = 0; lane < kLanes; ++lane)
    latest[lane] = static_cast<int64_t>(widened(left[lane]) - widened(right[lane]));
  known = left.known & right.known;
  ++executions;
}

void Extrapolation::observe(const LoopState& state) {
  if (iteration_ == 0)
    for (const int slot : loop_.carried)
      if (program_.slot_needed[slot] <= detail_) motions_.push_back({slot, {}, {}});
  if (observed_ == 0)
    for (const auto* tests : {&loop_.linear_exits, &loop_.linear_guards})
      for (const Loop::LinearTest& test : *tests)
        state.margins[program_.instructions[test.instruction].linear_test].executions = 0;
  for (Motion& motion : motions_) {
    const Lanes& now = state.registers[motion.slot];
    const int width = program_.slot_bits[motion.slot];
    Lanes stride;
    stride.uniform = now.uniform && motion.previous.uniform;
    stride.known = kAllLanes;
    motion.steady = observed_ >= 2;
    for (int lane = 0; lane < (stride.uniform && motion.stride.uniform ? 1 : kLanes); ++lane) {
      stride.values[lane] = sign_extended(now[lane] - motion.previous[lane], width);
      const bool counts = (stride.uniform && motion.stride.uniform) || (state.active >> lane & 1) != 0;
      motion.steady = motion.steady && (!counts || stride.values[lane] == motion.stride[lane]);
    }
    motion.stride.assign(stride, kAllLanes);
    motion.previous.assign(now, kAllLanes);
  }
  last_work_ = state.work - std::exchange(work_so_far_, state.work);
  ++observed_;
}

std::optional<Extrapolation::Flips> Extrapolation::flips_of(const Loop::LinearTest& test,
                                                            const LoopState& state) const {
  const Instruction& comparison = program_.instructions[test.instruction];
  const Margin& margin = state.margins[comparison.linear_test];
  const auto steady = [&](int slot) {
    const auto motion = std::ranges::find(motions_, slot, &Motion::slot);
    return motion != motions_.end() && motion->steady;
  };
  if (margin.executions < 2 || (margin.known & state.active) != state.active ||
      !std::ranges::all_of(test.carried, steady))
    return std::nullopt;
  Flips flips{.first = kNever, .last = 0};
  for_lanes(state.active, [&](int lane) {
    const auto slope =
        static_cast<int64_t>(static_cast<uint64_t>(margin.latest[lane]) - static_cast<uint64_t>(margin.earlier[lane]));
    const int64_t steps = steps_to_flip(comparison.mode, margin.latest[lane], slope);
    flips = {std::min(flips.first, steps), std::max(flips.last, steps)};
  });
  return flips;
}

int64_t Extrapolation::iterations_alike(const LoopState& state, bool& all_exits_known) const {
  int64_t alike = kNever;
  for (const Loop::LinearTest& test : loop_.linear_exits) {
    const std::optional<Flips> flips = flips_of(test, state);
    all_exits_known = all_exits_known && flips;
    if (flips) alike = std::min(alike, flips->first);
  }
  if (alike == kNever) return kNever;
  // A guard ends a stretch only when all lanes have crossed it, so that it cannot cut the loop once for each.
  for (const Loop::LinearTest& test : loop_.linear_guards)
    if (const std::optional<Flips> flips = flips_of(test, state)) alike = std::min(alike, flips->last - 1);
  return alike;
}

void Extrapolation::plan(const LoopState& state) {
  bool all_exits_known = !loop_.has_other_exits;
  const int64_t remaining = iterations_alike(state, all_exits_known);
  const int window = window_of(loop_);
  if (remaining == kNever || remaining <= window + 2 || (!all_exits_known && steady_mask_for_ < kPatience)) return;
  // A window would hide which lines of a short loop, as over the rows of a tile, a neighbouring block touches too.
  if (detail_ != Detail::control && remaining <= kShortLoop &&
      static_cast<double>(remaining) * last_work_ <= kLittleWork)
    return;
  exact_ = exact_ && all_exits_known;
  // The work of an iteration may grow or shrink, as in a triangle, and by steps that the first ones do not show. So the
  // window lies in the middle. One iteration warms it up.
  const int64_t skipped = remaining - window - 2;
  schedule_.push_back({skipped - skipped / 2, 0});
  schedule_.insert(schedule_.end(), window, {0, static_cast<double>(remaining) / window});
  schedule_.push_back({skipped / 2, 0});
}

void Extrapolation::jump(const LoopState& state, int64_t iterations) {
  for (const Motion& motion : motions_) {
    Lanes& value = state.registers[motion.slot];
    exact_ = exact_ && motion.steady;
    if (!motion.steady) continue;
    const uint64_t mask = ~uint64_t{0} >> (64 - program_.slot_bits[motion.slot]);
    Lanes moved;
    moved.known = value.known;
    moved.uniform = value.uniform && motion.stride.uniform;
    for (int lane = 0; lane < (moved.uniform ? 1 : kLanes); ++lane)
      moved.values[lane] = (value[lane] + motion.stride[lane] * iterations) & mask;
    value.assign(moved, state.active);
  }
}

double Extrapolation::begin_iteration(const LoopState& state) {
  steady_mask_for_ = state.active == last_mask_ ? steady_mask_for_ + 1 : 0;
  last_mask_ = state.active;
  if (schedule_.empty() && !loop_.linear_exits.empty()) {
    observe(state);
    if (observed_ > 2) plan(state);
  }
  ++iteration_;
  if (schedule_.empty()) return 1;
  const Step step = schedule_.back();
  schedule_.pop_back();
  if (step.jump > 0) jump(state, step.jump);
  observed_ = 0;
  return step.weight;
}

}  // namespace winnow::model
