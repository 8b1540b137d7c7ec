// Device buffers with repeatable contents, and hashes of results. Each generated program starts with this text.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The stand-in runtime launches nothing, so under it no data is made or hashed.
#ifdef STAND_IN_RUNTIME
constexpr bool kOnGpu = false;
#else
constexpr bool kOnGpu = true;
#endif

using Hash = unsigned long long;

// Each buffer has this much garbage behind it, which is hashed too, so that a stray write changes the result.
constexpr size_t kGuardBytes = 1 << 16;

static void* allocations[16];
static int allocation_count = 0;
static Hash random_state = 1;

inline void must(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  exit(1);
}

inline Hash mix(Hash hash, Hash word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15ull;
  return hash ^ (hash >> 29);
}

template <class T>
T* garbage(size_t count) {
  const size_t bytes = count * sizeof(T) + kGuardBytes;
  void* device = nullptr;
  must(cudaMalloc(&device, bytes));
  if (kOnGpu) must(cudaMemset(device, 0x5B, bytes));
  allocations[allocation_count++] = device;
  return static_cast<T*>(device);
}

/// A buffer whose element i is `contents(i, r)`, where r is 32 random bits.
template <class T, class Contents>
T* filled(size_t count, Contents contents) {
  T* device = garbage<T>(count);
  if (!kOnGpu) return device;
  constexpr size_t kChunk = 1 << 17;
  static T chunk[kChunk];
  for (size_t start = 0; start < count; start += kChunk) {
    const size_t length = count - start < kChunk ? count - start : kChunk;
    Hash state = random_state;
    for (size_t k = 0; k < length; ++k) {
      state = state * 2862933555777941757ull + 3037000493ull;
      chunk[k] = static_cast<T>(contents(start + k, static_cast<unsigned>(state >> 32)));
    }
    random_state = state;
    must(cudaMemcpy(device + start, chunk, length * sizeof(T), cudaMemcpyHostToDevice));
  }
  return device;
}

inline void free_buffers() {
#ifndef STAND_IN_RUNTIME
  for (int k = 0; k < allocation_count; ++k) must(cudaFree(allocations[k]));
#endif
  allocation_count = 0;
}

/// Calls `visit` with each element of a device buffer, in order.
template <class T, class Visit>
void read_back(const T* device, size_t count, Visit visit) {
  if (!kOnGpu) return;
  constexpr size_t kChunk = 1 << 17;
  static T chunk[kChunk];
  for (size_t start = 0; start < count; start += kChunk) {
    const size_t length = count - start < kChunk ? count - start : kChunk;
    must(cudaMemcpy(chunk, device + start, length * sizeof(T), cudaMemcpyDeviceToHost));
    for (size_t k = 0; k < length; ++k) visit(chunk[k]);
  }
}

template <class T>
Hash bits_of(T value) {
  Hash bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
Hash hash_of_bytes(const T* device, size_t count) {
  Hash hash = 0;
  read_back(device, count + kGuardBytes / sizeof(T), [&](T value) { hash = mix(hash, bits_of(value)); });
  return hash;
}

template <class T>
Hash hash_of_total(const T* device, size_t count) {
  Hash total = 0;
  read_back(device, count, [&](T value) { total += static_cast<Hash>(value); });
  return mix(hash_of_bytes(device + count, 0), total);
}

template <class T>
Hash hash_of_multiset(const T* device, size_t count) {
  Hash sum = 0;
  read_back(device, count, [&](T value) { sum += mix(1, mix(1, bits_of(value))); });
  return mix(hash_of_bytes(device + count, 0), sum);
}
