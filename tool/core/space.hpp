// The configurations that a set of parameters and constraints allows, without ever storing them all.
#pragma once

#include <functional>
#include <random>

#include "core/expr.hpp"

namespace winnow {

/// One value for each parameter, in the parameters' order.
using Config = std::vector<int64_t>;
using Random = std::mt19937_64;

/// A number below `bound`. Unlike the standard distributions it is the same with every standard library.
inline size_t draw(Random& random, size_t bound) { return random() % bound; }

struct Parameter {
  std::string name;
  std::vector<int64_t> values;  ///< Ascending. The default need not be among them.
  int64_t default_value = 0;
  bool compiled = true;  ///< Whether the device code depends on it.
};

struct SpaceSize {
  double count = 0;
  bool exact = true;
};

class Space {
 public:
  Space(std::vector<Parameter> parameters, const std::vector<Expr>& constraints);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  Config defaults() const;
  bool contains(const Config& config) const;
  /// Calls `visit` in grid order until it returns false. Returns whether it saw every configuration.
  bool for_each(const std::function<bool(const Config&)>& visit) const;
  /// Exact, unless counting would take more than about a second; then estimated from a sample.
  SpaceSize size() const;
  /// A random configuration, or none if the space seems empty.
  std::optional<Config> sample(Random& random) const;
  /// Every configuration if there are at most `limit`, or else about that many distinct random ones.
  std::vector<Config> all_or_sample(size_t limit, Random& random) const;
  /// The configurations that differ from `config` in one parameter.
  std::vector<Config> neighbours(const Config& config) const;
  /// Equal for exactly those configurations that share their device code.
  Config variant_of(Config config) const;

 private:
  bool satisfies(size_t level, const Config& config) const;
  bool descend(size_t level, Config& config, int64_t& steps, Random* random,
               const std::function<bool(const Config&)>& visit) const;
  Config draw_unconstrained(Random& random) const;

  std::vector<Parameter> parameters_;
  /// Element i holds the constraints that can be decided once the first i parameters are set.
  std::vector<std::vector<Expr>> constraints_by_level_;
};

Bindings bindings_of(std::span<const Parameter> parameters, const Config& config);
/// `A=1, B=2`
std::string to_string(const Bindings& bindings);

}  // namespace winnow
