// libFuzzer's entry. FUZZED is one of the functions of targets.hpp.
#include <cstdint>

#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  winnow::test::FUZZED({reinterpret_cast<const char*>(data), size});
  return 0;
}
