// Scores samples with a forest of decision trees, each of which is walked from its root until a leaf is met.
#include <cuda_runtime.h>

#define THREADS 128
#define LANES 1
#define STAGED 0

// A tree is a heap whose root is node 1. A node is a leaf if its feature is negative, or if it is on the last level.
constexpr int kTrees = 64, kNodes = 1024, kFeatures = 32;

#pragma winnow tune(THREADS = pow2(64, 1024), LANES = pow2(1, 32), STAGED = {0, 1})
#pragma winnow where(STAGED == 0 || THREADS / LANES <= 256)
#pragma winnow workload(n = 1 << 16, samples = random(n * kFeatures), scores = zeros(n))
#pragma winnow workload(features = random(kTrees * kNodes, -3, kFeatures), thresholds = random(kTrees * kNodes))
#pragma winnow workload(votes = random(kTrees * kNodes, 0, 1000))
__global__ void forest(int* __restrict__ scores, const float* __restrict__ samples, const int* __restrict__ features,
                       const float* __restrict__ thresholds, const int* __restrict__ votes) {
  constexpr int kSamples = THREADS / LANES;
  __shared__ float staged[STAGED ? kSamples : 1][kFeatures + 1];
  const int first = blockIdx.x * kSamples, own = threadIdx.x / LANES;
  if (STAGED) {
    for (int i = threadIdx.x; i < kSamples * kFeatures; i += THREADS)
      staged[i / kFeatures][i % kFeatures] = samples[first * kFeatures + i];
    __syncthreads();
  }
  int score = 0;
#pragma unroll 1
  for (int tree = threadIdx.x % LANES; tree < kTrees; tree += LANES) {
    const int base = tree * kNodes;
    int node = 1;
    while (node < kNodes / 2) {
      const int feature = features[base + node];
      if (feature < 0) break;
      const float value = STAGED ? staged[own][feature] : samples[(first + own) * kFeatures + feature];
      node = 2 * node + (value > thresholds[base + node]);
    }
    score += votes[base + node];
  }
  for (int distance = LANES / 2; distance > 0; distance /= 2) score += __shfl_xor_sync(0xffffffff, score, distance);
  if (threadIdx.x % LANES == 0) scores[first + own] = score;
}

// n is a multiple of 1024.
void run_forest(int* scores, const float* samples, const int* features, const float* thresholds, const int* votes,
                int n) {
  forest<<<n / (THREADS / LANES), THREADS>>>(scores, samples, features, thresholds, votes);
}
