#include "models/walk/census.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/walk/tally.hpp"

namespace winnow::model {
namespace {

/// Evaluated instructions after which a stage looks at no more warps or blocks than it must: a few milliseconds.
constexpr int64_t kStepsPerStage = 60'000;
constexpr int64_t kMostStrata = 6;

/// Notes where each global access first goes, and the first that certainly leaves its buffer.
class AddressLog : public Observer {
 public:
  AddressLog(const Program& program, const Memory& memory) : first(program.instructions.size()), memory_(memory) {}

  void access(int instruction, Space space, const Request& request, bool exact, double /*weight*/) override {
    if (space != Space::global) return;
    if (!first[instruction]) first[instruction] = request.addresses[std::countr_zero(request.active)];
    for_lanes(exact && !stray ? request.active : 0, [&](int lane) {
      const std::optional<Memory::Place> place = memory_.locate(request.addresses[lane]);
      if (!place) return;
      const Region& region = memory_.regions()[place->region];
      if (place->offset < 0 || static_cast<uint64_t>(place->offset + request.width) > region.size)
        stray = fmt::format("it reaches byte {} of '{}', which has {}", place->offset, region.name, region.size);
    });
  }

  std::vector<std::optional<int64_t>> first;
  std::optional<std::string> stray;

 private:
  const Memory& memory_;
};

class Census {
 public:
  Census(const Program& program, const Launch& launch, const Gpu& gpu)
      : program_(program), launch_(launch), gpu_(gpu), memory_(program, launch), walker_(program, launch, memory_) {}

  Counts run() {
    const std::vector<Class> classes = sample_classes();
    const Class& typical = *std::ranges::max_element(classes, {}, [](const Class& c) { return c.blocks * c.effort.total; });
    Counts counts = count_block(typical.index);
    for (const Class& other : classes)
      counts.classes.push_back({other.blocks, other.effort.total / typical.effort.total, other.effort.longest / typical.effort.longest});
    counts.out_of_bounds = look_for_strays();
    counts.unknowns.assign(program_.unknown.begin(), program_.unknown.end());
    const Doubts& doubts = walker_.doubts();
    if (doubts.unknown_branch) counts.unknowns.emplace_back("a branch on data that the walk cannot know");
    if (doubts.unknown_address) counts.unknowns.emplace_back("an address from data that the walk cannot know");
    if (doubts.cut_short) counts.unknowns.emplace_back("a loop that was too long to follow");
    return counts;
  }

 private:
  struct Effort {
    double total = 1, longest = 1;
    bool near(const Effort& other) const { return std::abs(total - other.total) <= 0.02 * total; }
  };
  struct Class {
    BlockIndex index;
    double blocks;
    Effort effort;
  };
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

  const Effort& effort_of(const BlockIndex& block) {
    const auto [entry, added] = efforts_.try_emplace(block);
    Observer nobody;
    memory_.begin_block();
    for (const int warp : added ? spread_warps(3) : std::vector<int>()) {
      const double work = walker_.walk(block, warp, Detail::control, nobody);
      entry->second = {entry->second.total + work, std::max(entry->second.longest, work)};
    }
    return entry->second;
  }

  /// Most grids have an interior and perhaps a partial last block. Where the work varies throughout, it is sampled evenly.
  std::vector<Stratum> strata_along(size_t axis, int64_t most) {
    const int64_t length = launch_.grid[axis];
    BlockIndex block = middle();
    const auto effort_at = [&](int64_t position) {
      block[axis] = position;
      return effort_of(block);
    };
    const int64_t centre = middle()[axis];
    const Effort inner = effort_at(centre);
    if (length <= 3 ? effort_at(0).near(inner) : effort_at(1).near(inner) && effort_at(length - 2).near(inner)) {
      if (effort_at(length - 1).near(inner)) return {{centre, length}};
      return {{centre, length - 1}, {length - 1, 1}};
    }
    std::vector<Stratum> strata;
    for (int64_t i = 0, count = std::min(most, length); i < count; ++i) {
      const int64_t begin = i * length / count, end = (i + 1) * length / count;
      strata.push_back({(begin + end) / 2, end - begin});
    }
    return strata;
  }

  BlockIndex middle() const { return {(launch_.grid[0] - 1) / 2, (launch_.grid[1] - 1) / 2, (launch_.grid[2] - 1) / 2}; }

  std::vector<Class> sample_classes() {
    effort_of(middle());
    const double affordable = static_cast<double>(kStepsPerStage) / static_cast<double>(walker_.steps());
    const auto axes = static_cast<double>(std::ranges::count_if(launch_.grid, [](int64_t length) { return length > 1; }));
    const auto most = std::clamp<int64_t>(std::lround(std::pow(affordable, 1 / std::max(1.0, axes))), 3, axes > 1 ? kMostStrata : 4 * kMostStrata);
    const std::array strata = {strata_along(0, most), strata_along(1, most), strata_along(2, most)};
    std::vector<Class> classes;
    for (const Stratum& z : strata[2])
      for (const Stratum& y : strata[1])
        for (const Stratum& x : strata[0]) {
          const BlockIndex index = {x.position, y.position, z.position};
          classes.push_back({index, static_cast<double>(x.blocks) * static_cast<double>(y.blocks * z.blocks), effort_of(index)});
        }
    return classes;
  }

  AddressLog log_warp(const BlockIndex& block, int warp) {
    AddressLog log(program_, memory_);
    memory_.begin_block();
    walker_.walk(block, warp, Detail::footprint, log);
    return log;
  }

  std::array<Shifts, 3> find_shifts(const BlockIndex& block) {
    const int warp = launch_.warps() / 2;
    std::array<Shifts, 3> shifts;
    for (const int sample : {warp, 0}) {
      const AddressLog here = log_warp(block, sample);
      for (size_t axis = 0; axis < 3; ++axis) {
        if (launch_.grid[axis] == 1) continue;
        BlockIndex neighbour = block;
        const int64_t step = block[axis] > 0 ? -1 : 1;
        neighbour[axis] += step;
        const AddressLog there = log_warp(neighbour, sample);
        shifts[axis].resize(program_.instructions.size());
        for (size_t i = 0; i < here.first.size(); ++i)
          if (here.first[i] && there.first[i]) shifts[axis][i] = (*there.first[i] - *here.first[i]) * step;
      }
      if (warp == 0 || walker_.steps() > 3 * kStepsPerStage) break;
    }
    return shifts;
  }

  // The warps that are timed go last, so that they find what the others have brought into L1.
  Counts count_block(const BlockIndex& block) {
    Tally tally(program_, launch_, gpu_, memory_);
    memory_.begin_block();
    const std::vector<int> detailed = spread_warps(3);
    const int64_t limit = walker_.steps() + kStepsPerStage;
    size_t walked = detailed.size();
    for (int warp = 0; warp < launch_.warps() && walker_.steps() < limit; ++warp) {
      if (std::ranges::find(detailed, warp) != detailed.end()) continue;
      tally.walk_warp(walker_, block, warp, Detail::footprint);
      ++walked;
    }
    for (const int warp : detailed) tally.walk_warp(walker_, block, warp, Detail::full);
    return tally.counts(find_shifts(block), launch_.warps() / static_cast<double>(walked));
  }

  std::optional<std::string> look_for_strays() {
    const BlockIndex last = {launch_.grid[0] - 1, launch_.grid[1] - 1, launch_.grid[2] - 1};
    if (std::optional<std::string> stray = log_warp(last, launch_.warps() - 1).stray) return stray;
    return log_warp({0, 0, 0}, 0).stray;
  }

  const Program& program_;
  const Launch& launch_;
  const Gpu& gpu_;
  Memory memory_;
  WarpWalker walker_;
  std::map<BlockIndex, Effort> efforts_;
};

}  // namespace

Counts take_census(const Program& program, const Launch& launch, const Gpu& gpu) { return Census(program, launch, gpu).run(); }

}  // namespace winnow::model
