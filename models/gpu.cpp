#include "models/gpu.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace winnow::model {
namespace {

using Json = nlohmann::ordered_json;
/// Version 1 has fewer facts. Like any that a description leaves out, they follow from its architecture.
constexpr int kVersion = 2;

/// The facts of the newest architecture that is not newer than `arch`, over those common to all.
Json facts_for(int arch, std::string_view architectures) {
  const Json all = Json::parse(architectures);
  Json own = all["architectures"].front();
  for (const Json& candidate : all["architectures"])
    if (candidate["arch"] <= arch) own = candidate;
  Json facts = all["common"];
  facts.update(own["facts"]);
  return facts;
}

Gpu read(const Json& description, std::string_view architectures) {
  if (const int version = description.at("version"); version < 1 || version > kVersion)
    throw std::invalid_argument(
        fmt::format("its version is {}, and this Winnow reads up to version {}", version, kVersion));
  Gpu gpu{description.at("name"), description.value("device", ""), description.value("source", ""),
          description.value("calibrated", false), description.at("arch")};
  Json facts = facts_for(gpu.arch, architectures);
  facts.update(description.at("facts"));
  // What a data sheet does not say follows from what it does, in the proportions that `architectures` gives.
  for (const auto& [key, rule] : Json(Json::parse(architectures)["derived"]).get<std::map<std::string, Json>>()) {
    double product = rule["times"];
    for (const std::string& factor : rule["of"].get<std::vector<std::string>>()) product *= facts.value(factor, 0.0);
    if (!facts.contains(key)) facts[key] = product;
  }
  facts.erase("dram_peak_gbs");
  for (const auto& [key, value] : facts_of(gpu)) {
    *value = facts.contains(key) && facts[key].is_number() ? facts[key].get<double>() : -1;
    if (*value < 0 || (*value == 0 && key != "shared_bytes_reserved" && key != "least_shared_bytes"))
      throw std::invalid_argument(fmt::format("'{}' must be a positive number", key));
    facts.erase(key);
  }
  if (!facts.empty())
    throw std::invalid_argument(fmt::format("'{}' is not a fact that the model knows", facts.begin().key()));
  return gpu;
}

}  // namespace

std::vector<std::pair<std::string, double*>> facts_of(Gpu& gpu) {
#define FACT(name) std::pair<std::string, double*>(#name, &gpu.name)
  // clang-format off
  std::vector facts = {
      FACT(sm_count), FACT(clock_mhz), FACT(warps_per_sm), FACT(blocks_per_sm), FACT(shared_bytes_per_sm),
      FACT(shared_bytes_per_block), FACT(shared_bytes_reserved), FACT(shared_bytes_unit), FACT(l1_bytes),
      FACT(l2_bytes), FACT(dram_read_gbs), FACT(dram_write_gbs), FACT(dram_copy_gbs), FACT(dram_disorder),
      FACT(dram_rows_per_ns), FACT(l2_read_gbs), FACT(l2_write_gbs), FACT(sm_read_bytes_per_clock),
      FACT(sm_write_bytes_per_clock), FACT(l2_reads_per_ns), FACT(l2_writes_per_ns), FACT(atomics_per_ns),
      FACT(same_address_atomic_ns), FACT(same_address_float_atomic_ns), FACT(l2_interleave_bytes),
      FACT(l1_lines_per_clock), FACT(block_launch_ns), FACT(warp_launch_cycles), FACT(kernel_launch_us),
      FACT(shared_cycles), FACT(l1_cycles), FACT(l2_cycles), FACT(dram_cycles), FACT(l2_slowest_cycles),
      FACT(dram_slowest_cycles), FACT(overlap), FACT(barrier_cycles),
      FACT(branch_cycles), FACT(block_turnaround_cycles), FACT(least_shared_bytes), FACT(l1_bytes_per_clock),
      FACT(l2_partitions), FACT(constant_bytes), FACT(constant_miss_cycles), FACT(load_store_units),
      FACT(joined_store_lines)};
  // clang-format on
#undef FACT
  for (size_t pipe = 0; pipe < kPipes; ++pipe) {
    facts.emplace_back(fmt::format("{}_per_clock", kPipeNames[pipe]), &gpu.results_per_clock[pipe]);
    facts.emplace_back(fmt::format("{}_cycles", kPipeNames[pipe]), &gpu.pipe_cycles[pipe]);
  }
  return facts;
}

Gpu parse_gpu(std::string_view description, std::string_view architectures) {
  try {
    return read(Json::parse(description), architectures);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw std::invalid_argument(std::string(message.substr(message.find(' ') + 1)));
  }
}

std::string to_json(const Gpu& gpu) {
  Json description = {{"version", kVersion},          {"name", gpu.name},    {"device", gpu.device}, {"arch", gpu.arch},
                      {"calibrated", gpu.calibrated}, {"source", gpu.source}};
  Gpu copy = gpu;
  for (const auto& [key, value] : facts_of(copy)) {
    const double shown = *value >= 1000 ? std::round(*value) : std::stod(fmt::format("{:.4g}", *value));
    description["facts"][key] = shown == std::floor(shown) ? Json(static_cast<int64_t>(shown)) : Json(shown);
  }
  return description.dump(2) + "\n";
}

}  // namespace winnow::model
