#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/expr_parser.hpp"
#include "core/sampling.hpp"
#include "search/demand_fit.hpp"
#include "search/driver.hpp"
#include "search/plan.hpp"
#include "search/size_ranges.hpp"
#include "search/surrogate.hpp"
#include "tests/support.hpp"
#include "verify/comparison.hpp"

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

/// What the GPU is asked for, the default aside.
std::vector<Config> timed_under(const winnow::Plan& plan, const Budget& budget, const StrategyOptions& options = {}) {
  // Only `a` and `c` matter, and the model and the exploration know that.
  const auto time = [](const Config& config) { return bowl({config[0], 4, config[2]}, 3); };
  Formula model(time), gpu(time), small(time);
  Search search(kSpace, {&model, &gpu, nullptr, &small}, budget, 1);
  search.run(*make_planned(plan, options));
  CHECK(std::ssize(small.asked) <= budget.explorations + 1);
  std::erase(gpu.asked, kSpace.defaults());
  return gpu.asked;
}

bool is_best(const Config& config) { return config[0] == 8 && config[2] == 32; }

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

TEST_CASE("every strategy keeps within a space with holes and failures, and ends once it has tried all of it") {
  const Space holed(kSpace.parameters(), {parse_expression("a * b == 16 && c >= b")});
  Random random(0);
  for (const Space& space : {holed, holed.only({{2, 8, 8}}), Space({{"a", {1}, 1}}, {})})
    for (const std::string& strategy : strategy_names()) {
      Formula model([](const Config&) { return 1; }),
          gpu([](const Config& config) { return config.back() % 3 == 2 ? -1 : config[0]; });
      Search search(space, {&model, &gpu}, {}, 3);
      search.run(*make_strategy(strategy, {.width = 2}));
      std::erase_if(gpu.asked,
                    [&](const Config& config) { return config == space.defaults() && !space.contains(config); });
      std::ranges::sort(gpu.asked);
      CHECK_MESSAGE(gpu.asked == space.all_or_sample(100, random), strategy);
    }
}

TEST_CASE("every technique that learns beats random search on a slope in 10^12 points") {
  std::vector<Parameter> parameters;
  for (const char name : std::string("abcdef")) {
    Parameter& parameter = parameters.emplace_back(Parameter{{name}, {}, 1, false});
    for (int value = 1; value <= 100; ++value) parameter.values.push_back(value);
  }
  const Space space(parameters, {parse_expression("a + b > c")});
  const auto reached = [&](const std::string& strategy) {
    double sum = 0;
    for (int seed = 0; seed < 3; ++seed) {
      Formula gpu([](const Config& config) {
        return 700.0 - static_cast<double>(std::accumulate(config.begin(), config.end(), int64_t{0}));
      });
      Search search(space, {&gpu, &gpu}, {200}, seed);
      search.run(*make_strategy(strategy, {}));
      sum += search.ranking().front().time_ms;
    }
    return sum;
  };
  const double baseline = reached("random");
  // A climb by adjacent values needs hundreds of steps here.
  for (const std::string& strategy : strategy_names())
    if (!Names{"random", "exhaustive", "hill-climb", "basin-hopping"}.contains(strategy))
      CHECK_MESSAGE(reached(strategy) < baseline, strategy);
}

TEST_CASE("every strategy starts from what it is given or from the model's best, and keeps to the model's survivors") {
  for (const std::string& strategy : strategy_names()) {
    INFO(strategy);
    CHECK(timed_under({strategy}, {6}, {.starts = {{64, 64, 64}}}).front() == Config{64, 64, 64});
    CHECK(is_best(timed_under({.strategy = strategy, .starts_from_model = true}, {6}).front()));
    const std::vector<Config> survivors = timed_under({.strategy = strategy, .survivors = 5}, {20});
    CHECK(survivors.size() == 5);
    for (const Config& config : survivors) CHECK(bowl({config[0], 4, config[2]}, 3) < 1.15);
  }
}

TEST_CASE("a reduction frees the parameters that matter, and holds the others") {
  const std::vector<Config> timed = timed_under({.strategy = "random", .keep = 2}, {90});
  std::set<int64_t> later;
  for (const Config& config : std::span(timed).subspan(30)) later.insert(config[1]);
  CHECK(later.size() == 1);
  CHECK(std::ranges::any_of(timed, is_best));
}

TEST_CASE("an exploration promotes, seeds or reduces") {
  const Budget budget{.measurements = 12, .explorations = 60};
  for (const char* strategy : {"model", "bayes-gp"})
    for (const winnow::Plan::Sequel sequel :
         {winnow::Plan::Sequel::promote, winnow::Plan::Sequel::seed, winnow::Plan::Sequel::reduce}) {
      const std::vector<Config> timed = timed_under({.strategy = strategy, .sequel = sequel}, budget);
      CHECK(timed.size() == 12);
      CHECK(is_best(timed.front()));
      if (sequel == winnow::Plan::Sequel::reduce) CHECK(timed.back()[1] == timed.front()[1]);
    }
}

TEST_CASE("a forest is unsure where its data disagree") {
  std::vector<Point> points;
  std::vector<double> values;
  for (int i = 0; i < 40; ++i) {
    points.push_back({i / 40.0});
    values.push_back(i < 20 ? 1 : 3 + 2 * (i % 2));
  }
  const auto forest = make_random_forest(0);
  forest->fit(points, values);
  const std::vector<Belief> beliefs = forest->predict(std::vector<Point>{{0.1}, {0.8}});
  CHECK(beliefs[0].mean == doctest::Approx(1).epsilon(0.05));
  CHECK(beliefs[1].spread > beliefs[0].spread + 0.3);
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
  CHECK(summarize(std::vector{1.0, 1.0, 9.0, 1.0, 1.0}).value == 1);
  CHECK(summarize_launches(std::vector{1.0, 1.0, 9.0, 1.0, 1.0}).value == 1);
  CHECK_FALSE(has_enough(std::vector(5, 0.0035), 0));
  CHECK(has_enough(std::vector{1.0, 1.001, 1.0, 0.999, 1.0}, 0));
  CHECK_FALSE(has_enough(std::vector{1.0, 1.2, 0.8, 1.1, 0.9}, 0));
  CHECK(has_enough(std::vector{3.0, 4.0, 5.0}, 2));
  CHECK_FALSE(has_settled(1.1, 1.0));
}

TEST_CASE("short launches are told apart by less than a step of the timer, with an error that fits") {
  constexpr double kStep = 0.2;
  constexpr int kRounds = 400;
  Random random(1);
  const auto timed = [&](double time) {
    std::vector<double> samples(25);
    for (double& sample : samples) sample = kStep * std::floor(time / kStep + draw_real(random));
    return summarize_launches(samples);
  };
  double gap = 0, squares = 0, errors = 0;
  for (int round = 0; round < kRounds; ++round) {
    gap += timed(3.53).value - timed(3.51).value;
    const Summary halfway = timed(3.5);
    squares += std::pow(halfway.value - 3.5, 2);
    errors += halfway.error;
  }
  CHECK(gap > 0);
  CHECK(std::sqrt(squares / kRounds) < kStep / 4);
  CHECK(errors / kRounds / std::sqrt(squares / kRounds) == doctest::Approx(1).epsilon(0.15));
}

TEST_CASE("under a tolerance a NaN matches only a NaN, and an update in place is judged by its own size") {
  const auto close = [](double a, double b, std::optional<double> before = {}) {
    const Bits initial = encode(ScalarType::f32, before.value_or(0));
    return verify::is_close(ScalarType::f32, encode(ScalarType::f32, a), encode(ScalarType::f32, b), 1e-4, 1e-9,
                            before ? &initial : nullptr);
  };
  CHECK(close(1.00005, 1));
  CHECK_FALSE(close(1.001, 1));
  CHECK_FALSE(close(NAN, 1));
  CHECK_FALSE(close(1, INFINITY));
  CHECK(close(-NAN, NAN));
  CHECK(close(0.5, 0.500001));
  CHECK_FALSE(close(0.5, 0.500001, 0.5));
}

TEST_CASE("demands that are powers of the parameters are predicted from a few points, across a change of the limit") {
  const auto demands = [](const Point& at) {
    return std::vector{std::exp(2 * at[0] - at[1]), std::exp(1 - 2 * at[0])};
  };
  const std::vector<Point> points = {{0, 0}, {1, 0}, {0, 1}, {1, 1}};
  std::vector<std::vector<double>> seen;
  std::ranges::transform(points, std::back_inserter(seen), demands);
  const DemandFit fit(points, seen);
  // The best lies in the middle, where nothing was seen.
  for (const Point& corner : points) CHECK(fit({0.5, 1}) < fit(corner) - 0.5);
}

TEST_CASE("one configuration that is far slower than the others does not turn the trend around") {
  const std::vector<Point> points = {{0}, {0.2}, {0.4}, {0.6}, {1}};
  const std::vector<std::vector<double>> demands = {{2}, {1.6}, {1.3}, {1}, {100}};
  const DemandFit fit(points, demands);
  CHECK(fit({0.7}) < fit({0.1}));
}

TEST_CASE("over a range of sizes, timings move the model's borders, and few variants stay near the best everywhere") {
  Random random(3);
  for (int round = 0; round < 30; ++round) {
    // Each configuration is best around one size. The model errs by up to 10% for each, and knows no common factor.
    std::vector<Point> sizes;
    for (int doubling = 10; doubling <= 28; ++doubling) sizes.push_back({static_cast<double>(doubling)});
    std::vector<double> centres, errors;
    for (int i = 0; i < 12; ++i) {
      centres.push_back(8 + 22 * draw_real(random));
      errors.push_back(0.9 + 0.2 * draw_real(random));
    }
    const auto time = [&](size_t size, const Config& config) {
      return std::exp2(sizes[size][0]) * (1 + 0.01 * std::pow(sizes[size][0] - centres[config[0]], 2));
    };
    SizeRanges ranges(sizes, {0});
    const auto tell = [&](size_t size, Fidelity fidelity) {
      std::vector<Trial> trials;
      trials.reserve(centres.size());
      for (int64_t i = 0; i < 12; ++i)
        trials.push_back(
            {{i}, fidelity, Status::ok, time(size, {i}) * (fidelity == Fidelity::predicted ? 3 * errors[i] : 1)});
      ranges.tell(size, trials);
    };
    for (size_t size = 0; size < sizes.size(); ++size) tell(size, Fidelity::predicted);
    CHECK(ranges.anchors().size() == 4);
    for (const size_t size : ranges.anchors()) tell(size, Fidelity::measured);

    CHECK(ranges.variants().size() <= SizeRanges::kMostVariants + 1);
    const std::vector<Config> choices = ranges.choices();
    const std::vector<size_t> borders = ranges.borders();
    for (size_t size = 0; size < sizes.size(); ++size) {
      const size_t nearest =
          std::ranges::min(borders, {}, [&](size_t border) { return std::max(border, size) - std::min(border, size); });
      CHECK(choices[nearest] == choices[size]);
      for (int64_t i = 0; i < 12; ++i) CHECK(time(size, choices[size]) <= 1.04 * time(size, {i}));
    }
    ranges.ban(choices.back());
    CHECK((choices.back() == Config{0} || ranges.choices().back() != choices.back()));
  }
}

TEST_CASE("a configuration that is best only between the anchors is found, although the model does not favour it") {
  std::vector<Point> sizes;
  for (int doubling = 0; doubling <= 20; ++doubling) sizes.push_back({static_cast<double>(doubling)});
  SizeRanges ranges(sizes, {0});
  const auto predicted = [](const Config& config) { return 1 + 0.05 * static_cast<double>(config[0]); };
  size_t timings = 0;
  const auto time = [&](size_t size, std::span<const Config> configs) {
    std::vector<Trial> trials = {{{0}, Fidelity::measured, Status::ok, 1}};
    for (const Config& config : configs) {
      const bool is_best = config[0] == 1 && size >= 12 && size <= 17;
      trials.push_back({config, Fidelity::measured, Status::ok, is_best ? 0.8 : predicted(config)});
    }
    timings += configs.size();
    ranges.tell(size, trials);
  };
  for (size_t size = 0; size < sizes.size(); ++size)
    for (int64_t i = 0; i < 30; ++i)
      ranges.tell(size, std::vector<Trial>{{{i}, Fidelity::predicted, Status::ok, predicted({i})}});
  time(20, std::vector<Config>{{1}});
  for (size_t size = sizes.size(); size-- > 0;) time(size, ranges.contenders(size));
  CHECK(ranges.choices()[14] == Config{1});
  CHECK(ranges.choices()[3] == Config{0});
  CHECK(timings < 4 * sizes.size());
}

TEST_CASE("a narrow win at one sampled size counts for less than losses on both sides of it") {
  SizeRanges ranges({{10}, {11}, {12}}, {0});
  for (size_t size = 0; size < 3; ++size)
    ranges.tell(size, std::vector<Trial>{{{0}, Fidelity::predicted, Status::ok, 2},
                                         {{1}, Fidelity::predicted, Status::ok, 1},
                                         {{2}, Fidelity::predicted, Status::ok, size == 1 ? 0.97 : 1.15}});
  CHECK(ranges.choices() == std::vector<Config>(3, {1}));
}

TEST_CASE("a search that may stop does so once its model has proved right, and otherwise spends its budget") {
  const Budget budget{.measurements = 60, .compilations = 64};
  const std::vector<Config> timed = timed_under({.strategy = "model"}, budget, {.may_stop_early = true});
  CHECK(timed.size() < 40);
  CHECK(std::ranges::any_of(timed, is_best));
  CHECK(timed_under({.strategy = "model"}, budget).size() == 60);
}
