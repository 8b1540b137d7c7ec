// Holds what a launch has left in the buffers against what the default left.
#pragma once

#include "worker/buffers.hpp"

namespace winnow::worker {

class Judge {
 public:
  Judge(const Buffers& buffers, const Tolerance& tolerance) : buffers_(buffers), tolerance_(tolerance) {}

  struct Survey {
    bool changes = false;      ///< The default changes a buffer that is compared.
    bool informative = false;  ///< Some results are finite, and if there are several, they are not all one value.
  };
  /// Looks at the reference, which must have just been kept.
  Survey survey();
  /// After the default has run again on top of its results: the buffers that have changed are updated in place.
  void note_second_run();
  /// After the default has run again from the start. Says what differs, if that is more than rounding.
  std::optional<std::string> note_repetition();

  bool updates_in_place() const;
  /// The largest relative difference between the default's own runs.
  double spread() const;
  Outcome verdict() const;

 private:
  struct Known {
    bool in_place = false;
    std::optional<Bits> last_change;          ///< The offset of the last word that the default changes.
    std::vector<double> magnitudes, spreads;  ///< By field.
  };
  struct Mismatch {
    std::string text;
    double error = 0;  ///< The largest, relative to the result and the buffer's magnitude. Of integers, it is 1.
  };
  verify::Inspection inspection(verify::Inspection::Kind kind, size_t buffer, size_t field) const;
  std::optional<Mismatch> mismatch(size_t buffer, size_t field) const;
  std::optional<Mismatch> mismatch_of_elements(size_t buffer, size_t field) const;
  std::optional<Mismatch> mismatch_of_totals(size_t buffer, size_t field) const;
  std::optional<Mismatch> mismatch_of_multisets(size_t buffer) const;
  bool has_same_bits(size_t buffer) const;

  const Buffers& buffers_;
  Tolerance tolerance_;
  std::vector<Known> known_;
};

}  // namespace winnow::worker
