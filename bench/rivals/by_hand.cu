// Each benchmark as a scientist would first write it: a thread for each result, x along the rows, sums in a
// register, and no tiles. by_hand.c launches them.
#define KERNEL extern "C" __global__ void
#define X static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x)
#define Y static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y)
#define Z static_cast<int>(blockIdx.z * blockDim.z + threadIdx.z)

template <typename Real>
__device__ void multiply(int n, const Real* a, const Real* b, Real* c) {
  const int i = Y, j = X;
  if (i >= n || j >= n)
    return;
  Real sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}

KERNEL matmul_float(int n, const float* a, const float* b, float* c) {
  multiply(n, a, b, c);
}

KERNEL matmul_double(int n, const double* a, const double* b, double* c) {
  multiply(n, a, b, c);
}

KERNEL batched_matmul(int n, const float* a, const float* b, float* c) {
  const int first = Z * n * n;
  multiply(n, a + first, b + first, c + first);
}

KERNEL matvec(int n, const double* a, const double* x, double* y) {
  const int i = X;
  if (i >= n)
    return;
  double sum = 0;
  for (int j = 0; j < n; j++)
    sum += a[i * n + j] * x[j];
  y[i] = sum;
}

KERNEL matvec_transposed(int n, const double* a, const double* x, double* y) {
  const int j = X;
  if (j >= n)
    return;
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i * n + j] * x[i];
  y[j] = sum;
}

KERNEL transpose(int n, const double* a, double* b) {
  const int i = Y, j = X;
  if (i < n && j < n)
    b[i * n + j] = a[j * n + i];
}

KERNEL rank_k(int n, int rank, const double* a, double* c) {
  const int i = Y, j = X;
  if (i >= n || j > i)
    return;
  double sum = c[i * n + j];
  for (int k = 0; k < rank; k++)
    sum += a[i * rank + k] * a[j * rank + k];
  c[i * n + j] = sum;
}

__device__ inline bool is_inside(int i, int n) {
  return i > 0 && i < n - 1;
}

KERNEL heat_2d(int n, const float* from, float* to) {
  const int p = Y * n + X;
  if (is_inside(Y, n) && is_inside(X, n))
    to[p] = (from[p] + from[p - n] + from[p + n] + from[p - 1] + from[p + 1]) * 0.2F;
}

KERNEL heat_3d(int n, const double* from, double* to) {
  const int p = (Z * n + Y) * n + X;
  if (is_inside(Z, n) && is_inside(Y, n) && is_inside(X, n))
    to[p] = (2 * from[p] + from[p - n * n] + from[p + n * n] + from[p - n] + from[p + n] + from[p - 1] +
             from[p + 1]) *
            0.125;
}

KERNEL wave_2d(int n, const float* from, float* to) {
  const int p = Y * n + X;
  if (is_inside(Y, n) && is_inside(X, n))
    to[p] = from[p] - to[p] + (from[p - n] + from[p + n] + from[p - 1] + from[p + 1]) * 0.25F;
}

KERNEL convolution_2d(int n, const float* image, const float* filter, float* out) {
  const int i = Y, j = X;
  if (i >= n || j >= n)
    return;
  float sum = 0;
  for (int p = 0; p < 5; p++)
    for (int q = 0; q < 5; q++)
      sum += filter[p * 5 + q] * image[(i + p) * (n + 4) + j + q];
  out[i * n + j] = sum;
}

KERNEL convolution_layer(int channels, int n, const float* in, const float* weights, float* out) {
  const int to = Z, i = Y, j = X;
  if (i >= n || j >= n)
    return;
  float sum = 0;
  for (int from = 0; from < channels; from++)
    for (int p = 0; p < 3; p++)
      for (int q = 0; q < 3; q++)
        sum +=
            weights[(to * channels + from) * 9 + p * 3 + q] * in[(from * (n + 2) + i + p) * (n + 2) + j + q];
  out[(to * n + i) * n + j] = sum;
}

KERNEL fir_filter(long n, long taps, const float* in, const float* filter, float* out) {
  const int i = X;
  if (i >= n)
    return;
  float sum = 0;
  for (int k = 0; k < taps; k++)
    sum += filter[k] * in[i + k];
  out[i] = sum;
}

KERNEL nbody(int n, const float (*body)[4], float (*pull)[3]) {
  const int i = X;
  if (i >= n)
    return;
  float x = 0, y = 0, z = 0;
  for (int j = 0; j < n; j++) {
    const float dx = body[j][0] - body[i][0], dy = body[j][1] - body[i][1], dz = body[j][2] - body[i][2];
    const float square = dx * dx + dy * dy + dz * dz + 0.01F;
    const float strength = body[j][3] / (square * sqrtf(square));
    x += strength * dx;
    y += strength * dy;
    z += strength * dz;
  }
  pull[i][0] = x / n;
  pull[i][1] = y / n;
  pull[i][2] = z / n;
}

KERNEL distances(int n, int axes, const float* p, const float* q, float* distance) {
  const int i = Y, j = X;
  if (i >= n || j >= n)
    return;
  float sum = 0;
  for (int k = 0; k < axes; k++) {
    const float difference = p[i * axes + k] - q[j * axes + k];
    sum += difference * difference;
  }
  distance[i * n + j] = sqrtf(sum);
}

KERNEL min_plus(int n, const int* a, const int* b, int* c) {
  const int i = Y, j = X;
  if (i >= n || j >= n)
    return;
  int best = 0x7fffffff;
  for (int k = 0; k < n; k++)
    best = min(best, a[i * n + k] + b[k * n + j]);
  c[i * n + j] = best;
}

// The textbook's tree in shared memory, for blocks of 256. Thread 0 gets the result.
template <typename Value, typename Combine>
__device__ Value reduce_block(Value own, Combine combine) {
  __shared__ Value values[256];
  values[threadIdx.x] = own;
  for (unsigned half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      values[threadIdx.x] = own = combine(own, values[threadIdx.x + half]);
  }
  return own;
}

KERNEL integer_sum(long n, const int* x, unsigned long long* total) {
  long sum = 0;
  for (long i = X; i < n; i += gridDim.x * blockDim.x)
    sum += x[i];
  sum = reduce_block(sum, [](long a, long b) { return a + b; });
  if (threadIdx.x == 0)
    atomicAdd(total, static_cast<unsigned long long>(sum));
}

KERNEL integer_max(long n, const int* x, int* largest) {
  int best = -0x7fffffff - 1;
  for (long i = X; i < n; i += gridDim.x * blockDim.x)
    best = max(best, x[i]);
  best = reduce_block(best, [](int a, int b) { return max(a, b); });
  if (threadIdx.x == 0)
    atomicMax(largest, best);
}

KERNEL dot(long n, const double* x, const double* y, double* product) {
  double sum = 0;
  for (long i = X; i < n; i += gridDim.x * blockDim.x)
    sum += x[i] * y[i];
  sum = reduce_block(sum, [](double a, double b) { return a + b; });
  if (threadIdx.x == 0)
    atomicAdd(product, sum);
}

// A block for each row.
KERNEL row_norms(int n, const float* a, float* norm) {
  const int i = static_cast<int>(blockIdx.x);
  float sum = 0;
  for (int j = static_cast<int>(threadIdx.x); j < n; j += 256)
    sum += a[i * n + j] * a[i * n + j];
  sum = reduce_block(sum, [](float x, float y) { return x + y; });
  if (threadIdx.x == 0)
    norm[i] = sqrtf(sum);
}

KERNEL axpy(long n, const float* x, float* y) {
  if (X < n)
    y[X] += 3 * x[X];
}

#ifndef NO_LIBDEVICE
KERNEL lognormal(long n, const float* x, float* density) {
  if (X >= n)
    return;
  const float exponent = logf(x[X]);
  density[X] = expf(-0.5F * exponent * exponent) / (x[X] * 2.5066283F);
}
#endif
