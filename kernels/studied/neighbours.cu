// Lennard-Jones forces from a list of each atom's neighbours, which lie near it in memory.
#include <cuda_runtime.h>

constexpr int kNeighbours = 64, kReach = 2048;

#pragma winnow tune(LANES = pow2(1, 32), UNROLL = {1, 2, 8}, threads = pow2(32, 1024))
#pragma winnow where(LANES * UNROLL <= kNeighbours)
#pragma winnow workload(atoms = 1 << 18, positions = random(atoms + kReach, 0, 4), forces = zeros(atoms))
#pragma winnow workload(offsets = random(atoms * kNeighbours, 1, kReach))
#pragma winnow check(rtol = 1e-3)
template <int LANES, int UNROLL>
__global__ void neighbours(float4* __restrict__ forces, const float4* __restrict__ positions,
                           const int* __restrict__ offsets) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, atom = thread / LANES;
  const float4 own = positions[atom];
  float sum[3] = {};
#pragma unroll UNROLL
  for (int k = thread % LANES; k < kNeighbours; k += LANES) {
    const float4 other = positions[atom + offsets[atom * kNeighbours + k]];
    const float apart[3] = {own.x - other.x, own.y - other.y, own.z - other.z};
    const float inverse = 1 / (1 + apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2]);
    const float sixth = inverse * inverse * inverse;
    for (int axis = 0; axis < 3; ++axis) sum[axis] += apart[axis] * inverse * sixth * (48 * sixth - 24);
  }
  for (float& part : sum)
    for (int distance = LANES / 2; distance > 0; distance /= 2) part += __shfl_xor_sync(0xffffffff, part, distance);
  if (thread % LANES == 0) forces[atom] = make_float4(sum[0], sum[1], sum[2], 0);
}

// atoms is a multiple of 1024.
void run_neighbours(float4* forces, const float4* positions, const int* offsets, int atoms) {
  constexpr int lanes = 1;
  const int threads = 128;
  neighbours<lanes, 1><<<atoms * lanes / threads, threads>>>(forces, positions, offsets);
}
