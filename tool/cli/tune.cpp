// The commands that tune: `tune`, and `nvcc` around a compiler command.
#include <algorithm>

#include "build/compiler_launcher.hpp"
#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "store/exchange.hpp"
#include "study/replaying.hpp"
#include "tune/fixed_values.hpp"

namespace winnow::cli {
namespace {

class Results {
 public:
  Results(const Arguments& arguments, Console& console) : arguments_(arguments), console_(console) {}

  void add(const Result& result) {
    (result.joint ? joint_ : all_).push_back(result_json(result));
    const std::string text = console_.is_short_log() ? summary_line(result) : summary_text(result);
    arguments_.json ? console_.say(text) : console_.print(text);
    if (arguments_.record.empty() || result.joint) return;
    // A recording is of one kernel on one GPU at one size.
    fs::path path = arguments_.record;
    if (all_.size() > 1) path.replace_extension(fmt::format("{}{}", all_.size(), path.extension().string()));
    write_file(path, format_recording(result.study.parameters, result.study.trials));
  }

  void finish() const {
    Json json = {{"version", kJsonVersion}, {"results", all_}};
    if (!joint_.empty()) json["joint"] = joint_;
    if (arguments_.json) console_.print(dump(json));
  }

 private:
  const Arguments& arguments_;
  Console& console_;
  Json all_ = Json::array(), joint_ = Json::array();
};

Tuner tuner_of(Services& services, const Arguments& arguments, ResultSink done) {
  return {arguments.settings, services.reporter, services.cache, services.compilers, services.pool, std::move(done)};
}

}  // namespace

int tune(Services& services, const Arguments& arguments, Console& console) {
  for (const std::string& file : arguments.files) require_file(file);
  for (const std::string& file : arguments.settings.replays) require_file(file);
  read_lock(arguments.settings.lock);  // Throws for a damaged lock file, before any work is done.
  if (arguments.joint && arguments.settings.explorations > 0)
    fail_usage("a joint search does not explore", "leave --explore out");
  Results results(arguments, console);
  const ResultSink add = [&](const Result& result) { results.add(result); };
  Tuner tuner = tuner_of(services, arguments, add);
  for (const std::string& file : arguments.files) {
    if (names_studies(file)) {
      for (const Study& study : read_studies(file, services.reporter.sink()))
        if (arguments.kernel.empty() || arguments.kernel == study.kernel)
          add(tune_imported(arguments.settings, services.reporter, services.cache, study));
      continue;
    }
    const std::vector<model::Gpu> gpus = required_gpus(services);
    Source source = open_source(services, arguments, file, gpus);
    [[maybe_unused]] const std::future<void> warming_up = tuner.warm_up(source.toolkit(), gpus);
    apply_fixed_values(arguments.settings, services.reporter, source);
    const std::vector<size_t> kernels = chosen_kernels(services, source, arguments);
    if (arguments.joint) {
      tuner.tune_jointly(source, kernels, gpus);
      continue;
    }
    const std::vector<Refusal> refusals = tuner.tune(source, kernels, gpus, Retune::everything);
    report_untuned(services, arguments, refusals, refusals.size() < kernels.size() || arguments.files.size() > 1);
  }
  results.finish();
  return 0;
}

int nvcc(Services& services, const Arguments& arguments, Console& console) {
  console.keep_log_short();
  Results results(arguments, console);
  Tuner tuner = tuner_of(services, arguments, [&](const Result& result) { results.add(result); });
  const int status =
      launch_compiler(arguments.settings, services.reporter, services.pool, tuner, arguments.after_dashes);
  results.finish();
  return status;
}

}  // namespace winnow::cli
