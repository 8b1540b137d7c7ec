// Adds up what the warps of one block do.
#pragma once

#include "models/walk/footprint.hpp"
#include "models/walk/timeline.hpp"
#include "models/walk/warp.hpp"

namespace winnow::model {

class Tally : public Observer {
 public:
  Tally(const Program& program, const Launch& launch, const Gpu& gpu, const Memory& memory);

  void walk_warp(WarpWalker& walker, const BlockIndex& block, int warp, Detail detail);
  /// `scale` makes up for warps that were not walked.
  Counts counts(const std::array<Shifts, 3>& shifts, double scale) const;

  void enter(int block, double weight) override;
  void access(int instruction, Space space, const Request& request, bool exact, double weight) override;
  void leave(int block, double weight) override;

 private:
  /// Sums over the executions of one instruction that were looked at.
  struct Sample {
    Space space = Space::global;
    double wavefronts = 0, least_wavefronts = 0;
    double lines = 0, sectors = 0, least_sectors = 0;
  };

  Served access_global(int index, const Request& request, double weight);
  void add_instruction(const Instruction& instruction, const Sample& sample, double executions, double sampled,
                       Counts& counts) const;

  const Program& program_;
  const Launch& launch_;
  const Gpu& gpu_;
  const Memory& memory_;
  Footprint footprint_;
  std::optional<Timeline> timeline_;
  std::vector<double> visits_, detailed_visits_;
  std::vector<Sample> samples_;
  std::vector<Served> served_;
  Latency latency_;
  double warp_issued_ = 0;
};

}  // namespace winnow::model
