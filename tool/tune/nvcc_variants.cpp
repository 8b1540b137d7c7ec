#include "tune/nvcc_variants.hpp"

#include "compile/symbols.hpp"
#include "emit/generated_source.hpp"
#include "support/parallel.hpp"

namespace winnow {
namespace {

void build_together(const NvccVariants& request, const Config& base, std::span<const Config> configs,
                    std::map<Config, Compiled>& built) {
  Source& source = request.source;
  const std::string original = request.name_of_original ? request.name_of_original(base) : "";
  std::vector<LaunchTable> tables = empty_tables(source.analysis().kernels);
  LaunchTable& table = tables[request.kernel_index];
  table.base = base;
  table.copies_default = original.empty();
  for (const Config& config : configs)
    table.entries.push_back({{.arch = request.arch}, config, &request.kernel, source.code_arch(request.arch)});
  GeneratedFiles files = generated_files(source.analysis().plan, source.stem(), tables, {}, true);
  // The fingerprint stands for the headers that the generated source only includes.
  files.source += "\n// " + source.fingerprint(request.kernel).code + "\n";
  const Compiled module =
      request.nvcc.compile({std::move(files.source), request.kernel.name, request.options, std::move(files.headers)});
  if (module.status == Status::compile_failed && configs.size() > 1) {
    build_together(request, base, configs.first(configs.size() / 2), built);
    build_together(request, base, configs.subspan(configs.size() / 2), built);
    return;
  }
  const Symbols symbols = symbols_in(module.ptx);
  for (const TableEntry& entry : table.entries) {
    const std::string suffix = suffix_of(table, entry);
    Compiled& own = built[entry.config] = module;
    for (const auto& [name, symbol] : symbols.kernels)
      if (suffix.empty() ? name == original : name.find(request.kernel.name + suffix) != std::string::npos)
        own.symbol = symbol;
    if (own.status == Status::ok && own.symbol.empty())
      own = {.status = Status::compile_failed, .log = "error: nvcc left the kernel out"};
  }
}

/// Deals `configs` out into at most `count` batches. Every run of nvcc builds the kernel that stands in the source,
/// which has the values of `base`, so that one gets no batch to itself.
std::vector<std::vector<Config>> batches_of(std::span<const Config> configs, const Config& base, size_t count) {
  const size_t variants = configs.size() - std::ranges::count(configs, base);
  std::vector<std::vector<Config>> batches(std::clamp<size_t>(variants, 1, count));
  for (size_t dealt = 0; const Config& config : configs)
    batches[config == base ? 0 : dealt++ % batches.size()].push_back(config);
  return batches;
}

}  // namespace

std::map<Config, Compiled> NvccVariants::build(std::span<const Config> configs) const {
  std::map<Config, std::vector<Config>> by_base;
  for (const Config& config : configs) by_base[base_of(kernel, config)].push_back(config);
  std::map<Config, Compiled> built;
  for (const auto& [base, group] : by_base) {
    const std::vector<std::vector<Config>> batches = batches_of(group, base, jobs);
    std::vector<std::map<Config, Compiled>> parts(batches.size());
    parallel_for(batches.size(), jobs, [&](size_t i) { build_together(*this, base, batches[i], parts[i]); });
    for (std::map<Config, Compiled>& part : parts) built.merge(part);
  }
  return built;
}

}  // namespace winnow
