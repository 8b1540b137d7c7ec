// Runs one launch on the CPU: block after block, and in each block one warp after another, from barrier to barrier.
#pragma once

#include "verify/witness/arithmetic.hpp"
#include "verify/witness/memory.hpp"

namespace winnow::witness {

struct Launch {
  const Code* code = nullptr;
  Invocation invocation;
  Names changeable;  ///< The device variables that the program may set. Any other keeps its initializer.
};

struct RunOptions {
  Algebra algebra = Algebra::exact;
  bool whole_grid = true;  ///< Otherwise the first two blocks, one in the middle, and the last.
  bool all_known = false;  ///< Nothing is symbolic.
  int64_t work_limit = 0;  ///< In integer steps of a warp. Floating steps and accesses count as several.
  Marker marker;           ///< If it is empty, no input is marked.
};

/// For each step of a kernel, two entries: whether it is a comparison that has failed in some lane, and one that has
/// held.
using Coverage = std::vector<bool>;

/// What a launch has left behind. Region i is buffer i of the workload.
struct Run {
  Run(Hints& hints, uint64_t salt, const Marker& marker) : memory(hints, arithmetic.extrema, salt, marker) {}

  int64_t all_work() const { return work + arithmetic.work + arithmetic.extrema.work(); }
  /// A gather fills a page for each lane with little work, so the limit on work also bounds the memory.
  bool exceeds(int64_t work_limit) const {
    constexpr int64_t kWorkPerPage = 16, kFreePages = 1 << 16;
    return all_work() > work_limit || memory.pages() > kFreePages + work_limit / kWorkPerPage;
  }

  Arithmetic arithmetic;
  Memory memory;
  std::optional<Stop> stop;  ///< Why it ended early, if it did.
  int64_t work = 0;
  Sources branched_on = 0;  ///< The regions whose symbolic data has decided a branch.
  Coverage coverage;
  Marks used = 0;          ///< The marks that have reached a buffer, or decided a branch or where a store goes.
  bool lossy = false;      ///< It has compared or masked data, so that a wrong operand may leave a result as it is.
  bool indirect = false;   ///< Data has been part of an address.
  bool wraps = false;      ///< In a run of a few blocks: a product of known numbers has overflowed 32 bits.
  bool contended = false;  ///< Floating atomics have added to one address in an order that changes the sum.
  bool depends_on_order = false;  ///< It has used what an atomic returned, which depends on the order of the threads.
};

/// Runs a launch on `workload`. Where the run finds that data must be known, or that cells must be narrower, it adds
/// that to `hints` and starts again. `salt` decides what unset memory holds, and must differ between the runs that are
/// compared. `hints` must outlive the result.
std::unique_ptr<Run> run_launch(const Launch& launch, const Workload& workload, const RunOptions& options, Hints& hints,
                                uint64_t salt);

/// The name of the region that holds a kernel's parameter.
std::string parameter_name(size_t index);

}  // namespace winnow::witness
