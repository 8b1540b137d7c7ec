// The worker's own kernels. NVRTC compiles this after core/element.hpp and worker/comparison.hpp.
using namespace winnow;
using namespace winnow::worker;

#define FOR_EACH(index, count) \
  for (Bits index = blockIdx.x * Bits{blockDim.x} + threadIdx.x; index < (count); index += Bits{gridDim.x} * blockDim.x)

__device__ Bits read(const char* at, int size) {
  Bits bits = 0;
  if (reinterpret_cast<Bits>(at) % 4 == 0 && size == 4) return *reinterpret_cast<const unsigned*>(at);
  for (int i = 0; i < size; ++i) bits |= Bits{static_cast<unsigned char>(at[i])} << (8 * i);
  return bits;
}

__device__ void report(Findings* total, const Findings& own) {
  if (own.count == 0) return;
  atomicAdd(&total->count, own.count);
  atomicMin(&total->first, own.first);
  atomicAdd(&total->sum, own.sum);
}

__device__ void note(Findings& own, Bits offset) {
  ++own.count;
  own.first = min(own.first, offset);
}

extern "C" __global__ void fill(char* data, Strided field, Fill how) {
  FOR_EACH(index, field.count) {
    const Bits offset = offset_of(field, index);
    const Bits bits = filled_bits(how, field.type, offset / field.element_size, offset);
    for (int i = 0; i < size_of(field.type); ++i) data[offset + i] = static_cast<char>(bits >> (8 * i));
  }
}

// Counts the 16-byte words that differ. `expected` null stands for bytes that all equal `byte`.
extern "C" __global__ void differ(const uint4* data, const uint4* expected, Bits words, unsigned byte,
                                  Findings* total) {
  const unsigned filler = byte * 0x01010101;
  Findings own;
  FOR_EACH(index, words) {
    const uint4 a = data[index], b = expected ? expected[index] : make_uint4(filler, filler, filler, filler);
    if (a.x != b.x || a.y != b.y || a.z != b.z || a.w != b.w) note(own, index * sizeof(uint4));
  }
  report(total, own);
}

// Sums the base-2 logarithms of the finite, nonzero values that the kernel changed.
extern "C" __global__ void magnitude(const char* data, const char* initial, Strided field, Findings* total) {
  Findings own;
  FOR_EACH(index, field.count) {
    const Bits offset = offset_of(field, index), bits = read(data + offset, size_of(field.type));
    const double value = decode_real(field.type, bits);
    if (!is_finite(value) || value == 0 || bits == read(initial + offset, size_of(field.type))) continue;
    note(own, offset);
    own.sum += ilogb(value) + 0.5;
  }
  report(total, own);
}

extern "C" __global__ void compare(const char* data, const char* expected, Strided field, double relative,
                                   double absolute, Findings* total) {
  Findings own;
  FOR_EACH(index, field.count) {
    const Bits offset = offset_of(field, index);
    const int size = size_of(field.type);
    if (!matches(field.type, read(data + offset, size), read(expected + offset, size), relative, absolute))
      note(own, offset);
  }
  report(total, own);
}

// Evicts everything from L2, and leaves no dirty line for the next kernel to write back.
extern "C" __global__ void evict(const uint4* data, Bits words, Findings* never) {
  FOR_EACH(index, words) {
    if (data[index].x == 0x12345678) never->count = index;
  }
}
