// Recorded spaces: CSV files with a row for each configuration, and the evaluator that replays one.
//
// The columns are the tunables, `status` and `time_ms`, in any order. Where there is a column `kernel`, or one named
// after a scalar of the workload, only the rows that match it count. Other columns are passed over.
#pragma once

#include "core/trial.hpp"
#include "support/files.hpp"

namespace winnow {

struct RecordingKey {
  std::string kernel;
  std::vector<Parameter> parameters;
  Bindings scalars;
};

std::vector<Trial> read_recording(const fs::path& path, const RecordingKey& key);
std::string format_recording(std::span<const Parameter> parameters, std::span<const Trial> trials);

/// Gives out a row only when it is asked for that configuration. Nothing that it gives counts as verified.
class Replay : public Evaluator {
 public:
  explicit Replay(std::span<const Trial> rows);
  std::vector<Trial> evaluate(std::span<const Config> configs, Fidelity fidelity) override;

 private:
  std::map<Config, Trial> rows_;
};

}  // namespace winnow
