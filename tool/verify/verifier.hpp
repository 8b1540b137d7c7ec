// Decides where a variant may run: only where there is evidence that it computes what the default does.
//
//   choose_probes --> the witness, on whole small grids and on a few blocks of large ones --> other data --> the GPU
//         ^                                                                                                   |
//         +----------------------------- explain_failures <---------------------------------------------------+
//
// When a round of probes has passed, their reach and the conditions that they were chosen under are the envelope. Then
// pointers are tried as null, and as one and the same.
#pragma once

#include "core/trial.hpp"
#include "verify/subject.hpp"

namespace winnow::verify {

/// What a GPU says of the variant and the default on one workload.
struct GpuFinding {
  enum class Kind { same, differs, default_fails, no_room };
  Kind kind = Kind::same;
  std::string detail;
  double seconds = 0;        ///< That the default took.
  bool informative = false;  ///< Its results were such that a fault could have shown.
  double spread = 0;         ///< Between its own runs, if it does not repeat its bits.
  double rtol = 0;           ///< If the variant differs by no more than rounding makes: what would admit it.
};

using GpuCheck = std::function<GpuFinding(const Workload&)>;

struct Verdict {
  std::optional<Guards> guards;  ///< None if the variant is turned down.
  Evidence evidence;
  bool unconditional = false;  ///< It has passed wherever the default has.
  double spread = 0;

  std::string counter_example;  ///< Why it is turned down: the size, the input, and the first element that differs.
  double rtol = 0;              ///< If that is only rounding: the tolerance that would admit it.
};

/// `on_gpu` is empty where there is no GPU. Then the sizes that are too large for the witness are taken on trust, so
/// the verdict must not count as verified.
Verdict verify(Subject& subject, const GpuCheck& on_gpu, size_t jobs);

}  // namespace winnow::verify
