// Straightforward OpenCL: one work-item for each result, with neighbours in dimension 0 at neighbouring
// addresses.

__kernel void matmul_float(int n, __global const float* a, __global const float* b, __global float* c) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n)
    return;
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}

__kernel void convolution_2d(int n, __global const float* image, __global const float* filter,
                             __global float* out) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j >= n)
    return;
  float sum = 0;
  for (int p = 0; p < 5; p++)
    for (int q = 0; q < 5; q++)
      sum += filter[p * 5 + q] * image[(i + p) * (n + 4) + j + q];
  out[i * n + j] = sum;
}

__kernel void heat_2d(int n, __global const float* a, __global float* b) {
  const int j = get_global_id(0), i = get_global_id(1), at = i * n + j;
  if (i > 0 && j > 0 && i < n - 1 && j < n - 1)
    b[at] = (a[at] + a[at - n] + a[at + n] + a[at - 1] + a[at + 1]) * 0.2F;
}

__kernel void axpy(int n, __global const float* x, __global float* y) {
  const int i = get_global_id(0);
  if (i < n)
    y[i] += 3 * x[i];
}

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void matvec(int n, __global const double* a, __global const double* x, __global double* y) {
  const int i = get_global_id(0);
  if (i >= n)
    return;
  double sum = 0;
  for (int j = 0; j < n; j++)
    sum += a[i * n + j] * x[j];
  y[i] = sum;
}

__kernel void transpose(int n, __global const double* a, __global double* b) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i < n && j < n)
    b[i * n + j] = a[j * n + i];
}
#endif
