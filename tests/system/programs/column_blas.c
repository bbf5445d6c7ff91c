// A stand-in for cuBLAS on the simulator: the routines that the benchmarks call, by their definitions, on
// matrices by columns. It shows that the calls have the right operands, transpositions and pitches.
#include <stdlib.h>

int cuMemcpyDtoH_v2(void* host, const void* device, size_t bytes);
int cuMemcpyHtoD_v2(void* device, const void* host, size_t bytes);

enum { single = sizeof(float), twice = sizeof(double) };
enum Part { lower, upper, full };

// Element (i, j) is at i * down + j * across.
typedef struct {
  const void* device;
  long down;
  long across;
} Matrix;

static Matrix matrix(const void* device, int is_transposed, int pitch) {
  return is_transposed ? (Matrix){device, pitch, 1} : (Matrix){device, 1, pitch};
}

static double get(size_t size, Matrix m, long i, long j) {
  union {
    float narrow;
    double wide;
  } value;
  if (cuMemcpyDtoH_v2(&value, (const char*)m.device + (i * m.down + j * m.across) * size, size) != 0)
    abort();
  return size == single ? value.narrow : value.wide;
}

static void put(size_t size, Matrix m, long i, long j, double value) {
  const float narrow = (float)value;
  const void* bytes = size == single ? (const void*)&narrow : &value;
  if (cuMemcpyHtoD_v2((char*)m.device + (i * m.down + j * m.across) * size, bytes, size) != 0)
    abort();
}

// C = alpha A B + beta C, where C is m by n.
static int multiply(size_t size, enum Part part, int m, int n, int k, double alpha, Matrix a, Matrix b,
                    double beta, Matrix c) {
  for (long j = 0; j < n; j++)
    for (long i = part == lower ? j : 0; i < (part == upper ? j + 1 : m); i++) {
      double sum = beta == 0 ? 0 : beta * get(size, c, i, j);
      for (long p = 0; p < k; p++)
        sum += alpha * get(size, a, i, p) * get(size, b, p, j);
      put(size, c, i, j, sum);
    }
  return 0;
}

static int has_scalars_on_device;

int cublasCreate_v2(void** handle) {
  *handle = &has_scalars_on_device;
  return 0;
}

int cublasSetPointerMode_v2(void* handle, int mode) {
  *(int*)handle = mode;
  return 0;
}

int cublasSaxpy_v2(void* handle, int n, const float* alpha, const float* x, int incx, float* y, int incy) {
  (void)handle;
  const Matrix from = {x, incx, 0}, to = {y, incy, 0};
  for (long i = 0; i < n; i++)
    put(single, to, i, 0, *alpha * get(single, from, i, 0) + get(single, to, i, 0));
  return 0;
}

int cublasDdot_v2(void* handle, int n, const double* x, int incx, const double* y, int incy, double* result) {
  if (!*(int*)handle)
    return 1;
  return multiply(twice, full, 1, 1, n, 1, (Matrix){x, 0, incx}, (Matrix){y, incy, 0}, 0,
                  (Matrix){result, 0, 0});
}

int cublasDgemv_v2(void* handle, int trans, int m, int n, const double* alpha, const double* a, int lda,
                   const double* x, int incx, const double* beta, double* y, int incy) {
  (void)handle;
  return multiply(twice, full, trans ? n : m, 1, trans ? m : n, *alpha, matrix(a, trans, lda),
                  (Matrix){x, incx, 0}, *beta, (Matrix){y, incy, 0});
}

int cublasDgeam(void* handle, int transa, int transb, int m, int n, const double* alpha, const double* a,
                int lda, const double* beta, const double* b, int ldb, double* c, int ldc) {
  (void)handle;
  for (long j = 0; j < n; j++)
    for (long i = 0; i < m; i++) {
      const double added = *beta == 0 ? 0 : *beta * get(twice, matrix(b, transb, ldb), i, j);
      put(twice, matrix(c, 0, ldc), i, j, *alpha * get(twice, matrix(a, transa, lda), i, j) + added);
    }
  return 0;
}

int cublasDsyrk_v2(void* handle, int uplo, int trans, int n, int k, const double* alpha, const double* a,
                   int lda, const double* beta, double* c, int ldc) {
  (void)handle;
  return multiply(twice, uplo, n, n, k, *alpha, matrix(a, trans, lda), matrix(a, !trans, lda), *beta,
                  matrix(c, 0, ldc));
}

int cublasDgemm_v2(void* handle, int transa, int transb, int m, int n, int k, const double* alpha,
                   const double* a, int lda, const double* b, int ldb, const double* beta, double* c,
                   int ldc) {
  (void)handle;
  return multiply(twice, full, m, n, k, *alpha, matrix(a, transa, lda), matrix(b, transb, ldb), *beta,
                  matrix(c, 0, ldc));
}

int cublasSgemm_v2(void* handle, int transa, int transb, int m, int n, int k, const float* alpha,
                   const float* a, int lda, const float* b, int ldb, const float* beta, float* c, int ldc) {
  (void)handle;
  return multiply(single, full, m, n, k, *alpha, matrix(a, transa, lda), matrix(b, transb, ldb), *beta,
                  matrix(c, 0, ldc));
}

int cublasSgemmStridedBatched(void* handle, int transa, int transb, int m, int n, int k, const float* alpha,
                              const float* a, int lda, long long stride_a, const float* b, int ldb,
                              long long stride_b, const float* beta, float* c, int ldc, long long stride_c,
                              int count) {
  for (long i = 0; i < count; i++)
    cublasSgemm_v2(handle, transa, transb, m, n, k, alpha, a + i * stride_a, lda, b + i * stride_b, ldb, beta,
                   c + i * stride_c, ldc);
  return 0;
}
