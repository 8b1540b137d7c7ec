// Escape times of the Mandelbrot set. Lanes diverge, and blocks differ in length by a factor of a hundred.
#include <cuda_runtime.h>

#define PIXELS 1

#pragma winnow tune(block.x = pow2(1, 256), block.y = pow2(1, 32), PIXELS = {1, 2, 4, 16})
#pragma winnow where(block.x * block.y >= 32 && block.x * block.y <= 1024)
#pragma winnow workload(side = 2048, limit = 256, steps = zeros(side * side))
__global__ void mandelbrot(int* steps, int side, int limit) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (int pixel = 0; pixel < PIXELS; ++pixel) {
    const int row = (blockIdx.y * PIXELS + pixel) * blockDim.y + threadIdx.y;
    if (row >= side || column >= side) return;
    const float scale = 3.0f / side, real = fmaf(column, scale, -2.0f), imaginary = fmaf(row, scale, -1.5f);
    float x = 0, y = 0;
    int step = 0;
    for (; step < limit && fmaf(x, x, y * y) < 4; ++step) {
      const float next = fmaf(x, x, fmaf(-y, y, real));
      y = fmaf(x + x, y, imaginary);
      x = next;
    }
    steps[row * side + column] = step;
  }
}

void run_mandelbrot(int* steps, int side, int limit) {
  dim3 block(16, 16);
  const unsigned rows = block.y * PIXELS;
  mandelbrot<<<dim3((side + block.x - 1) / block.x, (side + rows - 1) / rows), block>>>(steps, side, limit);
}
