// The worker's own kernels. NVRTC compiles this after core/element.hpp and verify/comparison.hpp.
using namespace winnow;
using namespace winnow::verify;

#define FOR_EACH(index, count) \
  WINNOW_NOT_UNROLLED          \
  for (Bits index = blockIdx.x * Bits{blockDim.x} + threadIdx.x; index < (count); index += Bits{gridDim.x} * blockDim.x)

__device__ void report(Findings* total, const Findings& own) {
  if (own.tally != 0) atomicAdd(&total->tally, own.tally);
  if (own.sum != 0) atomicAdd(&total->sum, own.sum);
  if (own.count == 0) return;
  atomicAdd(&total->count, own.count);
  atomicMin(&total->first, own.first);
  atomicMax(&total->last, own.last);
  atomicMin(&total->least, own.least);
  atomicMax(&total->most, own.most);
}

extern "C" __global__ void fill(char* data, Strided field, Fill how, Twist twist, bool keeps) {
  FOR_EACH(index, field.count) initialize(data, field, how, twist, keeps, index);
}

// Counts the 16-byte words that differ, of which the last may be short. If `expected` is null, each byte is compared
// with `byte`.
extern "C" __global__ void differ(const unsigned char* data, const unsigned char* expected, Bits bytes, unsigned byte,
                                  Findings* total) {
  constexpr Bits kWord = sizeof(uint4);
  const unsigned filler = byte * 0x01010101;
  const bool aligned = (reinterpret_cast<Bits>(data) | reinterpret_cast<Bits>(expected)) % kWord == 0;
  Findings own;
  FOR_EACH(index, (bytes + kWord - 1) / kWord) {
    const Bits start = index * kWord;
    bool differs = false;
    if (aligned && start + kWord <= bytes) {
      const uint4 a = *reinterpret_cast<const uint4*>(data + start);
      const uint4 b =
          expected ? *reinterpret_cast<const uint4*>(expected + start) : make_uint4(filler, filler, filler, filler);
      differs = a.x != b.x || a.y != b.y || a.z != b.z || a.w != b.w;
    } else {
      WINNOW_NOT_UNROLLED
      for (Bits at = start; at < start + kWord && at < bytes; ++at)
        differs |= data[at] != (expected ? expected[at] : byte);
    }
    if (differs) note_offset(own, start);
  }
  report(total, own);
}

extern "C" __global__ void inspect(Inspection how, Findings* total) {
  Findings own;
  FOR_EACH(index, how.field.count) inspect_scalar(how, index, own);
  report(total, own);
}

// Evicts everything from L2, and leaves no dirty line for the next kernel to write back. The store is there
// only so that the compiler keeps the loads.
extern "C" __global__ void evict(const uint4* data, Bits words, Findings* never) {
  FOR_EACH(index, words) {
    if (data[index].x == 0x12345678) never->count = index;
  }
}
