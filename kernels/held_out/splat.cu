// Renders Gaussian splats: a block blends the list of one 16 x 16 tile from front to back, until its pixels are opaque.
#include <cuda_runtime.h>

constexpr int kTile = 16, kCapacity = 256;
constexpr float kOpaque = 1e-3f, kFaint = 1.0f / 255;

// A centre is relative to its tile. A shape holds the Cholesky factor of the inverse covariance, and a colour's w is
// the opacity.
#pragma winnow tune(PIXELS = pow2(1, 8), UNROLL = {1, 2, 4}, BATCH = {0, 32, 128}, tiles_per_block = {1, 2, 4})
#pragma winnow workload(columns = 120, tiles = columns * 68, splats = 1 << 19, counts = random(tiles, 16, kCapacity))
#pragma winnow workload(lists = random(tiles * kCapacity, 0, splats), centres = random(tiles * kCapacity, -4, 20))
#pragma winnow workload(shapes = random(splats, 0.1, 0.5), colours = random(splats))
#pragma winnow workload(image = zeros(tiles * kTile * kTile))
template <int PIXELS, int UNROLL, int BATCH>
__global__ void splat(float4* __restrict__ image, const int* __restrict__ counts, const int* __restrict__ lists,
                      const float2* __restrict__ centres, const float4* __restrict__ shapes,
                      const float4* __restrict__ colours, int columns, int tiles) {
  constexpr int kThreads = kTile * kTile / PIXELS, kStep = BATCH ? BATCH : 32;
  __shared__ float2 near_centres[kStep];
  __shared__ float4 near_shapes[kStep], near_colours[kStep];
  const int x = threadIdx.x % kTile, y = threadIdx.x / kTile * PIXELS;
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    float4 pixels[PIXELS];
    for (int p = 0; p < PIXELS; ++p) pixels[p] = make_float4(0, 0, 0, 1);
    const int count = min(counts[tile], kCapacity);
    for (int done = 0; done < count; done += kStep) {
      bool open = false;
      for (int p = 0; p < PIXELS; ++p) open |= pixels[p].w >= kOpaque;
      if (!(BATCH ? __syncthreads_or(open) : open)) break;
      const int first = tile * kCapacity + done, size = min(kStep, count - done);
      if (BATCH) {
        for (int k = threadIdx.x; k < size; k += kThreads) {
          const int id = lists[first + k];
          near_centres[k] = centres[first + k], near_shapes[k] = shapes[id], near_colours[k] = colours[id];
        }
        __syncthreads();
      }
#pragma unroll UNROLL
      for (int k = 0; k < size; ++k) {
        const float2 centre = BATCH ? near_centres[k] : centres[first + k];
        const float4 shape = BATCH ? near_shapes[k] : shapes[lists[first + k]];
        const float4 colour = BATCH ? near_colours[k] : colours[lists[first + k]];
        const float dx = x - centre.x;
        for (int p = 0; p < PIXELS; ++p) {
          const float dy = (y + p) - centre.y, u = fmaf(shape.y, dy, shape.x * dx), v = shape.z * dy;
          const float alpha = fminf(0.99f, colour.w * __expf(-0.5f * fmaf(u, u, v * v)));
          float4& pixel = pixels[p];
          if (alpha < kFaint || pixel.w < kOpaque) continue;
          const float weight = alpha * pixel.w;
          pixel = make_float4(fmaf(weight, colour.x, pixel.x), fmaf(weight, colour.y, pixel.y),
                              fmaf(weight, colour.z, pixel.z), fmaf(-alpha, pixel.w, pixel.w));
        }
      }
    }
    for (int p = 0; p < PIXELS; ++p)
      image[((tile / columns * kTile + y + p) * columns + tile % columns) * kTile + x] = pixels[p];
  }
}

void run_splat(float4* image, const int* counts, const int* lists, const float2* centres, const float4* shapes,
               const float4* colours, int columns, int tiles) {
  constexpr int pixels = 1;
  const int tiles_per_block = 1, blocks = (tiles + tiles_per_block - 1) / tiles_per_block;
  splat<pixels, 1, 32><<<blocks, kTile * kTile / pixels>>>(image, counts, lists, centres, shapes, colours, columns,
                                                           tiles);
}
