#include "store/tuner_results.hpp"

#include <algorithm>
#include <utility>

namespace winnow {
namespace {

/// The first of each name is what it is read as.
constexpr auto kInvalidities = std::to_array<std::pair<std::string_view, Status>>({
    {"correct", Status::ok},
    {"timeout", Status::timed_out},
    {"compile", Status::compile_failed},
    {"correctness", Status::wrong_result},
    {"correctness", Status::inexact},
    {"runtime", Status::launch_failed},
    {"runtime", Status::out_of_bounds},
    {"runtime", Status::faulted},
    {"constraints", Status::not_recorded},
});

double number_or_zero(const Json& object, const char* name) {
  return object.is_object() && object.contains(name) && object[name].is_number() ? object[name].get<double>() : 0;
}

/// `read` gives a row's trial, with the milliseconds that it took in `seconds`. `values` leads to the row's
/// configuration.
Study study_of_rows(const std::vector<Json>& rows, const std::vector<std::string>& names,
                    const Json::json_pointer& values, const std::function<Trial(const Json&)>& read) {
  if (rows.empty() || names.empty()) fail_input({}, "there are no results here", "let the tuner time something first");
  Study study;
  size_t number = 0;
  try {
    for (const std::string& name : names) {
      std::vector<Json> column;
      for (number = 0; number < rows.size(); ++number) column.push_back(rows[number].at(values).at(name));
      study.parameters.push_back(parameter_of(name, column));
    }
    std::set<Config> seen;
    double milliseconds = 0;
    for (number = 0; number < rows.size(); ++number) {
      Trial trial = read(rows[number]);
      trial.fidelity = Fidelity::measured;
      trial.seconds = (milliseconds += trial.seconds) / 1000;
      for (const Parameter& parameter : study.parameters)
        trial.config.push_back(value_in(parameter, rows[number].at(values).at(parameter.name)).value_or(0));
      if (trial.ok() && !(trial.time_ms > 0)) fail_input({}, "it is valid, but has no positive time");
      if (trial.status != Status::not_recorded && seen.insert(trial.config).second) study.trials.push_back(trial);
    }
  } catch (const std::exception& error) {
    fail_input({}, fmt::format("cannot read result {}: {}", number + 1, cause_of(error)), "correct it, or remove it");
  }
  study.compiled = std::ssize(study.trials);
  return study;
}

double milliseconds_in(std::string unit) {
  static const std::map<std::string, double> kUnits = {
      {"seconds", 1e3},       {"s", 1e3},   {"milliseconds", 1},   {"miliseconds", 1}, {"ms", 1},
      {"microseconds", 1e-3}, {"us", 1e-3}, {"nanoseconds", 1e-6}, {"ns", 1e-6}};
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::tolower(c); });
  if (!kUnits.contains(unit)) fail_input({}, fmt::format("'{}' is not a unit of time", unit), "write milliseconds");
  return kUnits.at(unit);
}

/// `correctness` can be 1 on a failure, so only `invalidity` counts.
Trial t4_trial(const Json& row, double unit) {
  const std::string invalidity = row.at("invalidity");
  const auto* known = std::ranges::find(kInvalidities, invalidity, &std::pair<std::string_view, Status>::first);
  if (known == kInvalidities.end()) fail_input({}, fmt::format("'{}' is not an invalidity", invalidity));
  const Json times = row.value("times", Json::object());
  double running = 0, runs = 0;
  for (const Json& run : times.value("runtimes", Json::array())) {
    running += run.is_number() ? run.get<double>() : 0;
    ++runs;
  }
  Trial trial{.status = known->second, .seconds = unit * running};
  for (const char* part : {"compilation", "compilation_time", "framework", "search_algorithm", "validation"})
    trial.seconds += unit * number_or_zero(times, part);
  if (!trial.ok()) {
    trial.detail = row.value("reason", "recorded as " + invalidity);
    return trial;
  }
  trial.time_ms = unit * running / std::max(1.0, runs);
  for (const Json& measurement : row.value("measurements", Json::array())) {
    const std::string name = measurement.value("name", ""), own = measurement.value("unit", "");
    if ((name == "time" || name == "Time") && number_or_zero(measurement, "value") > 0)
      trial.time_ms = number_or_zero(measurement, "value") * (own.empty() ? unit : milliseconds_in(own));
  }
  return trial;
}

/// A failure is a string, in `__error__` or in place of the time.
Trial kernel_tuner_trial(const Json& row) {
  Trial trial{.time_ms = number_or_zero(row, "time")};
  for (const char* part : {"compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time"})
    trial.seconds += number_or_zero(row, part);
  const Json error = row.value("__error__", Json()).is_string() ? row["__error__"] : row.at("time");
  if (error.is_number()) return trial;
  if (error.is_string()) trial.detail = error;
  if (trial.detail.empty()) trial.detail = "recorded without a time";
  trial.status = trial.detail.starts_with("Compilation") ? Status::compile_failed : Status::launch_failed;
  return trial;
}

}  // namespace

Study t4_study(const Document& document) {
  const Json metadata = document.head.value("metadata", Json::object());
  const double unit = milliseconds_in(metadata.value("timeunit", "milliseconds"));
  std::vector<std::string> names;
  if (!document.rows.empty() && !document.rows.front().contains("configuration"))
    fail_input({}, "its results have no configuration, so they are not T4",
               "winnow export writes what winnow tune found");
  if (!document.rows.empty())
    for (const auto& [name, value] : document.rows.front()["configuration"].items()) names.push_back(name);
  Study study = study_of_rows(document.rows, names, Json::json_pointer("/configuration"),
                              [&](const Json& row) { return t4_trial(row, unit); });
  study.kernel = metadata.value("kernel_name", "");
  study.device = metadata.value("device_name", "");
  study.workload = bindings_in(metadata.value("workload", Json::object()));
  return study;
}

Study kernel_tuner_study(const Document& document) {
  Study study =
      study_of_rows(document.rows, document.head.at("tune_params_keys"), Json::json_pointer(), kernel_tuner_trial);
  study.kernel = document.head.value("kernel_name", "");
  study.device = document.head.value("device_name", "");
  for (char axis = 'x'; const Json& size : document.head.value("problem_size", Json::array()))
    if (size.is_number_integer() && axis <= 'z') study.workload[std::string("size_") + axis++] = size.get<int64_t>();
  return study;
}

std::string format_t4(const Study& study) {
  const bool is_time = study.objective.name == Objective().name;
  const std::string objective = is_time ? "time" : study.objective.name;
  Json metadata = {{"timeunit", "milliseconds"}, {"kernel_name", study.kernel}, {"workload", to_json(study.workload)}};
  metadata["device_name"] = study.device.empty() ? study.gpu : study.device;
  std::vector<std::string> lines;
  double seconds = 0;
  for (const Trial& trial : timings_of(study)) {
    const double running = trial.ok() && is_time ? trial.time_ms : 0;
    // Winnow compiles in parallel with all else, so it knows only the sum.
    const double other = std::max(0.0, 1000 * (trial.seconds - std::exchange(seconds, trial.seconds)) - running);
    Json row = {
        {"configuration", config_json(study.parameters, trial.config)},
        {"times", {{"runtimes", running > 0 ? Json::array({running}) : Json::array()}, {"framework", rounded(other)}}},
        {"invalidity",
         std::ranges::find(kInvalidities, trial.status, &std::pair<std::string_view, Status>::second)->first},
        {"correctness", trial.ok() ? 1 : 0},
        {"objectives", Json::array({objective})},
        {"measurements", Json::array()}};
    if (trial.ok())
      row["measurements"].push_back({{"name", objective},
                                     {"value", is_time ? trial.time_ms : study.objective.figure_of(trial.time_ms)},
                                     {"unit", is_time ? "milliseconds" : ""}});
    if (!trial.ok()) row["reason"] = trial.detail;
    lines.push_back(line_of(row));
  }
  return fmt::format("{{\"schema_version\": \"1.0.0\",\n\"metadata\": {},\n\"results\": [\n{}\n]}}\n",
                     line_of(metadata), fmt::join(lines, ",\n"));
}

}  // namespace winnow
