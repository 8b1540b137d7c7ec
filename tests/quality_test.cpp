// Holds the model and the search to what they reach on recorded timings. docs/reference/benchmarks.md has the full
// figures.
#include "store/exchange.hpp"
#include "tests/support.hpp"

using namespace winnow;
using namespace winnow::test;

TEST_SUITE_BEGIN("quality");

TEST_CASE("ten timings, or none, come close to the best of the five spaces") {
  const Scratch scratch;
  double timed = 0, untimed = 0;
  for (const std::string name : {"transpose", "sgemm", "stencil3d", "reduce", "conv2d"}) {
    const std::string file = in_tree("kernels/" + name + ".cu"),
                      recording = in_tree("kernels/recorded/" + name + ".h100-sxm.csv");
    const auto tune = [&](CommandLine options) {
      options.insert(options.begin(), {"tune", file, "--gpu", "h100-sxm"});
      return scratch.json(options)["results"].at(0);
    };
    const Study recorded = read_studies(recording, {}).at(0);
    const auto share_of_best = [&](const CommandLine& options) {
      const Json chosen = tune(options)["best"]["config"];
      Config config;
      for (const Parameter& parameter : recorded.parameters) config.push_back(chosen.at(parameter.name));
      return *time_of(recorded, *winner_of(recorded)) / time_of(recorded, config).value_or(HUGE_VAL);
    };
    timed += share_of_best({"--replay", recording, "--budget", "10", "--compile-budget", "48"}) / 5;
    untimed += share_of_best({"--measure", "none", "--compile-budget", "48"}) / 5;
  }
  MESSAGE("with ten timings ", timed, ", with none ", untimed);
  CHECK(timed >= 0.97);
  CHECK(untimed >= 0.90);
}

// Its best configuration lies in a narrow valley, apart from most of the good ones.
TEST_CASE("the default search comes within 3% of sgemm's best, whatever the seed") {
  const Scratch scratch;
  const std::string recording = in_tree("kernels/recorded/sgemm.h100-sxm.csv");
  const Study recorded = read_studies(recording, {}).at(0);
  for (const char* seed : {"1", "2", "3", "4", "5"}) {
    const Json tuned =
        scratch.json({"tune", in_tree("kernels/sgemm.cu"), "--gpu", "h100-sxm", "--replay", recording, "--seed", seed});
    CHECK_MESSAGE(tuned["results"].at(0)["best"]["time_ms"] <= 1.03 * *time_of(recorded, *winner_of(recorded)), seed);
  }
}

// One row in eight, since each needs a compilation. The bounds are a little short of what that sample gives.
// kernels/studied and kernels/held_out stay out, since a test that must pass would tune the model to them.
TEST_CASE("the model follows the recorded timings of the whole corpus, on both GPUs") {
  const Scratch scratch;
  CommandLine command = {"score", "--recordings", in_tree("kernels/recorded"), "--every", "8", "--gpu", "h100-sxm",
                         "--gpu", "h200"};
  for (const fs::directory_entry& file : fs::directory_iterator(in_tree("kernels")))
    if (file.path().extension() == ".cu") command.push_back(file.path());
  const Json mean = scratch.json(command)["mean"];
  MESSAGE(mean);
  CHECK(mean["untimed"] >= 0.96);
  CHECK(mean["rank_correlation"] >= 0.87);
  CHECK(mean["median_error"] <= 0.135);
}

TEST_CASE("the model ranks generated stencils as an H100 timed them") {
  const Scratch scratch;
  scratch.must(scratch.winnow({"stencil", "--shape", "star", "--radius", "2", "-o", "star-2.cu"}));
  const Json mean = scratch.json({"score", "star-2.cu", "--recordings", in_tree("kernels/stencil/recorded"), "--gpu",
                                  "h100-sxm", "--every", "4"})["mean"];
  MESSAGE(mean);
  CHECK(mean["rank_correlation"] >= 0.95);
}
