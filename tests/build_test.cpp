// winnow_tune in real CMake builds, against an installed Winnow, with the GPU hidden.
#include "compile/toolkit.hpp"
#include "tests/support.hpp"

using namespace winnow;
using namespace winnow::test;

namespace {

const std::string kTwoKernels = R"(#include "config.h"
#pragma winnow tune(A = {32, 256}) workload(n = 1 << 22, x = zeros(n))
__global__ void first(float* x) { x[blockIdx.x * A + threadIdx.x] = 1 + OFFSET; }
#pragma winnow tune(b = {32, 256}) workload(n = 1 << 22, x = zeros(n))
__global__ void second(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 2; }
void run(float* x, int n) { int b = 32; first<<<n / A, A>>>(x); second<<<n / b, b>>>(x); }
int main() {}
)";

class Project {
 public:
  Project(const std::string& generator, const std::string& lists) {
    const std::string prefix = scratch.path() / "installed";
    scratch.must({"cmake", "--install", this_program().parent_path().parent_path(), "--prefix", prefix});
    scratch.write("my source/CMakeLists.txt",
                  "cmake_minimum_required(VERSION 3.25)\nproject(P CUDA)\nfind_package(Winnow REQUIRED)\n" + lists);
    configure = {"cmake",
                 "-S",
                 "my source",
                 "-B",
                 "my build",
                 "-G",
                 generator,
                 "-DCMAKE_PREFIX_PATH=" + prefix,
                 "-DCMAKE_CUDA_ARCHITECTURES=90",
                 "-DCMAKE_CUDA_COMPILER=" + find_toolkit().nvcc,
                 "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"};
  }

  std::string build() {
    if (!fs::exists(scratch.path() / "my build")) scratch.must(configure);
    return scratch.must({"env", "CUDA_VISIBLE_DEVICES=", "cmake", "--build", "my build", "-j2"});
  }

  Scratch scratch;
  CommandLine configure;
};

}  // namespace

TEST_SUITE_BEGIN("build");

TEST_CASE("a build tunes what is new or stale, and nothing else") {
  for (const char* generator : {"Ninja", "Unix Makefiles"}) {
    Project project(generator,
                    "add_executable(app main.cu other.cu)\ntarget_include_directories(app PRIVATE wrong)\n"
                    "set_source_files_properties(main.cu PROPERTIES COMPILE_DEFINITIONS OFFSET=1)\nwinnow_tune(app "
                    "LOCK winnow.lock.json)\n");
    const Scratch& scratch = project.scratch;
    scratch.write("my source/main.cu", kTwoKernels);
    scratch.write("my source/other.cu",
                  "#pragma winnow tune(t = {32, 256}) workload(x = zeros(256))\n__global__ void third(float* x) { x[0] "
                  "= 3; }\nvoid go(float* x) { int t = 32; third<<<1, t>>>(x); }\n");
    scratch.write("my source/config.h", "#pragma once\n#define A 32\n");
    scratch.write("my source/wrong/config.h", "#error the wrong header\n");
    const std::string first = project.build();
    CHECK(occurrences(first, " configurations -> ") == 3);
    CHECK_CONTAINS(first, "predicted by the model alone and unverified, so the default runs");
    CHECK_FALSE(contains(first, "warning"));
    CHECK_FALSE(contains(scratch.read("my build/compile_commands.json"), ".winnow"));
    CHECK(scratch.json({"inspect", "my source/main.cu", "-p", "my build"})["kernels"].size() == 2);
    CHECK_FALSE(contains(project.build(), "Building"));

    scratch.write("my source/main.cu", replaced(kTwoKernels, "= 2;", "= 4;"));
    const std::string edited = project.build();
    CHECK(occurrences(edited, " configurations -> ") == 1);
    CHECK_CONTAINS(edited, "second on h100-sxm");
    CHECK(occurrences(edited, "Building") == 1);
    CHECK_FALSE(contains(project.build(), "Building"));

    scratch.write("my source/config.h", "#pragma once\n#define A 64\n");
    const std::string header_edited = project.build();
    CHECK(occurrences(header_edited, " configurations -> ") == 1);
    CHECK_CONTAINS(header_edited, "first on h100-sxm");

    scratch.write("my source/main.cu", kTwoKernels + "int broken = nowhere;\n");
    CHECK_CONTAINS(scratch.run({"env", "CUDA_VISIBLE_DEVICES=", "cmake", "--build", "my build"}).output,
                   "my source/main.cu(8): error");
  }
}
