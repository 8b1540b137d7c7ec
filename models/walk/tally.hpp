// Adds up what the warps of one block do.
#pragma once

#include "models/sass/frequencies.hpp"
#include "models/walk/footprint.hpp"
#include "models/walk/warp.hpp"

namespace winnow::model {

/// Counts the global accesses of single lanes, as a cheap measure of the data that is moved.
struct AccessCount : Observer {
  explicit AccessCount(const Program& program) : program(program) {}
  void enter(int block, Mask active, double weight) override {
    accesses += weight * std::popcount(active) * program.blocks[block].global_accesses;
  }
  const Program& program;
  double accesses = 0;
};

class Tally : public Observer {
 public:
  Tally(const Program& program, const Memory& memory);

  /// Walks one warp and adds what it does. Returns the instructions that the warp issues.
  double walk_warp(WarpWalker& walker, const BlockIndex& block, int warp, Detail detail);
  /// The sums so far, multiplied by `scale` to make up for the warps that were not walked. `progress` is the
  /// share of the grid that starts before the block.
  Counts counts(const Neighbours& neighbours, double scale, double progress) const;
  /// The global accesses of single lanes so far.
  double lane_accesses() const { return lanes_.accesses; }

  void enter(int block, Mask active, double weight) override;
  void access(int instruction, Space space, const Request& request, bool exact, double weight) override;
  void enter_loop(int loop, double weight) override;
  void begin_window() override { footprint_.begin_window(); }
  void end_window(double stretch) override { footprint_.end_window(stretch); }

 private:
  /// Sums over the requests of one instruction.
  struct Sample {
    Space space = Space::generic;
    double lines = 0, sectors = 0, least_sectors = 0;
    /// The rest is from the warps that were walked in full detail.
    double visits = 0, requests = 0;
    double wavefronts = 0, least_wavefronts = 0;
    double detailed_lines = 0, detailed_sectors = 0, firsts = 0, turns = 0;
    double reuses = 0;  ///< The sum of the repeated loads' indices into Counts::reuse.
    size_t region = 0;
  };

  /// The first load of a constant.
  struct Constant {
    int width;
    double weight;
  };

  void access_global(int index, const Request& request, double weight);
  int wavefronts_for(const Instruction& instruction, Space space, const Request& request) const;
  std::vector<AccessProfile> profiles() const;
  void add_access(const Instruction& instruction, const Sample& sample, double scale, Counts& counts) const;
  void add_constants(Counts& counts) const;
  Sample& sample_of(int index);

  const Program& program_;
  Footprint footprint_;
  AccessCount lanes_;
  std::vector<Sample> samples_;
  Visits all_, current_, busiest_;
  std::map<uint64_t, Constant> constants_;  ///< By address, those that all lanes read alike.
  double most_work_ = -1;
  bool detailed_ = false;
};

}  // namespace winnow::model
