#include "models/walk/census.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "models/walk/tally.hpp"

namespace winnow::model {
namespace {

/// After a stage of the census has evaluated this many instructions, which takes a few milliseconds, it looks at no
/// more warps or blocks than it must.
constexpr int64_t kStepsPerStage = 60'000, kStepsForScattered = 4 * kStepsPerStage;
constexpr int64_t kMostRefinements = 12;
/// A block counts as near a border if it is within 1/kNearBorder of the grid's length from it.
constexpr int64_t kNearBorder = 32;
/// The strata that a regular grid has along an axis, at most: its first block, its interior and its last block.
constexpr size_t kRegularStrata = 3;
constexpr int kWarpsAtEdge = 16;
constexpr size_t kComparedRequests = 16;
constexpr int kFewestScattered = 16, kMostScattered = 128;

/// Notes the first requests of each global access, and the first that certainly leaves its buffer.
class AddressLog : public Observer {
 public:
  AddressLog(const Program& program, const Memory& memory) : requests(program.instructions.size()), memory_(memory) {}

  void access(int instruction, Space space, const Request& request, bool exact, double /*weight*/) override {
    if (space != Space::global) return;
    if (requests[instruction].size() < kComparedRequests) requests[instruction].push_back(request);
    for_lanes(exact && !stray ? request.active : 0, [&](int lane) {
      const std::optional<Memory::Place> place = memory_.locate(request.addresses[lane]);
      if (!place) return;
      const Region& region = memory_.regions()[place->region];
      if (place->offset < 0 || static_cast<uint64_t>(place->offset + request.width) > region.size)
        stray = fmt::format("it reaches byte {} of '{}', which has {}", place->offset, region.name, region.size);
    });
  }

  std::vector<std::vector<Request>> requests;
  std::optional<std::string> stray;

 private:
  const Memory& memory_;
};

/// The distinct distances from the addresses of some requests to those of the same lanes in others: two at most.
std::set<int64_t> distances_between(std::span<const Request> from, std::span<const Request> to) {
  std::set<int64_t> distances;
  for (size_t i = 0; i < std::min(from.size(), to.size()); ++i)
    for_lanes(from[i].active & to[i].active, [&](int lane) {
      if (distances.size() < 2) distances.insert(static_cast<int64_t>(to[i].addresses[lane] - from[i].addresses[lane]));
    });
  return distances;
}

struct SectorLog : Observer {
  void access(int /*instruction*/, Space space, const Request& request, bool /*exact*/, double /*weight*/) override {
    if (space == Space::global)
      for_lanes(request.active, [&](int lane) { sectors.insert(request.addresses[lane] / kSectorBytes); });
  }
  std::unordered_set<uint64_t> sectors;
};

class Census {
 public:
  Census(const Program& program, const Launch& launch)
      : program_(program), launch_(launch), memory_(program, launch), walker_(program, launch, memory_) {}

  Counts run() {
    const std::vector<Class> classes = sample_classes();
    // The typical block is of the class that does the most work, among those that touch global memory if any do.
    const auto importance = [](const Class& c) { return std::pair(c.effort.accesses > 0, c.blocks * c.effort.total); };
    const BlockIndex index = std::ranges::max_element(classes, {}, importance)->index;
    Effort typical = effort_of(index);
    Counts counts = count_block(index, typical);
    for (const Class& other : classes)
      counts.classes.push_back({.blocks = other.blocks,
                                .work = other.effort.total / typical.total,
                                .data = typical.accesses > 0 ? other.effort.accesses / typical.accesses : 1,
                                .length = other.effort.longest / typical.longest});
    counts.out_of_bounds = look_for_strays();
    counts.unknowns.assign(program_.unknown.begin(), program_.unknown.end());
    const Doubts& doubts = walker_.doubts();
    if (doubts.unknown_branch) counts.unknowns.emplace_back("a branch on data that the walk cannot know");
    if (doubts.unknown_address) counts.unknowns.emplace_back("an address from data that the walk cannot know");
    if (doubts.cut_short) counts.unknowns.emplace_back("a loop that was too long to follow");
    return counts;
  }

 private:
  /// A cheap measure of a block, from a few of its warps: their instructions, those of the longest, and their global
  /// accesses.
  struct Effort {
    double total = 1, longest = 1, accesses = 0;
    bool near(const Effort& other) const {
      return std::abs(total - other.total) <= 0.02 * total && std::abs(accesses - other.accesses) <= 0.1 * accesses;
    }
  };
  /// Blocks of similar effort. The one at `index` stands for all of them.
  struct Class {
    BlockIndex index;
    double blocks;
    Effort effort;
  };
  /// A run of similar blocks along one axis of the grid. The one at `position` stands for all of them.
  struct Stratum {
    int64_t position, blocks;
  };

  /// The first warp, the last, and up to `count - 2` between them.
  std::vector<int> spread_warps(int count) const {
    count = std::min(count, launch_.warps());
    std::vector<int> warps(count);
    for (int i = 1; i < count; ++i) warps[i] = i * (launch_.warps() - 1) / (count - 1);
    return warps;
  }

  /// Only some warps of a last block may have work, which matters where the grid is short.
  bool is_weighty_edge(const BlockIndex& block) const {
    for (size_t axis = 0; axis < 3; ++axis)
      if (block[axis] > 0 && block[axis] == launch_.grid[axis] - 1 && block[axis] < kNearBorder) return true;
    return false;
  }

  const Effort& effort_of(const BlockIndex& block) {
    const auto [entry, added] = efforts_.try_emplace(block);
    Effort& effort = entry->second;
    if (!added) return effort;
    memory_.begin_block();
    const int usual = std::min(3, launch_.warps());
    const int shares =
        is_weighty_edge(block) && walker_.steps() < kStepsPerStage ? std::min(kWarpsAtEdge, launch_.warps()) : usual;
    const auto sample = [&](int warp, double part) {
      AccessCount count(program_);
      const double work = walker_.walk(block, warp, Detail::control, count);
      effort = {effort.total + usual * part * work, std::max(effort.longest, work),
                effort.accesses + usual * part * count.accesses};
    };
    // Each warp stands in the middle of its share of the block, since the first and the last are the least typical.
    for (int i = 0; i < shares; ++i) sample((2 * i + 1) * launch_.warps() / (2 * shares), 1.0 / shares);
    // If they all idle, the block may reach far past the problem's edge, and have its work in the warps before them.
    const int before = launch_.warps() / (2 * shares);
    if (effort.accesses == 0 && before > 0) sample(0, (before + 1) / 2.0 / launch_.warps());
    return effort;
  }

  /// Most grids have an interior and perhaps a partial last block. Where the work varies more than that, up to
  /// `most` further blocks are looked at, each where it varies most, and each stands for those nearest to it.
  std::vector<Stratum> strata_along(size_t axis, int64_t most) {
    const int64_t length = launch_.grid[axis];
    std::map<int64_t, Effort> seen;
    const auto look_at = [&](int64_t position) {
      BlockIndex block = middle();
      block[axis] = std::clamp<int64_t>(position, 0, length - 1);
      seen[block[axis]] = effort_of(block);
    };
    for (const int64_t position : {int64_t{1}, middle()[axis], length - 2, length - 1}) look_at(position);
    if (length <= 3) look_at(0);
    // Blocks at a border may idle, and a few bisections would take that border for a quarter of the grid.
    for (const int64_t edge : {int64_t{1}, length - 2})
      if (length > kNearBorder && !seen.at(edge).near(seen.at(middle()[axis])))
        look_at(edge + (edge == 1 ? 1 : -1) * (length / kNearBorder));
    for (; most > 0; --most) {
      const std::optional<int64_t> position = middle_of_widest_gap(seen);
      if (!position) break;
      look_at(*position);
    }
    return strata_of(seen, length);
  }

  /// The position halfway between the two samples that leave the most in doubt: their difference in work, times the
  /// blocks between them. None if no blocks lie between samples that differ.
  static std::optional<int64_t> middle_of_widest_gap(const std::map<int64_t, Effort>& seen) {
    std::pair<double, int64_t> widest;
    for (auto left = seen.begin(), right = std::next(left); right != seen.end(); left = right++) {
      if (left->second.near(right->second)) continue;
      const double difference = std::abs(left->second.total - right->second.total);
      const auto between = static_cast<double>(right->first - left->first - 1);
      widest = std::max(widest, {difference * between, (left->first + right->first) / 2});
    }
    if (widest.first == 0) return std::nullopt;
    return widest.second;
  }

  /// Joins neighbouring samples of similar effort into strata, which together cover an axis of `length` blocks.
  static std::vector<Stratum> strata_of(const std::map<int64_t, Effort>& seen, int64_t length) {
    std::vector<Stratum> strata;
    int64_t begin = 0;
    for (auto first = seen.begin(), next = first; first != seen.end(); first = next) {
      while (next != seen.end() && next->second.near(first->second)) ++next;
      const int64_t end = next == seen.end() ? length : (std::prev(next)->first + next->first + 1) / 2;
      const auto central = std::min_element(first, next, [&](const auto& a, const auto& b) {
        return std::abs(2 * a.first - begin - end) < std::abs(2 * b.first - begin - end);
      });
      strata.push_back({central->first, end - begin});
      begin = end;
    }
    return strata;
  }

  BlockIndex middle() const {
    return {(launch_.grid[0] - 1) / 2, (launch_.grid[1] - 1) / 2, (launch_.grid[2] - 1) / 2};
  }

  /// Where the work varies all over a plane, a lattice of single warps shows more than whole blocks in rows do. Its
  /// points are the same in every configuration, so that they all err alike.
  std::vector<Class> scattered_classes() {
    constexpr std::array kSteps = {0.7548776662, 0.5698402910, 0.4142135624, 0.6180339887};
    const int64_t limit = walker_.steps() + kStepsForScattered;
    std::vector<Class> classes;
    for (int point = 1; point <= kMostScattered && (walker_.steps() < limit || point <= kFewestScattered); ++point) {
      const auto place = [&](size_t axis, int64_t length) {
        return static_cast<int64_t>(std::fmod(0.5 + point * kSteps[axis], 1) * static_cast<double>(length));
      };
      const BlockIndex index = {place(0, launch_.grid[0]), place(1, launch_.grid[1]), place(2, launch_.grid[2])};
      AccessCount count(program_);
      memory_.begin_block();
      const double work = walker_.walk(index, static_cast<int>(place(3, launch_.warps())), Detail::control, count);
      const auto warps = static_cast<double>(spread_warps(3).size());
      classes.push_back({index, 0, {1 + warps * work, std::max(1.0, work), warps * count.accesses}});
    }
    for (Class& some : classes) some.blocks = launch_.blocks() / static_cast<double>(classes.size());
    return classes;
  }

  std::vector<Class> sample_classes() {
    effort_of(middle());
    const double affordable = static_cast<double>(kStepsPerStage) / static_cast<double>(walker_.steps());
    const auto axes =
        static_cast<double>(std::ranges::count_if(launch_.grid, [](int64_t length) { return length > 1; }));
    const auto most = std::clamp<int64_t>(std::lround(std::pow(affordable, 1 / std::max(1.0, axes))) - 4, 2,
                                          axes > 1 ? kMostRefinements / 2 : kMostRefinements);
    const std::array strata = {strata_along(0, most), strata_along(1, most), strata_along(2, most)};
    irregular_ = std::ranges::any_of(strata, [](const auto& along) { return along.size() > kRegularStrata; });
    if (irregular_ && axes > 1) return scattered_classes();
    std::vector<Class> classes;
    for (const Stratum& z : strata[2])
      for (const Stratum& y : strata[1])
        for (const Stratum& x : strata[0]) {
          const BlockIndex index = {x.position, y.position, z.position};
          classes.push_back(
              {index, static_cast<double>(x.blocks) * static_cast<double>(y.blocks * z.blocks), effort_of(index)});
        }
    return classes;
  }

  AddressLog log_warp(const BlockIndex& block, int warp) {
    AddressLog log(program_, memory_);
    memory_.begin_block();
    walker_.walk(block, warp, Detail::footprint, log);
    return log;
  }

  /// The block before this one along the axis, or after it if it is the first.
  static BlockIndex next_to(BlockIndex block, size_t axis) {
    block[axis] += block[axis] > 0 ? -1 : 1;
    return block;
  }

  std::unordered_set<uint64_t> sectors_of(const BlockIndex& block) {
    SectorLog log;
    memory_.begin_block();
    const int64_t limit = walker_.steps() + kStepsPerStage / 3;
    for (int warp = 0; warp < launch_.warps() && walker_.steps() < limit; ++warp)
      walker_.walk(block, warp, Detail::footprint, log);
    return std::move(log.sectors);
  }

  /// Most accesses move by a fixed distance from block to block, which a warp or two show. Gathers and texture fetches
  /// do not, and for them the neighbour is walked.
  Neighbours find_neighbours(const BlockIndex& block) {
    const int warp = launch_.warps() / 2;
    Neighbours neighbours;
    std::array<std::map<size_t, std::set<int64_t>>, 3> distances;
    for (const int sample : {warp, 0}) {
      const AddressLog here = log_warp(block, sample);
      for (size_t axis = 0; axis < 3; ++axis) {
        if (launch_.grid[axis] == 1) continue;
        const AddressLog there = log_warp(next_to(block, axis), sample);
        for (size_t i = 0; i < here.requests.size(); ++i)
          if (!here.requests[i].empty())
            distances[axis][i].merge(distances_between(there.requests[i], here.requests[i]));
      }
      if (warp == 0 || walker_.steps() > 3 * kStepsPerStage) break;
    }
    for (size_t axis = 0; axis < 3; ++axis) {
      if (launch_.grid[axis] == 1) continue;
      neighbours[axis].shifts.resize(program_.instructions.size());
      bool is_irregular = false;
      for (const auto& [instruction, found] : distances[axis]) {
        if (found.size() == 1)
          neighbours[axis].shifts[instruction] = block[axis] > 0 ? *found.begin() : -*found.begin();
        is_irregular = is_irregular || found.size() > 1;
      }
      if (is_irregular) neighbours[axis].sectors = sectors_of(next_to(block, axis));
    }
    return neighbours;
  }

  /// Counts one block in full. The warps that are walked in full detail go last, so that they find what the others have
  /// brought into L1. If the work is irregular, it also corrects `effort`.
  Counts count_block(const BlockIndex& block, Effort& effort) {
    Tally tally(program_, memory_);
    memory_.begin_block();
    const std::vector<int> detailed = spread_warps(3);
    const int64_t limit = walker_.steps() + kStepsPerStage;
    std::vector<double> works;
    for (int warp = 0; warp < launch_.warps() && walker_.steps() < limit; ++warp)
      if (std::ranges::find(detailed, warp) == detailed.end())
        works.push_back(tally.walk_warp(walker_, block, warp, Detail::footprint));
    for (const int warp : detailed) works.push_back(tally.walk_warp(walker_, block, warp, Detail::full));
    const auto walked = static_cast<double>(works.size());
    // Warps from all over the grid compare with this block's mean warp, not with the three that sampled it.
    if (irregular_) {
      effort.total = 1 + static_cast<double>(detailed.size()) * std::reduce(works.begin(), works.end()) / walked;
      effort.longest = std::max(1.0, std::ranges::max(works));
      effort.accesses = static_cast<double>(detailed.size()) * tally.lane_accesses() / walked;
    }
    const int64_t earlier = (block[2] * launch_.grid[1] + block[1]) * launch_.grid[0] + block[0];
    return tally.counts(find_neighbours(block), launch_.warps() / walked,
                        static_cast<double>(earlier) / launch_.blocks());
  }

  std::optional<std::string> look_for_strays() {
    const BlockIndex last = {launch_.grid[0] - 1, launch_.grid[1] - 1, launch_.grid[2] - 1};
    if (std::optional<std::string> stray = log_warp(last, launch_.warps() - 1).stray) return stray;
    return log_warp({0, 0, 0}, 0).stray;
  }

  const Program& program_;
  const Launch& launch_;
  Memory memory_;
  WarpWalker walker_;
  std::map<BlockIndex, Effort> efforts_;
  bool irregular_ = false;  ///< The work varies by more than the borders of the grid explain.
};

}  // namespace

Counts take_census(const Program& program, const Launch& launch) { return Census(program, launch).run(); }

}  // namespace winnow::model
