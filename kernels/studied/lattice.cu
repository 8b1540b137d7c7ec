// A lattice Boltzmann step on a periodic plane: nine shifted streams in, and nine out.
#include <cuda_runtime.h>

#define CELLS 1

#pragma winnow tune(block.x = pow2(8, 512), block.y = pow2(1, 16), CELLS = {1, 2, 4}, max_registers = {0, 32})
#pragma winnow where(block.x * block.y >= 32 && block.x * block.y <= 512)
#pragma winnow workload(side = 2048, in = random(9 * side * side, 0.1, 1), out = zeros(9 * side * side))
#pragma winnow check(rtol = 1e-4)
__global__ void lattice(float* __restrict__ out, const float* __restrict__ in, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
  for (int cell = 0; cell < CELLS; ++cell) {
    const int y = (blockIdx.y * blockDim.y + threadIdx.y) * CELLS + cell;
    float f[9], density = 0, u = 0, v = 0;
#pragma unroll
    for (int q = 0; q < 9; ++q) {
      const int dx = q % 3 - 1, dy = q / 3 - 1;
      f[q] = in[(q * side + ((y - dy) & (side - 1))) * side + ((x - dx) & (side - 1))];
      density += f[q];
      u += dx * f[q];
      v += dy * f[q];
    }
    u /= density;
    v /= density;
#pragma unroll
    for (int q = 0; q < 9; ++q) {
      const int dx = q % 3 - 1, dy = q / 3 - 1;
      const float along = 3 * (dx * u + dy * v), weight = (dx ? 1.f : 4.f) * (dy ? 1.f : 4.f) / 36;
      const float settled = weight * density * (1 + along + 0.5f * along * along - 1.5f * (u * u + v * v));
      out[(q * side + y) * side + x] = f[q] + 0.6f * (settled - f[q]);
    }
  }
}

// side is a power of two, from 512 on.
void run_lattice(float* out, const float* in, int side) {
  const dim3 block(16, 16);
  lattice<<<dim3(side / block.x, side / (block.y * CELLS)), block>>>(out, in, side);
}
