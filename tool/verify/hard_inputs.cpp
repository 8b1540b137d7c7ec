#include "verify/hard_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace winnow::verify {
namespace {

constexpr int kOutlierRounds = 5, kFewOutliers = 4, kSpikes = 12, kPlaces = 12;
constexpr size_t kMostLiterals = 8;
/// Large beside any usual input, and small enough for a half.
constexpr double kSpike = 20'000;
/// Beyond any threshold that marks an overflow, and finite as a float.
constexpr double kHuge = 1e30;
/// Good as an index and as a length, and unlike 0 it seldom ends a loop or switches work off.
constexpr double kEqualValue = 1;

const Buffer& buffer_of(const Workload& workload, const Slot& slot) {
  return workload.buffers[workload.buffer_of.at(slot.name)];
}

/// The greatest value of the buffer's first field. For a floating type it is that value's rank, which is large too.
double greatest_value_of(const Buffer& buffer) {
  return static_cast<double>(Axis{.type = buffer.layout.fields.front().type}.most());
}

/// Whether the witness has found that the kernel's addresses or branches depend on what a slot holds.
bool steers(const Subject& subject, const Slot& slot, const Workload& workload, const witness::Hints& hints) {
  const Holder& holder = subject.kernel().holders[slot.holder];
  if (slot.kind == Slot::Kind::pointer || holder.kind == Holder::Kind::writable_variable)
    return hints.concrete.contains(buffer_of(workload, slot).name);
  return hints.concrete.contains(holder.kind == Holder::Kind::parameter ? witness::parameter_name(slot.holder)
                                                                        : holder.name);
}

bool holds_pointers(const Slot& slot) { return !slot.pointees.empty() && !slot.pointees.front().pointers.empty(); }

/// The slots whose buffers may be given other contents. Partial sums start as the workload says, and pointers and the
/// sizes beside them are left to stored_values.hpp.
std::vector<const Slot*> variable_buffers(const Subject& subject, const Workload& workload) {
  std::vector<const Slot*> slots;
  const auto may_vary = [&](const Slot& slot) {
    if (!workload.buffer_of.contains(slot.name) || holds_pointers(slot)) return false;
    const Buffer& buffer = buffer_of(workload, slot);
    return buffer.compared != Compared::as_total && !buffer.grows && buffer.links.empty() &&
           !subject.follows_scalar(buffer.name);
  };
  for (const Slot& slot : subject.kernel().slots)
    if (may_vary(slot) && !subject.kernel().holders[slot.holder].is_const) slots.push_back(&slot);
  for (const Slot& slot : subject.linked_slots())
    if (may_vary(slot)) slots.push_back(&slot);
  return slots;
}

/// The least and the greatest initial value of the first field, in a sample of the buffer's elements.
std::pair<double, double> range_of(const Buffer& buffer) {
  constexpr size_t kSamples = 512;
  const Field& field = buffer.layout.fields.front();
  std::set<double> values;
  for (size_t i = 0; i <= kSamples; ++i) {
    const Bits bits = read_initial(buffer, (buffer.count - 1) * i / kSamples * buffer.layout.size + field.offset,
                                   size_of(field.type));
    const double value = is_real(field.type)
                             ? decode_real(field.type, bits)
                             : static_cast<double>(static_cast<int64_t>(witness::extended(bits, field.type)));
    values.insert(std::isfinite(value) ? value : 0);
  }
  return {*values.begin(), *values.rbegin()};
}

/// The workload at `point`, with a buffer also for each array in constant memory that it does not name.
Workload workload_with_all_arrays(const Subject& subject, const Point& point) {
  Variation all;
  for (const Slot& slot : subject.kernel().slots)
    if (slot.kind == Slot::Kind::array) all.twists[slot.name] = {};
  return subject.workload_at(point, all);
}

/// The constants that the kernel may compare data with: the largest literals of its code, 0, and some of its arguments.
std::vector<double> compared_constants(const Subject& subject, const Workload& workload) {
  std::vector<double> constants;
  for (const double literal : subject.flow().literals)
    if (std::isfinite(literal)) constants.push_back(literal);
  // The largest are the likeliest to mark a rare case.
  std::ranges::sort(constants, std::greater(), [](double literal) { return std::abs(literal); });
  constants.resize(std::min(constants.size(), kMostLiterals));
  std::set<double> arguments = {0};
  for (const auto& [name, value] : workload.scalars)
    if (find_slot(subject.kernel(), name) && arguments.size() < kMostLiterals / 2) arguments.insert(value.real());
  for (const double value : arguments)
    if (!subject.flow().literals.contains(value) || constants.size() >= kMostLiterals) constants.push_back(value);
  return constants;
}

/// Values of loaded data of that type at which a comparison turns. A compiler tests a range as
/// `unsigned(x - low) < width`, so the constants alone do not show where it lies.
std::set<double> turning_values(const Subject& subject, const Workload& workload, ScalarType type) {
  const Domain loaded{.axes = {{kLoaded, type}}};
  std::set<double> turns;
  for (const Comparison& test : subject.flow().tests_of_data)
    for (const int64_t turn : turning_points(loaded, {test.difference.substitute(workload.scalars)}, {0}, 0))
      if (turns.size() < 2 * kMostLiterals) turns.insert(loaded.axes[0].value_at(turn).real());
  return turns;
}

/// Zeros that the kernel writes are an output or a counter, and no input.
bool is_input(const Buffer& buffer, bool is_written) { return !is_written || range_of(buffer) != std::pair(0.0, 0.0); }

/// Collects the variations of `hard_steering_data`.
class DataVariations {
 public:
  DataVariations(const Subject& subject, const Point& point)
      : subject_(subject),
        workload_(workload_with_all_arrays(subject, point)),
        literals_(compared_constants(subject, workload_)),
        integer_turns_(turning_values(subject, workload_, ScalarType::i32)),
        real_turns_(turning_values(subject, workload_, ScalarType::f32)),
        equal_(equal_data(subject)) {
    for (size_t axis = 0; axis < point.size(); ++axis)
      if (!is_real(subject.domain().axes[axis].type) && point[axis] > 1)
        sizes_.insert(static_cast<double>(point[axis]));
  }

  std::vector<Variation> run(const witness::Hints& hints, bool lossy) {
    constexpr Twist kTies = {Twist::Kind::multiples, 0, 3, 1};
    Variation all_tied{.description = "many ties in all inputs", .all_known = true};
    for (const Slot* slot : variable_buffers(subject_, workload_)) {
      const Buffer& buffer = buffer_of(workload_, *slot);
      const auto [low, high] = range_of(buffer);
      if (!is_input(buffer, hints.written.contains(buffer.name))) continue;
      const bool steering = steers(subject_, *slot, workload_, hints);
      if (steering && holds_reals(buffer.layout)) vary_reals(slot->name, low, high);
      if (steering && !holds_reals(buffer.layout)) vary_integers(slot->name, buffer, low, high);
      if (!steering && !lossy) continue;
      add_rare_values(slot->name, buffer, lossy);
      if (subject_.flow().tested.contains(slot->name)) add_single_differences(slot->name, buffer);
      add(slot->name, kTies, "many ties", true);
      all_tied.twists[slot->name] = variations_.back().twists.at(slot->name);
    }
    if (all_tied.twists.size() > 1) variations_.push_back(all_tied);
    for (const auto& [name, value] : subject_.hidden_scalars()) {
      const Slot& slot = *find_slot(subject_.kernel(), name);
      if (!workload_.buffer_of.contains(name) && steers(subject_, slot, workload_, hints)) vary_scalar(name, value);
    }
    return std::move(variations_);
  }

 private:
  void add(const std::string& name, Twist twist, const std::string& what, bool all_known = false) {
    twist.seed = variations_.size() + 1;
    variations_.push_back(
        {.description = fmt::format("{} in {}", what, name), .twists = {{name, twist}}, .all_known = all_known});
  }

  void add_uniform(const std::string& name, double low, double high, bool all_known = false) {
    add(name, {Twist::Kind::uniform, low, high}, fmt::format("values from {} to {}", low, high), all_known);
  }

  void vary_reals(const std::string& name, double low, double high) {
    const double size = std::max({std::abs(low), std::abs(high), 1.0});
    for (const auto& [from, to] : {std::pair(low, high), {0, size}, {-size, size}, {0, size / 16}, {0, 16 * size}})
      add_uniform(name, from, to, true);
  }

  // Such data is a length, an offset, an index or a label, and the default itself tells which values are allowed.
  void vary_integers(const std::string& name, const Buffer& buffer, double low, double high) {
    const double most = greatest_value_of(buffer);
    std::set<double> bounds = {3, high, 2 * high + 1, 16 * high + 15, std::min(most, 0x1p52)};
    for (const double size : sizes_) bounds.insert({size - 1, size});
    for (const double bound : bounds) {
      if (bound < 1 || bound > most) continue;
      add_uniform(name, 0, bound);
      const double step = std::floor(bound / static_cast<double>(buffer.count));
      if (step >= 1) add(name, {Twist::Kind::ascending, 0, step}, fmt::format("values ascending to {}", bound));
      for (const Bits unit : {4, 32, 256})
        if (bound >= high && bound > 2.0 * unit && (bound == high || sizes_.contains(bound)))
          add(name, {Twist::Kind::multiples, 0, bound, unit}, fmt::format("multiples of {} up to {}", unit, bound));
    }
    if (is_signed(buffer.layout.fields.front().type)) add_uniform(name, std::min(low, -high - 1), high);
    for (const double value : {high - 1, std::floor((low + high) / 2)})
      add(name, {Twist::Kind::spike, 0, value, buffer.count / 2}, fmt::format("one {}", value));
  }

  /// Values that random data would hardly ever have: those around each threshold, single spikes, and NaN.
  void add_rare_values(const std::string& name, const Buffer& buffer, bool lossy) {
    const bool reals = holds_reals(buffer.layout);
    constexpr Bits kOneIn = 4;
    // Indices that are never compared have no special values.
    if (!lossy && !reals && !subject_.flow().tested.contains(name) && !buffer.is_linked_to) return;
    std::set<double> values = reals ? real_turns_ : integer_turns_;
    for (const double literal : literals_) {
      const double step = reals ? std::max(std::abs(literal), 1e-30) / 128 : 1;
      values.insert({literal - step, literal, literal + step});
    }
    for (const double value : values)
      add(name, {Twist::Kind::sprinkled, 0, value, kOneIn}, fmt::format("{} here and there", value), reals);
    const double spike = std::min(kSpike, greatest_value_of(buffer));
    for (int i = 0; i < kSpikes; ++i) {
      const Bits at = i < 2 ? buffer.count - 1 : random_at(i, buffer.count) % buffer.count;
      const double value = i % 2 == 0 ? spike : -spike;
      add(name, {i % 4 < 2 ? Twist::Kind::lone_spike : Twist::Kind::spike, 0, value, at},
          fmt::format("{} at index {}", value, at), true);
    }
    if (workload_.tolerance.is_given()) return;
    // The code may compare a multiple or a sum of the data, so its constants need not be what the data must pass.
    const double huge = reals ? kHuge : std::min(greatest_value_of(buffer), 0x1p52);
    for (const double value : {huge, -huge})
      add(name, {Twist::Kind::sprinkled, 0, value, kOneIn}, fmt::format("{} here and there", value), reals);
    if (!reals) return;
    add(name, {Twist::Kind::sprinkled, 0, NAN, kOneIn}, "NaN here and there", true);
    if (subject_.flow().literals.contains(HUGE_VAL))
      add(name, {Twist::Kind::sprinkled, 0, HUGE_VAL, kOneIn}, "infinity here and there", true);
  }

  /// All inputs are equal but for one element of this one, as when a solver has nearly converged.
  void add_single_differences(const std::string& name, const Buffer& buffer) {
    if (!equal_ || equal_->twists.size() < 2) return;
    for (int i = 0; i < kPlaces / 2; ++i) {
      const Bits at = random_at(variations_.size(), buffer.count) % buffer.count;
      Variation& variation = variations_.emplace_back(*equal_);
      variation.description += fmt::format(" but for 0 at index {} in {}", at, name);
      variation.twists[name] = {Twist::Kind::lone_spike, kEqualValue, 0, at};
    }
  }

  void vary_scalar(const std::string& name, const Value& tuned) {
    const double size = tuned.real();
    std::set<double> values = {0, 1, 2, 3, 64, 1000, size - 1, size + 1, size / 2, 2 * size, 16 * size};
    for (const double literal : literals_) values.insert({literal - 1, literal, literal + 1});
    for (const double value : values) {
      const Value given = tuned.is_real() ? Value(value) : Value(Value(value).integer());
      variations_.push_back({.description = fmt::format("{}={}", name, to_string(given)), .scalars = {{name, given}}});
    }
  }

  const Subject& subject_;
  Workload workload_;
  std::vector<double> literals_;
  std::set<double> integer_turns_, real_turns_;
  std::optional<Variation> equal_;
  std::set<double> sizes_;  ///< The point's integer scalars, which may be what bounds an index.
  std::vector<Variation> variations_;
};

/// The descriptions and twists of `hard_numeric_inputs`, in its order.
std::vector<std::pair<const char*, Twist>> numeric_patterns() {
  // A sum of thousands of small inputs still leaves a sigmoid unsaturated, and a product of them finite.
  constexpr double kSmall = 1.0 / 256;
  std::vector<std::pair<const char*, Twist>> patterns = {
      {"inputs of both signs", {Twist::Kind::uniform, -1, 1}},
      {"inputs of many magnitudes", {Twist::Kind::magnitudes, -6, 6}},
      {"negative zeros", {Twist::Kind::uniform, -0.0, -0.0}},
      {"small inputs", {Twist::Kind::uniform, -kSmall, kSmall}},
      {"negative inputs", {Twist::Kind::uniform, -2, -1}},
      {"positive inputs", {Twist::Kind::uniform, 1, 2}}};
  for (const Bits one_in : {16, 256, 4096}) patterns.push_back({"outliers", {Twist::Kind::outliers, 2, 12, one_in}});
  patterns.insert(patterns.end(), kOutlierRounds, {"a few outliers", {Twist::Kind::outliers, 2, 12, 0}});
  return patterns;
}

/// Whether a slot may get any numbers at all. Data that steers the kernel may not, nor may integers that might do so.
bool takes_any_numbers(const Subject& subject, const Slot& slot, const Workload& workload,
                       const witness::Hints& hints) {
  const Buffer& buffer = buffer_of(workload, slot);
  if (buffer.as_declared || steers(subject, slot, workload, hints)) return false;
  const bool may_steer = subject.flow().steering.contains(slot.name) || slot.kind != Slot::Kind::pointer ||
                         slot.texture || buffer.is_linked_to;
  return holds_reals(buffer.layout) || !may_steer;
}

/// Fits a pattern to a buffer. One that names no frequency of outliers gets a few in the whole buffer. Integers get
/// small uniform values in place of any pattern but outliers.
Twist fitted_to(const Buffer& buffer, Twist pattern) {
  constexpr double kLargestInteger = 100;
  if (!holds_reals(buffer.layout) && pattern.kind != Twist::Kind::outliers) {
    const bool is_flag = buffer.layout.fields.front().type == ScalarType::boolean;
    return is_flag ? Twist{Twist::Kind::uniform, 0, 1} : Twist{Twist::Kind::uniform, -kLargestInteger, kLargestInteger};
  }
  if (pattern.at == 0) pattern.at = 1 + buffer.count / kFewOutliers;
  return pattern;
}

/// Values near 1 for the floating arguments that are plain data. A factor of zero, or a tiny rate, would hide what it
/// multiplies.
Bindings factors_near_one(const Subject& subject, const Workload& workload, Bits seed) {
  Bindings factors;
  for (const auto& [name, value] : workload.scalars) {
    if (!value.is_real() || !find_slot(subject.kernel(), name) || subject.flow().controlling.contains(name)) continue;
    const double factor = 0.5 + unit_of(random_at(seed, factors.size()));
    factors[name] = factor;
  }
  return factors;
}

Variation with_stored_value(StoredValue integer, int64_t value) {
  const size_t growth = value > integer.value ? kStoredGrowth : 1;
  integer.value = value;
  return {.description = fmt::format("{} at byte {} of {}", value, integer.offset, integer.buffer),
          .stored = integer,
          .growth = growth};
}

}  // namespace

std::vector<Variation> hard_numeric_inputs(const Subject& subject, const witness::Hints& hints) {
  const Workload workload = subject.workload_at({});
  std::vector<Variation> variations;
  for (const auto& [description, pattern] : numeric_patterns()) {
    Variation& variation = variations.emplace_back(Variation{.description = description, .all_known = true});
    const size_t number = variations.size();
    for (const Slot* slot : variable_buffers(subject, workload)) {
      if (!takes_any_numbers(subject, *slot, workload, hints)) continue;
      Twist twist = fitted_to(buffer_of(workload, *slot), pattern);
      twist.seed = scrambled(number + std::hash<std::string>()(slot->name));
      variation.twists[slot->name] = twist;
    }
    if (number % 2 == 0) variation.scalars = factors_near_one(subject, workload, number);
  }
  return variations;
}

std::vector<Variation> skewed_data(const Subject& subject) {
  const Workload workload = subject.workload_at({});
  Variation least{.description = "the least value throughout", .all_known = true};
  Variation greatest{.description = "the greatest value throughout", .all_known = true};
  for (const Slot* slot : variable_buffers(subject, workload)) {
    if (subject.may_write(*slot)) continue;
    const Buffer& buffer = buffer_of(workload, *slot);
    const auto [low, high] = range_of(buffer);
    if (subject.flow().steering.contains(slot->name)) least.twists[slot->name] = {Twist::Kind::uniform, low, low};
    if (!holds_reals(buffer.layout)) greatest.twists[slot->name] = {Twist::Kind::uniform, high, high};
  }
  std::vector<Variation> variations = {std::move(least), std::move(greatest)};
  std::erase_if(variations, [](const Variation& variation) { return variation.twists.empty(); });
  return variations;
}

std::optional<Variation> equal_data(const Subject& subject) {
  if (subject.flow().tested.empty()) return std::nullopt;
  const Workload workload = subject.workload_at({});
  Variation equal{.description = fmt::format("{} throughout all inputs", kEqualValue), .all_known = true};
  for (const Slot* slot : variable_buffers(subject, workload))
    if (is_input(buffer_of(workload, *slot), subject.may_write(*slot)))
      equal.twists[slot->name] = {Twist::Kind::uniform, kEqualValue, kEqualValue};
  return equal;
}

std::vector<Variation> once_each(const Subject& subject, const Point& point, const Variation& sprinkled) {
  if (sprinkled.twists.size() != 1 || sprinkled.twists.begin()->second.kind != Twist::Kind::sprinkled) return {};
  const auto& [name, twist] = *sprinkled.twists.begin();
  const Workload workload = subject.workload_at(point, sprinkled);
  const size_t count = workload.buffers[workload.buffer_of.at(name)].count;
  std::vector<Variation> variations;
  for (int i = 0; i < kPlaces; ++i) {
    const Bits at = i == 0 ? count - 1 : random_at(twist.seed, i) % count;
    variations.push_back({.description = fmt::format("{} at index {} in {}", twist.high, at, name),
                          .twists = {{name, {Twist::Kind::spike, 0, twist.high, at}}},
                          .all_known = true});
  }
  return variations;
}

std::vector<Variation> hard_steering_data(const Subject& subject, const Point& point, const witness::Hints& hints,
                                          bool lossy) {
  return DataVariations(subject, point).run(hints, lossy);
}

std::vector<Variation> other_stored_values(const Subject& subject, const Point& point, const witness::Hints& hints) {
  const Workload workload = subject.workload_at(point);
  std::vector<Variation> variations;
  for (const StoredValue& integer : stored_integers(workload)) {
    if (!hints.concrete.contains(integer.buffer)) continue;
    // A copy of a scalar of the launch is trusted never to exceed it.
    const bool may_grow = !subject.follows_scalar(integer.buffer, integer.offset);
    for (const int64_t value : other_values(integer))
      if (value < integer.value || may_grow) variations.push_back(with_stored_value(integer, value));
  }
  for (const StoredValue& link : links_turned_to_outputs(workload, hints.written))
    variations.push_back(
        {.description = fmt::format("the pointer at byte {} of {} turned to an output", link.offset, link.buffer),
         .stored = link});
  return variations;
}

std::vector<Variation> smaller_stored_sizes(const Subject& subject, const Point& point) {
  constexpr size_t kMostVariations = 16;
  std::vector<Variation> variations;
  for (const StoredValue& integer : stored_integers(subject.workload_at(point)))
    for (const int64_t value : std::set{integer.value - 1, integer.value / 2 + 1})
      if (value >= 1 && value < integer.value && variations.size() < kMostVariations)
        variations.push_back(with_stored_value(integer, value));
  return variations;
}

}  // namespace winnow::verify
