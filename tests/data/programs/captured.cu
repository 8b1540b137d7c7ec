// Inputs that no workload states: a struct of pointers into one allocation, constant data, a count that only the
// launcher knows, and a texture.
#include "harness.cuh"

struct Planes {
  float *upper, *lower;
  const int* unused;
  double scale;
};
__constant__ int steps[4] = {1, 2, 3, 4};

#pragma winnow tune(B = {32, 128}) workload(capture("inputs"))
template <int B>
__global__ void blend(Planes planes, int /*count*/) {
  const int i = blockIdx.x * B + threadIdx.x;
  planes.upper[i] = planes.scale * planes.upper[i + (planes.lower - planes.upper)] + steps[i % 4];
}

constexpr int kThreads = 32;
void run(float* x, int half) { blend<kThreads><<<half / kThreads, kThreads>>>(Planes{x + half, x, nullptr, 0.5}, 2 * half); }

#ifdef WITH_TEXTURES
#pragma winnow tune(B = {32, 128}) workload(capture("inputs"))
#pragma winnow workload(capture("inputs"), image = texture2d(64, 64, random(64 * 64)))
template <int B>
__global__ void sample(float* x, cudaTextureObject_t image) {
  const int i = blockIdx.x * B + threadIdx.x;
  x[i] += tex2D<float>(image, i % 61 / 50.0f, i % 67 / 50.0f);
}

void run_texture(float* x) {
  unsigned char texels[64 * 64];
  for (int i = 0; i < 64 * 64; ++i) texels[i] = i % 251;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned char>();
  cudaResourceDesc resource = {};
  cudaMallocArray(&resource.res.array.array, &format, 64, 64);
  cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, 64, 64, 64, cudaMemcpyHostToDevice);
  cudaTextureDesc how = {};
  how.filterMode = cudaFilterModeLinear;
  how.readMode = cudaReadModeNormalizedFloat;
  how.normalizedCoords = 1;
  cudaTextureObject_t image = 0;
  cudaCreateTextureObject(&image, &resource, &how, nullptr);
  sample<kThreads><<<kCount / kThreads, kThreads>>>(x, image);
}
#endif

int main() {
  float* x = allocate();
  run(x, kCount / 2);
#ifdef WITH_TEXTURES
  run_texture(x);
#endif
  report(x);
}
