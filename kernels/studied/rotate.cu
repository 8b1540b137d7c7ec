// Turns an image about its centre, and reads it through a texture.
#include <cuda_runtime.h>

#define ACROSS 1
#define DOWN 1

#pragma winnow tune(block.x = pow2(4, 256), block.y = pow2(1, 32), ACROSS = {1, 2, 4}, DOWN = {1, 4})
#pragma winnow where(block.x * block.y >= 32 && block.x * block.y <= 1024)
#pragma winnow workload(side = 4096, cosine = 0.6f, sine = 0.8f, out = zeros(side * side))
#pragma winnow workload(image = texture2d(side, side, random(side * side)))
__global__ void rotate(float* __restrict__ out, cudaTextureObject_t image, int side, float cosine, float sine) {
  const float centre = 0.5f * side;
#pragma unroll
  for (int down = 0; down < DOWN; ++down)
#pragma unroll
    for (int across = 0; across < ACROSS; ++across) {
      const int x = (blockIdx.x * ACROSS + across) * blockDim.x + threadIdx.x;
      const int y = (blockIdx.y * DOWN + down) * blockDim.y + threadIdx.y;
      const float u = fmaf(x - centre, cosine, fmaf(y - centre, -sine, centre));
      const float v = fmaf(x - centre, sine, fmaf(y - centre, cosine, centre));
      out[y * side + x] = tex2D<float>(image, u, v);
    }
}

// side is a multiple of 1024.
void run_rotate(float* out, cudaTextureObject_t image, int side, float cosine, float sine) {
  const dim3 block(16, 16);
  rotate<<<dim3(side / (block.x * ACROSS), side / (block.y * DOWN)), block>>>(out, image, side, cosine, sine);
}
