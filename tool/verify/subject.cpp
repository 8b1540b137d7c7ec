#include "verify/subject.hpp"

#include <algorithm>

#include "core/invocation.hpp"
#include "verify/probes.hpp"

namespace winnow::verify {
namespace {

/// The largest probes have `kLargestGrowth` times the tuned workload's elements, or `kLeastLargestVolume` if that is
/// more.
constexpr double kLargestGrowth = 20, kLeastLargestVolume = 1 << 24;

bool is_passed(const KernelSpec& kernel, const Slot& slot) {
  return kernel.holders[slot.holder].kind == Holder::Kind::parameter;
}

std::vector<Argument> arguments_of(const KernelSpec& kernel) {
  std::vector<Argument> arguments;
  for (const Slot& slot : kernel.slots) {
    if (!is_passed(kernel, slot) || slot.kind == Slot::Kind::array) continue;
    const bool is_pointer = slot.kind == Slot::Kind::pointer;
    arguments.push_back({.name = slot.name,
                         .parameter = slot.holder,
                         .offset = slot.offset,
                         .size = is_pointer ? sizeof(uint64_t) : slot.layout.size,
                         .is_pointer = is_pointer,
                         .is_real = !is_pointer && is_real(slot.layout.fields.front().type)});
  }
  return arguments;
}

ScalarType type_of(const KernelSpec& kernel, const std::string& scalar) {
  if (const Slot* slot = find_slot(kernel, scalar)) return slot->layout.fields.front().type;
  return kernel.sites.front().real_scalars.contains(scalar) ? ScalarType::f64 : ScalarType::i64;
}

/// The launch has thresholds of its own, such as a limit on the grid.
void add_comparisons(const Expr& expr, std::vector<Comparison>& comparisons) {
  const Op op = expr.op();
  if (op == Op::min || op == Op::max || (op >= Op::less && op <= Op::not_equal)) {
    const Comparison found{.difference = expr.operands()[0] - expr.operands()[1],
                           .uniform = true,
                           .equality = op == Op::equal || op == Op::not_equal};
    if (std::ranges::count(comparisons, found) == 0) comparisons.push_back(found);
  }
  for (const Expr& operand : expr.operands()) add_comparisons(operand, comparisons);
}

/// Drops the buffers that no pointer refers to any more.
void compact(Workload& workload) {
  std::vector<Buffer> kept;
  std::map<size_t, size_t> renumbered;
  for (auto& [name, index] : workload.buffer_of) {
    const auto [known, added] = renumbered.try_emplace(index, kept.size());
    if (added) kept.push_back(std::move(workload.buffers[index]));
    index = known->second;
  }
  workload.buffers = std::move(kept);
}

/// Gives all pointers to the second one's buffer the first one's, which grows to hold either.
void share_buffer(const PointerPair& pair, Workload& workload) {
  const size_t kept = workload.buffer_of.at(pair.first), dropped = workload.buffer_of.at(pair.second);
  workload.buffers[kept].count = std::max(workload.buffers[kept].count, workload.buffers[dropped].count);
  for (auto& [name, index] : workload.buffer_of)
    if (index == dropped) index = kept;
}

/// The parameter or the device variable that holds a slot. Null if the launch does not set that variable.
Image* image_holding(const KernelSpec& kernel, const Slot& slot, Invocation& invocation) {
  if (is_passed(kernel, slot)) return &invocation.parameters[slot.holder];
  const auto variable = std::ranges::find(invocation.variables, kernel.holders[slot.holder].name, &Image::variable);
  return variable != invocation.variables.end() ? &*variable : nullptr;
}

/// Marks a slot's scalars as data, which the witness makes symbolic.
void mark_as_data(const Slot& slot, Image& image) {
  const std::vector<Field>& fields = slot.layout.fields;
  const bool is_dense = fields.size() == 1 && fields[0].count * size_of(fields[0].type) == slot.layout.size;
  if (is_dense) {
    image.data.push_back({slot.offset + fields[0].offset, fields[0].type, fields[0].count * slot.count});
    return;
  }
  for (size_t element = 0; element < slot.count; ++element)
    for (const Field& field : fields)
      image.data.push_back({slot.offset + element * slot.layout.size + field.offset, field.type, field.count});
}

}  // namespace

Subject::Subject(const KernelSpec& kernel, const WorkloadSpec& spec, const Workload& tuned, Contender standard,
                 Contender variant)
    : kernel_(kernel), tuned_(tuned), spec_(spec), standard_(std::move(standard)), variant_(std::move(variant)) {
  classify_scalars();
  add_flow_of(standard_);
  add_flow_of(variant_);
  fit_spec_to_both_kernels();
  find_significant_scalars();
  if (is_placed()) study_placed_buffers();
  // Measuring needs the axes, and the counts that it finds change the domain in turn.
  build_domain();
  if (!is_placed()) measure_buffers();
  build_domain();
}

void Subject::add_flow_of(const Contender& contender) {
  std::array<Expr, 6> geometry;
  for (size_t i = 0; i < geometry.size(); ++i)
    geometry[i] = kernel_.geometry.parts()[i].substitute(bindings_of(kernel_, contender.config));
  const size_t known = flow_.comparisons.size();
  add_flow(contender.code, arguments_of(kernel_), geometry, flow_);
  for (Comparison& comparison : std::span(flow_.comparisons).subspan(known))
    comparison.difference = over_axes(comparison.difference, contender.config);
}

/// Takes the tunables out of the buffers' counts, and gives read-only pointers that share a buffer one each.
void Subject::fit_spec_to_both_kernels() {
  for (WorkloadItem& item : spec_) {
    // The caller sizes its buffers by the values that stand in the source.
    const Expr standing = item.value.substitute(bindings_of(kernel_, standard_.config));
    const Expr changed = item.value.substitute(bindings_of(kernel_, base_of(kernel_, variant_.config)));
    if (standing != changed) growing_.insert(item.name);
    item.value = standing == changed ? standing : Expr::make(Op::max, {standing, changed});
    if (item.kind != WorkloadItem::Kind::alias) continue;
    // Sharing makes no difference to pointers that are only read, and with separate data a mix-up of the two shows.
    const auto aliased = std::ranges::find(spec_, item.other, &WorkloadItem::name);
    if (aliased->kind == WorkloadItem::Kind::filled && !may_write(*find_slot(kernel_, item.name)) &&
        !may_write(*find_slot(kernel_, aliased->name)))
      item = {.kind = aliased->kind,
              .name = item.name,
              .where = item.where,
              .value = aliased->value,
              .fill = aliased->fill,
              .low = aliased->low,
              .high = aliased->high};
  }
}

void Subject::find_significant_scalars() {
  significant_ = flow_.controlling;
  for (const Expr& part : kernel_.geometry.parts()) significant_.merge(part.names());
  for (const WorkloadItem& item : spec_)
    if (item.kind != WorkloadItem::Kind::scalar) significant_.merge((item.value + item.width + item.height).names());
  for (const Slot& slot : kernel_.slots)
    if (slot.from_site && !tuned_.scalars.contains(slot.name)) significant_.merge(slot.from_site->names());
}

/// Makes up the linked slots, and finds the stored integers that are copies of scalars.
void Subject::study_placed_buffers() {
  constexpr size_t kMostLinkedSlots = 32;
  // Smaller numbers are equal by chance too often.
  constexpr int64_t kLeastCopy = 16;
  for (const Buffer& buffer : tuned_.buffers)
    if (buffer.is_linked_to && !find_slot(kernel_, buffer.name) && linked_slots_.size() < kMostLinkedSlots)
      linked_slots_.push_back({.kind = Slot::Kind::pointer, .name = buffer.name, .layout = buffer.layout});
  for (const StoredValue& integer : stored_integers(tuned_)) {
    const auto scalar = std::ranges::find_if(free_, [&](const std::string& name) {
      const Value& value = tuned_.scalars.at(name);
      return significant_.contains(name) && !value.is_real() && value.integer() == integer.value;
    });
    if (scalar != free_.end() && integer.value >= kLeastCopy) copies_.push_back({integer, *scalar});
  }
}

bool Subject::follows_scalar(const std::string& buffer, std::optional<size_t> offset) const {
  return std::ranges::any_of(copies_, [&](const StoredCopy& copy) {
    return copy.integer.buffer == buffer && (!offset || copy.integer.offset == *offset);
  });
}

bool Subject::may_write(const Slot& slot) const {
  return flow_.written.contains(slot.name) || (slot.writable && (flow_.writes_elsewhere || !is_passed(kernel_, slot)));
}

/// Sorts the scalars into free ones, formulas and constants, and finds the hidden ones. A scalar is free if a
/// dispatcher can read it and neither the workload nor the launch computes it from others.
void Subject::classify_scalars() {
  const Names visible = launch_scalars(kernel_);
  for (const auto& [name, value] : tuned_.scalars) {
    const Slot* slot = find_slot(kernel_, name);
    if (slot && slot->kind == Slot::Kind::pointer) continue;
    auto item = std::ranges::find(spec_, name, &WorkloadItem::name);
    Expr formula = item != spec_.end() ? item->value : value;
    const bool launch_computes_it = slot && slot->from_site && slot->from_site->mentions(visible) &&
                                    !slot->from_site->mentions({name}) &&
                                    slot->from_site->evaluate(tuned_.scalars) == value;
    if (launch_computes_it) formula = *slot->from_site;
    if (launch_computes_it && item != spec_.end()) spec_.erase(item);
    // `m = n` says only that the two are equal in this workload.
    const bool is_copy = !launch_computes_it && formula.op() == Op::name;
    if (visible.contains(name) && (is_copy || !formula.mentions(visible)))
      free_.insert(name);
    else if (formula.mentions(visible))
      formulas_[name] = formula;
    else
      constants_[name] = value;
    if (slot && constants_.contains(name) && !is_passed(kernel_, *slot)) hidden_[name] = value;
  }
  // The program may also set a device variable that the workload does not name.
  for (const Slot& slot : kernel_.slots) {
    const Holder& holder = kernel_.holders[slot.holder];
    const bool host_may_set = holder.kind == Holder::Kind::read_only_variable && !holder.is_const;
    if (slot.kind == Slot::Kind::scalar && host_may_set && !tuned_.scalars.contains(slot.name))
      hidden_[slot.name] = is_real(slot.layout.fields.front().type) ? Value(0.0) : Value(0);
  }
}

Expr Subject::over_axes(const Expr& expr, const Config& config) const {
  const Bindings values = bindings_of(kernel_, config);
  Expr result = expr;
  // A formula may name other formulas, so each pass replaces one level.
  for (size_t depth = 0; depth <= formulas_.size() + 1; ++depth)
    result = result.rewrite([&](const Expr& part) -> std::optional<Expr> {
      if (part.op() != Op::name) return std::nullopt;
      if (formulas_.contains(part.name())) return formulas_.at(part.name());
      if (constants_.contains(part.name())) return constants_.at(part.name());
      if (values.contains(part.name())) return values.at(part.name());
      const Slot* slot = find_slot(kernel_, part.name());
      return slot && !tuned_.scalars.contains(slot->name) ? slot->from_site.value_or(0) : part;
    });
  return result;
}

Expr Subject::count_of(const Workload& workload, size_t buffer, bool used) const {
  const std::string& name = workload.buffers[buffer].name;
  for (const Measured& one : measured_)
    if (one.buffer.name == name)
      return one.least > 0 && !used ? Expr::make(Op::max, {one.count, one.least}) : one.count;
  const auto item = std::ranges::find(spec_, name, &WorkloadItem::name);
  const bool has_formula = item != spec_.end() && item->kind == WorkloadItem::Kind::filled;
  return has_formula ? over_axes(item->value, standard_.config) : Expr(workload.buffers[buffer].count);
}

void Subject::build_domain() {
  domain_ = {};
  add_counts();
  add_requirements();
  // The expressions that give a launch its shape: the buffers' counts and both kernels' geometries.
  std::vector<Expr> shaping = domain_.counts;
  for (const Contender* contender : {&standard_, &variant_})
    for (const Expr& part : kernel_.geometry.parts()) shaping.push_back(over_axes(part, contender->config));
  add_axes(shaping);

  // A scalar that is not an axis keeps its tuned value in every probe.
  Bindings others = tuned_.scalars;
  for (const Axis& axis : domain_.axes) others.erase(axis.name);
  for (Expr& requirement : domain_.requirements) requirement = requirement.substitute(others);
  for (const Comparison& comparison : flow_.comparisons)
    domain_.comparisons.push_back({comparison.difference.substitute(others), comparison.uniform, comparison.equality});
  for (const Expr& expr : shaping) add_comparisons(expr, domain_.comparisons);

  std::vector<Expr> may_divide = shaping;
  may_divide.insert(may_divide.end(), domain_.requirements.begin(), domain_.requirements.end());
  for (const Expr& division : flow_.divisions) may_divide.push_back(over_axes(division, variant_.config));
  find_moduli(domain_.axes, may_divide, flow_.strides);
  domain_.largest_volume = std::max(kLeastLargestVolume, kLargestGrowth * domain_.volume(domain_.tuned()));
}

/// Gives the domain the counts that make up a launch's volume, and requires that no buffer is empty.
void Subject::add_counts() {
  const Workload tuned = workload_at({});
  for (size_t buffer = 0; buffer < tuned.buffers.size(); ++buffer) {
    const Expr count = count_of(tuned, buffer, true);
    domain_.requirements.push_back(at_most(1, count));
    // The witness keeps nothing of a texture, and placed buffers are counted below.
    // Where data steers the kernel, a large buffer of a fixed size is taken for a table, of which it keeps only what
    // the launch touches.
    const bool is_table = !flow_.steering.empty() && count.constant().value_or(0).real() > kSmallVolume;
    const bool is_left_out = is_table || (count.constant() && (tuned.buffers[buffer].texture || is_placed()));
    if (!is_left_out) domain_.counts.push_back(count);
  }
  // Placed buffers are as large in every probe, so the number of threads stands for how much of them is used.
  if (const auto& [grid, block, shared] = kernel_.geometry; is_placed())
    domain_.counts.push_back(over_axes(grid[0] * grid[1] * grid[2] * block[0] * block[1] * block[2], standard_.config));
}

/// Requires that both kernels are within the hardware's limits, and that the variant meets the kernel's conditions.
void Subject::add_requirements() {
  for (const Contender* contender : {&standard_, &variant_})
    for (const Expr& limit : hardware_limits(kernel_.geometry))
      domain_.requirements.push_back(over_axes(limit, contender->config));
  for (const Expr& condition : conditions_of(kernel_))
    domain_.requirements.push_back(over_axes(condition, variant_.config));
  std::erase_if(domain_.requirements, [](const Expr& requirement) { return requirement.constant().has_value(); });
}

/// Makes an axis of each free scalar that is significant, or that one of the `shaping` expressions names.
void Subject::add_axes(std::span<const Expr> shaping) {
  Names sizes, controlling;
  for (const Expr& expr : shaping) sizes.merge(expr.names());
  for (const std::string& name : significant_) controlling.merge(over_axes(Expr::name(name), variant_.config).names());
  for (const std::string& name : free_) {
    if (!sizes.contains(name) && !controlling.contains(name)) continue;
    Axis axis{.name = name, .type = type_of(kernel_, name)};
    axis.tuned = axis.coordinate_of(tuned_.scalars.at(name));
    axis.is_size = sizes.contains(name) && axis.type != ScalarType::boolean;
    domain_.axes.push_back(std::move(axis));
  }
}

/// The workload with the scalars of `point` and `variation`, and with buffers of the sizes that follow from those.
Workload Subject::sized_workload_at(const Point& point, const Variation& variation) const {
  Bindings given = variation.scalars;
  if (!point.empty()) given.merge(domain_.values_at(point));
  for (const auto& [name, value] : tuned_.scalars)
    if (free_.contains(name) || name.starts_with("gpu.")) given.try_emplace(name, value);
  WorkloadSpec spec = spec_;
  // An array that the workload leaves at its initializer needs a buffer before it can be twisted.
  for (const auto& [name, twist] : variation.twists)
    if (!tuned_.buffer_of.contains(name))
      spec.push_back({.kind = WorkloadItem::Kind::filled, .name = name, .value = find_slot(kernel_, name)->count});
  Workload workload = make_workload(kernel_, spec, given, [&](const WorkloadItem& item, const Layout&) {
    return tuned_.buffers[tuned_.buffer_of.at(item.name)].contents;
  });
  workload.tolerance = tuned_.tolerance;
  for (const Measured& one : measured_) {
    for (const std::string& pointer : one.pointers) {
      workload.buffer_of[pointer] = workload.buffers.size();
      workload.displacement_of[pointer] = 0;
    }
    const int64_t count = one.count.evaluate(workload.scalars).value_or(1).integer();
    workload.buffers.push_back(one.buffer);
    workload.buffers.back().count = std::max(one.least, count);
  }
  for (auto [integer, scalar] : copies_) {
    integer.value = workload.scalars.at(scalar).integer();
    store(integer, workload);
  }
  return workload;
}

Workload Subject::workload_at(const Point& point, const Variation& variation) const {
  Workload workload = sized_workload_at(point, variation);
  if (variation.stored) store(*variation.stored, workload);
  for (Buffer& buffer : workload.buffers)
    if (buffer.address != 0 && buffer.links.empty()) buffer.count *= variation.growth;
  for (const std::string& name : growing_) workload.buffers[workload.buffer_of.at(name)].grows = true;
  for (const auto& [name, twist] : variation.twists)
    if (workload.buffer_of.contains(name)) workload.buffers[workload.buffer_of.at(name)].twist = twist;
  for (const PointerPair& pair : variation.same) share_buffer(pair, workload);
  for (const std::string& name : variation.null) workload.buffer_of.erase(name);
  compact(workload);
  return workload;
}

std::optional<witness::Launch> Subject::launch_of(const Contender& contender, const Workload& workload) const {
  std::optional<Invocation> invocation = make_invocation(kernel_, workload, contender.config);
  if (!invocation) return std::nullopt;
  const Names visible = launch_scalars(kernel_);
  for (const Slot& slot : kernel_.slots) {
    Image* image = image_holding(kernel_, slot, *invocation);
    const bool is_plain_scalar =
        slot.kind == Slot::Kind::scalar && visible.contains(slot.name) && !significant_.contains(slot.name);
    const bool holds_links =
        workload.buffer_of.contains(slot.name) && !workload.buffers[workload.buffer_of.at(slot.name)].links.empty();
    const bool is_data =
        (slot.kind == Slot::Kind::array && !holds_links) || is_plain_scalar || hidden_.contains(slot.name);
    if (image && is_data) mark_as_data(slot, *image);
  }
  witness::Launch launch{&contender.code, std::move(*invocation)};
  for (const Holder& holder : kernel_.holders)
    if (holder.kind != Holder::Kind::parameter && !holder.is_const) launch.changeable.insert(holder.name);
  return launch;
}

witness::Finding Subject::compare(const Workload& workload, const witness::RunOptions& options,
                                  witness::Hints& hints) const {
  const std::optional<witness::Launch> standard = launch_of(standard_, workload),
                                       variant = launch_of(variant_, workload);
  if (!standard || !variant) return {witness::Finding::Kind::default_fails, "the launch divides by zero"};
  return witness::compare(*standard, *variant, workload, options, hints);
}

bool Subject::loosen_measurements() {
  bool changed = false;
  for (Measured& one : measured_) {
    if (one.least > 0 || one.count == Expr(one.room)) continue;
    one.least = one.room;
    changed = true;
  }
  return changed;
}

void Subject::forget_measurements() {
  measured_.clear();
  build_domain();
}

Guards Subject::fixed_guards() const {
  Guards guards;
  const Names visible = launch_scalars(kernel_);
  for (const auto& [name, formula] : formulas_)
    if (visible.contains(name) && significant_.contains(name))
      guards.conditions.push_back(equals(Expr::name(name), over_axes(formula, standard_.config)));
  const Workload workload = workload_at({});
  // The first pointer into each buffer carries its extent. The others must keep their distances from that one.
  std::map<size_t, std::string> first_pointers;
  for (const Slot& slot : kernel_.slots) {
    if (slot.kind != Slot::Kind::pointer || slot.texture || !is_passed(kernel_, slot)) continue;
    const Expr pointer = Expr::name(slot.name);
    if (!workload.buffer_of.contains(slot.name)) {
      if (slot.required) guards.conditions.push_back(equals(pointer, 0));
      continue;
    }
    const size_t buffer = workload.buffer_of.at(slot.name);
    const auto displacement = static_cast<int64_t>(workload.displacement_of.at(slot.name));
    const auto [first, is_first] = first_pointers.try_emplace(buffer, slot.name);
    Extent& extent = guards.extents[first->second];
    if (is_first)
      extent = {.before = displacement,
                .bytes = count_of(workload, buffer) * workload.buffers[buffer].layout.size - displacement};
    else
      guards.conditions.push_back(equals(pointer, Expr::name(first->second) + (displacement - extent.before)));
    extent.written = extent.written || may_write(slot);
    if (flow_.tested_alignment.contains(slot.name)) guards.alignment[slot.name] = flow_.tested_alignment.at(slot.name);
  }
  // A single buffer has nothing to overlap.
  if (guards.extents.size() < 2) guards.extents.clear();
  return guards;
}

}  // namespace winnow::verify
