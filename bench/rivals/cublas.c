// The benchmarks that cuBLAS has a routine for. BENCH_CUBLAS may name the library.
//
// cuBLAS's matrices are by columns, so it sees each of ours transposed. Its default math mode keeps single
// precision off the tensor cores, and its default stream is the one that the timing events are in.
#include "library.h"

enum { as_is, transposed };     // cublasOperation_t
enum { upper = 1 };             // cublasFillMode_t
enum { scalars_on_device = 1 }; // cublasPointerMode_t

int cublasCreate_v2(void** handle);
int cublasSetPointerMode_v2(void* handle, int mode);
int cublasSaxpy_v2(void* handle, int n, const float* alpha, const float* x, int x_step, float* y, int y_step);
int cublasDdot_v2(void* handle, int n, const double* x, int x_step, const double* y, int y_step,
                  double* result);
int cublasDgemv_v2(void* handle, int a_form, int m, int n, const double* alpha, const double* a, int a_pitch,
                   const double* x, int x_step, const double* beta, double* y, int y_step);
int cublasDgeam(void* handle, int a_form, int b_form, int m, int n, const double* alpha, const double* a,
                int a_pitch, const double* beta, const double* b, int b_pitch, double* c, int c_pitch);
int cublasDsyrk_v2(void* handle, int triangle, int a_form, int n, int k, const double* alpha, const double* a,
                   int a_pitch, const double* beta, double* c, int c_pitch);
int cublasSgemm_v2(void* handle, int a_form, int b_form, int m, int n, int k, const float* alpha,
                   const float* a, int a_pitch, const float* b, int b_pitch, const float* beta, float* c,
                   int c_pitch);
int cublasDgemm_v2(void* handle, int a_form, int b_form, int m, int n, int k, const double* alpha,
                   const double* a, int a_pitch, const double* b, int b_pitch, const double* beta, double* c,
                   int c_pitch);
int cublasSgemmStridedBatched(void* handle, int a_form, int b_form, int m, int n, int k, const float* alpha,
                              const float* a, int a_pitch, long long a_stride, const float* b, int b_pitch,
                              long long b_stride, const float* beta, float* c, int c_pitch,
                              long long c_stride, int count);

static void* library;
static void* handle;

static void start(void) {
  if (library)
    return;
  setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
  library = open_library("BENCH_CUBLAS", "libcublas.so");
  CALL(library, cublasCreate_v2, &handle);
}

#define BLAS(function, ...) (start(), CALL(library, function, handle, __VA_ARGS__))

static const double zero = 0, one = 1;
static const float single_zero = 0, single_one = 1;

void cublas_matmul_float(int n, const float* a, const float* b, float* c) {
  BLAS(cublasSgemm_v2, as_is, as_is, n, n, n, &single_one, b, n, a, n, &single_zero, c, n);
}

void cublas_matmul_double(int n, const double* a, const double* b, double* c) {
  BLAS(cublasDgemm_v2, as_is, as_is, n, n, n, &one, b, n, a, n, &zero, c, n);
}

void cublas_batched_matmul(int batch, int n, const float* a, const float* b, float* c) {
  const long long size = (long long)n * n;
  BLAS(cublasSgemmStridedBatched, as_is, as_is, n, n, n, &single_one, b, n, size, a, n, size, &single_zero, c,
       n, size, batch);
}

void cublas_matvec(int n, const double* a, const double* x, double* y) {
  BLAS(cublasDgemv_v2, transposed, n, n, &one, a, n, x, 1, &zero, y, 1);
}

void cublas_matvec_transposed(int n, const double* a, const double* x, double* y) {
  BLAS(cublasDgemv_v2, as_is, n, n, &one, a, n, x, 1, &zero, y, 1);
}

void cublas_transpose(int n, const double* a, double* b) {
  BLAS(cublasDgeam, transposed, as_is, n, n, &one, a, n, &zero, b, n, b, n);
}

void cublas_rank_k(int n, int rank, const double* a, double* c) {
  BLAS(cublasDsyrk_v2, upper, transposed, n, rank, &one, a, rank, &one, c, n);
}

void cublas_dot(long n, const double* x, const double* y, double* product) {
  BLAS(cublasSetPointerMode_v2, scalars_on_device);
  BLAS(cublasDdot_v2, (int)n, x, 1, y, 1, product);
}

void cublas_axpy(long n, const float* x, float* y) {
  const float three = 3;
  BLAS(cublasSaxpy_v2, (int)n, &three, x, 1, y, 1);
}
