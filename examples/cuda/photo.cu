// Two kernels: one blurs a picture, and the other counts its shades.
#include "photo.h"
#include "prelude.h"

__constant__ int weights[taps][taps];
__device__ int brightest;

__device__ int pixel(const Picture& picture, int x, int y) {
  const bool inside = x >= 0 && x < picture.width && y >= 0 && y < picture.height;
  return inside ? picture.pixels[y * picture.width + x] : 0;
}

template <int Side>
__global__ void __launch_bounds__(Side* Side) blur(Picture from, unsigned char* to) {
  constexpr int padded = Side + taps - 1;
  __shared__ int tile[padded][padded];
  const int left = blockIdx.x * Side;
  const int top = blockIdx.y * Side;
  for (int i = threadIdx.y * Side + threadIdx.x; i < padded * padded; i += Side * Side)
    tile[i / padded][i % padded] = pixel(from, left + i % padded - taps / 2, top + i / padded - taps / 2);
  __syncthreads();

  int sum = 0;
  for (int v = 0; v < taps; v++)
    for (int u = 0; u < taps; u++)
      sum += weights[v][u] * tile[threadIdx.y + v][threadIdx.x + u];
  const int x = left + threadIdx.x;
  const int y = top + threadIdx.y;
  if (x < from.width && y < from.height)
    to[y * from.width + x] = sum >> weight_bits;
}
template __global__ void blur<side>(Picture, unsigned char*);

// Each block counts in dynamic shared memory first. It must be made of whole warps.
__global__ void count_shades(const unsigned char* pixels, int size, int* counts, int shades) {
  extern __shared__ int own[];
  for (int shade = threadIdx.x; shade < shades; shade += blockDim.x)
    own[shade] = 0;
  __syncthreads();

  int most = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
    atomicAdd(&own[pixels[i] * shades / 256], 1);
    most = pixels[i] > most ? pixels[i] : most;
  }
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) {
    const int other = __shfl_xor_sync(~0U, most, lanes);
    most = other > most ? other : most;
  }
  if (threadIdx.x % warpSize == 0)
    atomicMax(&brightest, most);
  __syncthreads();

  for (int shade = threadIdx.x; shade < shades; shade += blockDim.x)
    atomicAdd(&counts[shade], own[shade]);
}
