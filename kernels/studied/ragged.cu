// The largest weight in each row of a padded table, whose rows have lengths of their own: loops that data ends.
#include <cuda_runtime.h>

constexpr int kPitch = 256;

#pragma winnow tune(LANES = pow2(1, 32), UNROLL = {1, 2, 8}, threads = pow2(32, 1024))
#pragma winnow workload(rows = 1 << 18, lengths = random(rows, 1, kPitch), weights = random(rows * kPitch, 0, 1000000))
#pragma winnow workload(largest = zeros(rows))
template <int LANES, int UNROLL>
__global__ void ragged(int* __restrict__ largest, const int* __restrict__ weights, const int* __restrict__ lengths,
                       int rows) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / LANES;
  const int length = row < rows ? lengths[row] : 0;
  int most = 0;
#pragma unroll UNROLL
  for (int k = thread % LANES; k < length; k += LANES) most = max(most, weights[row * kPitch + k]);
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    most = max(most, __shfl_down_sync(0xffffffff, most, distance, LANES));
  if (row < rows && thread % LANES == 0) largest[row] = most;
}

void run_ragged(int* largest, const int* weights, const int* lengths, int rows) {
  constexpr int lanes = 1;
  const int threads = 128;
  ragged<lanes, 1><<<(rows * lanes + threads - 1) / threads, threads>>>(largest, weights, lengths, rows);
}
