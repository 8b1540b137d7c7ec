#include <fmt/format.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <sstream>
#include <utility>

#include "cli/commands.hpp"
#include "search/strategy.hpp"

namespace winnow::cli {
namespace {

using Command = int (*)(Workbench&, const Arguments&, Console&);

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::string default_cache(const Arguments& arguments) {
  if (!arguments.build_folder.empty() && fs::is_directory(arguments.build_folder))
    return fs::path(arguments.build_folder) / "winnow-cache";
  if (const char* folder = std::getenv("XDG_CACHE_HOME"); folder && *folder != 0) return fs::path(folder) / "winnow";
  const char* home = std::getenv("HOME");
  return home && fs::is_directory(home) ? fs::path(home) / ".cache/winnow" : fs::path("winnow-cache");
}

class Parser {
 public:
  Parser() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "winnow " WINNOW_VERSION);
    settings_.jobs = usable_cores();
    settings_.lock = "winnow.lock.json";

    add_sources(add("inspect", "Kernels, tunables, launch sites and the size of each space", inspect));

    CLI::App& predicting =
        add_sources(add("predict", "The model's time, limiter and occupancy, for one configuration or all", predict));
    add_gpus(predicting);
    predicting
        .add_option("--config", arguments_.config, "One configuration, explained; what it leaves out is the default")
        ->type_name("A=1,B=2");
    predicting.add_option("--kernel", arguments_.kernel, "Only the kernel of this name")->type_name("NAME");

    CLI::App& tuning =
        add_tuning(add_sources(add("tune", "Find the fastest configurations, and keep them in the lock file", tune)));
    tuning.add_option("--kernel", arguments_.kernel, "Only the kernel of this name")->type_name("NAME");
    tuning.add_option("--record", arguments_.record, "Write the timings as a file that --replay reads")
        ->type_name("FILE");

    CLI::App& generating =
        add_lock(add_sources(add("generate", "Launch tables and dispatching sources, from the lock file", generate)));
    generating.add_option("-o,--output", arguments_.output, "The folder to write to")->required()->type_name("DIR");
    add_allow_unverified(generating);

    add_allow_unverified(
        add_peers(add_tuning(add("nvcc", "Tune, generate and compile: winnow nvcc [OPTIONS] -- nvcc ARGS...", nvcc))));
    add("capture", "Record a program's launches as workloads: winnow capture -- ./app ARGS", capture)
        .add_option("-o,--output", arguments_.output, "The folder to write to, in place of those that the pragmas name")
        ->type_name("DIR");
    add("gpus", "List the GPU descriptions", gpus);
    add("calibrate", "Measure the GPU at hand into a description", calibrate)
        .add_option("-o,--output", arguments_.output, "The file to write")
        ->type_name("FILE");

    CLI::App& scoring =
        add_search(add_sources(add("score", "Hold the model and the search against recorded spaces", score)));
    scoring.add_option("--recordings", arguments_.recordings, "The folder with <stem>.<gpu>.csv for each source")
        ->required()
        ->type_name("DIR");
    scoring.add_option("--seeds", arguments_.seeds, "Searches for each space")
        ->check(CLI::Range(0, 10'000))
        ->capture_default_str();
    scoring.add_option("--every", arguments_.every, "Take one row in this many, and leave the search out")
        ->check(CLI::PositiveNumber);
  }

  int run(int argc, const char* const* argv) {
    const char* const* dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (dashes != argv + argc) arguments_.after_dashes.assign(dashes + 1, argv + argc);
    try {
      app_.parse(static_cast<int>(dashes - argv), argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      std::vector<std::string> names;
      for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
      if (!app_.get_subcommands().empty())
        fail_usage(error.what(), fmt::format("see winnow {} --help", app_.get_subcommands().front()->get_name()));
      fail_usage(argc > 1 ? fmt::format("unknown command '{}'", argv[1]) : "no command",
                 suggest(argc > 1 ? argv[1] : "", names, fmt::format("the commands are {}", fmt::join(names, ", "))));
    }
    if (!measure_.empty()) settings_.measure = measure_ == "none" ? Settings::Measure::none : Settings::Measure::local;
    if (!measure_.empty() && !settings_.replays.empty())
      fail_usage("--replay and --measure both say where times come from", "give only one");
    if (settings_.cache.empty()) settings_.cache = default_cache(arguments_);
    settings_.flush_l2 = l2_ == "flushed";
    make_strategy(settings_.strategy, {});
    expand_peers();
    Console console;
    Workbench bench(
        settings_, [&](const Diagnostic& diagnostic) { console.say(render(diagnostic)); },
        [&](const std::string& what, double done) { console.progress(what, done); });
    return commands_.at(app_.get_subcommands().front())(bench, arguments_, console);
  }

 private:
  CLI::App& add(const std::string& name, const std::string& description, Command command) {
    CLI::App& added = *app_.add_subcommand(name, description);
    commands_[&added] = command;
    added.add_flag("--json", arguments_.json, "Print one JSON object");
    added.add_option("--cache", settings_.cache, "The cache's folder")->type_name("DIR");
    added.add_option("--jobs,-j", settings_.jobs, "Parallel compilations")->check(CLI::Range(1, 4096))->type_name("N");
    added.add_option("--deadline", settings_.stage_seconds, "For one parse or compilation")
        ->check(CLI::Range(0.001, 1e6))
        ->type_name("SECONDS")
        ->capture_default_str();
    return added;
  }

  CLI::App& add_sources(CLI::App& command) {
    command.add_option("FILE", arguments_.files, "CUDA sources; their flags may follow --")->required();
    command.add_option("-p", arguments_.build_folder, "A build folder with compile_commands.json")
        ->type_name("BUILD_DIR");
    return add_peers(command);
  }

  CLI::App& add_peers(CLI::App& command) {
    command
        .add_option("--peer", settings_.peers,
                    "Another source of the program, or @FILE with one on each line; may be repeated")
        ->allow_extra_args(false)
        ->type_name("FILE");
    return command;
  }

  void expand_peers() {
    for (const std::string& peer : std::exchange(settings_.peers, arguments_.files)) {
      std::istringstream lines(peer.starts_with('@') ? read_file(peer.substr(1)) : peer);
      if (!peer.starts_with('@')) require_file(peer);
      // A line that ends in a slash is the folder of the relative paths after it.
      fs::path folder;
      for (std::string line; std::getline(lines, line);) {
        if (line.ends_with('/')) folder = line;
        settings_.peers.push_back(folder / line);
      }
    }
  }

  void add_gpus(CLI::App& command) {
    command.add_option("--gpu", settings_.gpus, "A name from winnow gpus, a file, or local; may be repeated")
        ->allow_extra_args(false)
        ->type_name("NAME");
  }

  void add_allow_unverified(CLI::App& command) {
    command.add_flag("--allow-unverified", settings_.allow_unverified, "Run entries that no GPU has verified");
  }

  CLI::App& add_lock(CLI::App& command) {
    command.add_option("--lock", settings_.lock, "The lock file")->type_name("FILE")->capture_default_str();
    command.add_option("--target", settings_.target, "Tells apart builds of one source that share a lock file")
        ->type_name("NAME");
    return command;
  }

  CLI::App& add_search(CLI::App& command) {
    add_gpus(command);
    const CLI::Range count(int64_t{0}, int64_t{1} << 40);
    command
        .add_option_function<int64_t>(
            "--budget", [&](int64_t value) { settings_.budget = value; },
            "Configurations timed for each kernel and workload (32)")
        ->check(count)
        ->type_name("N");
    command
        .add_option_function<int64_t>(
            "--compile-budget", [&](int64_t value) { settings_.compile_budget = value; },
            "Variants compiled, likewise (192)")
        ->check(count)
        ->type_name("N");
    command.add_option("--strategy", settings_.strategy, fmt::format("{}", fmt::join(strategy_names(), ", ")))
        ->type_name("NAME")
        ->capture_default_str();
    command.add_option("--seed", settings_.seed, "The same seed makes the same search")->type_name("N");
    return command;
  }

  CLI::App& add_tuning(CLI::App& command) {
    add_lock(add_search(command));
    command.add_option("--measure", measure_, "By default, local for a GPU that is present")
        ->check(CLI::IsMember({"local", "none"}));
    command.add_option("--replay", settings_.replays, "Take times from a recorded space")
        ->allow_extra_args(false)
        ->type_name("FILE");
    command
        .add_option_function<double>(
            "--time-budget", [&](double value) { settings_.time_budget = value; }, "For each kernel and workload")
        ->check(CLI::Range(0.0, 1e9))
        ->type_name("SECONDS");
    command.add_option("--l2", l2_, "What a timed launch finds in the L2 cache")
        ->check(CLI::IsMember({"warm", "flushed"}))
        ->capture_default_str();
    return command;
  }

  CLI::App app_{"Winnow tunes CUDA kernels while a project builds.", "winnow"};
  Arguments arguments_;
  Settings& settings_ = arguments_.settings;
  std::string measure_, l2_ = "warm";
  std::map<const CLI::App*, Command> commands_;
};

}  // namespace

int run(int argc, const char* const* argv) {
  try {
    return Parser().run(argc, argv);
  } catch (const Error& error) {
    std::fputs(error.what(), stderr);
    return static_cast<int>(error.fault());
  } catch (const std::exception& error) {
    fmt::print(stderr, "winnow: error: {}\n", error.what());
    return static_cast<int>(Fault::environment);
  }
}

}  // namespace winnow::cli
