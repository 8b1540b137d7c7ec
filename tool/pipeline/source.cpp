#include "pipeline/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compile/dependencies.hpp"
#include "store/captures.hpp"
#include "support/hash.hpp"

namespace winnow {
namespace {

/// Clang cannot be interrupted, so a parse that outlasts its deadline ends the process.
Analysis analyze_in_time(Workbench& bench, const AnalysisRequest& request) {
  std::future<Analysis> analysis = std::async(std::launch::async, [&] { return analyze(request); });
  const double seconds = bench.settings().stage_seconds;
  if (analysis.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::timeout) {
    bench.report({Severity::error,
                  {request.options.file},
                  fmt::format("reading this file took over {} s", seconds),
                  "allow more with --deadline, or move the kernel to a smaller file"});
    std::_Exit(static_cast<int>(Fault::input));
  }
  return analysis.get();
}

std::string workload_text(const WorkloadSpec& workload) {
  std::string text;
  for (const WorkloadItem& item : workload) {
    const bool is_file = item.kind == WorkloadItem::Kind::file;
    text += fmt::format("{} {} {} {} {} {} {};", item.name, static_cast<int>(item.kind), to_string(item.value),
                        static_cast<int>(item.fill), to_string(item.low), to_string(item.high),
                        is_file ? hash_of({read_file(item.other)}) : fs::path(item.other).filename().string());
    if (item.begin + item.displacement > 0) text += fmt::format("{} {};", item.begin, item.displacement);
    if (item.texture) text += fmt::format("{} {};", to_string(item.width), to_string(item.height));
  }
  return text;
}

}  // namespace

Source::Source(Workbench& bench, NvccCommand command, const fs::path& file, const std::vector<model::Gpu>& gpus)
    : bench_(bench),
      command_(std::move(command)),
      toolkit_(find_toolkit(command_.nvcc)),
      request_{source_options(command_, file, toolkit_), 0, {}, bench.settings().jobs, read_captures} {
  std::error_code missing;
  if (fs::file_size(file, missing) > kLongestSource && !missing)
    fail_input({file.string()}, "this file has over 64 MiB", "move the annotated kernels to a smaller source");
  require_file(file);
  expect(gpus);
  std::vector<std::string> peers = bench.settings().peers;
  for (const size_t index : command_.sources) peers.push_back(command_.folder / command_.arguments[index]);
  kin_ = find_kin(options(), peers, command_.relocatable);
  std::set<std::string> companions(kin_.launchers.begin(), kin_.launchers.end());
  companions.insert(kin_.linked.begin(), kin_.linked.end());
  request_.options.companions.assign(companions.begin(), companions.end());
  request_.options.foreign_kernels = kin_.foreign_kernels;
}

void Source::expect(const std::vector<model::Gpu>& gpus) {
  request_.gpus.clear();
  for (const model::Gpu& gpu : gpus.empty() ? std::vector{find_gpu("h100-sxm")} : gpus)
    request_.gpus.push_back(bindings_of(gpu));
}

void Source::fix(const Bindings& values) {
  std::map<size_t, std::pair<size_t, std::string>, std::greater<>> edits;
  for (const KernelSpec& kernel : analysis().kernels)
    for (const Tunable& tunable : kernel.tunables)
      for (const Span& span :
           tunable.escape&& values.contains(tunable.name) ? tunable.definitions : std::vector<Span>())
        edits[span.begin] = {span.end - span.begin, tunable.spelling(values.at(tunable.name).integer())};
  std::string text = read_file(options().file);
  for (const auto& [begin, edit] : edits) {
    // Every line keeps its number.
    std::string value = edit.second;
    for (const char c : text.substr(begin, edit.first)) value += c == '\n' ? "\\\n" : "";
    text.replace(begin, edit.first, value);
  }
  request_.options.text = std::move(text);
  fixed_ = values;
  analyses_.clear();
}

bool Source::may_be_tuned() const {
  return !kin_.launchers.empty() || !kin_.owners.empty() || reaches_word(options().file, options(), "winnow");
}

// Companions are read with this source's flags, which may not suit them. Then it is tuned without them, if it can be.
Analysis Source::read() {
  try {
    return analyze_in_time(bench_, request_);
  } catch (const Error& error) {
    if (std::exchange(request_.options.companions, {}).empty()) throw;
    try {
      Analysis alone = analyze_in_time(bench_, request_);
      alone.notes.push_back({Severity::warning, error.diagnostic().where,
                             "launches in other sources are not tuned: " + error.diagnostic().message,
                             error.diagnostic().way_out});
      return alone;
    } catch (const Error&) {
      throw error;  // NOLINT(bugprone-exception-copy-constructor-throws): the first says more.
    }
  }
}

const std::vector<KernelSpec>& Source::foreign_kernels() {
  if (foreign_) return *foreign_;
  foreign_.emplace();
  for (const std::string& path : kin_.owners) {
    Source owner(bench_, command_, path, {});
    owner.request_.arch = code_arch(usual_arch());
    try {
      std::ranges::move(owner.read().kernels, std::back_inserter(*foreign_));
    } catch (const Error&) {
      continue;  // That source's own compilation reports it.
    }
  }
  return *foreign_;
}

int Source::code_arch(int arch) const {
  return target_for(command_, arch).value_or(NvccCommand::Target{arch, arch, ""}).virtual_arch;
}

const Analysis& Source::analysis(int arch) {
  if (!analyses_.empty() && !analyses_.begin()->second.depends_on_arch) return analyses_.begin()->second;
  request_.arch = code_arch(arch);
  if (analyses_.contains(request_.arch)) return analyses_.at(request_.arch);
  bench_.progress("reading " + fs::path(options().file).filename().string(), 0);
  Analysis analysis = read();
  for (KernelSpec& kernel : analysis.kernels)
    for (Tunable& tunable : kernel.tunables)
      tunable.held = tunable.held || (tunable.escape && fixed_.contains(tunable.name));
  for (const Diagnostic& note : analysis.notes) bench_.report(note);
  if (!analyses_.empty() && !std::ranges::equal(analysis.kernels, analyses_.begin()->second.kernels, {},
                                                &KernelSpec::annotated, &KernelSpec::annotated))
    fail_input({options().file}, "which launches this file tunes depends on __CUDA_ARCH__",
               "move the pragmas and launches out of that #if");
  return analyses_[request_.arch] = std::move(analysis);
}

const Analysis& Source::analysis() {
  if (!analyses_.empty()) return analyses_.begin()->second;
  return analysis(usual_arch());
}

int Source::usual_arch() const {
  return command_.targets.empty() ? static_cast<int>(request_.gpus.front().at(kGpuArch).integer())
                                  : std::max(command_.targets.back().virtual_arch, command_.targets.back().real_arch);
}

Fingerprint Source::fingerprint(const KernelSpec& kernel) const {
  std::string text =
      fmt::format("{} {} {}\n", kernel.qualified_name, kernel.pragma_digest, fmt::join(options().device_flags, " "));
  const auto add = [&](const Expr& expr) { text += to_string(expr) + "\n"; };
  const bool one_form = std::ranges::all_of(
      kernel.slices, [&](const Slice& slice) { return slice.digest == kernel.slices.front().digest; });
  for (const Slice& slice : std::span(kernel.slices).first(one_form ? 1 : kernel.slices.size()))
    text += fmt::format("{} {}\n", slice.digest, one_form ? "" : to_string(slice.when));
  for (const Tunable& tunable : kernel.tunables)
    text += fmt::format("{} {} {} {}\n", tunable.name, tunable.default_value, tunable.escape.has_value(), tunable.held);
  std::ranges::for_each(kernel.geometry.parts(), add);
  std::ranges::for_each(kernel.constraints, add);
  add(kernel.bounds.value_or(0));
  if (kernel.cooperative) text += "cooperative\n";
  if (command_.relocatable) text += "relocatable\n";
  for (const TemplateArgument& argument : kernel.template_arguments.value_or(std::vector<TemplateArgument>()))
    text += argument.type + to_string(argument.value.value_or(0)) + "\n";
  for (const Slot& slot : kernel.slots) {
    const auto names_it = [&](const WorkloadSpec& workload) {
      return std::ranges::find(workload, slot.name, &WorkloadItem::name) != workload.end();
    };
    if (!std::ranges::all_of(kernel.workloads, names_it)) add(slot.from_site.value_or(0));
  }
  for (const WorkloadSpec& workload : kernel.workloads) text += workload_text(workload) + "\n";
  text += fmt::format("{} {} {}", kernel.tolerance.relative.value_or(-1), kernel.tolerance.absolute.value_or(-1),
                      fmt::join(kernel.ignored, " "));
  std::string conditions;
  for (const Expr& condition : kernel.stated) conditions += to_string(condition) + "\n";
  for (const std::string& name : kernel.summed) conditions += fmt::format("sum {}\n", name);
  for (const std::string& name : kernel.unordered) conditions += fmt::format("unordered {}\n", name);
  for (const Tunable& tunable : kernel.tunables)
    conditions += tunable.permitted ? fmt::format("fixed {}\n", tunable.name) : "";
  return {.code = hash_of({text}), .conditions = conditions.empty() ? "" : hash_of({conditions})};
}

}  // namespace winnow
