// Half a step of Yee's scheme in a periodic box: the magnetic field moves, in place, by the curl of the electric field.
#include <cuda_runtime.h>

constexpr int kWidth = 256, kHeight = 256, kDepth = 128, kCells = kWidth * kHeight * kDepth;

template <int Count>
struct alignas(4 * Count) Floats {
  float at[Count];
};

__device__ int cell(int x, int y, int z) { return (z % kDepth * kHeight + y % kHeight) * kWidth + x; }

#pragma winnow tune(VECTOR = {1, 2, 4}, planes = {1, 4, 16}, wide = {32, 64, 128}, tall = {1, 2, 4, 8})
#pragma winnow where(wide * VECTOR <= kWidth && wide * tall <= 512)
#pragma winnow workload(rate = 0.5f, electric = random(3 * kCells, -1, 1), magnetic = random(3 * kCells, -1, 1))
template <int VECTOR>
__global__ void maxwell(float* __restrict__ magnetic, const float* __restrict__ electric, float rate, int planes) {
  using Pack = Floats<VECTOR>;
  const auto field = [&](int axis, int at) { return *reinterpret_cast<const Pack*>(electric + axis * kCells + at); };
  const int x = (blockIdx.x * blockDim.x + threadIdx.x) * VECTOR, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int bottom = blockIdx.z * planes;
  Pack ex = field(0, cell(x, y, bottom)), ey = field(1, cell(x, y, bottom));
#pragma unroll 1
  for (int z = bottom; z < bottom + planes; ++z) {
    const int here = cell(x, y, z), north = cell(x, y + 1, z), up = cell(x, y, z + 1);
    const int east = cell((x + VECTOR) % kWidth, y, z);
    const Pack ez = field(2, here), ex_north = field(0, north), ez_north = field(2, north);
    const Pack ex_up = field(0, up), ey_up = field(1, up);
    const float ey_beyond = electric[kCells + east], ez_beyond = electric[2 * kCells + east];
    Pack h[3];
    for (int axis = 0; axis < 3; ++axis) h[axis] = *reinterpret_cast<const Pack*>(magnetic + axis * kCells + here);
#pragma unroll
    for (int v = 0; v < VECTOR; ++v) {
      const float ey_east = v + 1 < VECTOR ? ey.at[v + 1] : ey_beyond;
      const float ez_east = v + 1 < VECTOR ? ez.at[v + 1] : ez_beyond;
      h[0].at[v] = fmaf(rate, (ey_up.at[v] - ey.at[v]) - (ez_north.at[v] - ez.at[v]), h[0].at[v]);
      h[1].at[v] = fmaf(rate, (ez_east - ez.at[v]) - (ex_up.at[v] - ex.at[v]), h[1].at[v]);
      h[2].at[v] = fmaf(rate, (ex_north.at[v] - ex.at[v]) - (ey_east - ey.at[v]), h[2].at[v]);
    }
    for (int axis = 0; axis < 3; ++axis) *reinterpret_cast<Pack*>(magnetic + axis * kCells + here) = h[axis];
    ex = ex_up, ey = ey_up;
  }
}

void run_maxwell(float* magnetic, const float* electric, float rate) {
  constexpr int vector = 1;
  const int wide = 32, tall = 8, planes = 1;
  const dim3 grid(kWidth / (wide * vector), kHeight / tall, kDepth / planes);
  maxwell<vector><<<grid, dim3(wide, tall)>>>(magnetic, electric, rate, planes);
}
