#include <algorithm>
#include <cmath>

#include "search/driver.hpp"
#include "search/surrogate.hpp"
#include "tests/support.hpp"
#include "worker/comparison.hpp"
#include "worker/sampling.hpp"

using namespace winnow;

namespace {

/// Times from a function; a negative one is a wrong result.
struct Formula : Evaluator {
  explicit Formula(std::function<double(const Config&)> time) : time(std::move(time)) {}
  std::vector<Trial> evaluate(std::span<const Config> configs, Fidelity fidelity) override {
    std::vector<Trial> trials;
    for (const Config& config : configs)
      trials.push_back({config, fidelity, time(config) < 0 ? Status::wrong_result : Status::ok, time(config)});
    asked.insert(asked.end(), configs.begin(), configs.end());
    return trials;
  }
  std::function<double(const Config&)> time;
  std::vector<Config> asked;
};

const std::vector<int64_t> kPowers = {1, 2, 4, 8, 16, 32, 64, 128};
const Space kSpace({{"a", kPowers, 1}, {"b", kPowers, 1}, {"c", kPowers, 1, false}}, {});

double bowl(const Config& config, double centre) {
  return 1 + 0.1 * (std::pow(std::log2(config[0]) - centre, 2) + std::pow(std::log2(config[1]) - 2, 2) +
                    std::pow(std::log2(config[2]) - 5, 2));
}

Config winner_of(Search& search, const std::string& strategy) {
  search.run(*make_strategy(strategy, {search.highest(), {}}));
  return search.conclude(kSpace.defaults(), [](const Config&) { return true; }).config;
}

}  // namespace

TEST_SUITE_BEGIN("search");

TEST_CASE("every strategy keeps to its budgets, repeats nothing, and follows its seed") {
  for (const std::string& strategy : strategy_names()) {
    std::vector<std::vector<Config>> runs;
    for (int again = 0; again < 2; ++again) {
      Formula model([](const Config& config) { return bowl(config, 3); }), gpu(model.time);
      Search search(kSpace, {&model, &gpu, nullptr}, {12, 9}, 5);
      winner_of(search, strategy);
      CHECK(gpu.asked.size() == 13);
      CHECK(search.measured() == 12);
      CHECK(search.compiled() <= 9);
      CHECK(std::set(gpu.asked.begin(), gpu.asked.end()).size() == gpu.asked.size());
      runs.push_back(gpu.asked);
    }
    CHECK(runs[0] == runs[1]);
  }
}

TEST_CASE("timings correct a model that is off") {
  Formula model([](const Config& config) { return bowl(config, 3); }),
      gpu([](const Config& config) { return bowl(config, 4); });
  Search search(kSpace, {&model, &gpu, nullptr}, {12, 40}, 0);
  CHECK(winner_of(search, "model") == Config{16, 4, 32});
}

TEST_CASE("a finalist that fails its confirmation does not win") {
  Formula gpu([](const Config& config) { return bowl(config, 3); });
  Formula nvcc([&](const Config& config) { return config[0] == 8 ? -1 : gpu.time(config); });
  Search search(kSpace, {nullptr, &gpu, &nvcc}, {}, 0);
  CHECK(gpu.time(winner_of(search, "exhaustive")) == doctest::Approx(1.1));
  CHECK(nvcc.asked.front() == kSpace.defaults());
}

TEST_CASE("a gain within the noise leaves the default") {
  Formula gpu([](const Config& config) { return config == kSpace.defaults() ? 1 : 0.998; });
  Search search(kSpace, {nullptr, &gpu, &gpu}, {20}, 0);
  CHECK(winner_of(search, "random") == kSpace.defaults());
}

TEST_CASE("a Gaussian process is sure near its data and unsure far from it") {
  const auto process = make_gaussian_process({.roughness = 1e-6, .length = 0.3, .fits_lengths = false});
  process->fit(std::vector<Point>{{0}, {0.1}, {0.2}}, std::vector{1.0, 2.0, 3.0});
  const std::vector<Belief> beliefs = process->predict(std::vector<Point>{{0.1}, {3}});
  CHECK(beliefs[0].mean == doctest::Approx(2).epsilon(1e-3));
  CHECK(beliefs[1].spread > 100 * beliefs[0].spread);
}

TEST_CASE("timing stops when it is precise, or hopeless") {
  CHECK(worker::summarize(std::vector{1.0, 1.0, 9.0, 1.0, 1.0}).median == 1);
  CHECK(worker::has_enough(std::vector{1.0, 1.001, 1.0, 0.999, 1.0}, 0));
  CHECK_FALSE(worker::has_enough(std::vector{1.0, 1.2, 0.8, 1.1, 0.9}, 0));
  CHECK(worker::has_enough(std::vector{3.0, 4.0, 5.0}, 2));
  CHECK_FALSE(worker::has_settled(1.1, 1.0));
}

TEST_CASE("integers match exactly, floats within a tolerance, and a NaN only a NaN") {
  const auto same = [](double a, double b) {
    return worker::matches(ScalarType::f32, reinterpret<unsigned>(static_cast<float>(a)),
                           reinterpret<unsigned>(static_cast<float>(b)), 1e-4, 1e-6);
  };
  CHECK(same(1.00005, 1));
  CHECK_FALSE(same(1.001, 1));
  CHECK_FALSE(same(NAN, 1));
  CHECK_FALSE(same(1, INFINITY));
  CHECK(same(-NAN, NAN));
  CHECK_FALSE(worker::matches(ScalarType::i32, 1'000'001, 1'000'000, 1, 1));
}
