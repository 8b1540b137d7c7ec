// A recursive low-pass filter with a thread for each channel. Chunks of the channels arrive by asynchronous copies.
#include <cuda_pipeline.h>

#define THREADS 64
#define CHUNK 16
#define STAGES 2

#pragma winnow tune(THREADS = pow2(32, 256), CHUNK = pow2(8, 64), STAGES = {1, 2, 3, 4})
#pragma winnow where(STAGES * THREADS * (CHUNK + 4) * 4 <= 48 * 1024)
#pragma winnow workload(channels = 1 << 15, length = 1024, gain = 0.0675f, a1 = -1.143f, a2 = 0.4128f)
#pragma winnow workload(in = random(channels * length), out = zeros(channels * length))
__global__ void biquad(float* __restrict__ out, const float* __restrict__ in, int length, float gain, float a1,
                       float a2) {
  constexpr int kQuads = CHUNK / 4;
  __shared__ float4 ring[STAGES][THREADS][kQuads + 1];
  const int first = blockIdx.x * THREADS, chunks = length / CHUNK;
  const auto fetch = [&](int chunk) {
    if (chunk < chunks)
      for (int k = 0; k < kQuads; ++k) {
        const int i = k * THREADS + threadIdx.x, row = i / kQuads, quad = i % kQuads;
        __pipeline_memcpy_async(&ring[chunk % STAGES][row][quad],
                                &in[(first + row) * length + chunk * CHUNK + 4 * quad], 16);
      }
    __pipeline_commit();
  };
  float z1 = 0, z2 = 0;
  const auto filter = [&](float x) {
    const float scaled = __fmul_rn(gain, x), y = __fadd_rn(scaled, z1);
    z1 = fmaf(-a1, y, fmaf(2, scaled, z2));
    z2 = fmaf(-a2, y, scaled);
    return y;
  };
  for (int chunk = 0; chunk < STAGES - 1; ++chunk) fetch(chunk);
#pragma unroll 1
  for (int chunk = 0; chunk < chunks; ++chunk) {
    fetch(chunk + STAGES - 1);
    __pipeline_wait_prior(STAGES - 1);
    __syncthreads();
    for (int quad = 0; quad < kQuads; ++quad) {
      float4 four = ring[chunk % STAGES][threadIdx.x][quad];
      four.x = filter(four.x);
      four.y = filter(four.y);
      four.z = filter(four.z);
      four.w = filter(four.w);
      ring[chunk % STAGES][threadIdx.x][quad] = four;
    }
    __syncthreads();
    for (int k = 0; k < kQuads; ++k) {
      const int i = k * THREADS + threadIdx.x, row = i / kQuads, quad = i % kQuads;
      *reinterpret_cast<float4*>(&out[(first + row) * length + chunk * CHUNK + 4 * quad]) =
          ring[chunk % STAGES][row][quad];
    }
    __syncthreads();
  }
}

// channels is a multiple of 256, and length of 64.
void run_biquad(float* out, const float* in, int channels, int length, float gain, float a1, float a2) {
  biquad<<<channels / THREADS, THREADS>>>(out, in, length, gain, a1, a2);
}
