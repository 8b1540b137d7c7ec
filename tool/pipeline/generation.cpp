#include "pipeline/generation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "emit/generated_source.hpp"
#include "pipeline/upgrade.hpp"
#include "support/embedded.hpp"
#include "winnow/table.hpp"

namespace winnow {
namespace {

/// Fixed tunables take the values that all entries agree on, if those may run.
Config base_for(const LaunchTable& table, bool allow_unverified) {
  std::optional<Config> agreed;
  for (const TableEntry& entry : table.entries) {
    if (!entry.selection.verified && !allow_unverified) continue;
    const Config base = base_of(*table.kernel, with_permitted_values(*table.kernel, entry.config));
    if (agreed && *agreed != base) return default_config(*table.kernel);
    agreed = base;
  }
  return agreed.value_or(default_config(*table.kernel));
}

void add_entry(Workbench& bench, Source& source, size_t index, const Selection& entry, LaunchTable& table) {
  const KernelSpec& kernel = source.analysis(entry.arch).kernels[index];
  const auto same = [&](const TableEntry& known) {
    return known.selection.gpu == entry.gpu && known.selection.workload == entry.workload &&
           (entry.candidate ? known.selection.config == entry.config : !known.selection.candidate);
  };
  const auto same_arch = [&](const TableEntry& known) { return known.selection.arch == entry.arch; };
  if (std::ranges::any_of(table.entries, same)) return;
  if (std::ranges::count_if(table.entries, same_arch) == runtime::kMaxEntries)
    fail_input({bench.settings().lock},
               fmt::format("'{}' has over {} entries for sm_{}", kernel.name, runtime::kMaxEntries, entry.arch),
               "remove those of GPUs that you do not use, or ask for fewer candidates");
  if (entry.toolkit != source.toolkit().version())
    bench.report({Severity::warning, kernel.annotated,
                  fmt::format("'{}' was tuned with CUDA {}, and this is CUDA {}", kernel.name, entry.toolkit,
                              source.toolkit().version()),
                  "its entries stay in use; run winnow tune to measure them again"});
  table.entries.push_back({confined_to_tuned_size(bench, kernel, entry),
                           config_in(entry, kernel, bench.settings().lock), &kernel, source.code_arch(entry.arch)});
}

}  // namespace

Config config_in(const Selection& entry, const KernelSpec& kernel, const std::string& lock) {
  const auto refuse = [&](const std::string& problem) {
    fail_input({lock}, fmt::format("the entry for '{}' on {} {}", entry.kernel, entry.gpu, problem),
               "remove that entry, and tune again");
  };
  Config config;
  for (const Tunable& tunable : kernel.tunables) {
    if (!entry.config.contains(tunable.name) || entry.config.at(tunable.name).is_real())
      refuse(fmt::format("has no integer for '{}'", tunable.name));
    config.push_back(entry.config.at(tunable.name).integer());
  }
  const Names known = guardable_names(kernel);
  Names named;
  for (const Expr& guard : entry.guards.conditions) named.merge(guard.names());
  for (const auto& [pointer, extent] : entry.guards.extents) {
    named.merge(extent.bytes.names());
    named.insert(pointer);
  }
  for (const std::string& name : named)
    if (!known.contains(name)) refuse(fmt::format("has a guard on '{}', which the launch does not have", name));
  return config;
}

std::string lock_name_of(const Source& source, const fs::path& lock) {
  const fs::path file = source.options().file;
  const fs::path relative = file.lexically_relative(fs::absolute(lock).lexically_normal().parent_path());
  return relative.empty() || *relative.begin() == ".." ? file.filename() : relative;
}

bool is_about(const Selection& entry, const Source& source, const Settings& settings, const std::string& kernel) {
  const bool same_target = entry.target == settings.target || entry.target.empty() || settings.target.empty();
  return entry.kernel == kernel && same_target && entry.file == lock_name_of(source, settings.lock);
}

bool is_fresh(const Selection& entry, Source& source, size_t kernel_index) {
  if (entry.kernel != source.analysis().kernels[kernel_index].name) return false;
  const KernelSpec& kernel = source.analysis(entry.arch).kernels[kernel_index];
  const Fingerprint present = source.fingerprint(kernel);
  if (!lacks_envelope(entry)) return entry.fingerprint == present;
  const bool has_newer_clause =
      !kernel.summed.empty() || !kernel.unordered.empty() || std::ranges::any_of(kernel.tunables, &Tunable::permitted);
  return entry.fingerprint.code == present.code && !has_newer_clause;
}

bool is_stale(const Selection& entry, Source& source, const Settings& settings) {
  bool about = false;
  for (size_t i = 0; i < source.analysis().kernels.size(); ++i) {
    if (!is_about(entry, source, settings, source.analysis().kernels[i].name)) continue;
    if (is_fresh(entry, source, i)) return false;
    about = true;
  }
  return about;
}

std::vector<LaunchTable> empty_tables(Source& source) {
  std::vector<LaunchTable> tables;
  std::map<std::string, int> uses;
  for (const KernelSpec& kernel : source.analysis().kernels) {
    const int use = ++uses[kernel.name];
    tables.push_back(
        {&kernel, as_identifier(kernel.name) + (use > 1 ? fmt::format("_{}", use) : ""), default_config(kernel), {}});
  }
  return tables;
}

std::vector<LaunchTable> tables_from(Workbench& bench, Source& source, std::span<const Selection> entries) {
  std::vector<LaunchTable> tables = empty_tables(source);
  for (size_t i = 0; i < tables.size(); ++i) {
    LaunchTable& table = tables[i];
    for (const Selection& entry : entries) {
      if (!target_for(source.command(), entry.arch) || (entry.candidate && bench.settings().candidates == 0)) continue;
      if (is_fresh(entry, source, i)) add_entry(bench, source, i, entry, table);
      if (is_about(entry, source, bench.settings(), table.kernel->name) && is_stale(entry, source, bench.settings()))
        bench.report(
            {Severity::warning, table.kernel->annotated,
             fmt::format("the entry for '{}' on {} is stale, so the default runs there", entry.kernel, entry.gpu),
             "the kernel has changed: tune it again on that GPU"});
    }
    const auto order = [](const TableEntry& entry) {
      return std::make_tuple(entry.selection.arch, entry.selection.candidate, !entry.selection.timed,
                             entry.selection.gpu, entry.selection.workload, entry.config);
    };
    std::ranges::sort(table.entries, [&](const TableEntry& a, const TableEntry& b) { return order(a) < order(b); });
    table.base = base_for(table, bench.settings().allow_unverified);
  }
  return tables;
}

fs::path write_generated(Source& source, std::span<const LaunchTable> tables, const fs::path& path,
                         bool allow_unverified) {
  const fs::path folder = path.parent_path();
  for (const char* name :
       {"winnow/table.hpp", "winnow/table_file.hpp", "winnow/launch.hpp", "winnow/dispatch.hpp", "winnow/capture.hpp"})
    write_file(folder / name, embedded(std::string("runtime/") + name));
  fs::path header = folder / (source.stem() + ".winnow.hpp");
  write_file(header, table_header(source.stem(), tables));
  write_file(path, generated_source(source.analysis().plan, source.stem(), tables, source.foreign_kernels(),
                                    allow_unverified));
  return header;
}

}  // namespace winnow
