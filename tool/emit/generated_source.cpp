#include "emit/generated_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "emit/calls.hpp"
#include "emit/dispatcher.hpp"
#include "emit/editor.hpp"
#include "emit/render.hpp"

namespace winnow {
namespace {

void add_fixed_values(const LaunchTable& table, std::vector<Edit>& edits) {
  for (size_t i = 0; const Tunable& tunable : table.kernel->tunables) {
    const int64_t value = table.base[i++];
    if (value == tunable.default_value) continue;
    for (const Span& definition : tunable.definitions) edits.push_back({definition, tunable.spelling(value)});
  }
}

void add_copies(const LaunchTable& table, std::vector<Edit>& edits) {
  Names done = {""};
  for (const TableEntry& entry : table.entries) {
    const std::string suffix = suffix_of(table, entry);
    if (!is_dispatched(table, entry) || !done.insert(suffix).second) continue;
    for (Insertion& copy : render_copies(*entry.kernel, {entry.config, table.base, suffix, entry.code_arch}))
      edits.push_back({copy.at, std::move(copy.text), true});
  }
}

}  // namespace

std::string generated_source(const SourcePlan& plan, const std::string& stem, std::span<const LaunchTable> tables,
                             std::span<const KernelSpec> foreign, bool allow_unverified) {
  std::vector<Edit> edits;
  CallWriter calls(plan, edits);
  std::string definitions;
  bool captures = false;
  for (const LaunchTable& table : tables) {
    const KernelSpec& kernel = *table.kernel;
    add_fixed_values(table, edits);
    add_copies(table, edits);
    captures = captures || !kernel.capture.folders.empty();
    for (size_t i = 0; const Site& site : kernel.sites) {
      const std::string name =
          site.foreign ? foreign_name(kernel, site) : fmt::format("winnow_launch_{}_{}", table.identifier, i++);
      const std::string function =
          fmt::format("{} {}", dispatcher_signature(kernel, site, name),
                      dispatcher_body(table, site, "::winnow::tables::" + as_identifier(stem)));
      if (site.foreign) {
        definitions += "\nextern \"C\" " + function;
      } else if (!site.template_parameters.empty()) {
        if (const std::string overload = calls.add_instance(site, name); !overload.empty())
          definitions += fmt::format("\nstatic inline {}{}", function, overload);
      } else {
        calls.add_plain(kernel, site, name);
        definitions +=
            fmt::format("\n{}{}static inline {}{}\n", fmt::join(site.namespaces, " "),
                        site.namespaces.empty() ? "" : "\n", function, std::string(site.namespaces.size(), '}'));
      }
    }
  }
  for (const KernelSpec& kernel : foreign)
    for (const Site& site : kernel.sites)
      if (site.foreign && site.declare_at.file == plan.files.front().path) calls.add_foreign(kernel, site);
  calls.finish();
  return fmt::format(
      "// Written by Winnow. Do not edit.\n#ifndef WINNOW_ALLOW_UNVERIFIED\n#define WINNOW_ALLOW_UNVERIFIED "
      "{:d}\n#endif\n"
      "#include \"{}.winnow.hpp\"\n#include \"winnow/{}.hpp\"\n{}{}\n{}{}",
      allow_unverified, stem, captures ? "capture" : "dispatch", calls.helper_macros(), edited(plan, std::move(edits)),
      line_directive(1, "<winnow dispatchers>"), definitions);
}

}  // namespace winnow
