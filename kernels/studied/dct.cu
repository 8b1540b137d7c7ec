// Transforms and quantises each 8 x 8 tile of an image, as a JPEG encoder does, with its tables in constant memory.
#include <cuda_runtime.h>

#define THREADS 64
#define TILES 1
#define PAD 0
#define WIDE 0

__constant__ float basis[64];
__constant__ float inverse_steps[64];

#pragma winnow tune(THREADS = pow2(32, 512), TILES = {1, 2, 4, 8}, PAD = {0, 1}, WIDE = {0, 1})
#pragma winnow workload(side = 4096, image = random(side * side, 0, 256), levels = zeros(side * side))
#pragma winnow workload(basis = random(64, -0.5, 0.5), inverse_steps = random(64, 0.02, 0.2))
__global__ void dct(short* __restrict__ levels, const unsigned char* __restrict__ image, int side) {
  __shared__ float turned[THREADS / 8][8][8 + PAD];
  const int group = threadIdx.x / 8, lane = threadIdx.x % 8;
#pragma unroll 1
  for (int t = 0; t < TILES; ++t) {
    const int across = blockIdx.x * (THREADS / 8) + group, down = blockIdx.y * TILES + t;
    const unsigned char* row = image + (down * 8 + lane) * side + across * 8;
    float line[8];
    if (WIDE) {
      const uint2 bytes = *reinterpret_cast<const uint2*>(row);
      for (int i = 0; i < 8; ++i) line[i] = ((i < 4 ? bytes.x : bytes.y) >> 8 * (i % 4) & 255) - 128.0f;
    } else {
      for (int i = 0; i < 8; ++i) line[i] = row[i] - 128.0f;
    }
#pragma unroll
    for (int u = 0; u < 8; ++u) {
      float sum = 0;
      for (int i = 0; i < 8; ++i) sum = fmaf(basis[u * 8 + i], line[i], sum);
      turned[group][lane][u] = sum;
    }
    __syncwarp();
    for (int i = 0; i < 8; ++i) line[i] = turned[group][i][lane];
    __syncwarp();
    short* tile = levels + (down * (side / 8) + across) * 64;
#pragma unroll
    for (int v = 0; v < 8; ++v) {
      float sum = 0;
      for (int i = 0; i < 8; ++i) sum = fmaf(basis[v * 8 + i], line[i], sum);
      tile[v * 8 + lane] = static_cast<short>(__float2int_rn(sum * inverse_steps[v * 8 + lane]));
    }
  }
}

// side is a multiple of 512.
void run_dct(short* levels, const unsigned char* image, int side) {
  dct<<<dim3(side / THREADS, side / (8 * TILES)), THREADS>>>(levels, image, side);
}
