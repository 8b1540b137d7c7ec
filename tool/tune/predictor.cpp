#include "tune/predictor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "support/clock.hpp"
#include "support/parallel.hpp"

namespace winnow {
namespace {

uint64_t address_of(const Image::Pointer& pointer) {
  return model::region_address(pointer.buffer) + pointer.displacement;
}

std::string with_addresses(const Image& image) {
  std::string bytes = image.bytes;
  for (const Image::Pointer& pointer : image.pointers) {
    const uint64_t address = address_of(pointer);
    std::memcpy(&bytes[pointer.offset], &address, sizeof address);
  }
  return bytes;
}

/// What the texture unit makes of one channel's `bits`: a float, or an integer of 32 bits.
uint32_t as_fetched(const Texture& texture, uint64_t bits) {
  constexpr int kSigned = 0, kFloating = 2;
  if (texture.channel_bits == 32) return static_cast<uint32_t>(bits);
  if (texture.channel_kind == kFloating)
    return std::bit_cast<uint32_t>(static_cast<float>(decode_real(ScalarType::f16, bits)));
  const int64_t count = int64_t{1} << texture.channel_bits;
  const int64_t highest = (texture.channel_kind == kSigned ? count / 2 : count) - 1;
  const int64_t number = static_cast<int64_t>(bits) - (std::cmp_greater(bits, highest) ? count : 0);
  if (!texture.normalized_values) return static_cast<uint32_t>(number);
  return std::bit_cast<uint32_t>(static_cast<float>(number) / static_cast<float>(highest));
}

model::TextureShape shape_of(const Texture& texture, const model::Region& region) {
  const auto fetch = [texture, read = region.read, size = region.size](uint64_t texel, size_t channel) -> uint32_t {
    const size_t bytes = texture.channel_bits / 8, channels = texture.channels;
    const uint64_t offset = (texel * channels + std::min(channel, channels - 1)) * bytes;
    return offset + bytes <= size ? as_fetched(texture, read(offset, bytes)) : 0;
  };
  return {.width = static_cast<int64_t>(texture.width),
          .height = static_cast<int64_t>(std::max<size_t>(1, texture.height)),
          .texel_bytes = texture.channels * texture.channel_bits / 8,
          .tiled = !texture.linear,
          .normalized = texture.normalized_coordinates,
          .fetch = fetch};
}

model::Launch launch_of(const Workload& workload, const Invocation& invocation, const Variant& variant) {
  const Resources used = variant.resources();
  model::Launch launch{.grid = invocation.grid,
                       .block = invocation.block,
                       .registers = used.registers,
                       .static_shared_bytes = used.shared_bytes,
                       .dynamic_shared_bytes = invocation.shared_bytes,
                       .local_bytes = used.local_bytes};
  std::map<std::string, size_t> variables;
  for (const Buffer& buffer : workload.buffers) {
    if (!buffer.variable.empty() && !buffer.as_declared) variables[buffer.variable] = launch.regions.size();
    launch.regions.push_back({buffer.name, buffer.bytes(),
                              [moved = relocated(buffer, workload.buffers, address_of)](uint64_t offset, size_t size) {
                                return read_initial(moved, offset, size);
                              }});
    if (buffer.texture) launch.regions.back().texture = shape_of(*buffer.texture, launch.regions.back());
  }
  for (const Image& image : invocation.variables) {
    variables[image.variable] = launch.regions.size();
    const Buffer value{.count = image.bytes.size(), .contents = Contents(with_addresses(image))};
    launch.regions.push_back({image.variable, image.bytes.size(),
                              [value](uint64_t offset, size_t size) { return read_initial(value, offset, size); }});
  }
  for (const model::Variable& variable : variant.program().variables)
    if (const auto found = variables.find(plain_name(variable.name)); found != variables.end())
      launch.variables[variable.name] = found->second;
  for (const Image& image : invocation.parameters)
    launch.parameters.push_back(with_addresses(image).append(kParameterPadding, '\0'));
  return launch;
}

}  // namespace

Prediction predict_launch(const Variant& variant, const Workload& workload, const Invocation& invocation,
                          const model::Gpu& gpu) {
  const Stopwatch clock;
  const model::Launch launch = launch_of(workload, invocation, variant);
  Prediction prediction{{}, variant.resources(), model::estimate(variant.program(), launch, gpu)};
  prediction.walk_ms = 1000 * clock.seconds();
  Trial& trial = prediction.trial;
  if (prediction.estimate.occupancy.blocks == 0) {
    trial.status = Status::launch_failed;
    trial.detail = fmt::format("a block needs more {} than an SM has", prediction.estimate.occupancy.limited_by);
  } else if (invocation.cooperative && prediction.estimate.price.waves > 1) {
    trial.status = Status::launch_failed;
    trial.detail = "the blocks of this cooperative launch do not all fit on the GPU at once";
  } else {
    trial.time_ms = prediction.estimate.price.time_ms;
    trial.detail = prediction.estimate.price.bounds.front().resource;
    const auto& [occupancy, counts, price, spread] = prediction.estimate;
    trial.noise_ms = spread * trial.time_ms;
    std::vector<model::Bound> by_name = price.bounds;
    std::ranges::sort(by_name, {}, &model::Bound::resource);
    std::ranges::transform(by_name, std::back_inserter(trial.demands_ms), &model::Bound::time_ms);
    trial.instructions = 32 * model::sum_of(counts.phases).issued * model::typical_blocks(counts);
    trial.dram_bytes = (price.traffic.dram_read_bytes + price.traffic.dram_write_bytes) * model::typical_blocks(counts);
  }
  return prediction;
}

std::optional<Trial> failure_before_launch(Scenario& scenario, const Config& config, Fidelity fidelity) {
  const Bindings values = scenario.values_at(config);
  Trial failure{
      .config = config, .fidelity = fidelity, .status = Status::launch_failed, .detail = "its launch divides by zero"};
  const std::optional<Invocation> launch = make_invocation(scenario.kernel, scenario.workload, config);
  if (!launch) return failure;
  for (const Expr& limit : hardware_limits(scenario.kernel.geometry)) {
    if (limit.holds(values)) continue;
    failure.detail = fmt::format("no GPU of this kind launches grid ({}), block ({}), {} shared bytes",
                                 fmt::join(launch->grid, ", "), fmt::join(launch->block, ", "), launch->shared_bytes);
    return failure;
  }
  const VariantPtr variant =
      config == default_config(scenario.kernel) ? scenario.variants.get_default() : scenario.variants.get(config);
  const Compiled& compiled = variant->compiled();
  if (compiled.status == Status::ok) return std::nullopt;
  failure.status = Status::compile_failed;
  failure.detail = first_error(compiled.log);
  return failure;
}

Prediction Predictor::walk(const Config& config, bool with_lines) {
  if (std::optional<Trial> failure = failure_before_launch(scenario_, config, Fidelity::predicted))
    return {std::move(*failure), {}, {}};
  const VariantPtr variant = with_lines ? scenario_.variants.with_lines(config) : scenario_.variants.get(config);
  Prediction prediction = predict_launch(*variant, scenario_.workload,
                                         *make_invocation(scenario_.kernel, scenario_.workload, config), scenario_.gpu);
  prediction.trial.config = config;
  return prediction;
}

Prediction Predictor::predict(const Config& config, bool with_lines) {
  Prediction prediction = walk(config, with_lines);
  const std::optional<std::string>& stray = prediction.estimate.counts.out_of_bounds;
  // The walk does not see the pointers that a kernel stores, nor that placed buffers adjoin. Verification does the
  // judging.
  if (!stray || is_placed(scenario_.workload)) return prediction;
  // If the default strays too, it is the workload's buffers that are short, and no variant is to blame.
  std::call_once(looked_at_default_, [&] {
    const std::optional<std::string> own = walk(default_config(scenario_.kernel), false).estimate.counts.out_of_bounds;
    default_strays_ = own.has_value();
    if (own)
      reporter_.report({Severity::warning, scenario_.kernel.where,
                        fmt::format("the default configuration of {} leaves its buffers: {}", scenario_.label(), *own),
                        "give the workload's buffers the sizes that the kernel uses"});
  });
  if (!default_strays_) prediction.trial = {.config = config, .status = Status::out_of_bounds, .detail = *stray};
  return prediction;
}

std::vector<Prediction> Predictor::predict_all(std::span<const Config> configs) {
  std::vector<Prediction> predictions(configs.size());
  scenario_.variants.expect(configs, jobs_);
  parallel_for(configs.size(), jobs_, [&](size_t i) { predictions[i] = predict(configs[i]); });
  return predictions;
}

std::vector<Trial> Predictor::evaluate(std::span<const Config> configs, Fidelity /*fidelity*/) {
  std::vector<Trial> trials;
  for (Prediction& prediction : predict_all(configs)) trials.push_back(std::move(prediction.trial));
  return trials;
}

}  // namespace winnow
