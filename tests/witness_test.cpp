// The witness on single launches: what it computes, and what it sees.
#include "verify/witness/witness.hpp"

#include <bit>
#include <cstring>

#include "compile/symbols.hpp"
#include "compile/toolkit.hpp"
#include "tests/support.hpp"
#include "tune/compilers.hpp"

using namespace winnow;
using namespace winnow::test;
using Kind = witness::Finding::Kind;

namespace {

constexpr size_t kCount = 256;

/// A kernel with that body. It has `y` and `x`, of 256 elements each, and `t` for the thread's number.
witness::Code compiled(const std::string& type, const std::string& body) {
  static const Scratch folder;
  static Cache cache(folder.path(), {});
  static Compilers compilers(cache, 60);
  static const Toolkit toolkit = find_toolkit();
  const Compiled result = compilers.nvrtc(toolkit).compile(
      {fmt::format(
           "using T = {};\n__device__ __noinline__ T twice(T v) {{ return v + v; }}\n"
           "extern \"C\" __global__ void k(T* y, const T* x) {{ const int t = threadIdx.x; __shared__ T s[256]; {} }}",
           type, body),
       "",
       {"-arch=sm_90", "-w"}});
  REQUIRE_MESSAGE(result.status == Status::ok, result.log);
  return witness::read_code(result.ptx, "k", plain_name);
}

Workload workload_of(ScalarType type, size_t count = kCount) {
  const Layout layout = {static_cast<size_t>(size_of(type)), {{0, type}}};
  return {.buffers = {{"y", layout, count}, {"x", layout, count, {Fill::Kind::random}}},
          .buffer_of = {{"y", 0}, {"x", 1}},
          .displacement_of = {{"y", 0}, {"x", 0}}};
}

witness::Launch launch_of(const witness::Code& code, int64_t threads, int64_t blocks = 1) {
  const std::string pointer(sizeof(void*), '\0');
  return {&code, {{blocks, 1, 1}, {threads, 1, 1}, 0, {{"", pointer, {{0, 0}}}, {"", pointer, {{0, 1}}}}}};
}

witness::Finding compared(const std::string& standard, const std::string& variant, const std::string& type = "float",
                          int64_t blocks = 1) {
  const witness::Code first = compiled(type, standard), second = compiled(type, variant);
  witness::Hints hints;
  return witness::compare(launch_of(first, 64, blocks), launch_of(second, 64, blocks),
                          workload_of(type == "float" ? ScalarType::f32 : ScalarType::i32), {.work_limit = 1'000'000},
                          hints);
}

/// An expression over `a` and `b` as CUDA has it, and what it is for given values.
struct Formulas {
  std::string text;
  std::function<uint32_t(uint32_t, uint32_t)> value;
};

Formulas random_formula(Random& random, int depth) {
  const auto constant = static_cast<uint32_t>(random() >> (32 + draw(random, 32)));
  if (depth == 0)
    return std::array<Formulas, 3>{{{"a", [](uint32_t a, uint32_t) { return a; }},
                                    {"b", [](uint32_t, uint32_t b) { return b; }},
                                    {fmt::format("{}u", constant), [=](uint32_t, uint32_t) { return constant; }}}}
        .at(draw(random, 3));
  using U = uint32_t;
  using S = int32_t;
  // clang-format off
  static const std::vector<Formulas> kOperations = {
      {"({0} + {1})", std::plus<U>()}, {"({0} - {1})", std::minus<U>()}, {"({0} * {1})", std::multiplies<U>()},
      {"({0} & ~{1})", [](U a, U b) { return a & ~b; }}, {"({0} ^ {1})", std::bit_xor<U>()},
      {"({0} / ({1} | 1))", [](U a, U b) { return a / (b | 1); }},
      {"unsigned(int({0}) % int({1} % 99 + 1))", [](U a, U b) { return U(S(a) % S(b % 99 + 1)); }},
      {"unsigned(int({0}) / 96 + {1})", [](U a, U b) { return U(S(a) / 96) + b; }},
      {"({0} << ({1} & 31))", [](U a, U b) { return a << (b & 31); }},
      {"unsigned(int({0}) >> ({1} & 31))", [](U a, U b) { return U(S(a) >> (b & 31)); }},
      {"unsigned(min(int({0}), int({1})))", [](U a, U b) { return U(std::min(S(a), S(b))); }},
      {"unsigned(int({0}) < int({1}) ? 5 : -7)", [](U a, U b) { return U(S(a) < S(b) ? 5 : -7); }},
      {"unsigned(short({0}) + (unsigned char)({1}))", [](U a, U b) { return U(int16_t(a) + uint8_t(b)); }},
      {"unsigned((long long)int({0}) * int({1}) >> 19)", [](U a, U b) { return U(int64_t{S(a)} * S(b) >> 19); }},
      {"__umulhi({0}, {1})", [](U a, U b) { return U(uint64_t{a} * b >> 32); }},
      {"__funnelshift_l({0}, {1}, 7)", [](U a, U b) { return b << 7 | a >> 25; }},
      {"__byte_perm({0}, {1}, 0x5410)", [](U a, U b) { return (a & 0xFFFF) | b << 16; }},
      {"unsigned(__popc({0}) + __clz({1}))", [](U a, U b) { return U(std::popcount(a) + std::countl_zero(b)); }},
      {"unsigned(float({0} % 4096) * 0.375f + float({1} % 64))", [](U a, U b) { return a % 4096 * 3 / 8 + b % 64; }},
      {"({0} + twice({1}))", [](U a, U b) { return a + 2 * b; }}};
  // clang-format on
  const Formulas& operation = kOperations[draw(random, kOperations.size())];
  const Formulas left = random_formula(random, depth - 1), right = random_formula(random, depth - 1);
  return {fmt::format(fmt::runtime(operation.text), left.text, right.text),
          [=](U a, U b) { return operation.value(left.value(a, b), right.value(a, b)); }};
}

const std::string kTree =
    "for (int h = 32; h > 0; h /= 2) { __syncthreads(); if (t < h) s[t] = OP(s[t], s[t + h]); } if (t == 0) y[0] = "
    "s[0];";

}  // namespace

TEST_SUITE_BEGIN("witness");

TEST_CASE("a register of an inner scope hides the function's own, and leaves it as it is") {
  const std::string hides = R"(asm volatile("{ .reg .b32 %r<9>; mov.u32 %r1, 0; mov.u32 %r2, 0; }");)";
  CHECK(compared("y[t] = t; y[t + 64] = t;", "y[t] = t;" + hides + "y[t + 64] = t;", "int").kind == Kind::same);
}

TEST_CASE("on known data it computes what C++ does") {
  Random random(3);
  for (int round = 0; round < 12; ++round) {
    std::vector<Formulas> formulas;
    std::string body = "const unsigned a = x[t] * 3, b = x[t + 32] * 5;";
    for (size_t i = 0; i < kCount / 32; ++i)
      body += fmt::format("y[{} + t] = {};", 32 * i, formulas.emplace_back(random_formula(random, 3)).text);
    const witness::Code code = compiled("unsigned", body);
    const Workload workload = workload_of(ScalarType::u32);
    witness::Hints hints;
    const auto run =
        witness::run_launch(launch_of(code, 32), workload, {.all_known = true, .work_limit = 1'000'000}, hints, 0);
    REQUIRE_MESSAGE(!run->stop, run->stop->text);
    const auto input = [&](size_t index) {
      return static_cast<uint32_t>(read_initial(workload.buffers[1], 4 * index, 4));
    };
    for (size_t i = 0; i < kCount; ++i)
      REQUIRE_MESSAGE(run->memory.regions()[0].peek(4 * i, 4).bits ==
                          formulas[i / 32].value(input(i % 32) * 3, input(i % 32 + 32) * 5),
                      formulas[i / 32].text);
  }
}

TEST_CASE("the same work, shared out otherwise, is the same") {
  const std::string copy = "for (int i = t; i < 256; i += 64) y[i] = 2 * x[i] + 1;";
  CHECK(compared(
            copy,
            "float4 v = ((const float4*)x)[t]; ((float4*)y)[t] = {2 * v.x + 1, 2 * v.y + 1, 2 * v.z + 1, 2 * v.w + 1};")
            .kind == Kind::same);
  CHECK(compared("y[t] = x[t ^ 1];", "y[t] = __shfl_xor_sync(~0u, x[t], 1);").kind == Kind::same);
  CHECK(compared("y[t] = x[63 - t];", "s[t] = x[t]; __syncthreads(); y[t] = s[63 - t];").kind == Kind::same);
  CHECK(
      compared("y[t] = x[t] > 0 ? sinf(x[t]) : 0;", "y[63 - t] = 0; __syncthreads(); if (x[t] > 0) y[t] = sinf(x[t]);")
          .kind == Kind::same);
  CHECK(compared("atomicAdd(y, x[t]);", "const int v = __reduce_add_sync(~0u, x[t]); if (t % 32 == 0) atomicAdd(y, v);",
                 "int")
            .kind == Kind::same);
  CHECK(compared("y[t] = ((const unsigned char*)x)[t];", "y[t] = unsigned(x[t / 4]) >> t % 4 * 8 & 255;", "int").kind ==
        Kind::same);
}

TEST_CASE("another order of summation only rounds otherwise, but a missing term is another expression") {
  const std::string serial = "if (t == 0) { float v = 0; for (int i = 0; i < 64; ++i) v += x[i]; y[0] = v; }";
  CHECK(compared(serial, "s[t] = x[t];\n#define OP(a, b) a + b\n" + kTree).kind == Kind::rounds_otherwise);
  CHECK(compared(serial, "s[t] = t == 40 ? 0 : x[t];\n#define OP(a, b) a + b\n" + kTree).kind ==
        Kind::other_expression);
  CHECK(compared("y[t] = tanhf(x[t] + 99);", "y[t] = tanhf(x[t] + 98);").kind == Kind::other_expression);
}

TEST_CASE("a product of 24-bit factors is the whole product only where the factors are that short") {
  const auto short_product = [](const std::string& factor) {
    return R"(asm("mul24.lo.s32 %0, %1, -3;" : "=r"(y[t]) : "r"()" + factor + "));";
  };
  CHECK(compared("y[t] = x[t] * -3;", short_product("x[t]"), "int").kind == Kind::other_expression);
  CHECK(compared("y[t] = (t - 9) * -3;", short_product("t - 9"), "int").kind == Kind::same);
}

TEST_CASE("a maximum may take its operands in any order and repeat them, but not lose one") {
  const std::string serial =
      "if (t == 0) { float v = x[0]; for (int i = 0; i < 64; ++i) v = fmaxf(v, x[i]); y[0] = v; }";
  CHECK(compared(serial, "s[t] = fmaxf(x[t], x[0]);\n#define OP fmaxf\n" + kTree).kind == Kind::same);
  for (const int lost : {1, 17, 63})
    CHECK(compared(serial, fmt::format("s[t] = x[t]; if (t == {}) s[t] = x[0];\n#define OP fmaxf\n", lost) + kTree)
              .kind != Kind::same);
}

TEST_CASE("a search must use every candidate that the default uses, even where none of them is a hit") {
  const auto search = [](int staged, int searched) {
    return fmt::format(
        "for (int i = t; i < {}; i += 64) s[i] = x[i];\n__syncthreads();\n"
        "int found = -1; for (int i = 0; i < {}; ++i) if (s[i] == T(1000 + t)) found = i; y[t] = found;",
        staged, searched);
  };
  for (const char* type : {"float", "int"}) {
    CAPTURE(type);
    const witness::Finding unread = compared(search(100, 100), search(96, 96), type);
    CHECK(unread.kind == Kind::other_expression);
    CHECK_CONTAINS(unread.detail, "x[96]");
    CHECK(compared(search(100, 100), search(100, 96), type).kind == Kind::other_expression);
    // What the default masks, or only stages, is no loss.
    CHECK(compared("y[t] = (x[t] > 3) & (t < 50);", "y[t] = t < 50 ? ((volatile const T*)x)[t] > 3 : 0;", type).kind ==
          Kind::same);
    CHECK(compared(search(128, 100), search(100, 100), type).kind == Kind::same);
    CHECK(compared(search(128, 100), search(128, 100), type).kind == Kind::same);
  }
}

TEST_CASE("maxima may be packed into a word in any way, but each in its own place") {
  // The bytes saturate, so their values tell nothing.
  const std::string maxima =
      "unsigned m[4]; for (int k = 0; k < 4; ++k) { int v = 0;"
      "  for (int i = 0; i < 64; ++i) v = max(v, x[64 * k + i]); m[k] = min(v, 255); }";
  const std::string bytes = maxima + "for (int k = 0; k < 4; ++k) ((volatile char*)(y + t))[k] = m[k];";
  for (const std::string packing :
       {"y[t] = m[0] | m[{0}] << 8 | m[{1}] << 16 | m[3] << 24;",
        "y[t] = m[0] + 256 * (m[{0}] + 256 * (m[{1}] + 256 * m[3]));",
        "y[t] = __byte_perm(__byte_perm(m[0], m[{0}], 0x3340), __byte_perm(m[{1}], m[3], 0x3340), 0x5410);",
        "auto b = (volatile char*)(s + t); *b = *m, b[1] = m[{0}], b[2] = m[{1}], b[3] = m[3]; y[t] = *(volatile T*)b;",
        "((uchar4*)y)[t] = make_uchar4(m[0], m[{0}], m[{1}], m[3]);",
        "((ushort2*)y)[t] = make_ushort2(m[0] | m[{0}] << 8, m[{1}] | m[3] << 8);"}) {
    CAPTURE(packing);
    const auto with = [&](int second, int third) { return maxima + fmt::format(fmt::runtime(packing), second, third); };
    CHECK(compared(bytes, with(1, 2), "int").kind == Kind::same);
    CHECK(compared(with(1, 2), bytes, "int").kind == Kind::same);
    CHECK(compared(bytes, with(2, 1), "int").kind == Kind::differs);
    CHECK(compared(bytes, with(1, 1), "int").kind == Kind::differs);
  }
}

TEST_CASE("races show whatever the timing") {
  const std::string staged = "s[t] = x[t]; __syncthreads(); y[t] = s[t % 32];";
  CHECK(compared(staged, "s[t] = x[t]; __syncwarp(); y[t] = s[t % 32];").detail == "threads race for shared s[0]");
  CHECK_CONTAINS(
      compared(staged, staged + "s[(t + 32) % 64] = 1; __syncthreads(); y[t + 64 * (s[t] != 1)] += 0;").detail, "race");
  CHECK(compared("y[t] = x[t ^ 1];", "volatile float* v = s; v[t] = x[t]; y[t] = v[t ^ 1];")
            .detail.starts_with("lanes of a warp race"));
  CHECK(compared("atomicAdd(y + t, x[t]);", "y[t] += x[t];", "int", 2).detail == "threads race for y[0]");
  CHECK(compared("y[0] = 1;", "if (t == 5) y[0] = 1;").kind == Kind::same);
  CHECK(compared("y[0] += x[t];", "y[0] += x[t];").kind == Kind::default_fails);
}

TEST_CASE("a variant writes the addresses that the default writes, and reaches no further") {
  CHECK(compared("y[t] = 0;", "if (t < 63) y[t] = 0;").detail == "it never writes y[63]");
  CHECK(compared("y[2 * t] = 1;", "y[2 * t] = 1; if (t == 0) y[1] = 0;").detail ==
        "it writes y[1], which the default does not");
  CHECK_CONTAINS(compared("y[t] = x[t];", "y[t] = x[t]; *(volatile const float*)(x + t + 1);").detail,
                 "x[64], which is beyond");
  CHECK(compared("y[t] = x[t];", "y[t] = x[t + 200];").detail == "it reads x[256], which is out of bounds");
  CHECK(compared("y[t] = x[t];", "s[t] = x[t]; __syncthreads(); y[t] = s[t + (t == 9) * 64];").kind ==
        Kind::other_expression);
}

TEST_CASE("an asynchronous copy has arrived only after its wait") {
  const std::string start =
      R"(asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"((unsigned)__cvta_generic_to_shared(s + t)), "l"(x + t) : "memory");)";
  const std::string wait = R"(asm volatile("cp.async.wait_all;" ::: "memory");)";
  CHECK(compared("y[t] = x[t];", start + wait + "y[t] = s[t];").kind == Kind::same);
  CHECK(compared("y[t] = x[t];", start + "y[t] = s[t];" + wait).kind != Kind::same);
}

TEST_CASE("it says what it cannot follow, if that runs") {
  const witness::Finding finding = compared("y[t] = 1;", "y[t] = clock();");
  CHECK(finding.kind == Kind::unknown);
  CHECK(finding.detail == "the register %clock64");
  CHECK(compared("y[t] = 1;", R"(if (t > 99) printf("x"); y[t] = 1;)").kind == Kind::same);
  CHECK(compared("y[t] = 1;", "volatile float* v = s + t; for (*v = 0; *v == 0;) {}").kind == Kind::too_large);
}
