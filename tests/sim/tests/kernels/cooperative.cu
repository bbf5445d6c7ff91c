// Kernels as a CUDA programmer writes them.

constexpr int tile = 16;

extern "C" __global__ void multiply(const float* a, const float* b, float* c, long n) {
  __shared__ float left[tile][tile];
  __shared__ float right[tile][tile];
  const int row = blockIdx.y * tile + threadIdx.y;
  const int column = blockIdx.x * tile + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    left[threadIdx.y][threadIdx.x] =
        row < n && start + threadIdx.x < n ? a[row * n + start + threadIdx.x] : 0;
    right[threadIdx.y][threadIdx.x] =
        column < n && start + threadIdx.y < n ? b[(start + threadIdx.y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < tile; ++k)
      sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  if (row < n && column < n)
    c[row * n + column] = sum;
}

extern "C" __global__ void sum(const float4* values, double* total, long count) {
  extern __shared__ double partial[];
  double own = 0;
  for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const float4 value = values[i];
    own += value.x + value.y + value.z + value.w;
  }
  for (int distance = warpSize / 2; distance > 0; distance /= 2)
    own += __shfl_down_sync(~0U, own, distance);
  if (threadIdx.x % warpSize == 0)
    partial[threadIdx.x / warpSize] = own;
  __syncthreads();
  if (threadIdx.x < blockDim.x / warpSize)
    atomicAdd(total, partial[threadIdx.x]);
}

__constant__ unsigned weights[4] = {1, 10, 100, 1000};

extern "C" __global__ void histogram(const unsigned* values, unsigned* bins) {
  __shared__ unsigned counts[4];
  if (threadIdx.x < 4)
    counts[threadIdx.x] = 0;
  __syncthreads();
  const unsigned bin = values[blockIdx.x * blockDim.x + threadIdx.x] % 4;
  atomicAdd(&counts[bin], weights[bin]);
  const int zeroes = __syncthreads_count(bin == 0);
  if (threadIdx.x < 4)
    atomicAdd(&bins[threadIdx.x], counts[threadIdx.x] + (threadIdx.x == 0 ? zeroes : 0));
}

extern "C" __global__ void reverse_without_barrier(unsigned* values) {
  __shared__ unsigned staged[32];
  staged[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = staged[31 - threadIdx.x];
}
