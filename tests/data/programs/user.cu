#include "shared.cuh"

int main() {
  float* x = allocate();
  run_in_header(x, kCount);
  apart<<<kCount / B, B>>>(x, kCount);
  run_owner(x, kCount);
  std::printf("the host still sees %d\n", threads_elsewhere());
  report(x);
}
