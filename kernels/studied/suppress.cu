// The bit matrix of non-maximum suppression: which later boxes each of a detector's boxes overlaps too much.
#include <cuda_runtime.h>

// A box is its corner (x, y), its width (z) and its height (w).
__device__ inline bool overlaps(float4 a, float4 b, float limit) {
  const float wide = fmaxf(fminf(a.x + a.z, b.x + b.z) - fmaxf(a.x, b.x), 0);
  const float high = fmaxf(fminf(a.y + a.w, b.y + b.w) - fmaxf(a.y, b.y), 0);
  const float both = __fmul_rn(wide, high);
  return both > limit * fmaf(b.z, b.w, fmaf(a.z, a.w, -both));
}

#pragma winnow tune(LANES = pow2(1, 32), UNROLL = {1, 2, 8}, threads = pow2(32, 512))
#pragma winnow where(LANES* UNROLL <= 32)
#pragma winnow workload(n = 1024, limit = 0.4f, boxes = random(n), masks = zeros(n * n / 32))
template <int LANES, int UNROLL>
__global__ void suppress(unsigned* __restrict__ masks, const float4* __restrict__ boxes, int n, float limit) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, box = thread / LANES, lane = thread % LANES;
  const int word = blockIdx.y;
  unsigned mask = 0;
  if (word >= box / 32) {
    const float4 own = boxes[box];
#pragma unroll UNROLL
    for (int k = 0; k < 32 / LANES; ++k) {
      const int bit = k * LANES + lane, other = word * 32 + bit;
      if (overlaps(own, boxes[other], limit) && other > box) mask |= 1u << bit;
    }
  }
  for (int distance = LANES / 2; distance > 0; distance /= 2) mask |= __shfl_xor_sync(0xffffffff, mask, distance);
  if (lane == 0) masks[box * (n / 32) + word] = mask;
}

// n is a multiple of 512, and the boxes are sorted by score.
void run_suppress(unsigned* masks, const float4* boxes, int n, float limit) {
  constexpr int lanes = 1;
  const int threads = 64;
  suppress<lanes, 1><<<dim3(n * lanes / threads, n / 32), threads>>>(masks, boxes, n, limit);
}
