// Clang sees only one branch of an `#if`. So a source is parsed once as it stands, and once more for each further
// combination of branches that the tunables can choose, and the readings are joined.
#include "frontend/frontend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "frontend/ast_util.hpp"
#include "frontend/placement.hpp"
#include "frontend/source_files.hpp"
#include "frontend/untuned_launch.hpp"
#include "support/parallel.hpp"

namespace winnow {
namespace {

using namespace frontend;

constexpr size_t kMaxBranchings = 64;
constexpr size_t kMaxConfigsToSort = 1'000'000;

struct Branching {
  Expr when = 1;
  std::map<std::string, std::string> overrides;
};

/// The ways through the `#if`s, the default's first. Each is parsed with the values that are nearest the defaults.
std::vector<Branching> branchings_of(const Reading& reading) {
  const KernelSpec& kernel = reading.kernel;
  Names involved;
  for (const Expr& key : reading.branch_keys) involved.merge(key.names());
  std::vector<Parameter> parameters = parameters_of(kernel);
  std::erase_if(parameters, [&](const Parameter& parameter) { return !involved.contains(parameter.name); });
  std::vector<Expr> constraints = kernel.constraints;
  std::erase_if(constraints,
                [&](const Expr& constraint) { return !std::ranges::includes(involved, constraint.names()); });
  const Space space(parameters, constraints);
  const Config defaults = space.defaults();
  const auto distance = [&](const Config& config) {
    return std::inner_product(config.begin(), config.end(), defaults.begin(), 0, std::plus(), std::not_equal_to());
  };
  Random random(0);
  std::vector<Config> configs = space.all_or_sample(kMaxConfigsToSort, random);
  configs.insert(configs.begin(), defaults);
  std::ranges::sort(configs, {}, [&](const Config& config) { return std::pair(distance(config), config); });

  std::vector<Branching> found;
  for (const Config& config : configs) {
    const Bindings values = bindings_of(parameters, config);
    if (std::ranges::any_of(found, [&](const Branching& known) { return known.when.holds(values); })) continue;
    if (found.size() == kMaxBranchings)
      fail_input(kernel.annotated,
                 fmt::format("the tunables choose among over {} combinations of #if branches", kMaxBranchings),
                 "use if constexpr for some of them");
    Branching& branching = found.emplace_back();
    for (const Expr& key : reading.branch_keys)
      branching.when = both(branching.when, equals(key, key.evaluate(values).value_or(0)));
    for (const auto& [macro, index] : reading.macros)
      if (const Tunable& tunable = kernel.tunables[index];
          values.contains(tunable.name) && values.at(tunable.name) != tunable.default_value)
        branching.overrides[macro] = tunable.spelling(values.at(tunable.name).integer());
  }
  return found;
}

void join_tunables(KernelSpec& kernel, const KernelSpec& other) {
  for (size_t i = 0; i < kernel.tunables.size(); ++i) {
    Tunable& tunable = kernel.tunables[i];
    const Tunable& seen = other.tunables[i];
    tunable.compiled |= seen.compiled;
    if (!tunable.escape && seen.escape) {
      tunable.escape = seen.escape;
      tunable.held = seen.held;
    }
  }
}

/// Adds what holds `when` the preprocessor takes other branches.
void join(KernelSpec& kernel, KernelSpec other, const Expr& when) {
  join_tunables(kernel, other);
  for (size_t i = 0; i < kernel.restated.size(); ++i)
    kernel.geometry.part(i) = choose(when, other.geometry.part(i), kernel.geometry.part(i));
  if (kernel.bounds && other.bounds) kernel.bounds = choose(when, *other.bounds, *kernel.bounds);
  for (size_t i = 0;
       kernel.template_arguments && i < std::min(kernel.template_arguments->size(), other.template_arguments->size());
       ++i)
    if (std::optional<Expr>& value = (*kernel.template_arguments)[i].value)
      value = choose(when, (*other.template_arguments)[i].value.value_or(0), *value);
  for (const Slot& slot : other.slots) {
    const auto same = std::ranges::find(kernel.slots, slot.name, &Slot::name);
    if (same != kernel.slots.end()) {
      same->required |= slot.required;
      if (same->from_site && slot.from_site) same->from_site = choose(when, *slot.from_site, *same->from_site);
    }
  }
  for (const auto member : {&KernelSpec::constraints, &KernelSpec::stated}) {
    std::vector<Expr>& own = kernel.*member;
    for (Expr& constraint : own)
      if (std::ranges::count(other.*member, constraint) == 0) constraint = either(when, constraint);
    for (const Expr& constraint : other.*member)
      if (std::ranges::count(own, constraint) == 0) own.push_back(either(negation(when), constraint));
  }
  kernel.sites.front().launcher_scalars.merge(other.sites.front().launcher_scalars);
  kernel.slices.push_back(std::move(other.slices.front()));
  kernel.slices.back().when = when;
}

/// Whether two launches would be tuned alike, so that one table serves both.
bool same_launch(const KernelSpec& a, const KernelSpec& b) {
  const auto same_tunable = [](const Tunable& x, const Tunable& y) {
    return x.default_value == y.default_value && !x.escape && !y.escape;
  };
  // What a launch passes does not matter where every workload says otherwise.
  const auto passed = [&](const Slot& slot) {
    const auto names_it = [&](const WorkloadSpec& spec) {
      return std::ranges::find(spec, slot.name, &WorkloadItem::name) != spec.end();
    };
    return std::ranges::all_of(a.workloads, names_it) ? std::nullopt : slot.from_site;
  };
  const auto same_slot = [&](const Slot& x, const Slot& y) { return x.layout == y.layout && passed(x) == passed(y); };
  const auto same_argument = [](const TemplateArgument& x, const TemplateArgument& y) {
    return x.type == y.type && x.value == y.value;
  };
  const std::vector<TemplateArgument> none;
  return a.annotated == b.annotated && a.where == b.where && a.geometry.parts() == b.geometry.parts() &&
         a.cluster == b.cluster && a.cooperative == b.cooperative && a.constraints == b.constraints &&
         a.sites.front().launcher_scalars == b.sites.front().launcher_scalars &&
         launch_scalars(a) == launch_scalars(b) && std::ranges::equal(a.tunables, b.tunables, same_tunable) &&
         std::ranges::equal(a.slots, b.slots, same_slot) &&
         std::ranges::equal(a.template_arguments.value_or(none), b.template_arguments.value_or(none), same_argument);
}

class Analyzer {
 public:
  explicit Analyzer(const AnalysisRequest& request) : request_(request) {}

  Analysis run() {
    std::vector<Reading> readings = read_defaults();
    struct Task {
      size_t reading;
      Branching branching;
      int arch;
      KernelSpec result;
    };
    std::vector<Task> tasks;
    for (size_t i = 0; i < readings.size(); ++i) {
      const std::vector<Branching> branchings = branchings_of(readings[i]);
      readings[i].kernel.slices.front().when = branchings.front().when;
      for (const Branching& branching : std::span(branchings).subspan(1))
        tasks.push_back({i, branching, request_.arch, {}});
      if (analysis_.depends_on_arch) tasks.push_back({i, {}, 0, {}});
    }
    parallel_for(tasks.size(), request_.jobs, [&](size_t i) {
      tasks[i].result = read_again(readings[tasks[i].reading], tasks[i].branching, tasks[i].arch);
    });
    for (Task& task : tasks) {
      KernelSpec& kernel = readings[task.reading].kernel;
      if (task.arch == 0) join_tunables(kernel, task.result);
      if (task.arch != 0) join(kernel, std::move(task.result), task.branching.when);
    }
    for (Reading& reading : readings) add(std::move(reading.kernel));
    return std::move(analysis_);
  }

 private:
  std::vector<Reading> read_defaults() {
    const TranslationUnit tu({request_.options, request_.arch, {}});
    analysis_.plan = plan_source(tu);
    if (tu.pragmas().empty()) return {};
    analysis_.depends_on_arch = std::ranges::any_of(analysis_.plan.files, [](const SourceFile& file) {
      return file.text.find("__CUDA_ARCH") != std::string::npos;
    });
    const Declarations declarations = collect_declarations(tu);
    std::vector<Reading> readings;
    std::vector<std::pair<AnnotatedLaunch, Error>> skipped;
    for (const AnnotatedLaunch& launch : find_annotated_launches(tu, declarations)) {
      if (is_defined_elsewhere(tu, launch.site)) continue;
      try {
        for (const Diagnostic& warning :
             readings.emplace_back(read_kernel(tu, declarations, launch, request_, true)).warnings)
          note(warning);
      } catch (const UntunedLaunch& error) {
        skipped.emplace_back(launch, error);
      }
    }
    for (const auto& [launch, error] : skipped) {
      const auto same_pragma = [&where = launch.annotation.where](const Reading& reading) {
        return reading.kernel.annotated == where;
      };
      if (std::ranges::none_of(readings, same_pragma)) throw Error(error.fault(), error.diagnostic());
      note({Severity::warning, location_of(tu, launch.site), "this launch is not tuned: " + error.diagnostic().message,
            error.diagnostic().where == location_of(tu, launch.site) ? error.diagnostic().way_out
                                                                     : "give it pragmas of its own"});
    }
    return readings;
  }

  /// Then the reading of that source takes the launch up, if the build has named it.
  bool is_defined_elsewhere(const TranslationUnit& tu, const LaunchCall& launch) {
    const clang::FunctionDecl* written = launch.kernel ? as_written(launch.kernel) : nullptr;
    if (!written || (written->getBody() && tu.is_own(tu.expanded(written->getLocation()).file))) return false;
    if (!llvm::is_contained(request_.options.foreign_kernels, written->getNameAsString()))
      note({Severity::warning, location_of(tu, launch),
            fmt::format("this launch is not tuned: kernel '{}' is not defined in this source",
                        written->getNameAsString()),
            "put the source that defines it in the same target, or name it with --peer"});
    return true;
  }

  KernelSpec read_again(const Reading& first, const Branching& branching, int arch) const {
    const KernelSpec& kernel = first.kernel;
    const TranslationUnit tu({request_.options, arch, branching.overrides});
    const Declarations declarations = collect_declarations(tu);
    const Location& site = kernel.sites.front().where;
    for (const AnnotatedLaunch& launch : find_annotated_launches(tu, declarations)) {
      if (location_of(tu, launch.site) != site || launch.ordinal != first.ordinal) continue;
      KernelSpec other = read_kernel(tu, declarations, launch, request_, false).kernel;
      if (other.tunables.size() == kernel.tunables.size() && other.qualified_name == kernel.qualified_name)
        return other;
    }
    fail_input(site, "this launch, or its pragma, stands under an #if that a tunable decides",
               "move the #if into the kernel");
  }

  void note(const Diagnostic& diagnostic) {
    if (std::ranges::find(analysis_.notes, diagnostic) == analysis_.notes.end()) analysis_.notes.push_back(diagnostic);
  }

  void add(KernelSpec kernel) {
    for (const Tunable& tunable : kernel.tunables)
      if (tunable.escape) note(*tunable.escape);
    const auto same =
        std::ranges::find_if(analysis_.kernels, [&](const KernelSpec& known) { return same_launch(known, kernel); });
    if (same == analysis_.kernels.end()) return analysis_.kernels.push_back(std::move(kernel));
    same->sites.push_back(kernel.sites.front());
    for (const Expr& condition : kernel.stated)
      if (std::ranges::count(same->stated, condition) == 0) same->stated.push_back(condition);
  }

  const AnalysisRequest& request_;
  Analysis analysis_;
};

}  // namespace

Analysis analyze(const AnalysisRequest& request) { return Analyzer(request).run(); }

}  // namespace winnow
