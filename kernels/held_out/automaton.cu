// Runs a finite automaton over each packet, as an intrusion detector does, and counts its visits to accepting states.
// Every look-up waits for the one before it, so a thread may interleave several packets.
#include <cuda_runtime.h>

constexpr int kStates = 96, kAccepting = 92, kTableBytes = kStates * 256;

template <int Width>
struct alignas(4 * Width) Words {
  unsigned part[Width];
};

#pragma winnow tune(WIDTH = {1, 2, 4}, PACKETS = {1, 2, 4}, STAGE = {0, 1}, threads = pow2(64, 1024))
#pragma winnow workload(packets = 1 << 16, words = 256, payloads = random(packets * words, 0, 4294967295))
#pragma winnow workload(table = random(kTableBytes, 0, kStates), matches = zeros(packets))
template <int WIDTH, int PACKETS, int STAGE>
__global__ void automaton(int* __restrict__ matches, const unsigned* __restrict__ payloads,
                          const unsigned char* __restrict__ table, int words) {
  __shared__ uint4 staged[STAGE ? kTableBytes / 16 : 1];
  if (STAGE) {
    for (int i = threadIdx.x; i < kTableBytes / 16; i += blockDim.x)
      staged[i] = reinterpret_cast<const uint4*>(table)[i];
    __syncthreads();
  }
  const unsigned char* next = STAGE ? reinterpret_cast<const unsigned char*>(staged) : table;
  const int first = blockIdx.x * blockDim.x * PACKETS + threadIdx.x;
  int states[PACKETS] = {}, found[PACKETS] = {};
#pragma unroll 1
  for (int word = 0; word < words; word += WIDTH) {
    Words<WIDTH> text[PACKETS];
    for (int p = 0; p < PACKETS; ++p)
      text[p] = *reinterpret_cast<const Words<WIDTH>*>(payloads + (first + p * blockDim.x) * words + word);
#pragma unroll
    for (int byte = 0; byte < 4 * WIDTH; ++byte)
      for (int p = 0; p < PACKETS; ++p) {
        states[p] = next[states[p] * 256 + (text[p].part[byte / 4] >> byte % 4 * 8 & 255)];
        found[p] += states[p] >= kAccepting;
      }
  }
  for (int p = 0; p < PACKETS; ++p) matches[first + p * blockDim.x] = found[p];
}

// packets is a multiple of 4096, and words of 4.
void run_automaton(int* matches, const unsigned* payloads, const unsigned char* table, int packets, int words) {
  constexpr int per_thread = 1;
  const int threads = 256;
  automaton<1, per_thread, 1><<<packets / (threads * per_thread), threads>>>(matches, payloads, table, words);
}
