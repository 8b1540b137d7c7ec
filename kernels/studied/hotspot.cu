// One step of a chip's thermal simulation: a five-point stencil over a shared tile, with power as the source.
#include <cuda_runtime.h>

#define TILE_X 16
#define THREADS_Y 16
#define ROWS 1

#pragma winnow tune(TILE_X = pow2(16, 256), THREADS_Y = pow2(1, 32), ROWS = pow2(1, 8))
#pragma winnow where(TILE_X * THREADS_Y >= 32 && TILE_X * THREADS_Y <= 1024)
#pragma winnow workload(side = 4096, in = random(side * side, 320, 345), power = random(side * side))
#pragma winnow workload(out = zeros(side * side), across = 0.1f, along = 0.12f, sink = 0.01f, ambient = 300.0f)
__global__ void hotspot(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ power,
                        int side, float across, float along, float sink, float ambient) {
  constexpr int kHeight = THREADS_Y * ROWS;
  __shared__ float tile[kHeight + 2][TILE_X + 2];
  const int left = blockIdx.x * TILE_X, top = blockIdx.y * kHeight;
  for (int i = threadIdx.y * TILE_X + threadIdx.x; i < (kHeight + 2) * (TILE_X + 2); i += TILE_X * THREADS_Y) {
    const int row = i / (TILE_X + 2), column = i % (TILE_X + 2);
    tile[row][column] = in[min(max(top + row - 1, 0), side - 1) * side + min(max(left + column - 1, 0), side - 1)];
  }
  __syncthreads();
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    const int y = threadIdx.y * ROWS + r, x = threadIdx.x, cell = (top + y) * side + left + x;
    const float centre = tile[y + 1][x + 1];
    float change = fmaf(sink, ambient - centre, power[cell]);
    change = fmaf(across, fmaf(-2.0f, centre, tile[y + 1][x] + tile[y + 1][x + 2]), change);
    change = fmaf(along, fmaf(-2.0f, centre, tile[y][x + 1] + tile[y + 2][x + 1]), change);
    out[cell] = centre + change;
  }
}

// side is a multiple of 256.
void run_hotspot(float* out, const float* in, const float* power, int side, float across, float along, float sink,
                 float ambient) {
  const dim3 grid(side / TILE_X, side / (THREADS_Y * ROWS));
  hotspot<<<grid, dim3(TILE_X, THREADS_Y)>>>(out, in, power, side, across, along, sink, ambient);
}
