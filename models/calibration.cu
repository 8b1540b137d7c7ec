// Microbenchmarks for `winnow calibrate`. Each does one thing `reps` times; the difference between two values of
// `reps` leaves the cost of that thing. `data` is a large buffer of zeros, so no condition below is ever true.
#define BENCHMARK(name) extern "C" __global__ void __launch_bounds__(1024) name(uint4* data, unsigned words, int reps)
#define EACH_REP _Pragma("unroll 1") for (int rep = 0; rep < reps; ++rep)
#define TIMES(count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

__device__ unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned thread_count() { return gridDim.x * blockDim.x; }
__device__ void keep(uint4* data, unsigned value) {
  if (value == 0x12345) data->x = value;
}

BENCHMARK(nothing) {}

// 128 instructions in each repetition: in one chain for the latency, in eight for the rate.
#define PIPE(name, Type, instruction, kind)                                            \
  template <int Chains>                                                                \
  __device__ void name(uint4* data, unsigned words, int reps) {                        \
    Type x[Chains], y = Type(words);                                                   \
    TIMES(Chains) x[i] = Type(threadIdx.x + i);                                        \
    EACH_REP TIMES(128) asm volatile(instruction : "+" kind(x[i % Chains]) : kind(y)); \
    TIMES(Chains) keep(data, unsigned(x[i]));                                          \
  }                                                                                    \
  BENCHMARK(name##_latency) { name<1>(data, words, reps); }                            \
  BENCHMARK(name##_rate) { name<8>(data, words, reps); }
PIPE(fp32, float, "fma.rn.f32 %0, %0, %1, %0;", "f")
PIPE(multiply, unsigned, "mad.lo.u32 %0, %0, %1, %0;", "r")
PIPE(integer, unsigned, "prmt.b32 %0, %0, %1, %0;", "r")
PIPE(fp64, double, "fma.rn.f64 %0, %0, %1, %0;", "d")
PIPE(fp16, unsigned, "fma.rn.f16x2 %0, %0, %1, %0;", "r")
PIPE(special, float, "ex2.approx.ftz.f32 %0, %0;", "f")

// 128 products of 16 x 8 x 16 in each repetition.
template <int Chains>
__device__ void tensor(uint4* data, unsigned words, int reps) {
  float x[Chains][4];
  TIMES(4 * Chains) x[i / 4][i % 4] = threadIdx.x + i;
  EACH_REP TIMES(128) {
    float* c = x[i % Chains];
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(words));
#else
    for (int half = 0; half < 2; ++half)
      asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
                   : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                   : "r"(words));
#endif
  }
  TIMES(Chains) keep(data, unsigned(x[i][0]));
}
BENCHMARK(tensor_latency) { tensor<1>(data, words, reps); }
BENCHMARK(tensor_rate) { tensor<8>(data, words, reps); }

BENCHMARK(barrier) { EACH_REP TIMES(128) __syncthreads(); }

BENCHMARK(branch) {
  float x = words;
  EACH_REP asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x));
  keep(data, unsigned(x));
}

// Chains of 16 loads in each repetition, each at an address that depends on the one before.
BENCHMARK(shared_chase) {
  __shared__ unsigned cells[32];
  cells[threadIdx.x] = data->y;
  unsigned at = threadIdx.x;
  EACH_REP TIMES(16) at = static_cast<volatile unsigned*>(cells)[at];
  keep(data, at);
}

BENCHMARK(global_chase) {
  unsigned at = 0;
  EACH_REP TIMES(16) at = (at + 40 + data[at].x) & (words - 1);
  keep(data, at);
}

// The same with a line for each lane, so that each step waits for the slowest of 32.
BENCHMARK(wide_chase) {
  unsigned at = threadIdx.x * 8;
  EACH_REP TIMES(16) at = (at + 264 + __ldcg(&data[at].x)) & (words - 1);
  keep(data, at);
}

// One load in flight for each thread, so that the number of threads sets how near latency and bandwidth are.
BENCHMARK(dependent_read) {
  unsigned at = thread_number();
  EACH_REP while (at < words) {
    const uint4 word = data[at];
    at += thread_count() + (word.x | word.y | word.z | word.w);
  }
  keep(data, at == 1 ? 0x12345 : 0);
}

// Each repetition is one pass over `words` words.
#define EACH_WORD EACH_REP _Pragma("unroll 4") for (unsigned at = thread_number(); at < words; at += thread_count())
BENCHMARK(read) {
  unsigned sum = 0;
  EACH_WORD {
    const uint4 word = __ldcg(data + at);
    sum += word.x ^ word.y ^ word.z ^ word.w;
  }
  keep(data, sum);
}
BENCHMARK(write) { EACH_WORD data[at] = make_uint4(0, 0, 0, rep >> 30); }
BENCHMARK(drifting_copy) { EACH_WORD data[words + at] = data[at]; }

// Each thread makes one trip to memory, so that addresses reach DRAM in the order in which blocks start.
BENCHMARK(ordered_copy) { data[words + thread_number()] = data[thread_number()]; }
BENCHMARK(ordered_write) { data[thread_number()] = make_uint4(0, 0, 0, reps >> 30); }
// Each thread reads four words: in order, or in stretches of 64 bytes that are each far from the one before.
template <unsigned Spread>
__device__ void read_four(uint4* data, unsigned words) {
  unsigned sum = 0;
  TIMES(4) {
    const unsigned at = (blockIdx.x * 4 + i) * blockDim.x + threadIdx.x;
    const uint4 word = data[(at / 4 * Spread * 4 + at % 4) & (words - 1)];
    sum += word.x | word.y | word.z | word.w;
  }
  keep(data, sum);
}
BENCHMARK(ordered_read) { read_four<1>(data, words); }
BENCHMARK(shuffled_read) { read_four<2654435761u>(data, words); }

// Each thread writes records of seven numbers, one number after another.
BENCHMARK(partial_write) {
  EACH_REP {
    unsigned* record = &data->x + 7 * ((thread_number() + rep * thread_count()) & (words - 1));
    TIMES(7) __stwb(record + i, rep >> 30);
  }
}

// Each thread makes 16 accesses in each repetition, and no two lanes share a line.
#define SCATTERED(access)                                                                                 \
  unsigned sum = 0;                                                                                       \
  EACH_REP TIMES(16) {                                                                                    \
    unsigned* at = &data[((thread_number() + (rep * 16 + i) * 7919) * 2654435761u >> 7) & (words - 1)].x; \
    access;                                                                                               \
  }                                                                                                       \
  keep(data, sum)
BENCHMARK(scattered_read) { SCATTERED(sum += __ldcg(at)); }
BENCHMARK(scattered_write) { SCATTERED(*at = rep >> 30); }
BENCHMARK(scattered_atomic) { SCATTERED(atomicAdd(at, rep >> 30)); }

BENCHMARK(same_address_atomic) {
  if (threadIdx.x % 32 == 0) EACH_REP TIMES(16) atomicAdd(&data->x, rep >> 30);
}

BENCHMARK(same_address_float_atomic) {
  if (threadIdx.x % 32 == 0) EACH_REP TIMES(16) atomicAdd(reinterpret_cast<float*>(data), float(rep >> 30));
}
// The same, spread over the sectors of `words` words.
BENCHMARK(near_atomic) {
  if (threadIdx.x % 32 == 0)
    EACH_REP TIMES(16) atomicAdd(&data[(thread_number() / 32 + i) * 2 & (words - 1)].x, rep >> 30);
}

// 16 loads in each repetition, of 32 lines each, all in L1 and none in the same bank.
BENCHMARK(many_lines) {
  const unsigned* at = &data->x + threadIdx.x % 32 * 33;
  unsigned sum = 0;
  EACH_REP TIMES(16) sum += __ldca(at + (i + (rep & 1) * 16) * 33 * 32);
  keep(data, sum);
}

// Each repetition reads one word from each line of a table: 512 lines, or as many times the same 16.
__constant__ unsigned table[512 * 16];
BENCHMARK(constant_sweep) {
  unsigned sum = 0;
  EACH_REP _Pragma("unroll 8") for (unsigned line = 0; line < 512; ++line) sum += table[(line & (words - 1)) * 16];
  keep(data, sum);
}
