// Carries dye along a flow by the semi-Lagrangian midpoint rule, and reads the fields through textures.
#include <cuda_runtime.h>

#pragma winnow tune(block.x = pow2(8, 256), block.y = pow2(1, 16), ROWS = {1, 2, 4, 8})
#pragma winnow where(block.x* block.y >= 32 && block.x * block.y <= 512)
#pragma winnow workload(width = 4096, height = 2048, dt = 3.0f, out = zeros(width * height))
#pragma winnow workload(east = texture2d(width, height, random(width * height)))
#pragma winnow workload(north = texture2d(width, height, random(width * height)))
#pragma winnow workload(dye = texture2d(width, height, random(width * height)))
template <int ROWS>
__global__ void advect(float* __restrict__ out, cudaTextureObject_t dye, cudaTextureObject_t east,
                       cudaTextureObject_t north, int width, float dt) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    const int y = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS + row;
    const float here_x = x + 0.5f, here_y = y + 0.5f;
    const float mid_x = fmaf(-0.5f * dt, tex2D<float>(east, here_x, here_y), here_x);
    const float mid_y = fmaf(-0.5f * dt, tex2D<float>(north, here_x, here_y), here_y);
    const float from_x = fmaf(-dt, tex2D<float>(east, mid_x, mid_y), x);
    const float from_y = fmaf(-dt, tex2D<float>(north, mid_x, mid_y), y);
    // The texture unit's own filter has weights of only eight bits.
    const float left = floorf(from_x), top = floorf(from_y);
    const float a = tex2D<float>(dye, left + 0.5f, top + 0.5f), b = tex2D<float>(dye, left + 1.5f, top + 0.5f);
    const float c = tex2D<float>(dye, left + 0.5f, top + 1.5f), d = tex2D<float>(dye, left + 1.5f, top + 1.5f);
    const float upper = fmaf(from_x - left, b - a, a), lower = fmaf(from_x - left, d - c, c);
    out[y * width + x] = fmaf(from_y - top, lower - upper, upper);
  }
}

// width and height are multiples of 256.
void run_advect(float* out, cudaTextureObject_t dye, cudaTextureObject_t east, cudaTextureObject_t north, int width,
                int height, float dt) {
  constexpr int rows = 1;
  const dim3 block(32, 8);
  advect<rows><<<dim3(width / block.x, height / (block.y * rows)), block>>>(out, dye, east, north, width, dt);
}
