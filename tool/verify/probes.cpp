#include "verify/probes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/space.hpp"

namespace winnow::verify {
namespace {

/// A scalar is probed up to `kReach` times its tuned value. A size goes at least to `kLeastSizeReach`, and any other
/// scalar to `kLeastReach`.
constexpr int64_t kReach = 32, kLeastSizeReach = 1 << 16, kLeastReach = 1 << 10;
/// A size with no tile of its own is still tried with a few rows.
constexpr int64_t kLeastBase = 3;
/// Of the comparisons that differ between threads, this many turning points are tried on each axis.
constexpr size_t kMostThreadTurns = 12, kMostLargeThreadTurns = 3;
/// A launch of one block hides most faults, so each outcome of a comparison is also tried on this many elements.
constexpr double kSeveralBlocks = 8192;
/// On each axis, this many coordinates of failed points are tried again within the conditions.
constexpr size_t kMostSuspects = 6;
/// Values that are drawn for a size, for another scalar, whose probes cost less, and for one that has a condition.
constexpr int kDrawnSizes = 8, kDrawnScalars = 32, kDrawnWithinGuard = 40;
constexpr size_t kCorners = 36;
constexpr size_t kJointPoints = 24, kPairCandidates = 400, kMostPairPoints = 48, kMostPairedComparisons = 24;

class Chooser {
 public:
  Chooser(const Domain& domain, std::span<const Expr> conditions, const Outcomes& outcomes)
      : domain_(domain), conditions_(conditions), outcomes_(outcomes) {}

  ProbePlan run() {
    probes_.base = lowered(domain_.tuned());
    probes_.all = {probes_.base};
    for (size_t axis = 0; axis < domain_.axes.size(); ++axis) sweep(axis);
    add_neighbours();
    add_suspects();
    add_joint_points();
    add_corners();
    add_pairs();
    add_large_points();
    return std::move(probes_);
  }

 private:
  bool admits(const Point& point) const {
    const Bindings values = domain_.values_at(point);
    return all_hold(conditions_, values) && all_hold(domain_.requirements, values) &&
           domain_.volume(point) <= domain_.largest_volume;
  }

  bool is_small(const Point& point) const {
    return domain_.volume(point) <= std::max(kSmallVolume, domain_.volume(probes_.base));
  }

  int64_t reach(const Axis& axis) const {
    const int64_t size = std::min(std::abs(axis.tuned), axis.most() / kReach);
    return std::min(axis.most(), std::max(kReach * size, axis.is_size ? kLeastSizeReach : kLeastReach));
  }

  /// The point with one coordinate at `wanted`, or else as near as the conditions allow. `upward` says which side is
  /// tried first. If a condition ties another scalar to this one, that one moves along.
  std::optional<Point> moved(const Point& from, size_t axis, int64_t wanted, bool upward = true) const {
    const Axis& along = domain_.axes[axis];
    std::vector<int64_t> tries = {wanted};
    const auto round_to = [&](int64_t modulus, int64_t remainder) {
      if (modulus < 2 || std::abs(wanted) > along.most() - 2 * modulus) return;
      const int64_t below = wanted - ((wanted - remainder) % modulus + modulus) % modulus;
      tries.insert(tries.end(),
                   {upward && below != wanted ? below + modulus : below, upward ? below : below + modulus});
    };
    for (const int64_t modulus : along.moduli) round_to(modulus, along.tuned % modulus);
    for (size_t other = 0; other < from.size() && !along.moduli.empty(); ++other)
      if (other != axis && !domain_.axes[other].moduli.empty() && from[other] <= kLeastSizeReach)
        round_to(from[other], 0);
    for (const int64_t value : tries) {
      if (value < (along.is_size ? std::min<int64_t>(1, along.tuned) : along.least()) || value > along.most()) continue;
      Point point = from;
      point[axis] = value;
      if (admits(point)) return point;
      for (size_t other = 0; other < point.size(); ++other) {
        if (other == axis || !are_tied(along, domain_.axes[other])) continue;
        point[other] = value;
        if (admits(point)) return point;
      }
    }
    return std::nullopt;
  }

  /// Whether a condition or a requirement bounds one of two integer scalars by the other, as `cols <= pitch` does.
  bool are_tied(const Axis& first, const Axis& second) const {
    const auto ties = [&](const Expr& condition) {
      return condition.operands().size() == 2 &&
             condition.operands()[0].mentions({first.name}) + condition.operands()[1].mentions({first.name}) == 1 &&
             condition.operands()[1].op() == Op::name && condition.mentions({second.name});
    };
    return !is_real(first.type) && !is_real(second.type) &&
           (std::ranges::any_of(conditions_, ties) || std::ranges::any_of(domain_.requirements, ties));
  }

  /// The point with each size but `kept` as small as it can be and still fill whole tiles.
  Point lowered(Point point, std::optional<size_t> kept = {}) const {
    // A second round lowers what had to stay above another scalar in the first.
    for (int round = 0; round < 2; ++round)
      for (size_t axis = 0; axis < point.size(); ++axis) {
        const Axis& along = domain_.axes[axis];
        if (!along.is_size || is_real(along.type) || axis == kept) continue;
        for (int64_t size = (kLeastBase + along.period - 1) / along.period * along.period; size < point[axis];
             size *= 2) {
          const std::optional<Point> lower = moved(point, axis, size);
          if (lower && (*lower)[axis] < point[axis] && (!kept || (*lower)[*kept] == point[*kept])) point = *lower;
        }
      }
    return point;
  }

  void add_neighbours() {
    const Point& base = probes_.base;
    for (size_t axis = 0; axis < base.size(); ++axis)
      for (const int64_t step : {int64_t{1}, domain_.axes[axis].period / 2, domain_.axes[axis].period - 1}) {
        const std::optional<Point> point =
            domain_.axes[axis].is_size ? moved(base, axis, base[axis] + step) : std::nullopt;
        if (!point || (*point)[axis] <= base[axis] || (*point)[axis] >= 2 * base[axis]) continue;
        probes_.all.insert(*point);
        probes_.neighbours.insert(*point);
      }
  }

  /// The conditions blame each failure on some of its coordinates. It may have been due to another, so each of those is
  /// tried within the conditions too. So is each tuned coordinate, which may have passed only because it is large.
  void add_suspects() {
    const Point tuned = domain_.tuned();
    if (tuned.size() < 2) return;
    for (size_t axis = 0; axis < tuned.size(); ++axis) {
      std::set<int64_t> suspects;
      for (const Point& point : outcomes_.failed)
        if (!swept_[axis].contains(point[axis]) && suspects.size() < kMostSuspects) suspects.insert(point[axis]);
      suspects.insert(tuned[axis]);
      for (const int64_t value : suspects) {
        const std::optional<Point> point = moved(tuned, axis, value);
        if (!point || (*point)[axis] != value) continue;
        const Point small = lowered(*point, axis);
        if (domain_.volume(small) <= kAimedGrowth * kSmallVolume) add_aimed(small);
      }
    }
  }

  void add_aimed(const Point& point) {
    probes_.all.insert(point);
    probes_.aimed.insert(point);
  }

  /// Coordinates that are worth a try if they are cheap.
  std::set<int64_t> usual_values(size_t axis) const {
    const Axis& along = domain_.axes[axis];
    std::set<int64_t> values = {0, along.tuned, probes_.base[axis]};
    if (is_real(along.type)) {
      const double tuned = along.value_at(along.tuned).real();
      for (const double value : {1.0, 0.5, tuned, tuned / 16, tuned / 2, 2 * tuned, 16 * tuned})
        values.insert({along.coordinate_of(value), along.coordinate_of(-value)});
      return values;
    }
    for (int64_t small = -2; small <= 8; ++small) values.insert({small, small * probes_.base[axis]});
    for (int64_t power = 8; power <= reach(along) && power < along.most() / 2; power *= 2)
      values.insert({power - 1, power, power + 1, power + power / 2 - 1});
    for (const int64_t modulus : along.moduli) values.insert({modulus, 3 * modulus});
    if (!along.is_size) values.insert({-along.tuned, -reach(along), reach(along)});
    std::erase_if(values, [&](int64_t value) { return value > reach(along); });
    return values;
  }

  /// Moves the base along one axis. It must be called for each axis in turn, since it appends to the tables by axis.
  void sweep(size_t axis) {
    add_usual_points(axis);
    add_drawn_points(axis);
    if (!domain_.axes[axis].is_size) add_extreme_points(axis);
    aim_at_comparisons(axis);
  }

  void add_usual_points(size_t axis) {
    std::set<int64_t>& tried = swept_.emplace_back();
    for (const int64_t value : usual_values(axis))
      if (const std::optional<Point> point = moved(probes_.base, axis, value); point && is_small(*point)) {
        probes_.all.insert(*point);
        tried.insert((*point)[axis]);
      }
  }

  /// The usual values are all near powers of two, where a reciprocal or a sum of steps is exact. These lie anywhere
  /// between them. A condition may only seem to explain failures that are scattered, so its axes get many more.
  void add_drawn_points(size_t axis) {
    const Axis& along = domain_.axes[axis];
    const std::vector<int64_t> usual(swept_[axis].begin(), swept_[axis].end());
    const bool is_guarded =
        std::ranges::any_of(conditions_, [&](const Expr& condition) { return condition.mentions({along.name}); });
    // What a scalar that is no size does wrong may take many elements to show.
    const Point roomy = along.is_size ? probes_.base : grown(probes_.base, size_axes(), kSeveralBlocks);
    int wanted = is_guarded ? kDrawnWithinGuard : along.is_size ? kDrawnSizes : kDrawnScalars;
    for (int attempts = 4 * wanted; usual.size() > 1 && wanted > 0 && attempts > 0; --attempts) {
      const size_t gap = draw(random_, usual.size() - 1);
      double value =
          std::lerp(along.value_at(usual[gap]).real(), along.value_at(usual[gap + 1]).real(), draw_real(random_));
      // Programs pass values such as 0.1, whose multiples come within a rounding error of whole numbers.
      if (is_real(along.type) && attempts % 2 == 0) value = std::round(10 * value) / 10;
      const std::optional<Point> point =
          moved(roomy, axis, is_real(along.type) ? along.coordinate_of(value) : std::llround(value));
      if (!point || !is_small(*point) || !probes_.all.insert(*point).second) continue;
      swept_[axis].insert((*point)[axis]);
      --wanted;
    }
  }

  /// The ends of the scalar's type, and each bit beyond its reach, since any bit may be a flag.
  void add_extreme_points(size_t axis) {
    const Axis& along = domain_.axes[axis];
    std::set<int64_t> far = {along.least(), along.most()};
    for (int64_t bit = reach(along); !is_real(along.type) && bit <= along.most() / 2 && bit < INT32_MAX; bit *= 2)
      far.insert(static_cast<int64_t>(std::bit_ceil<uint64_t>(bit + 1)));
    for (const int64_t value : far) {
      const std::optional<Point> point = moved(probes_.base, axis, value);
      if (point && probes_.all.insert(*point).second) probes_.extreme.insert(*point);
    }
  }

  /// Aims at every turn of a comparison that all threads share, and at a few of those that differ between threads.
  void aim_at_comparisons(size_t axis) {
    const Point& base = probes_.base;
    std::set<int64_t>& uniform_turns = uniform_turns_.emplace_back();
    std::set<int64_t> thread_turns;
    for (const Comparison& comparison : domain_.comparisons)
      for (const int64_t turn : turning_points(domain_, comparison, base, axis))
        (comparison.uniform ? uniform_turns : thread_turns).insert(turn);
    for (const Comparison& comparison : domain_.comparisons)
      for (const int64_t root : recurring_roots(domain_, comparison, base, axis))
        uniform_turns.insert({root, root + 1});
    for (const int64_t turn : uniform_turns) aim_at(axis, turn);
    size_t small = 0, large = 0;
    // The highest first, since the low ones are among the usual values.
    for (auto turn = thread_turns.rbegin(); turn != thread_turns.rend(); ++turn) {
      if (thread_turns.contains(*turn + 1)) continue;
      const std::optional<Point> point = moved(base, axis, *turn);
      if (!point) continue;
      const bool is_within_quota = is_small(*point) ? ++small <= kMostThreadTurns : ++large <= kMostLargeThreadTurns;
      if (is_within_quota) aim_at(axis, *turn);
    }
  }

  /// Adds the points on both sides of a turn.
  void aim_at(size_t axis, int64_t turn) {
    const Axis& along = domain_.axes[axis];
    for (const bool after : {false, true}) {
      const std::optional<Point> point = moved(probes_.base, axis, after ? turn : turn - 1, after);
      if (!point) continue;
      probes_.all.insert(*point);
      (along.is_size || std::abs(turn) <= reach(along) ? probes_.aimed : probes_.extreme).insert(*point);
    }
  }

  /// Every axis gets one of its values in `choices`, in a random order.
  Point random_point(const std::vector<std::set<int64_t>>& choices, bool only_small) {
    std::vector<size_t> order(domain_.axes.size());
    std::iota(order.begin(), order.end(), 0);
    shuffle(order, random_);
    Point point = probes_.base;
    for (const size_t axis : order)
      for (int attempt = 0; attempt < 4 && !choices[axis].empty(); ++attempt) {
        const int64_t value =
            *std::next(choices[axis].begin(), static_cast<std::ptrdiff_t>(draw(random_, choices[axis].size())));
        const std::optional<Point> next = moved(point, axis, value);
        if (!next || (only_small && !is_small(*next))) continue;
        point = *next;
        break;
      }
    return point;
  }

  /// Small points at which all axes leave the base together.
  void add_joint_points() {
    for (size_t i = 0; domain_.axes.size() > 1 && i < kJointPoints; ++i) probes_.all.insert(random_point(swept_, true));
  }

  /// Ascending: the coordinates on one axis that the envelope may come to hold, as far as they give small launches.
  std::vector<int64_t> small_range(size_t axis) const {
    std::set<int64_t> values = swept_[axis];
    values.insert(probes_.base[axis]);
    for (const Point& passed : outcomes_.passed) {
      Point point = probes_.base;
      point[axis] = passed[axis];
      const bool is_extreme = point[axis] > reach(domain_.axes[axis]) || point[axis] < -reach(domain_.axes[axis]);
      if (!is_extreme && admits(passed) && is_small(point)) values.insert(point[axis]);
    }
    return {values.begin(), values.end()};
  }

  /// Each axis is bounded by itself, but a limit may be on their product, as that of a halo is. So the ends of their
  /// ranges are tried together, and the values halfway there, which tell how far to draw back.
  void add_corners() {
    if (domain_.axes.size() < 2) return;
    std::vector<std::set<int64_t>> ends, halfway;
    for (size_t axis = 0; axis < domain_.axes.size(); ++axis) {
      const std::vector<int64_t> range = small_range(axis);
      const size_t base = std::ranges::find(range, probes_.base[axis]) - range.begin();
      ends.push_back({range.front(), range.back()});
      halfway.push_back({range[base / 2], range[(base + range.size()) / 2]});
    }
    for (size_t i = 0; i < kCorners; ++i) probes_.all.insert(random_point(i % 3 == 0 ? halfway : ends, true));
  }

  /// The coordinates on one axis that `add_pairs` combines: the base's, and each side of each uniform turn.
  std::set<int64_t> sides_of_turns(size_t axis) const {
    const Axis& along = domain_.axes[axis];
    std::set<int64_t> sides = {probes_.base[axis]};
    for (const int64_t turn : uniform_turns_[axis])
      if (is_real(along.type) || along.is_size || std::abs(turn) <= reach(along)) sides.insert({turn - 1, turn});
    if (!along.is_size) return sides;
    // The same remainders at sizes that take several blocks.
    for (const int64_t power : {128, 8192}) {
      sides.insert(power + 1);
      for (const int64_t turn : uniform_turns_[axis])
        if (turn >= 0 && turn <= power) sides.insert({power, power + turn - 1, power + turn});
    }
    return sides;
  }

  /// A branch may need two scalars to be just so. Any two comparisons are tried with all the outcomes that they can
  /// have.
  void add_pairs() {
    std::vector<Comparison> uniform;
    std::ranges::copy_if(domain_.comparisons, std::back_inserter(uniform), &Comparison::uniform);
    if (domain_.axes.size() < 2) return;
    uniform.resize(std::min(uniform.size(), kMostPairedComparisons));
    // Each entry is two comparisons, their outcomes, and whether the launch was large enough for several blocks.
    std::set<std::array<size_t, 5>> seen;
    // Enters a point's pairs of outcomes in `seen`, and returns whether any of them is new.
    const auto shows_more = [&](const Point& point) {
      const Bindings values = domain_.values_at(point);
      std::vector<size_t> outcomes;
      for (const Comparison& comparison : uniform) {
        const double difference = comparison.difference.evaluate(values).value_or(0).real();
        outcomes.push_back(difference == 0 ? 0 : difference > 0 || comparison.equality ? 1 : 2);
      }
      const size_t before = seen.size();
      const size_t is_substantial = domain_.volume(point) >= kSeveralBlocks ? 1 : 0;
      for (size_t i = 0; i < uniform.size(); ++i)
        for (size_t j = 0; j <= i; ++j) seen.insert({i, j, outcomes[i], outcomes[j], is_substantial});
      return seen.size() > before;
    };
    std::ranges::for_each(probes_.all, shows_more);
    std::vector<std::set<int64_t>> sides(domain_.axes.size());
    for (size_t axis = 0; axis < sides.size(); ++axis) sides[axis] = sides_of_turns(axis);
    std::set<std::pair<double, Point>> candidates;
    for (size_t i = 0; i < kPairCandidates; ++i) {
      const Point point = random_point(sides, false);
      candidates.emplace(domain_.volume(point), point);
    }
    size_t added = 0;
    for (const auto& [volume, point] : candidates) {
      if (added == kMostPairPoints || !shows_more(point)) continue;
      add_aimed(point);
      ++added;
    }
  }

  /// The sizes among `growing` rise in turns, until the volume would pass `volume`.
  Point grown(Point point, const std::vector<size_t>& growing, double volume) const {
    for (const double factor : {2.0, 1.4, 1.2, 1.1, 1.04, 1.02, 1.01})
      for (bool rose = true; rose;) {
        rose = false;
        for (const size_t axis : growing) {
          const double wanted = std::min(std::ceil(factor * static_cast<double>(point[axis])),
                                         static_cast<double>(reach(domain_.axes[axis])));
          const std::optional<Point> next = moved(point, axis, static_cast<int64_t>(wanted));
          if (!next || (*next)[axis] <= point[axis] || domain_.volume(*next) > volume) continue;
          point = *next;
          rose = true;
        }
      }
    return point;
  }

  std::vector<size_t> size_axes() const {
    std::vector<size_t> sizes;
    for (size_t axis = 0; axis < domain_.axes.size(); ++axis)
      if (domain_.axes[axis].is_size && !is_real(domain_.axes[axis].type)) sizes.push_back(axis);
    return sizes;
  }

  void add_large_points() {
    const std::vector<size_t> sizes = size_axes();
    const Point tuned = domain_.tuned();
    const double volume = domain_.volume(tuned);
    for (const size_t axis : sizes) {
      // A long and narrow shape, and the same made as wide as it can be.
      const Point longest = grown(probes_.base, {axis}, domain_.largest_volume);
      probes_.all.insert({longest, grown(longest, sizes, domain_.largest_volume)});
      for (int64_t length = longest[axis] / 4; length > 0; length /= 4)
        if (const std::optional<Point> point = moved(probes_.base, axis, length); point && !is_small(*point))
          probes_.all.insert(*point);
      // A flat shape, whose other sizes together are as large as they can be.
      std::vector<size_t> others = sizes;
      std::erase(others, axis);
      if (const std::optional<Point> flat = moved(probes_.base, axis, 1); flat && others.size() > 1)
        probes_.all.insert(grown(*flat, others, domain_.largest_volume));
      if (const std::optional<Point> beside = moved(tuned, axis, tuned[axis] - 1, false)) probes_.all.insert(*beside);
    }
    probes_.all.insert(grown(probes_.base, sizes, volume / 16));
    for (const double growth : {2.0, 4.0, 8.0, 16.0})
      probes_.all.insert(grown(tuned, sizes, std::min(growth * volume, domain_.largest_volume)));
    probes_.all.insert(grown(tuned, sizes, domain_.largest_volume));
  }

  const Domain& domain_;
  std::span<const Expr> conditions_;
  const Outcomes& outcomes_;
  Random random_{0};
  ProbePlan probes_;
  std::vector<std::set<int64_t>> swept_;          ///< By axis: the coordinates of its small probes.
  std::vector<std::set<int64_t>> uniform_turns_;  ///< By axis: where the comparisons that all threads share turn.
};

}  // namespace

ProbePlan choose_probes(const Domain& domain, std::span<const Expr> conditions, const Outcomes& outcomes) {
  return Chooser(domain, conditions, outcomes).run();
}

}  // namespace winnow::verify
