#include "search/strategy.hpp"

#include <fmt/format.h>

#include "core/diagnostic.hpp"
#include "search/model_strategy.hpp"

namespace winnow {
namespace {

/// Enough at once to keep the compilers busy.
constexpr size_t kBatch = 64;

class Exhaustive : public Strategy {
 public:
  explicit Exhaustive(Fidelity fidelity) : fidelity_(fidelity) {}

  // Enumerating again from the start needs no stored space. Batches grow, so that it stays cheap.
  Proposal ask(SearchState& state) override {
    Proposal proposal{fidelity_, {}};
    size_t seen = 0;
    state.space.for_each([&](const Config& config) {
      if (++seen > done_) proposal.configs.push_back(config);
      return proposal.configs.size() < std::max(kBatch, done_ / 8);
    });
    done_ = seen;
    return proposal;
  }

 private:
  Fidelity fidelity_;
  size_t done_ = 0;
};

class RandomSearch : public Strategy {
 public:
  explicit RandomSearch(Fidelity fidelity) : fidelity_(fidelity) {}

  Proposal ask(SearchState& state) override {
    Proposal proposal{fidelity_, state.space.all_or_sample(2 * state.tried.size() + kBatch, state.random)};
    std::vector<Config>& configs = proposal.configs;
    std::erase_if(
        configs, [&](const Config& config) { return state.has_tried(config, fidelity_) || !state.affordable(config); });
    for (size_t i = configs.size(); i > 1; --i) std::swap(configs[i - 1], configs[draw(state.random, i)]);
    configs.resize(std::min(configs.size(), kBatch));
    return proposal;
  }

 private:
  Fidelity fidelity_;
};

}  // namespace

std::vector<std::string> strategy_names() { return {"model", "exhaustive", "random"}; }

std::unique_ptr<Strategy> make_strategy(const std::string& name, const StrategyOptions& options) {
  if (name == "model") return make_model_strategy(options);
  if (name == "exhaustive") return std::make_unique<Exhaustive>(options.highest);
  if (name == "random") return std::make_unique<RandomSearch>(options.highest);
  fail_usage(fmt::format("unknown strategy '{}'", name),
             suggest(name, strategy_names(), fmt::format("the strategies are {}", fmt::join(strategy_names(), ", "))));
}

}  // namespace winnow
