// The relativistic Boris push of a plasma code in two dimensions: interpolates the fields at each particle, turns and
// accelerates it, and moves it. Particles are sorted by cell, and their positions are relative to that cell.
#include <cuda_runtime.h>

constexpr int kSide = 512, kPerCell = 24;

template <int Width>
struct alignas(4 * Width) Floats {
  float part[Width];
};

__device__ float3 scaled(float s, float3 a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ float3 moved(float3 a, float s, float3 b) {
  return {fmaf(s, b.x, a.x), fmaf(s, b.y, a.y), fmaf(s, b.z, a.z)};
}
__device__ float3 cross(float3 a, float3 b) {
  return {fmaf(a.y, b.z, -a.z * b.y), fmaf(a.z, b.x, -a.x * b.z), fmaf(a.x, b.y, -a.y * b.x)};
}
__device__ float one_plus_square(float3 a) { return fmaf(a.x, a.x, fmaf(a.y, a.y, fmaf(a.z, a.z, 1))); }

__device__ float3 interpolate(const float4* __restrict__ field, int cell, float x, float y) {
  const float left = floorf(x), top = floorf(y), across = x - left, down = y - top;
  float3 sum = {};
  for (int j = 0; j < 2; ++j)
    for (int i = 0; i < 2; ++i) {
      const int column = (cell + int(left) + i) & (kSide - 1), row = (cell / kSide + int(top) + j) & (kSide - 1);
      const float4 node = field[row * kSide + column];
      sum = moved(sum, (i ? across : 1 - across) * (j ? down : 1 - down), {node.x, node.y, node.z});
    }
  return sum;
}

// in and out hold five planes: x, y and the three parts of the momentum.
#pragma winnow tune(WIDTH = {1, 2, 4}, max_registers = {0, 40, 64}, threads = {128, 256, 512}, packs = {1, 2, 4, 8})
#pragma winnow workload(particles = kSide * kSide * kPerCell, kick = 0.05f, dt = 0.5f)
#pragma winnow workload(electric = random(kSide * kSide, -1, 1), magnetic = random(kSide * kSide, -1, 1))
#pragma winnow workload(in = random(5 * particles, -1, 1), out = zeros(5 * particles))
template <int WIDTH>
__global__ void boris(float* __restrict__ out, const float* __restrict__ in, const float4* __restrict__ electric,
                      const float4* __restrict__ magnetic, int particles, float kick, float dt) {
  using Pack = Floats<WIDTH>;
  const int plane = particles / WIDTH;
#pragma unroll 1
  for (int pack = blockIdx.x * blockDim.x + threadIdx.x; pack < plane; pack += gridDim.x * blockDim.x) {
    Pack state[5];
    for (int k = 0; k < 5; ++k) state[k] = reinterpret_cast<const Pack*>(in)[k * plane + pack];
    const int cell = pack * WIDTH / kPerCell;
#pragma unroll
    for (int v = 0; v < WIDTH; ++v) {
      const float x = state[0].part[v], y = state[1].part[v];
      const float3 e = interpolate(electric, cell, x, y), b = interpolate(magnetic, cell, x, y);
      float3 u = moved({state[2].part[v], state[3].part[v], state[4].part[v]}, kick, e);
      const float3 turn = scaled(kick * rsqrtf(one_plus_square(u)), b), halfway = moved(u, 1, cross(u, turn));
      u = moved(moved(u, 2 / one_plus_square(turn), cross(halfway, turn)), kick, e);
      const float step = dt * rsqrtf(one_plus_square(u));
      state[0].part[v] = fmaf(step, u.x, x), state[1].part[v] = fmaf(step, u.y, y);
      state[2].part[v] = u.x, state[3].part[v] = u.y, state[4].part[v] = u.z;
    }
    for (int k = 0; k < 5; ++k) reinterpret_cast<Pack*>(out)[k * plane + pack] = state[k];
  }
}

// particles is a multiple of 4.
void run_boris(float* out, const float* in, const float4* electric, const float4* magnetic, int particles, float kick,
               float dt) {
  constexpr int width = 1;
  const int threads = 256, packs = 1, per_block = threads * packs * width;
  boris<width><<<(particles + per_block - 1) / per_block, threads>>>(out, in, electric, magnetic, particles, kick, dt);
}
