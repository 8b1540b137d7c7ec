#include "core/trial.hpp"

#include <algorithm>
#include <array>

#include "core/sampling.hpp"

namespace winnow {
namespace {

constexpr auto kStatusNames =
    std::to_array<std::string_view>({"ok", "compile_failed", "launch_failed", "wrong_result", "out_of_bounds",
                                     "faulted", "timed_out", "not_recorded", "inexact"});

constexpr auto kFidelityNames = std::to_array<std::string_view>({"predicted", "explored", "measured", "confirmed"});

template <class Enum>
std::optional<Enum> named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace

std::string_view to_string(Fidelity fidelity) { return kFidelityNames.at(static_cast<size_t>(fidelity)); }
std::optional<Fidelity> fidelity_named(std::string_view name) { return named<Fidelity>(kFidelityNames, name); }
std::string_view to_string(Status status) { return kStatusNames.at(static_cast<size_t>(status)); }
std::optional<Status> status_named(std::string_view name) { return named<Status>(kStatusNames, name); }

std::optional<double> Trial::measured(std::string_view name) const {
  const auto found = std::ranges::find(measurements, name, &Measurement::name);
  return found == measurements.end() ? std::nullopt : std::optional(found->value);
}

std::vector<Trial> ranked(std::span<const Trial> trials, Fidelity fidelity) {
  std::vector<Trial> good;
  std::ranges::copy_if(trials, std::back_inserter(good),
                       [&](const Trial& trial) { return trial.ok() && trial.fidelity == fidelity; });
  std::ranges::sort(good, [](const Trial& a, const Trial& b) {
    return std::tie(a.time_ms, a.config) < std::tie(b.time_ms, b.config);
  });
  return good;
}

std::vector<Trial> repeat_in_turns(std::span<const Config> configs, int rounds,
                                   const std::function<Trial(const Config&)>& sample) {
  std::vector<Trial> trials(configs.size());
  std::vector<std::vector<double>> times(configs.size());
  for (int round = 0; round < rounds; ++round)
    for (size_t i = 0; i < configs.size(); ++i) {
      if (!trials[i].ok()) continue;
      Trial& trial = trials[i] = sample(configs[i]);
      times[i].push_back(trial.time_ms);
      const Summary summary = summarize(times[i]);
      trial.config = configs[i];
      trial.time_ms = trial.ok() ? summary.value : 0;
      trial.noise_ms = summary.error;
    }
  return trials;
}

}  // namespace winnow
