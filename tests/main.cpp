// Run from the top of the source tree, as ctest does.
#define DOCTEST_CONFIG_IMPLEMENT
#include "tests/support.hpp"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  try {
    const bool has_gpu = winnow::test::has_gpu();
    if (!has_gpu && argc == 2 && std::string_view(argv[1]) == "--test-suite=gpu") {
      std::puts("skipped: there is no GPU");
      return kSkipped;
    }
    doctest::Context context(argc, argv);
    if (!has_gpu) context.addFilter("test-suite-exclude", "gpu");
    return context.run();
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
