// Envelopes: how they are written, how they are learned from probes, and what the source adds to them.
#include "core/guards.hpp"

#include "core/expr_parser.hpp"
#include "tests/support.hpp"
#include "verify/envelope.hpp"
#include "verify/probes.hpp"

using namespace winnow;
using namespace winnow::test;

namespace {

std::vector<Expr> parsed(const std::vector<std::string>& texts) {
  std::vector<Expr> conditions;
  std::ranges::transform(texts, std::back_inserter(conditions),
                         [](const std::string& text) { return parse_expression(text); });
  return conditions;
}

std::string simply(const std::vector<std::string>& texts) { return to_string(Guards{simplified(parsed(texts))}); }

/// The envelope that rounds of probes find, for a variant that is right exactly where `truth` holds.
std::vector<Expr> learned(const Expr& truth, int64_t rows, int64_t cols) {
  verify::Domain domain{.axes = {{"cols", ScalarType::i32, cols, true}, {"rows", ScalarType::i32, rows, true}},
                        .counts = {parse_expression("rows * cols")},
                        .largest_volume = 20.0 * static_cast<double>(rows * cols)};
  verify::find_moduli(domain.axes, {}, {});
  std::set<verify::Point> passed = {domain.tuned()}, failed;
  for (int round = 0; round < 10; ++round) {
    std::vector<Expr> conditions = verify::explain_failures(domain, {passed, failed});
    const size_t before = failed.size();
    for (const verify::Point& point : verify::choose_probes(domain, conditions, {.failed = failed}).all)
      (truth.holds(domain.values_at(point)) ? passed : failed).insert(point);
    if (failed.size() > before) continue;
    std::erase_if(passed,
                  [&](const verify::Point& point) { return !verify::all_hold(conditions, domain.values_at(point)); });
    std::ranges::copy(verify::reach_of(domain, passed), std::back_inserter(conditions));
    return conditions;
  }
  FAIL("the envelope has not settled for ", to_string(truth));
  return {};
}

std::string stated_in(const std::string& source) {
  std::string text;
  const Analysis analysis = analyze_text("#include <cassert>\n#define T 256\n" + source);
  for (const Expr& condition : analysis.kernels.at(0).stated) text += to_string(condition) + "; ";
  return text;
}

const std::string kPragma = "#pragma winnow tune(T = {64, 256}) workload(n = 64, x = zeros(n))\n";

}  // namespace

TEST_SUITE_BEGIN("guards");

TEST_CASE("each guard is said once") {
  CHECK(simply({"n % 4 == 0", "n % 8 == 0", "n % 64 == 0"}) == "n % 64 == 0");
  CHECK(simply({"n % 32 == 0", "n % 3 == 0"}) == "n % 96 == 0");
  CHECK(simply({"n * m <= 99", "n <= 50", "n >= 2", "n <= 70", "n != 60", "n != 9"}) ==
        "2 <= n <= 50, n * m <= 99, n != 9");
  CHECK(simply({"n % 16 == 0", "n == 64", "n < m", "n < m"}) == "n == 64, n < m");
}

TEST_CASE("simplified guards hold exactly where the given ones do") {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<std::string> texts;
    for (size_t i = draw(random, 5); i > 0; --i) {
      const size_t divisor = 2 + draw(random, 6);
      const auto bound = static_cast<int>(draw(random, 60)) - 20;
      const std::array forms = {fmt::format("n % {} == {}", divisor, draw(random, divisor)),
                                fmt::format("n % {} == 0", divisor),
                                fmt::format("n <= {}", bound + 20),
                                fmt::format("n >= {}", bound - 20),
                                fmt::format("n != {}", bound),
                                fmt::format("n == {}", bound)};
      texts.push_back(forms.at(draw(random, forms.size())));
    }
    const std::vector<Expr> given = parsed(texts), simple = simplified(given);
    for (int n = -50; n <= 70; ++n)
      REQUIRE_MESSAGE(verify::all_hold(given, {{"n", n}}) == verify::all_hold(simple, {{"n", n}}),
                      fmt::format("{} at {}", fmt::join(texts, ", "), n));
  }
}

TEST_CASE("an envelope admits no launch at which the variant is wrong, and most at which it is right") {
  for (const char* truth : {"1", "cols % 96 == 0", "cols <= 5000 && rows % 8 == 0", "cols % 256 == 0 && rows % 32 == 0",
                            "rows <= cols", "rows * cols <= 3000000"}) {
    const Expr right = parse_expression(truth);
    const std::vector<Expr> envelope = learned(right, 512, 3072);
    Random random(2);
    int admitted = 0, good = 0;
    for (int i = 0; i < 3000; ++i) {
      const auto size = [&](size_t unit) {
        return (1 + draw(random, size_t{1} << draw(random, 6))) *
               (draw(random, 2) == 0 ? unit : 1 + draw(random, unit));
      };
      const Bindings launch = {{"rows", size(32)}, {"cols", size(768)}};
      const bool runs = verify::all_hold(envelope, launch);
      REQUIRE_MESSAGE((right.holds(launch) || !runs), truth, " at ", to_string(launch));
      good += right.holds(launch) ? 1 : 0;
      admitted += runs ? 1 : 0;
    }
    CHECK_MESSAGE(admitted >= 0.8 * good, truth, ": ", to_string(Guards{envelope}));
  }
}

TEST_CASE("assertions in the kernel and in a caller, and early returns, are conditions") {
  CHECK(stated_in(kPragma + R"(
__global__ void k(float* x, int n) { if (threadIdx.x == 0) assert(n <= T && x[0] > 0); x[threadIdx.x] = n; }
void run(float* x, int n) { k<<<1, T>>>(x, n); })") == "n <= T; ");
  CHECK(stated_in(kPragma + R"(
__global__ void k(float* x, int n) { x[threadIdx.x] = n; }
int run(float* x, int n) { if (n < 1) return 0; if (n > 2 * T) return -1; k<<<1, T>>>(x, n); if (n > T) return 1; return 0; })") ==
        "!(n > 2 * T != 0); ");
  CHECK(stated_in(kPragma + R"(
__global__ void k(float* x, int n) { x[threadIdx.x] = n; }
void run(float* x, int count) { k<<<1, T>>>(x, count); }
void small(float* x, int twice) { const int size = twice / 2; assert(size <= T); run(x, size); }
void large(float* x, int size) { assert(size > T); run(x, size); })") == "n <= T; ");
}

TEST_CASE("the clauses for checks and fixed tunables name what they cannot take") {
  const auto refusal = [](const std::string& clause) {
    return error_of([&] {
      analyze_text("#pragma winnow tune(threads = {32, 64}) workload(x = zeros(64), y = zeros(64)) " + clause +
                   "\n__global__ void k(const float* x, float* y) { y[0] = x[0]; }\n"
                   "void run(float* x) { int threads = 32; k<<<1, threads>>>(x, x); }");
    });
  };
  CHECK(refusal("check(sum = {y}) fixed(threads)") == "no error");
  CHECK_CONTAINS(refusal("fixed(thread)"), "did you mean 'threads'");
  CHECK_CONTAINS(refusal("fixed(threads = 3)"), "k.cu:1:");
  CHECK_CONTAINS(refusal("check(sum = {x})"), "'x' is not an output");
  CHECK_CONTAINS(refusal("check(sum = {y}, unordered = {y})"), "in two ways");
}
