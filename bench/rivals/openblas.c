// The matrix products by OpenBLAS. BENCH_OPENBLAS may name the library.
#include "library.h"

enum { by_rows = 101, as_is = 111 }; // CBLAS_ORDER and CBLAS_TRANSPOSE

void cblas_sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float* a,
                 int a_pitch, const float* b, int b_pitch, float beta, float* c, int c_pitch);
void cblas_dgemm(int order, int a_form, int b_form, int m, int n, int k, double alpha, const double* a,
                 int a_pitch, const double* b, int b_pitch, double beta, double* c, int c_pitch);

static void* library(void) {
  return open_library("BENCH_OPENBLAS", "libopenblas.so.0");
}

void openblas_matmul_float(int n, const float* a, const float* b, float* c) {
  FUNCTION(library(), cblas_sgemm)(by_rows, as_is, as_is, n, n, n, 1, a, n, b, n, 0, c, n);
}

void openblas_matmul_double(int n, const double* a, const double* b, double* c) {
  FUNCTION(library(), cblas_dgemm)(by_rows, as_is, as_is, n, n, n, 1, a, n, b, n, 0, c, n);
}
