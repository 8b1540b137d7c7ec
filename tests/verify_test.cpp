// What `winnow tune` makes of faulty and of sound variants, by the witness alone. tests/planted has whole programs.
#include "lock/lock_file.hpp"
#include "tests/support.hpp"

using namespace winnow;
using namespace winnow::test;

namespace {

/// Tunes a source whose tunable `T` is 32 as written, with a recording in which `T` = 128 is twice as fast.
struct Verified : Scratch {
  explicit Verified(const std::string& source, const std::string& clauses = "", const std::string& declarations = "") {
    write("k.cu", declarations + "\n#define T 32\n#pragma winnow tune(T = {32, 128}) " + clauses + "\n" + source);
    write("k.csv", "T,time_ms\n32,2\n128,1\n");
    summary = must(winnow(
        {"tune", "k.cu", "--gpu", "h100-sxm", "--replay", "k.csv", "--strategy", "exhaustive", "--cache", "cache"}));
    entry = read_lock(path() / "winnow.lock.json").entries.at(0);
  }

  bool wins() const { return entry.config.at("T") == Value(128); }
  bool runs_at(const Bindings& launch) const {
    return wins() &&
           std::ranges::all_of(entry.guards.conditions, [&](const Expr& guard) { return guard.holds(launch); });
  }

  std::string summary;
  Selection entry;
};

/// A kernel with a thread `i` for each of `n` elements.
std::string elementwise(const std::string& parameters, const std::string& body, const std::string& arguments = "") {
  return fmt::format(
      "#pragma winnow workload(n = 1 << 18, x = random(n), y = zeros(n))\n"
      "__global__ void k(float* y, const float* x, int n{0}) {{ const int i = blockIdx.x * T + threadIdx.x; {1} }}\n"
      "void run(float* y, const float* x, int n{0}) {{ k<<<(n + T - 1) / T, T>>>(y, x, n{2}); }}\n",
      parameters, body, arguments);
}

const std::string kRowSum = R"(#pragma winnow workload(rows = 64, n = 4096, x = random(rows * n), y = zeros(rows))
__global__ void k(float* y, const float* x, int n) {
  __shared__ float s[T];
  float v = 0;
  for (int i = threadIdx.x; i < n; i += T) v += x[blockIdx.x * n + i];
  s[threadIdx.x] = v;
  for (int h = T / 2; h > 0; h /= 2) { __syncthreads(); if (threadIdx.x < h) s[threadIdx.x] += s[threadIdx.x + h]; }
  if (threadIdx.x == 0) y[blockIdx.x] = s[0];
}
void run(float* y, const float* x, int rows, int n) { k<<<rows, T>>>(y, x, n); })";

}  // namespace

TEST_SUITE_BEGIN("verify");

TEST_CASE("a variant with no assumption runs at all sizes up to twenty times the tuned one, and in place") {
  const Verified tuned(elementwise("", "if (i < n) y[i] = 2 * x[i];"));
  CHECK_CONTAINS(tuned.summary, "runs if 1 <= n <= 8388608, y the same as or apart from x\n");
  tuned.must(tuned.winnow({"report", "--cache", "cache", "-o", "report.html"}));
  CHECK_CONTAINS(tuned.read("report.html"), "runs if 1 &#60;= n &#60;= 8388608");
}

TEST_CASE("a branch that the workload never takes is tried, also where it needs two scalars") {
  const Verified tuned(
      elementwise(", int mode", "if (i < n) y[i] = mode == 70 && n > 5000 ? threadIdx.x : x[i];", ", mode"),
      "workload(mode = 1)");
  CHECK(tuned.runs_at({{"n", 77777}, {"mode", 2}}));
  CHECK_FALSE(tuned.runs_at({{"n", 77777}, {"mode", 70}}));
  const Verified odd(
      elementwise(", int mode", "if (i < n) y[i] = mode == 2 && n % 2 == 1 ? blockIdx.x : x[i];", ", mode"),
      "workload(mode = 0)");
  CHECK_FALSE(odd.runs_at({{"n", 77777}, {"mode", 2}}));
  const Verified recurring(elementwise("", "if (i < n) y[i] = n % 1000 == 959 ? blockIdx.x : x[i];"));
  CHECK(recurring.runs_at({{"n", 77958}}));
  CHECK_FALSE(recurring.runs_at({{"n", 77959}}));
  const Verified real(
      elementwise(", float beta", "if (i < n) y[i] = beta == 0.3f ? threadIdx.x : beta * x[i];", ", beta"),
      "workload(beta = 1.0f)");
  CHECK(real.runs_at({{"n", 100}, {"beta", 7.0}}));
  CHECK_FALSE(real.runs_at({{"n", 100}, {"beta", double{0.3F}}}));
  const Verified bits(elementwise(", int flags", "if (i < n) y[i] = flags & 1 << 21 ? threadIdx.x : x[i];", ", flags"),
                      "workload(flags = 0)");
  CHECK_FALSE(bits.runs_at({{"n", 100}, {"flags", 1 << 21}}));
}

TEST_CASE("what no guard can see turns a variant down, with a counter-example") {
  const Verified rare(elementwise("", "if (i < n) y[i] = x[i] == -999.0f ? threadIdx.x : x[i];"));
  CHECK_FALSE(rare.wins());
  CHECK_CONTAINS(rare.summary, "wrong_result: T=128: at n=");
  CHECK_CONTAINS(rare.summary, "with -999 here and there in x, y[");
  rare.must(rare.winnow({"report", "--cache", "cache", "-o", "report.html"}));
  CHECK_CONTAINS(rare.read("report.html"), "<code>T=128</code> was turned down: at n=");

  const std::string window = elementwise("", "if (i < n) y[i] = x[i] > 351766 && x[i] < 351816 ? blockIdx.x : x[i];");
  CHECK_FALSE(
      Verified(replaced(replaced(window, "const float* x", "const int* x"), "const float* x", "const int* x")).wins());

  for (const char* variable : {"__constant__ int mode = 0;", "__device__ int mode = 0;"})
    CHECK_FALSE(Verified(elementwise("", "if (i < n) y[i] = mode == 2 ? threadIdx.x : x[i];"), "", variable).wins());
}

TEST_CASE("a variant that hangs on other data is turned down") {
  const Verified hanging(R"(#pragma winnow workload(n = 1 << 12, steps = zeros(n), y = zeros(n))
__global__ void k(unsigned* y, const int* steps, int n) {
  const int i = blockIdx.x * T + threadIdx.x;
  if (i >= n) return;
  unsigned v = 1;
#pragma unroll 1
  for (int j = 0; j != (steps[i] & 7); j += T / 32) for (int s = 0; s < T / 32; ++s) v = v * v + 1;
  y[i] = v;
}
void run(unsigned* y, const int* steps, int n) { k<<<(n + T - 1) / T, T>>>(y, steps, n); })");
  CHECK_FALSE(hanging.wins());
  CHECK_CONTAINS(hanging.summary, "it does not end, and the default does");
}

TEST_CASE("another rounding needs a clause, which the summary gives") {
  const Verified strict(kRowSum);
  CHECK_FALSE(strict.wins());
  CHECK_CONTAINS(strict.summary,
                 "T=128 would be 2.00x as fast as that, but rounds otherwise; to accept it, add #pragma winnow "
                 "check(rtol = 1e-4)");
  CHECK(Verified(kRowSum, "check(rtol = 1e-4)").runs_at({{"n", 1001}, {"rows", 3}}));
}

TEST_CASE("a tolerance hides neither a dropped tail nor dropped threads, and neither is taken for rounding") {
  const Verified tail(replaced(kRowSum, "i < n;", "i < n / T * T;"), "check(rtol = 0.1)");
  CHECK(tail.runs_at({{"n", 8192}, {"rows", 3}}));
  CHECK_FALSE(tail.runs_at({{"n", 8192 + 32}, {"rows", 3}}));
  const std::string maximum =
      replaced(replaced(replaced(kRowSum, "v += x[blockIdx.x * n + i]", "v = fmaxf(v, x[blockIdx.x * n + i])"),
                        "h = T / 2", "h = 16"),
               "+= s[threadIdx.x + h]", "= fmaxf(s[threadIdx.x], s[threadIdx.x + h])");
  CHECK_FALSE(Verified(maximum, "check(rtol = 0.1)").wins());
  CHECK_FALSE(contains(Verified(maximum).summary, "check("));
}

TEST_CASE("a remainder is not mistaken for a least size where few launches are small enough for the witness") {
  const Verified tuned(R"(#pragma winnow workload(n = 1024, a = random(n * n), c = zeros(n * n))
__global__ void k(float* c, const float* a, int n) {
  const int column = blockIdx.x * T + threadIdx.x;
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += a[blockIdx.y * n + i] * a[i * n + column];
  c[blockIdx.y * n + column] = sum;
}
void run(float* c, const float* a, int n) { k<<<dim3(n / T, n), T>>>(c, a, n); })");
  CHECK(tuned.runs_at({{"n", 640}}));
  CHECK_FALSE(tuned.runs_at({{"n", 640 + 32}}));
}

TEST_CASE("ties in an argmax must be broken alike") {
  CHECK_FALSE(Verified(R"(#pragma winnow workload(n = 4096, x = random(n), y = zeros(1))
__global__ void k(int* y, const float* x, int n) {
  __shared__ int s[T];
  int best = 0;
  for (int i = threadIdx.x; i < n; i += T) if (x[i] > x[best]) best = i;
  s[threadIdx.x] = best;
  __syncthreads();
  if (threadIdx.x == 0) { for (int j = 0; j < T; ++j) if (x[s[j]] > x[best]) best = s[j]; y[0] = best; }
}
void run(int* y, const float* x, int n) { k<<<1, T>>>(y, x, n); })")
                  .wins());
}

TEST_CASE("scalars that share a limit are not each allowed their own furthest value") {
  const Verified tuned(elementwise(", int radius, int step", R"(__shared__ float s[T + 128];
    for (int j = threadIdx.x; j < T + 128; j += T) s[j] = x[max(0, min(int(blockIdx.x) * T + j - 64, n - 1))];
    __syncthreads();
    if (i >= n) return;
    float sum = 0;
    for (int j = -radius; j <= radius; ++j)
      sum += T > 32 ? s[threadIdx.x + 64 + j * step] : x[max(0, min(i + j * step, n - 1))];
    y[i] = sum;)",
                                   ", radius, step"),
                       "workload(radius = 1, step = 1)");
  CHECK(tuned.runs_at({{"n", 1001}, {"radius", 1}, {"step", 1}}));
  for (int radius = 1; radius <= 64; ++radius)
    CHECK_FALSE(tuned.runs_at({{"n", 1001}, {"radius", radius}, {"step", 64 / radius + 1}}));
}

TEST_CASE("failures that are scattered over a scalar are not taken for a threshold or a remainder") {
  const Verified tuned(
      elementwise(", int width", "if (i < n) y[i] = x[T > 32 ? int(i * (1.0f / width)) : i / width];", ", width"),
      "workload(width = 256) where(width >= 1)");
  CHECK(tuned.runs_at({{"n", 1001}, {"width", 256}}));
  for (int width = 1; width <= 1000; ++width)
    if (static_cast<float>(width) * (1.0F / static_cast<float>(width)) < 1)
      CHECK_FALSE(tuned.runs_at({{"n", 1001}, {"width", width}}));
}

TEST_CASE("one buffer for two pointers is tried under each flag") {
  const Verified tuned(elementwise(", int mode", R"(if (i >= n) return;
    const float v = x[i];
    y[i] = 2 * v;
    if (mode == 3) y[i] = __fadd_rn(2 * v, T > 32 ? x[i] : v);)",
                                   ", mode"),
                       "workload(mode = 0)");
  CHECK(tuned.runs_at({{"n", 1001}, {"mode", 3}}));
  CHECK(tuned.entry.guards.may_be_same.empty());
}

TEST_CASE("a comparison that ends at the first difference needs its tail, but may take smaller steps") {
  const auto comparing = [](const std::string& loops) {
    return fmt::format(R"(#pragma winnow workload(n = 4096, length = 32, a = random(n * length, 0, 256))
#pragma winnow workload(key = random(length, 0, 256), y = zeros(n))
__global__ void k(int* y, const unsigned char* a, const unsigned char* key, int n, int length) {{
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= n) return;
  bool same = true;
  {} same &= a[i * length + j + u] == key[j + u];
  y[i] = same;
}}
void run(int* y, const unsigned char* a, const unsigned char* key, int n, int length) {{
  k<<<(n + 63) / 64, 64>>>(y, a, key, n, length);
}})",
                       loops);
  };
  const Verified no_tail(
      comparing("for (int j = 0; j + T / 32 <= length && same; j += T / 32) for (int u = 0; u < T / 32; ++u)"));
  CHECK(no_tail.runs_at({{"n", 100}, {"length", 36}}));
  CHECK_FALSE(no_tail.runs_at({{"n", 100}, {"length", 33}}));
  const Verified smaller_steps(comparing(
      "for (int j = 0; j < length && same; j += 128 / T) for (int u = 0; u < 128 / T; ++u) if (j + u < length)"));
  CHECK(smaller_steps.runs_at({{"n", 100}, {"length", 33}}));
}

TEST_CASE("a flag must be raised by any one element, whether the workload never raises it or always") {
  const auto flagging = [](const std::string& test, const std::string& reporter) {
    return fmt::format(
        R"(#pragma winnow workload(n = 1 << 18, a = random(n), b = random(n), y = zeros(n), flag = zeros(1))
__global__ void k(float* y, int* flag, const float* a, const float* b, int n) {{
  const int i = blockIdx.x * T + threadIdx.x;
  const float v = i < n ? a[i] - b[i] : 0;
  if (i < n) y[i] = v;
  if (__any_sync(~0u, {}) && {} == 0) atomicOr(flag, 1);
}}
void run(float* y, int* flag, const float* a, const float* b, int n) {{ k<<<(n + T - 1) / T, T>>>(y, flag, a, b, n); }})",
        test, reporter);
  };
  for (const char* test : {"isnan(v)", "isinf(v)", "v * v > 1e20f", "fabsf(v) > 1e-6f"}) {
    CAPTURE(test);
    CHECK_FALSE(Verified(flagging(test, "threadIdx.x")).wins());
  }
  CHECK(Verified(flagging("isnan(v)", "threadIdx.x % 32")).runs_at({{"n", 1001}}));
}

TEST_CASE("narrow counters and sums must hold data that is the same throughout") {
  const auto summing = [](const std::string& body) {
    return fmt::format(R"(#pragma winnow workload(n = 1 << 12, x = random(n * 512, 0, 256), y = zeros(n))
__global__ void k(unsigned* y, const unsigned char* x, int n) {{
  const int i = blockIdx.x * 32 + threadIdx.x;
  if (i >= n) return;
  unsigned total = 0;
  for (int first = i * 512; first < i * 512 + 512; first += 4 * T) {{ {} }}
  y[i] = total;
}}
void run(unsigned* y, const unsigned char* x, int n) {{ k<<<(n + 31) / 32, 32>>>(y, x, n); }})",
                       body);
  };
  const Verified counters(
      summing("unsigned char bins[8] = {}; for (int j = 0; j < 4 * T; ++j) ++bins[x[first + j] / 32];"
              "total += bins[0];"));
  CHECK_FALSE(counters.wins());
  CHECK_CONTAINS(counters.summary, "the least value throughout");
  const Verified sums(
      summing("unsigned short part = 0; for (int j = 0; j < 4 * T; ++j) part += x[first + j] * 3 / 4;"
              "total += part;"));
  CHECK_FALSE(sums.wins());
  CHECK_CONTAINS(sums.summary, "the greatest value throughout");
}

TEST_CASE("a workload that makes the default write nothing is named, and other data still judges the variant") {
  const auto flagging = [](const std::string& reporter) {
    return fmt::format(R"(#pragma winnow workload(n = 1 << 18, x = random(n, 0, 1000), flag = zeros(1))
__global__ void k(int* flag, const int* x, int n) {{
  const int i = blockIdx.x * T + threadIdx.x;
  if (__any_sync(~0u, i < n && x[i] < 0) && {} == 0) atomicOr(flag, 1);
}}
void run(int* flag, const int* x, int n) {{ k<<<(n + T - 1) / T, T>>>(flag, x, n); }})",
                       reporter);
  };
  CHECK_CONTAINS(Verified(flagging("threadIdx.x % 32")).summary, "the default writes nothing");
  CHECK_FALSE(Verified(flagging("threadIdx.x")).wins());
}

TEST_CASE("where the witness cannot follow, the envelope is the tuned point, and the summary says why") {
  const Verified tuned(elementwise("", "if (i < n && clock() != 0) y[i] = x[i];"));
  CHECK_CONTAINS(tuned.summary, "runs if n == 262144, y apart from x");
  CHECK_CONTAINS(tuned.summary, "it cannot follow the register %clock");
}

TEST_CASE("a buffer of a constant size gets a formula, and a pointer that is tested for alignment a guard") {
  const Verified tuned(replaced(elementwise("", "if (i < n) y[i] = (unsigned long long)x % 16 ? threadIdx.x : x[i];"),
                                "x = random(n)", "x = random(1 << 18)"));
  CHECK(tuned.runs_at({{"n", 1 << 20}, {"x", 256}}));
  CHECK(tuned.entry.guards.extents.at("x").bytes.evaluate({{"n", 10}}) == Value(40));
  CHECK(tuned.entry.guards.alignment.at("x") == 16);
}

TEST_CASE("a large table of a fixed size does not keep the witness from small launches") {
  const auto gather = [](const std::string& bound) {
    return "#pragma winnow workload(n = 1 << 18, table = random(1 << 26), at = random(n, 0, 1 << 26), y = zeros(n))\n"
           "__global__ void k(float* y, const float* table, const int* at, int n) {\n"
           "  if (const int i = blockIdx.x * T + threadIdx.x; i < " +
           bound +
           ") y[i] = table[at[i]];\n}\n"
           "void run(float* y, const float* table, const int* at, int n) {\n"
           "  k<<<(n + T - 1) / T, T>>>(y, table, at, n);\n}\n";
  };
  const Verified sound(gather("n"));
  for (const int n : {1, 77777, 1 << 22}) CHECK(sound.runs_at({{"n", n}}));
  const Verified short_of_the_end(gather("n / T * T"));
  CHECK(short_of_the_end.runs_at({{"n", 128 * 77}}));
  CHECK_FALSE(short_of_the_end.runs_at({{"n", 128 * 77 + 32}}));
}

TEST_CASE("a variant that is right only at sizes too large to prove needs a where clause, as the summary says") {
  const std::string source = R"(#pragma winnow workload(n = 1 << 25, x = random(n), y = zeros(n))
__global__ void k(float* y, const float* x, int n) {
  const int each = n / (T * T * 1024);
  for (int k = 0, i = (blockIdx.x * T + threadIdx.x) * each; k < each; ++k) y[i + k] = x[i + k];
}
void run(float* y, const float* x, int n) { k<<<T * 1024, T>>>(y, x, n); })";
  const Verified unsaid(source);
  CHECK_FALSE(unsaid.wins());
  CHECK_CONTAINS(unsaid.summary, "If the program never launches it so, say that in a where clause");
  const Verified said(source, "where(n % (1 << 24) == 0)");
  CHECK(said.runs_at({{"n", 1 << 25}}));
  CHECK_FALSE(said.runs_at({{"n", 1 << 20}}));
}

TEST_CASE("without a GPU, the envelope ends before an index overflows, even one that stays within its buffer") {
  const Verified tuned(R"(#pragma winnow workload(n = 1 << 20, x = random(n), y = zeros(n))
__global__ void k(float* y, const float* x, unsigned n) {
  constexpr unsigned kParts = T == 32 ? 4 : 2000;
  const unsigned begin = blockIdx.x * n / kParts, end = (blockIdx.x + 1) * n / kParts;
  for (unsigned i = begin + threadIdx.x; i < end; i += 256) y[i] = 2 * x[i];
}
void run(float* y, const float* x, unsigned n) { k<<<T == 32 ? 4 : 2000, 256>>>(y, x, n); })");
  CHECK(tuned.runs_at({{"n", 1 << 20}}));
  CHECK(tuned.runs_at({{"n", 7777}}));
  CHECK_FALSE(tuned.runs_at({{"n", (int64_t{1} << 32) / 2000 + 1}}));
}

TEST_CASE("pointers that may be null and may be the same are also tried as both at once") {
  const Verified tuned(elementwise(", const char* mask",
                                   "if (i >= n) return;"
                                   "if (mask) { y[i] = x[i] + mask[i]; return; }"
                                   "if (T == 32) { y[i] = x[i]; return; }"
                                   "y[i] = 0; asm volatile(\"\" ::: \"memory\"); y[i] = x[i];",
                                   ", mask"),
                       "workload(mask = zeros(n))");
  CHECK(tuned.wins());
  CHECK_CONTAINS(tuned.summary, "y apart from");
  CHECK(tuned.entry.guards.may_be_same.empty());
}

TEST_CASE("a buffer that only some blocks touch is not cut short by its measurement") {
  const Verified tuned(R"(#pragma winnow workload(n = 1024, y = zeros(1024 * 1024), edge = zeros(1024))
__global__ void k(float* y, float* edge, int n) {
  const int x = blockIdx.x * T + threadIdx.x;
  if (x < n) y[blockIdx.y * n + x] = 1;
  if (x < n && blockIdx.y == 0) edge[x] = 2;
}
void run(float* y, float* edge, int n) { k<<<dim3((n + T - 1) / T, n), T>>>(y, edge, n); })");
  CHECK(tuned.runs_at({{"n", 777}}));
}

TEST_CASE("a fixed tunable changes only under its clause, and only to a value that is right wherever the default is") {
  const std::string source = elementwise("", "if (i < n) y[i] = x[i];") + "void make(float** p) { cudaMalloc(p, T); }";
  const Verified unasked(source);
  CHECK_FALSE(unasked.wins());
  CHECK_CONTAINS(unasked.summary, "with T=128, 'k' would be 2.00x as fast");
  CHECK_CONTAINS(unasked.summary, "winnow app");
  CHECK_CONTAINS(unasked.summary, "#pragma winnow fixed(T)");
  CHECK(Verified(source, "fixed(T)").wins());
  const Verified whole_tiles(replaced(source, "(n + T - 1) / T", "n / T"), "fixed(T)");
  CHECK_FALSE(whole_tiles.wins());
  CHECK_CONTAINS(whole_tiles.summary, "T=128 cannot stand in the source, since it is known to be right only if");
}
