#include <cuda_occupancy.h>

#include <algorithm>

#include "compile/nvrtc.hpp"
#include "models/estimate.hpp"
#include "models/ptx/alignment.hpp"
#include "support/embedded.hpp"
#include "tests/support.hpp"
#include "tune/gpus.hpp"

using namespace winnow;
using namespace winnow::test;

namespace {

Compiled code_of(const std::string& body, const std::string& top = "", const std::string& arch = "90") {
  static Nvrtc pool(find_toolkit(), 60);
  Compiled compiled = pool.compile({top +
                                        "extern \"C\" __global__ void k(float* out, const float* __restrict__ "
                                        "in, int n) {\nconst int t = threadIdx.x;\n" +
                                        body + "}",
                                    "",
                                    {"-arch=sm_" + arch, "-lineinfo"}});
  REQUIRE_MESSAGE(compiled.status == Status::ok, compiled.log);
  return compiled;
}

template <class T>
std::string bytes(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// `in` holds, as integers, numbers that are scattered below 2^20.
model::Launch launch_of(int n, int64_t blocks = 1, int64_t threads = 32) {
  const auto scattered = [](uint64_t offset, size_t) { return offset * 2654435761U >> 8 & 0xFFFFF; };
  return {{blocks, 1, 1},
          {threads, 1, 1},
          {{"out", 1 << 30, {}}, {"in", 1 << 30, scattered}},
          {bytes(model::region_address(0)), bytes(model::region_address(1)), bytes(n)},
          {},
          32};
}

model::Program program_of(const Compiled& code) { return model::load_program(code.ptx, code.cubin, "k").value(); }
model::Estimate estimate(const Compiled& code, const model::Launch& launch) {
  return model::estimate(program_of(code), launch, find_gpu("h100-sxm"));
}
model::Counts counts(const std::string& body, int n = 0) { return estimate(code_of(body), launch_of(n)).counts; }

}  // namespace

TEST_SUITE_BEGIN("model");

TEST_CASE("occupancy is that of cuda_occupancy.h, on every GPU") {
  Random random(6);
  for (const model::Gpu& gpu : built_in_gpus())
    for (int i = 0; i < 2000; ++i) {
      cudaOccDeviceProp device;
      device.computeMajor = gpu.arch / 10;
      device.computeMinor = gpu.arch % 10;
      device.maxThreadsPerBlock = 1024;
      device.maxThreadsPerMultiprocessor = static_cast<int>(32 * gpu.warps_per_sm);
      device.regsPerBlock = device.regsPerMultiprocessor = 65536;
      device.warpSize = 32;
      device.numSms = 1;
      device.sharedMemPerBlock = 48 << 10;
      device.sharedMemPerMultiprocessor = static_cast<size_t>(gpu.shared_bytes_per_sm);
      device.sharedMemPerBlockOptin = static_cast<size_t>(gpu.shared_bytes_per_block);
      device.reservedSharedMemPerBlock = static_cast<size_t>(gpu.shared_bytes_reserved);
      cudaOccFuncAttributes kernel;
      kernel.maxThreadsPerBlock = 1024;
      kernel.numRegs = static_cast<int>(8 + draw(random, 248));
      kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
      kernel.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;
      kernel.numBlockBarriers = 1;
      const auto threads = static_cast<int>(1 + draw(random, size_t{32} << draw(random, 6)));
      const size_t shared = draw(random, size_t{256} << draw(random, 11));
      const cudaOccDeviceState state;
      cudaOccResult expected{};
      REQUIRE(cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &device, &kernel, &state, threads, shared) ==
              CUDA_OCC_SUCCESS);
      REQUIRE_MESSAGE(model::occupancy_of(gpu, threads, kernel.numRegs, static_cast<int64_t>(shared)).blocks ==
                          expected.activeBlocksPerMultiprocessor,
                      gpu.name);
    }
}

TEST_CASE("sectors follow the stride, and a wasteful line is named") {
  CHECK(counts("out[t] = in[t];").load_sectors == 4);
  CHECK(counts("out[t] = in[t + 1];").load_sectors == 5);
  const model::Counts strided = counts("\nout[t] = in[t * n];", 32);
  CHECK(strided.load_sectors == 32);
  CHECK(strided.hazards.at(0).line == 4);
  CHECK(counts("\nout[t] = __ldg(in + t * n);", 32).hazards.at(0).line == 4);
  CHECK(counts("out[t] = in[__float_as_int(in[t])];").load_sectors == 36);
}

TEST_CASE("bank conflicts follow the padding, and ptxas merges neighbouring loads") {
  const Compiled column = code_of("__shared__ float s[2048]; s[t] = t; __syncthreads(); out[t] = s[t * n];");
  CHECK(estimate(column, launch_of(32)).counts.shared_wavefronts == 1 + 32);
  CHECK(estimate(column, launch_of(33)).counts.shared_wavefronts == 1 + 1);
  CHECK(estimate(column, launch_of(0)).counts.shared_wavefronts == 1 + 1);
  CHECK(counts("__shared__ float s[128]; s[n] = t; __syncthreads(); out[t] = s[4 * t] * s[4 * t + 1] + s[4 * t + 2] * "
               "s[4 * t + 3];")
            .shared_wavefronts == 1 + 4);
}

TEST_CASE("loops are counted at any length, nested, divergent and triangular") {
  const Compiled sum = code_of("float s = 0; for (int i = t; i < n; i += 32) s += in[i]; out[t] = s;");
  for (const int n : {32, 320, 32'000, 32'000'000})
    CHECK(estimate(sum, launch_of(n)).counts.load_sectors == doctest::Approx(n / 8.0));
  CHECK(counts("for (int i = 0; i < n; ++i) for (int j = 0; j < n; ++j) atomicAdd(out + t, 1);", 3000).atomic_sectors ==
        doctest::Approx(4 * 9e6));
  CHECK(counts("for (int i = 0; i < n; ++i) for (int j = 0; j < i; ++j) atomicAdd(out + t, 1);", 3000).atomic_sectors ==
        doctest::Approx(2 * 9e6).epsilon(0.01));
  CHECK(counts("_Pragma(\"unroll 1\") for (int i = 0; i < (t < 8 ? n : 1); ++i) atomicAdd(out + t, 1);", 500)
            .atomic_sectors == 4 + 499);
}

TEST_CASE("instructions are counted as the machine code has them, however it is unrolled, on every architecture") {
  for (const char* arch : {"75", "80", "90", "120"})
    for (const std::string unroll : {"", "_Pragma(\"unroll 1\")", "_Pragma(\"unroll 7\")"}) {
      CAPTURE(arch);
      CAPTURE(unroll);
      const Compiled code = code_of(
          "double s = t; " + unroll + " for (int i = 0; i < n; ++i) s = s * s + 1; ((double*)out)[t] = s;", "", arch);
      CHECK(sum_of(estimate(code, launch_of(1003)).counts.phases).pipes[model::Pipe::fp64] ==
            doctest::Approx(1003).epsilon(0.01));
    }
}

TEST_CASE("spills are local traffic") {
  const std::string body =
      "float s[64] = {}; _Pragma(\"unroll 1\") for (int i = 0; i < n; ++i) { _Pragma(\"unroll\") for (int j = 0; j < "
      "64; ++j) s[j] = s[j] * "
      "in[i] + j; } _Pragma(\"unroll\") for (int j = 0; j < 64; ++j) out[32 * j + t] = s[j];";
  CHECK(counts(body, 100).local_loads == 0);
  CHECK(estimate(code_of(body, "#define k __maxnreg__(32) k\n"), launch_of(100)).counts.local_loads > 500);
}

TEST_CASE("a second pass over a block's data is free only while L1 holds it") {
  const Compiled twice = code_of(
      "const float* row = in + size_t(blockIdx.x) * n; float s = 0; for (int i = t; i < n; i += 256) s += row[i]; "
      "__syncthreads(); for (int i = t; i < n; i += 256) s += __sinf(row[i] * s); out[blockIdx.x] = s;");
  const auto passes = [&](int n) {
    return estimate(twice, launch_of(n, 2048, 256)).price.traffic.l2_read_sectors * 8 / n;
  };
  CHECK(passes(2048) == doctest::Approx(1).epsilon(0.05));
  CHECK(passes(65536) == doctest::Approx(2).epsilon(0.05));
}

TEST_CASE("calls, local arrays and floating-point indices are followed") {
  const Compiled code =
      code_of("int steps[8]; for (int i = 0; i < 8; ++i) steps[i] = i * i; out[t] = fetch(in, t * steps[n] * 0.5f);",
              "__device__ __noinline__ float fetch(const float* in, float at) { return in[int(at)]; }\n");
  const model::Counts found = estimate(code, launch_of(2)).counts;
  CHECK(found.load_sectors == 8);
  CHECK(found.unknowns.empty());
}

TEST_CASE("blocks that have nothing to do cost little") {
  const model::Counts half =
      estimate(code_of("if (blockIdx.x < n) for (int i = 0; i < 64; ++i) atomicAdd(out + t, 1);"),
               launch_of(1200, 2400))
          .counts;
  CHECK(model::typical_blocks(half) == doctest::Approx(1200).epsilon(0.15));
}

TEST_CASE("a copy moves its bytes once, at about the GPU's copy rate") {
  const model::Estimate copy =
      estimate(code_of("const int i = blockIdx.x * 256 + t; ((float4*)out)[i] = ((const float4*)in)[i];"),
               launch_of(0, 1 << 18, 256));
  CHECK(copy.price.traffic.dram_read_bytes == 4096);
  CHECK(copy.price.traffic.dram_write_bytes == 4096);
  CHECK(copy.price.bounds.front().resource == "dram");
  CHECK(copy.price.time_ms == doctest::Approx(0x1p31 * 1e-6 / find_gpu("h100-sxm").dram_copy_gbs).epsilon(0.08));
}

TEST_CASE("an access outside a buffer is seen, also in the last of many iterations") {
  const Compiled code = code_of("_Pragma(\"unroll 1\") for (int i = t; i < n; i += 32) out[i] = 0;");
  CHECK_FALSE(estimate(code, launch_of(1 << 28)).counts.out_of_bounds);
  CHECK_CONTAINS(estimate(code, launch_of((1 << 28) + 1)).counts.out_of_bounds.value_or(""), "of 'out'");
}

TEST_CASE("what the walk does not know lowers its confidence, and never stops it") {
  Compiled strange = code_of("out[t] = in[t] * 3;");
  strange.ptx = replaced(strange.ptx, "mul.f32", "frob.f32");
  CHECK(estimate(strange, launch_of(0)).counts.unknowns == std::vector<std::string>{"frob"});
  CHECK(counts("while (atomicAdd(out, 1) < 5) out[1] = t;").unknowns.size() == 1);
  CHECK_CONTAINS(counts("for (unsigned x = t | 1; x != 0; x *= 3) atomicAdd(out, 1);").unknowns.at(0), "too long");
}

TEST_CASE("damaged PTX or machine code never crashes the walk") {
  const Compiled good = code_of(
      "__shared__ float s[64]; for (int i = t; i < n; i += 3) { s[i % 64] = in[i]; __syncthreads(); out[i] = "
      "__shfl_xor_sync(~0, s[t], 1); }");
  Random random(7);
  int walked = 0;
  for (int i = 0; i < 500; ++i) {
    Compiled code = good;
    const auto damage = [&](std::string& text, const std::string& whole, size_t removed, size_t added) {
      text.replace(draw(random, text.size()), removed, whole.substr(draw(random, whole.size()), added));
    };
    for (int edits = 0; edits < 4 && i % 2 == 0; ++edits) damage(code.ptx, good.ptx, draw(random, 9), draw(random, 12));
    for (int edits = 0; edits < 16 && i % 2 == 1; ++edits) damage(code.cubin, good.cubin, 4, 4);
    const std::optional<model::Program> program = model::load_program(code.ptx, code.cubin, "k");
    if (!program) continue;
    REQUIRE(model::estimate(*program, launch_of(1000, 3), built_in_gpus().front()).price.time_ms > 0);
    ++walked;
  }
  CHECK(walked > 400);
}

TEST_CASE("alignment is that of each pointer's widest access") {
  const model::Program program =
      program_of(code_of("if (n == 7) { float4 v = ((const float4*)in)[t]; out[t] = v.x + v.y + v.z + v.w; }"));
  CHECK(model::assumed_alignment(program, 0, 0) == 4);
  CHECK(model::assumed_alignment(program, 1, 0) == 16);
}

TEST_CASE("a GPU description reads back, and a wrong one says why") {
  const std::string text = model::to_json(find_gpu("a100"));
  const auto parse = [](const std::string& description) {
    return model::parse_gpu(description, embedded("models/architectures.json"));
  };
  CHECK(model::to_json(parse(text)) == text);
  CHECK_THROWS_WITH(parse(replaced(text, "\"sm_count\": 108", "\"sm_count\": 0")),
                    "'sm_count' must be a positive number");
  CHECK_THROWS_WITH(parse(replaced(text, "\"l1_cycles\"", "\"l1_cylces\"")),
                    "'l1_cylces' is not a fact that the model knows");
  CHECK(describe_device({"NVIDIA New One",
                         "",
                         87,
                         {{"sm_count", 7}, {"clock_mhz", 1000}, {"l2_bytes", 1 << 20}, {"dram_peak_gbs", 100}}})
            .name == "new-one");
}

TEST_CASE("blocks that idle at the border of a grid are not taken for a large part of it") {
  const Compiled code = code_of(
      "if (blockIdx.x < 3 || blockIdx.x >= n - 3) return; float sum = 0;\n#pragma unroll\n"
      "for (int i = 0; i < 3000; ++i) sum += in[blockIdx.x + i * 32 + t]; out[blockIdx.x * 1024 + t] = sum;");
  const model::Estimate estimate =
      model::estimate(*model::load_program(code.ptx, code.cubin, "k"), launch_of(256, 256, 128), find_gpu("h200"));
  CHECK(model::typical_blocks(estimate.counts) == doctest::Approx(250).epsilon(0.03));
}

TEST_CASE("blocks in which only the first warp has work are told from those that idle") {
  const Compiled code = code_of("if (t < n && blockIdx.x < 100) out[blockIdx.x * 32 + t] = in[blockIdx.x * 32 + t];");
  const model::Counts found = estimate(code, launch_of(32, 256, 1024)).counts;
  CHECK(found.store_sectors * model::typical_blocks(found, &model::BlockClass::data) ==
        doctest::Approx(4 * 100).epsilon(0.05));
}

TEST_CASE("blocks that live long leave the GPU partly empty at the end, unless each has an SM to itself") {
  const Compiled code = code_of("float x = t; for (int i = 0; i < n; ++i) x = __sinf(x); out[t] = x;");
  const auto time_of = [&](int64_t blocks, int steps) {
    return estimate(code, launch_of(steps, blocks, 1024)).price.time_ms;
  };
  const auto sms = static_cast<int64_t>(find_gpu("h100-sxm").sm_count);
  CHECK(time_of(4 * sms, 1 << 20) / time_of(256 * sms, 1 << 14) == doctest::Approx(1.06).epsilon(0.015));
  CHECK(time_of(sms, 1 << 20) == doctest::Approx(time_of(1, 1 << 20)).epsilon(0.001));
}

TEST_CASE("a sweep of constants costs misses only once it outgrows their cache") {
  const Compiled code = code_of("float sum = t; for (int i = 0; i < n; ++i) sum = sum * sum + table[i]; out[t] = sum;",
                                "__constant__ float table[8192];\n");
  CHECK(estimate(code, launch_of(400)).price.traffic.constant_misses == 0);
  // A load takes two floats at most.
  CHECK(estimate(code, launch_of(8192)).price.traffic.constant_misses == doctest::Approx(4096).epsilon(0.05));
  CHECK(estimate(code, launch_of(8192)).counts.constant_lines == doctest::Approx(512).epsilon(0.05));
  // Once for each of the four schedulers, however many warps a block has.
  CHECK(estimate(code, launch_of(8192, 1, 512)).price.traffic.constant_misses == doctest::Approx(16384).epsilon(0.05));
}

TEST_CASE("a long gather from a small table loads no more than the table") {
  const auto first_loads = [](int table_floats) {
    const Compiled code =
        code_of(fmt::format("float sum = 0;\n#pragma unroll 1\nfor (int i = 0; i < n; ++i) sum += in[((t * 977 + i) * "
                            "2654435761u >> 9) % {}];"
                            "out[t] = sum;",
                            table_floats));
    return estimate(code, launch_of(2000, 1, 64)).counts.regions.at(1).first_sectors;
  };
  CHECK(first_loads(8192) == doctest::Approx(8192.0 / 8).epsilon(0.05));
  CHECK(first_loads(1 << 23) == doctest::Approx(2000 * 64).epsilon(0.1));
}

TEST_CASE("a small table that all blocks read stays in the caches, however long a block streams between two reads") {
  const auto traffic = [](int steps) {
    const Compiled code = code_of(R"(
#pragma unroll 1
      for (int step = 0; step < n; ++step) {
        const unsigned i = (blockIdx.x * n + step) * blockDim.x + t;
        out[i] = in[(i * 2654435761u >> 9) * 40503u % 2039];
      })");
    model::Launch launch = launch_of(steps, (1 << 18) / steps, 128);
    launch.regions[0].size = 1 << 27;
    launch.regions[1].size = 8192;
    return estimate(code, launch).price.traffic;
  };
  for (const int steps : {4, 256}) {
    CAPTURE(steps);
    const model::Traffic found = traffic(steps);
    CHECK(found.dram_read_bytes < 0.01 * found.dram_write_bytes);
    CHECK(found.l2_read_sectors < 0.1 * found.l2_write_sectors);
  }
}

TEST_CASE("a stretch of addresses opens a DRAM row for each burst that asks for a part of it") {
  const auto runs = [](int unrolled) {
    const Compiled code =
        code_of(fmt::format("float sum = 0;\n#pragma unroll {}\nfor (int i = 0; i < 8; ++i) sum += in[32 * i + t];"
                            "out[t] = sum;",
                            unrolled));
    return estimate(code, launch_of(0)).counts.regions.at(1).runs;
  };
  CHECK(runs(1) > 7);
  CHECK(runs(8) < 2);
}

TEST_CASE("what all the warps of a block read at one time is fetched once, however long ago they last read it") {
  const Compiled code = code_of(R"(float sum = 0;
      #pragma unroll
      for (int i = 0; i < 128; ++i) sum = sum * n + in[i % 64 * 32 + t % 32 + i / 64 * n];
      out[t] = sum;)");
  const model::Counts found = estimate(code, launch_of(0, 1, 256)).counts;
  double late = 0;
  for (const model::Reuse& reuse : found.reuse) late += reuse.lines > 8 ? reuse.requests : 0;
  CHECK(late == 64);
}

TEST_CASE("a texture in an array serves a tile with as few sectors as a row") {
  const auto sectors = [](const std::string& place, bool tiled) {
    model::Launch launch = launch_of(0);
    launch.regions[1].texture = {1024, 1024, 4, tiled};
    const model::Counts found =
        estimate(code_of("out[t] = tex2D<float>((cudaTextureObject_t)in, " + place + ");"), launch).counts;
    CHECK(found.unknowns.empty());
    return found.load_sectors;
  };
  CHECK(sectors("t % 4, t / 4", true) == 4);
  CHECK(sectors("t % 4, t / 4", false) == 8);
  CHECK(sectors("t, 5", true) == 8);
  CHECK(sectors("-1 - t, 2000", true) == 1);
}

TEST_CASE("a fetch that another one aims goes where that one's texel says") {
  model::Launch launch = launch_of(0);
  const auto doubled = [](uint64_t texel, size_t) { return std::bit_cast<uint32_t>(2 * static_cast<float>(texel)); };
  launch.regions[1].texture = {.width = 1024, .height = 1024, .fetch = doubled};
  const model::Counts found = estimate(code_of("const auto image = (cudaTextureObject_t)in;"
                                               "out[t] = tex2D<float>(image, tex2D<float>(image, t, 0), 5);"),
                                       launch)
                                  .counts;
  CHECK(found.unknowns.empty());
  CHECK(found.load_sectors == 4 + 8);
}

TEST_CASE("places that a counter gives out are consecutive, but work that one hands out is not known") {
  for (const std::string counter : {"(int*)out", "&own"}) {
    const model::Counts found = counts("__shared__ int own; out[64 + atomicAdd(" + counter + ", n)] = t;", 2);
    CHECK(found.unknowns.empty());
    CHECK(found.store_sectors == 8);
  }
  CHECK_FALSE(counts("for (int i; (i = atomicAdd((int*)out, 1)) < n;) out[64 + i] = t;", 1 << 20).unknowns.empty());
}

TEST_CASE("a triangle is counted by its area, even if its first rows take equally long") {
  const Compiled code = code_of(R"(float sum = 0;
      #pragma unroll 1
      for (int row = n; row > 0; --row)
        #pragma unroll 1
        for (int i = t; i < row; i += 32) sum = sum * row + in[i];
      out[t] = sum;)");
  CHECK(estimate(code, launch_of(1024)).counts.load_sectors == doctest::Approx(1024.0 * 1024 / 2 / 8).epsilon(0.05));
}

TEST_CASE("a guard that turns within a loop is counted up to where it turns") {
  const Compiled code = code_of(R"(float sum = 0;
      #pragma unroll 1
      for (int row = 0; row < 400; ++row) {
        if (row * 32 + t < n)
          #pragma unroll 1
          for (int i = 0; i < 10; ++i) sum = sum * row + in[i * 32 + t];
        out[t + 32] = sum;
      })");
  for (const int rows : {1, 7, 150, 260, 400})
    CHECK(estimate(code, launch_of(32 * rows)).counts.load_sectors == doctest::Approx(4 * 10 * rows));
}

TEST_CASE("a texture fetch passes through L1, and is waited for") {
  model::Launch launch = launch_of(0);
  launch.regions[1].texture = {1024, 1024, 4, true};
  const model::Estimate fetching = estimate(code_of("out[t] = tex2D<float>((cudaTextureObject_t)in, t, n);"), launch);
  const model::Estimate storing = estimate(code_of("out[t] = n;"), launch);
  CHECK(sum_of(fetching.counts.phases).wavefronts > sum_of(storing.counts.phases).wavefronts);
  const model::Gpu gpu = find_gpu("h100-sxm");
  CHECK((fetching.price.time_ms - storing.price.time_ms) * gpu.clock_mhz * 1000 > gpu.l1_cycles);
}

TEST_CASE("neighbouring blocks share what they gather from overlapping windows") {
  const auto shared_part = [](int step) {
    const Compiled code = code_of(
        "const int i = blockIdx.x * 1024 + t;\n"
        "out[i] = in[blockIdx.x * n + (i * 2654435761u >> 12) % 1024];");
    const model::BySharing read = estimate(code, launch_of(step, 64, 1024)).counts.regions.at(1).read_bytes;
    return read[1] / (read[0] + read[1]);
  };
  CHECK(shared_part(256) == doctest::Approx(0.75).epsilon(0.05));
  CHECK(shared_part(1024) == 0);
}

TEST_CASE("a bulk copy moves its bytes, and is waited for") {
  const model::Estimate copying =
      estimate(code_of(R"(__shared__ __align__(16) float tile[2048]; __shared__ unsigned long long bar;
      const unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&bar);
      if (t == 0) asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                               :: "r"(to), "l"(in + blockIdx.x * 2048), "r"(n), "r"(at) : "memory");
      for (int done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }" : "=r"(done) : "r"(at) : "memory");
      out[t] = tile[t];)"),
               launch_of(8192));
  CHECK(copying.counts.load_sectors == 256);
  CHECK(std::ranges::count(copying.counts.unknowns, "a branch on data that the walk cannot know") == 0);
  const model::Gpu gpu = find_gpu("h100-sxm");
  const auto latency = std::ranges::find(copying.price.bounds, "latency", &model::Bound::resource);
  CHECK(latency->time_ms * gpu.clock_mhz * 1000 > gpu.block_turnaround_cycles + gpu.l2_cycles);
}

TEST_CASE("parts of a sector are joined, unless many other lines are stored to between them") {
  const model::Estimate soon = estimate(code_of("for (int i = 0; i < 4; ++i) out[4 * t + i] = n + i;"), launch_of(0));
  CHECK(soon.counts.store_sectors == 64);
  CHECK(soon.counts.rewrites == std::map<double, double>{{16, 48}});
  CHECK(soon.price.traffic.joined_sectors > 24);
  const model::Estimate late =
      estimate(code_of("for (int i = 0; i < 8; ++i) out[32 * t + i + i % 2 * n] = n + i;"), launch_of(1 << 20));
  CHECK(late.counts.store_sectors == 256);
  CHECK(late.price.traffic.joined_sectors < 10);
}

TEST_CASE("atomics take turns in each sector") { CHECK(counts("atomicAdd(out + t % 16, 1.f);").atomic_sectors == 4); }

TEST_CASE("a sector that a block fills is not shared with its neighbours, whatever they read") {
  const Compiled code = code_of("const int i = blockIdx.x * 32 + t; out[i + n] = out[i] + out[i + 32];");
  const model::BySharing written = estimate(code, launch_of(0, 64)).counts.regions.at(0).written_bytes;
  CHECK(written[0] == 128);
  CHECK(written[1] == 0);
}

TEST_CASE("a sector that is stored in parts goes to DRAM for each part, if L2 cannot keep it meanwhile") {
  const Compiled code = code_of(R"(const unsigned i = blockIdx.x * 256 + t;
      #pragma unroll 1
      for (unsigned part = 0; part < 8; ++part) {
        float sum = 0;
        #pragma unroll 1
        for (unsigned k = 0; k < n; ++k) sum += in[((i * 8 + part) * n + k) * 32 % (1 << 28)];
        out[i * 8 + part] = sum;
      })");
  const auto times_written = [&](int loads_between) {
    return estimate(code, launch_of(loads_between, 1 << 16, 256)).price.traffic.dram_write_bytes / (256 * 32);
  };
  CHECK(times_written(0) == doctest::Approx(1).epsilon(0.05));
  CHECK(times_written(8) == doctest::Approx(8).epsilon(0.1));
}

TEST_CASE("gathers near a moving place find their data in L2, and gathers from anywhere do not") {
  const Compiled code = code_of(R"(const unsigned i = blockIdx.x * 256 + t;
      float sum = 0;
      for (unsigned k = 0; k < 8; ++k) sum += in[(i + ((8 * i + k) * 2654435761u >> 4) % n) % (1 << 28)];
      out[i] = sum;)");
  const auto from_dram = [&](int window) {
    return estimate(code, launch_of(window, 1 << 20, 256)).price.traffic.dram_read_bytes;
  };
  CHECK(from_dram(1 << 18) < 2 * 256 * sizeof(float));
  CHECK(from_dram(1 << 28) > 8 * 256 * model::kSectorBytes);
}

TEST_CASE("the paired instructions of sm_100 take two passes through the FP32 pipe") {
  if (find_toolkit().major < 13) return;
  const Compiled code = code_of(R"(unsigned long long x = ((unsigned long long*)out)[t];
      _Pragma("unroll") for (int i = 0; i < 50; ++i) asm volatile("fma.rn.f32x2 %0, %0, %0, %0;" : "+l"(x));
      ((unsigned long long*)out)[t] = x;)",
                                "", "100");
  CHECK(model::sum_of(estimate(code, launch_of(0)).counts.phases).pipes[model::Pipe::fp32] ==
        doctest::Approx(100).epsilon(0.05));
}

TEST_CASE("an estimate is less sure where two resources are close, and least where the walk has guessed") {
  const auto spread = [](const std::string& body) {
    return estimate(code_of(body), launch_of(2000, 1 << 16, 256)).spread;
  };
  const double of_arithmetic = spread("float x = t; for (int i = 0; i < n; ++i) x = __sinf(x); out[t] = x;");
  const double of_copy = spread("out[blockIdx.x * 256 + t] = in[blockIdx.x * 256 + t];");
  CHECK(of_arithmetic < of_copy);
  CHECK(of_copy < spread("if (out[t] > 0) out[blockIdx.x * 256 + t] = in[blockIdx.x * 256 + t];"));
}

TEST_CASE("with 16 load-store units a request takes two cycles, which hides a two-way bank conflict") {
  const auto l1_ms = [](int stride, const std::string& gpu) {
    const Compiled code = code_of(fmt::format("__shared__ volatile float tile[4096]; float sum = 0; for (int i = 0; i "
                                              "< n; ++i) sum += tile[t * {} + i % 1024]; out[t] = sum;",
                                              stride),
                                  "", "86");
    const std::vector<model::Bound> bounds =
        model::estimate(program_of(code), launch_of(4000), find_gpu(gpu)).price.bounds;
    return std::ranges::find(bounds, "l1", &model::Bound::resource)->time_ms;
  };
  CHECK(l1_ms(2, "rtx-3090") / l1_ms(1, "rtx-3090") == doctest::Approx(1).epsilon(0.02));
  CHECK(l1_ms(2, "a100") / l1_ms(1, "a100") == doctest::Approx(2).epsilon(0.02));
}

TEST_CASE("a description of version 1 gets the newer facts from its architecture") {
  CHECK(find_gpu("h200").l2_partitions == 2);
  CHECK(find_gpu("rtx-4090").l2_partitions == 1);
  CHECK(find_gpu("t4").l1_bytes_per_clock == 64);
  CHECK(find_gpu("h200").constant_miss_cycles / find_gpu("h200").l2_cycles ==
        doctest::Approx(find_gpu("h100-sxm").constant_miss_cycles / find_gpu("h100-sxm").l2_cycles).epsilon(0.01));
}
