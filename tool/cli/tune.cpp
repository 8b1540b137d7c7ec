// The commands that tune: `tune`, and `nvcc` around a compiler command.
#include <algorithm>

#include "cli/commands.hpp"
#include "measure/recording.hpp"
#include "pipeline/compiler_launcher.hpp"
#include "store/json.hpp"

namespace winnow::cli {
namespace {

constexpr std::array<std::string_view, 3> kFidelities = {"predicted", "measured", "confirmed"};
/// Of each kind of failure, the summary shows this many.
constexpr int kFailuresShown = 3;

Json trial_json(const Result& result, const Trial& trial) {
  Json json = {{"config", to_json(bindings_of(result.parameters, trial.config))},
               {"stage", kFidelities.at(static_cast<size_t>(trial.fidelity))},
               {"status", to_string(trial.status)}};
  json[trial.ok() ? "time_ms" : "reason"] = trial.ok() ? Json(trial.time_ms) : Json(trial.detail);
  if (trial.ok()) json.update({{"seconds", rounded(trial.seconds)}, {"compiled", trial.compiled}});
  return json;
}

Json result_json(const Result& result) {
  const Selection& best = result.best;
  Json guards = Json::array(), failures = Json::array(), timings = Json::array();
  for (const Expr& condition : best.guards.conditions) guards.push_back(to_string(condition));
  for (const Trial& trial : result.trials)
    if (!trial.ok() || trial.fidelity != Fidelity::predicted)
      (trial.ok() ? timings : failures).push_back(trial_json(result, trial));
  return {
      {"kernel", best.kernel},
      {"gpu", best.gpu},
      {"workload", to_json(best.workload)},
      {"configurations", static_cast<uint64_t>(std::min(result.allowed.count, 0x1p63))},
      {"legal", static_cast<uint64_t>(std::min(result.legal.count, 0x1p63))},
      {"compiled", result.compiled},
      {"measured", result.measured},
      {"best",
       {{"config", to_json(best.config)},
        {"time_ms", best.time_ms},
        {"source", to_string(best.source)},
        {"verified", best.verified},
        {"limiter", result.limiter},
        {"guards", guards},
        {"alignment", best.guards.alignment}}},
      {"default", {{"config", to_json(bindings_of(result.parameters, result.defaults))}, {"time_ms", best.default_ms}}},
      {"speedup", best.time_ms > 0 && best.default_ms > 0 ? Json(rounded(best.default_ms / best.time_ms)) : Json()},
      {"seconds", {{"search", rounded(result.search_seconds)}, {"confirm", rounded(result.confirm_seconds)}}},
      {"failures", failures},
      {"timings", timings}};
}

std::string summary_text(const Result& result) {
  const Selection& best = result.best;
  const bool is_default = best.source == Selection::Source::fallback;
  std::string text =
      fmt::format("{} on {}{}\n  {}{:.0f} configurations -> {:.0f} legal -> {} compiled -> {} timed -> {}{}\n",
                  best.kernel, best.gpu, best.workload.empty() ? "" : " (" + to_string(best.workload) + ")",
                  result.allowed.exact ? "" : "about ", result.allowed.count, result.legal.count, result.compiled,
                  result.measured, to_string(best.config), is_default ? " (the default)" : "");
  const std::string speedup = is_default || best.default_ms == 0 || best.time_ms == 0
                                  ? ""
                                  : fmt::format(", {:.2f}x as fast as the default's {:.4g} ms",
                                                best.default_ms / best.time_ms, best.default_ms);
  const std::string_view basis = !best.timed ? "predicted by the model alone" : best.verified ? "measured" : "replayed";
  text += fmt::format("  {:.4g} ms{}; limited by {}; {}, {}\n", best.time_ms, speedup, result.limiter, basis,
                      best.verified || is_default ? (is_default ? "nothing to verify" : "verified") : "not verified");
  std::vector<std::string> guards;
  guards.reserve(best.guards.conditions.size() + best.guards.alignment.size());
  for (const Expr& condition : best.guards.conditions) guards.push_back(to_string(condition));
  for (const auto& [pointer, bytes] : best.guards.alignment)
    guards.push_back(fmt::format("{} aligned to {}", pointer, bytes));
  if (!guards.empty()) text += fmt::format("  runs if {}\n", fmt::join(guards, " and "));
  std::map<Status, int> failures;
  for (const Trial& trial : result.trials)
    if (!trial.ok() && ++failures[trial.status] <= kFailuresShown && trial.status != Status::launch_failed)
      text += fmt::format("  {}: {}: {}\n", to_string(trial.status),
                          to_string(bindings_of(result.parameters, trial.config)), trial.detail);
  for (const auto& [status, count] : failures)
    if (count > kFailuresShown || status == Status::launch_failed)
      text += fmt::format("  {}: {} in all\n", to_string(status), count);
  return text;
}

class Results {
 public:
  Results(const Arguments& arguments, Console& console) : arguments_(arguments), console_(console) {}

  void add(const Result& result) {
    all_.push_back(result_json(result));
    arguments_.json ? console_.say(summary_text(result)) : console_.print(summary_text(result));
    if (arguments_.record.empty()) return;
    // A recording is of one kernel on one GPU at one size.
    fs::path path = arguments_.record;
    if (all_.size() > 1) path.replace_extension(fmt::format("{}{}", all_.size(), path.extension().string()));
    write_file(path, format_recording(result.parameters, result.trials));
  }

  void finish() const {
    if (arguments_.json) console_.print(dump({{"version", kJsonVersion}, {"results", all_}}));
  }

 private:
  const Arguments& arguments_;
  Console& console_;
  Json all_ = Json::array();
};

}  // namespace

int tune(Workbench& bench, const Arguments& arguments, Console& console) {
  for (const std::string& file : arguments.files) require_file(file);
  for (const std::string& file : arguments.settings.replays) require_file(file);
  read_lock(arguments.settings.lock);
  const std::vector<model::Gpu> gpus = required_gpus(bench);
  Results results(arguments, console);
  for (const std::string& file : arguments.files) {
    Source source = open_source(bench, arguments, file, gpus);
    for (const size_t kernel : chosen_kernels(source, arguments))
      tune_kernel(bench, source, kernel, gpus, Retune::everything, [&](const Result& result) { results.add(result); });
  }
  results.finish();
  return 0;
}

int nvcc(Workbench& bench, const Arguments& arguments, Console& console) {
  Results results(arguments, console);
  const int status = launch_compiler(bench, arguments.after_dashes, [&](const Result& result) { results.add(result); });
  results.finish();
  return status;
}

}  // namespace winnow::cli
