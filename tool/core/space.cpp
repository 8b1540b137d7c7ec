#include "core/space.hpp"

#include <algorithm>
#include <limits>

namespace winnow {
namespace {

constexpr int64_t kStepsInASecond = 20'000'000;
constexpr int kEstimateDraws = 200'000;
constexpr int kRejectionDraws = 200;

}  // namespace

Space::Space(std::vector<Parameter> parameters, const std::vector<Expr>& constraints)
    : parameters_(std::move(parameters)), constraints_by_level_(parameters_.size() + 1) {
  std::vector<std::string> names;
  names.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) names.push_back(parameter.name);
  std::vector<Expr> pending = constraints;
  while (!pending.empty()) {
    const Expr constraint = pending.back();
    pending.pop_back();
    if (constraint.op() == Op::logical_and) {
      pending.insert(pending.end(), constraint.operands().begin(), constraint.operands().end());
      continue;
    }
    size_t level = names.size();
    while (level > 0 && !constraint.mentions({names[level - 1]})) --level;
    constraints_by_level_[level].push_back(constraint.with_slots(names));
  }
}

Config Space::defaults() const {
  Config config;
  for (const Parameter& parameter : parameters_) config.push_back(parameter.default_value);
  return config;
}

bool Space::satisfies(size_t level, const Config& config) const {
  return std::ranges::all_of(constraints_by_level_[level],
                             [&](const Expr& constraint) { return constraint.evaluate(config).value_or(0).truth(); });
}

bool Space::contains(const Config& config) const {
  if (config.size() != parameters_.size()) return false;
  for (size_t i = 0; i < config.size(); ++i)
    if (!std::ranges::binary_search(parameters_[i].values, config[i]) || !satisfies(i + 1, config)) return false;
  return satisfies(0, config);
}

// Depth-first, for at most `steps` assignments. With `random`, each level starts at a random value.
bool Space::descend(size_t level, Config& config, int64_t& steps, Random* random,
                    const std::function<bool(const Config&)>& visit) const {
  if (--steps < 0) return false;
  if (!satisfies(level, config)) return true;
  if (level == parameters_.size()) return visit(config);
  const std::vector<int64_t>& values = parameters_[level].values;
  const size_t first = random ? draw(*random, values.size()) : 0;
  for (size_t i = first; i < first + values.size(); ++i) {
    config[level] = values[i < values.size() ? i : i - values.size()];
    if (!descend(level + 1, config, steps, random, visit)) return false;
  }
  return true;
}

bool Space::for_each(const std::function<bool(const Config&)>& visit) const {
  Config config(parameters_.size());
  int64_t steps = std::numeric_limits<int64_t>::max();
  return descend(0, config, steps, nullptr, visit);
}

Config Space::draw_unconstrained(Random& random) const {
  Config config;
  for (const Parameter& parameter : parameters_)
    config.push_back(parameter.values[draw(random, parameter.values.size())]);
  return config;
}

SpaceSize Space::size() const {
  Config config(parameters_.size());
  int64_t steps = kStepsInASecond;
  double count = 0;
  if (descend(0, config, steps, nullptr, [&](const Config&) { return ++count > 0; })) return {count, true};
  double product = 1;
  for (const Parameter& parameter : parameters_) product *= static_cast<double>(parameter.values.size());
  Random random(0);
  int allowed = 0;
  for (int i = 0; i < kEstimateDraws; ++i) allowed += contains(draw_unconstrained(random)) ? 1 : 0;
  return {std::max(count, std::round(product * allowed / kEstimateDraws)), false};
}

std::optional<Config> Space::sample(Random& random) const {
  for (int i = 0; i < kRejectionDraws; ++i)
    if (Config config = draw_unconstrained(random); contains(config)) return config;
  // The space is sparse, so give up uniformity: search from random places, with ever more patience.
  std::optional<Config> found;
  for (int64_t patience = 1000; !found && patience < kStepsInASecond; patience *= 2) {
    Config config(parameters_.size());
    int64_t steps = patience;
    const auto keep = [&](const Config& allowed) {
      found = allowed;
      return false;
    };
    if (descend(0, config, steps, &random, keep)) break;
  }
  return found;
}

std::vector<Config> Space::all_or_sample(size_t limit, Random& random) const {
  std::vector<Config> all;
  Config config(parameters_.size());
  int64_t steps = kStepsInASecond;
  const auto collect = [&](const Config& allowed) {
    all.push_back(allowed);
    return all.size() <= limit;
  };
  if (descend(0, config, steps, nullptr, collect)) return all;
  std::set<Config> drawn;
  for (size_t i = 0; i < 2 * limit && drawn.size() < limit; ++i) {
    const std::optional<Config> next = sample(random);
    if (!next) break;
    drawn.insert(*next);
  }
  return {drawn.begin(), drawn.end()};
}

std::vector<Config> Space::neighbours(const Config& config) const {
  std::vector<Config> found;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    Config next = config;
    for (const int64_t value : parameters_[i].values) {
      next[i] = value;
      if (value != config[i] && contains(next)) found.push_back(next);
    }
  }
  return found;
}

Config Space::variant_of(Config config) const {
  for (size_t i = 0; i < parameters_.size(); ++i)
    if (!parameters_[i].compiled) config[i] = parameters_[i].default_value;
  return config;
}

Bindings bindings_of(std::span<const Parameter> parameters, const Config& config) {
  Bindings bindings;
  for (size_t i = 0; i < parameters.size(); ++i) bindings[parameters[i].name] = config[i];
  return bindings;
}

std::string to_string(const Bindings& bindings) {
  std::string text;
  for (const auto& [name, value] : bindings) text += (text.empty() ? "" : ", ") + name + "=" + to_string(value);
  return text;
}

}  // namespace winnow
