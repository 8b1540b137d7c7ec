#include "core/invocation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace winnow {
namespace {

constexpr size_t kSpaceSampleForCounts = 20'000;

Value must_evaluate(const Expr& expr, const Bindings& values, const WorkloadItem& item) {
  const std::optional<Value> value = expr.evaluate(values);
  if (!value)
    fail_input(item.where,
               fmt::format("'{}' has no value: {} divides by zero or overflows", item.name, to_string(expr)),
               "correct the expression");
  return *value;
}

bool fits(ScalarType type, double value) {
  if (is_real(type) || type == ScalarType::boolean) return true;
  const double span = std::ldexp(1.0, 8 * size_of(type));
  return is_signed(type) ? value >= -span / 2 && value <= span / 2 - 1 : value >= 0 && value <= span - 1;
}

/// `value` as a variable of the item's type would hold it.
Value converted(const KernelSpec& kernel, const WorkloadItem& item, Value value) {
  const Slot* slot = find_slot(kernel, item.name);
  if (!slot || slot->kind == Slot::Kind::pointer) return value;
  const ScalarType type = slot->layout.fields.front().type;
  if (is_real(type)) return value.real();
  if (!fits(type, value.real()))
    fail_input(item.where, fmt::format("{} does not fit in '{}'", to_string(value), item.name), "use a smaller value");
  return value.integer();
}

size_t count_of(const KernelSpec& kernel, const WorkloadItem& item, const Bindings& scalars) {
  const Expr count = item.value.substitute(scalars);
  double largest = must_evaluate(count, bindings_of(kernel, default_config(kernel)), item).real();
  Random random(0);
  if (!count.constant())
    for (const Config& config : space_of(kernel, scalars).all_or_sample(kSpaceSampleForCounts, random))
      largest = std::max(largest, count.evaluate(bindings_of(kernel, config)).value_or(0).real());
  if (largest < 1 || largest > static_cast<double>(kMaxBufferBytes))
    fail_input(item.where, fmt::format("'{}' would have {:.0f} elements", item.name, largest),
               "a buffer has at least one element and at most 256 GiB");
  return static_cast<size_t>(largest);
}

Fill fill_of(const WorkloadItem& item, const Layout& layout, const Bindings& scalars) {
  Fill fill{.kind = item.fill,
            .low = must_evaluate(item.low, scalars, item).real(),
            .high = must_evaluate(item.high, scalars, item).real()};
  // The seed is a hash of the name, so that two buffers do not get the same random values.
  for (const char c : item.name) fill.seed = (fill.seed + c) * 0xD1342543DE82EF95ULL;
  const bool integers = !holds_reals(layout);
  if (fill.kind == Fill::Kind::random_in_range && (integers ? fill.high - fill.low < 1 : fill.high <= fill.low))
    fail_input(item.where, fmt::format("the range of '{}' is empty", item.name), "the upper end is excluded");
  return fill;
}

Texture texture_of(const WorkloadItem& item, const Buffer& buffer, const Bindings& scalars) {
  constexpr int64_t kLongestSide = int64_t{1} << 28;
  Texture texture = *item.texture;
  const int64_t width = must_evaluate(item.width, scalars, item).integer();
  const int64_t height = must_evaluate(item.height, scalars, item).integer();
  const bool fits = width >= 1 && height >= 0 && std::max(width, height) <= kLongestSide;
  texture.width = width;
  texture.height = height;
  if (!fits || texture.row_bytes() * std::max<int64_t>(1, height) > buffer.bytes())
    fail_input(item.where, fmt::format("the buffer of '{}' does not have {} x {} texels", item.name, width, height),
               "give it width * height elements");
  return texture;
}

/// Makes a buffer of a capture that holds pointers. The item brings its own layout, since no slot need name it.
Buffer make_linked_buffer(const WorkloadItem& item, const FileReader& read) {
  Buffer buffer{.name = item.name,
                .layout = *item.layout,
                .contents = read(item, *item.layout),
                .address = item.address,
                .links = item.links,
                .is_linked_to = item.is_linked_to};
  buffer.count = buffer.contents->size() / buffer.layout.size;
  return buffer;
}

Buffer make_buffer(const KernelSpec& kernel, const WorkloadItem& item, const Bindings& scalars,
                   const FileReader& read) {
  if (item.layout) return make_linked_buffer(item, read);
  const Slot& slot = *find_slot(kernel, item.name);
  Buffer buffer{.name = item.name, .layout = slot.layout};
  if (item.kind == WorkloadItem::Kind::captured && item.texture) buffer.layout = byte_layout();
  if (item.kind == WorkloadItem::Kind::file || item.kind == WorkloadItem::Kind::captured) {
    buffer.contents = read(item, slot.layout);
    buffer.count = buffer.contents->size() / buffer.layout.size;
  } else {
    buffer.count = count_of(kernel, item, scalars);
    buffer.fill = fill_of(item, slot.layout, scalars);
  }
  if (buffer.count > kMaxBufferBytes / slot.layout.size)
    fail_input(item.where, fmt::format("'{}' would have {} elements", item.name, buffer.count),
               "a buffer has at most 256 GiB");
  if (slot.kind != Slot::Kind::pointer && buffer.count > slot.count)
    fail_input(item.where, fmt::format("'{}' holds {} elements, not {}", item.name, slot.count, buffer.count),
               "give at most as many as it is declared with");
  if (item.texture) buffer.texture = texture_of(item, buffer, scalars);
  return buffer;
}

/// Every variable that the kernel may write is an output, whether or not the workload names it.
void add_writable_variables(const KernelSpec& kernel, Workload& workload) {
  for (const Slot& slot : kernel.slots) {
    const Holder& holder = kernel.holders[slot.holder];
    if (holder.kind != Holder::Kind::writable_variable) continue;
    const auto [named, added] = workload.buffer_of.try_emplace(slot.name, workload.buffers.size());
    if (added) {
      Buffer& buffer =
          workload.buffers.emplace_back(Buffer{.name = slot.name, .layout = slot.layout, .count = slot.count});
      buffer.as_declared = !workload.scalars.contains(slot.name);
      if (!buffer.as_declared) buffer.fill.low = workload.scalars.at(slot.name).real();
    }
    workload.buffers[named->second].variable = holder.name;
  }
}

/// Copies an array's initial contents into its holder's image, and notes the pointers among them.
void write_array(const Slot& slot, const Buffer& buffer, const Workload& workload, Image& image) {
  for (size_t at = 0; at < buffer.bytes(); at += sizeof(uint64_t)) {
    const size_t size = std::min(sizeof(uint64_t), buffer.bytes() - at);
    const uint64_t bits = read_initial(buffer, at, size);
    std::memcpy(&image.bytes[slot.offset + at], &bits, size);
  }
  for (const Link& link : buffer.links)
    image.pointers.push_back(target_of({slot.offset + link.offset, link.address}, workload.buffers));
}

void write_scalar_slot(const Slot& slot, const Value& value, Image& image) {
  const ScalarType type = slot.layout.fields.front().type;
  // `encode` takes a double, which would round a large integer.
  const bool is_integer = !value.is_real() && !is_real(type) && type != ScalarType::boolean;
  const Bits bits = is_integer ? static_cast<Bits>(value.integer()) : encode(type, value.real());
  std::memcpy(&image.bytes[slot.offset], &bits, size_of(type));
}

/// Writes the slot's value into its holder's image. Returns false if the value is undefined.
bool write_slot(const Slot& slot, const Workload& workload, const Bindings& values, Image& image) {
  if (const auto found = workload.buffer_of.find(slot.name); found != workload.buffer_of.end()) {
    if (slot.kind == Slot::Kind::pointer)
      image.pointers.push_back({slot.offset, found->second, workload.displacement_of.at(slot.name)});
    else
      write_array(slot, workload.buffers[found->second], workload, image);
    return true;
  }
  if (slot.kind != Slot::Kind::scalar) return true;
  const bool given = workload.scalars.contains(slot.name);
  const std::optional<Value> value =
      given ? workload.scalars.at(slot.name) : slot.from_site.value_or(0).evaluate(values);
  if (!value) return false;
  write_scalar_slot(slot, *value, image);
  return true;
}

}  // namespace

Bindings scalars_of(const KernelSpec& kernel, const WorkloadSpec& spec, const Bindings& given) {
  Bindings scalars = given;
  // An item may use an argument that the launch passes, and that argument may itself depend on an earlier item. So the
  // arguments are tried again after each item.
  const auto take_from_site = [&] {
    for (const Slot& slot : kernel.slots) {
      const bool named = std::ranges::find(spec, slot.name, &WorkloadItem::name) != spec.end();
      if (named || slot.kind != Slot::Kind::scalar || !slot.from_site) continue;
      if (const std::optional<Value> value = slot.from_site->evaluate(scalars)) scalars.try_emplace(slot.name, *value);
    }
  };
  take_from_site();
  for (const WorkloadItem& item : spec) {
    if (item.kind != WorkloadItem::Kind::scalar) continue;
    const Value value = given.contains(item.name) ? given.at(item.name) : must_evaluate(item.value, scalars, item);
    scalars[item.name] = converted(kernel, item, value);
    take_from_site();
  }
  return scalars;
}

Bindings plain_scalars(const KernelSpec& kernel, const WorkloadSpec& spec) {
  Bindings scalars;
  for (const Slot& slot : kernel.slots)
    if (slot.from_site && slot.from_site->constant()) scalars[slot.name] = *slot.from_site->constant();
  for (const WorkloadItem& item : spec)
    if (const auto value = item.value.evaluate(scalars); value && item.kind == WorkloadItem::Kind::scalar)
      scalars[item.name] = *value;
  return scalars;
}

Workload make_workload(const KernelSpec& kernel, const WorkloadSpec& spec, const Bindings& given,
                       const FileReader& read) {
  Workload workload{.scalars = scalars_of(kernel, spec, given), .tolerance = kernel.tolerance};
  const auto add = [&](const WorkloadItem& item) {
    const bool alias = item.kind == WorkloadItem::Kind::alias;
    const size_t index = alias ? workload.buffer_of.at(item.other) : workload.buffers.size();
    workload.buffer_of[item.name] = index;
    workload.displacement_of[item.name] = item.displacement;
    if (!alias) workload.buffers.push_back(make_buffer(kernel, item, workload.scalars, read));
  };
  for (const WorkloadItem& item : spec) {
    if (item.kind != WorkloadItem::Kind::scalar) add(item);
    std::ranges::for_each(item.reached, add);
  }
  add_writable_variables(kernel, workload);
  for (const auto& [name, index] : workload.buffer_of) {
    Compared& compared = workload.buffers[index].compared;
    if (kernel.summed.contains(name)) compared = Compared::as_total;
    if (kernel.unordered.contains(name)) compared = Compared::as_multiset;
    if (kernel.ignored.contains(name)) compared = Compared::not_at_all;
  }
  return workload;
}

std::optional<Invocation> make_invocation(const KernelSpec& kernel, const Workload& workload, const Config& config) {
  Bindings values = bindings_of(kernel, config);
  values.insert(workload.scalars.begin(), workload.scalars.end());
  std::array<int64_t, 7> parts{};
  for (size_t i = 0; const Expr& part : kernel.geometry.parts()) {
    const std::optional<Value> value = part.evaluate(values);
    if (!value) return std::nullopt;
    parts[i++] = value->integer();
  }
  Invocation invocation{.grid = {parts[0], parts[1], parts[2]},
                        .block = {parts[3], parts[4], parts[5]},
                        .shared_bytes = parts[6],
                        .cooperative = kernel.cooperative};
  for (size_t axis = 0; axis < 3; ++axis)
    invocation.cluster[axis] = kernel.cluster[axis].evaluate(values).value_or(0).integer();
  for (size_t index = 0; index < kernel.holders.size(); ++index) {
    const Holder& holder = kernel.holders[index];
    if (holder.kind == Holder::Kind::writable_variable) continue;
    const bool parameter = holder.kind == Holder::Kind::parameter;
    Image image{.variable = parameter ? "" : holder.name, .bytes = std::string(holder.size, '\0')};
    bool named = false;
    for (const Slot& slot : kernel.slots) {
      if (slot.holder != index) continue;
      if (!write_slot(slot, workload, values, image)) return std::nullopt;
      named = named || workload.scalars.contains(slot.name) || workload.buffer_of.contains(slot.name);
    }
    if (parameter)
      invocation.parameters.push_back(std::move(image));
    else if (named)  // A variable that the workload does not name keeps its initializer.
      invocation.variables.push_back(std::move(image));
  }
  return invocation;
}

Space space_of(const KernelSpec& kernel, const Bindings& scalars, const std::vector<Expr>& more) {
  std::vector<Expr> constraints = conditions_of(kernel);
  constraints.insert(constraints.end(), more.begin(), more.end());
  for (Expr& constraint : constraints) constraint = constraint.substitute(scalars);
  std::vector<Parameter> parameters = parameters_of(kernel);
  for (size_t i = 0; i < parameters.size(); ++i)
    if (kernel.tunables[i].held) parameters[i].values = {parameters[i].default_value};
  return {std::move(parameters), constraints};
}

Space declared_space(const KernelSpec& kernel) {
  const Names tunables = tunable_names(kernel);
  std::vector<Expr> constraints;
  for (const Expr& constraint : kernel.constraints)
    if (std::ranges::includes(tunables, constraint.names())) constraints.push_back(constraint);
  Expr some_workload = kernel.workloads.empty();
  for (const WorkloadSpec& spec : kernel.workloads) {
    const Bindings scalars = plain_scalars(kernel, spec);
    Expr allowed = 1;
    for (const Expr& constraint : kernel.constraints) {
      const Expr known = constraint.substitute(scalars);
      if (known != constraint && std::ranges::includes(tunables, known.names())) allowed = both(allowed, known);
    }
    some_workload = either(some_workload, allowed);
  }
  constraints.push_back(some_workload);
  return {parameters_of(kernel), constraints};
}

std::vector<Expr> hardware_limits(const Geometry& geometry) {
  const auto within = [](const Expr& value, int64_t low, const Expr& high) {
    return both(at_most(low, value), at_most(value, high));
  };
  const auto& [grid, block, shared] = geometry;
  return {within(grid[0], 1, 0x7FFFFFFF),
          within(grid[1], 1, 65535),
          within(grid[2], 1, 65535),
          within(block[0], 1, 1024),
          within(block[1], 1, 1024),
          within(block[2], 1, 64),
          at_most(block[0] * block[1] * block[2], 1024),
          within(shared, 0, Expr::name(kGpuMaxShared))};
}

}  // namespace winnow
