// A space with all that is known of its trials on one GPU: from a search of Winnow's, or from another tuner's file.
#pragma once

#include "core/objective.hpp"
#include "core/trial.hpp"

namespace winnow {

struct Study {
  std::string kernel, gpu;
  std::string device;  ///< As the CUDA runtime names the GPU, if that is known.
  Bindings workload;
  std::vector<Parameter> parameters;
  /// Without them, the space is the configurations that were timed.
  std::optional<std::vector<Expr>> constraints;
  SpaceSize allowed, legal;
  int64_t compiled = 0;
  std::string strategy;
  Objective objective;
  std::vector<Trial> trials;  ///< In the order in which they were made.
  std::optional<Config> winner;
  std::vector<std::string> remarks;  ///< Where the winner runs, and what keeps a faster configuration out.
  double peak_instructions_per_ms = 0, peak_bytes_per_ms = 0;  ///< Of the GPU, if it is described.
};

Space space_of(const Study& study);
/// The measured trials, one for each configuration.
std::vector<Trial> timings_of(const Study& study);
/// The most faithful good timing of a configuration.
std::optional<double> time_of(const Study& study, const Config& config);
/// The one that was chosen, or else the fastest.
std::optional<Config> winner_of(const Study& study);

/// A value as a person writes it: a label without its quotes.
std::string value_text(const Parameter& parameter, int64_t value);
std::optional<int64_t> value_written(const Parameter& parameter, const std::string& text);
/// `A=1, B=fast`
std::string config_text(std::span<const Parameter> parameters, const Config& config);
/// A configuration of `from` in terms of `to`, by names and labels. None if `to` has a parameter or a label that does
/// not match, or `from` has more that vary.
std::optional<Config> translated(const Config& config, std::span<const Parameter> from, std::span<const Parameter> to);

}  // namespace winnow
