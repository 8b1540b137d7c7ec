// tests/data/fuzz has the fuzzers' seeds, and every input with which they have found a fault.
#include "tests/fuzz/targets.hpp"
#include "tests/support.hpp"

using namespace winnow;
using namespace winnow::test;

TEST_SUITE_BEGIN("fuzz");

TEST_CASE("the seeds are taken, and what the fuzzers have found does no harm") {
  for (const auto& [folder, target] : {std::pair("pragma", &read_pragma), std::pair("ptx", &walk_ptx)})
    for (const fs::directory_entry& file : fs::directory_iterator(in_tree("tests/data/fuzz/") + folder)) {
      CAPTURE(file.path());
      const bool taken = target(read_file(file));
      CHECK((taken || !file.path().filename().string().starts_with("seed")));
    }
}
