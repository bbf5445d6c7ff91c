// The host's side of by_hand.cu. Each function has the parameters of its benchmark's kernel, on the device.
#include "device.h"

#define ARGUMENTS(...) ((void*[]){__VA_ARGS__})

static void over_line(const char* kernel, long n, void** arguments) {
  launch(kernel, (Shape){n, 1, 1}, (Shape){256, 1, 1}, arguments);
}

static void over_squares(const char* kernel, int count, int n, void** arguments) {
  launch(kernel, (Shape){n, n, count}, (Shape){32, 8, 1}, arguments);
}

static void reduce(const char* kernel, long n, void** arguments) {
  const long most_threads = 1024L * 256;
  over_line(kernel, n < most_threads ? n : most_threads, arguments);
}

static void alternate(const char* kernel, int layers, int n, int steps, void* a, void* b) {
  for (int step = 0; step < steps; step++) {
    over_squares(kernel, layers, n, ARGUMENTS(&n, &a, &b));
    over_squares(kernel, layers, n, ARGUMENTS(&n, &b, &a));
  }
}

void by_hand_matmul_float(int n, void* a, void* b, void* c) {
  over_squares("matmul_float", 1, n, ARGUMENTS(&n, &a, &b, &c));
}

void by_hand_matmul_double(int n, void* a, void* b, void* c) {
  over_squares("matmul_double", 1, n, ARGUMENTS(&n, &a, &b, &c));
}

void by_hand_batched_matmul(int batch, int n, void* a, void* b, void* c) {
  over_squares("batched_matmul", batch, n, ARGUMENTS(&n, &a, &b, &c));
}

void by_hand_matvec(int n, void* a, void* x, void* y) {
  over_line("matvec", n, ARGUMENTS(&n, &a, &x, &y));
}

void by_hand_matvec_transposed(int n, void* a, void* x, void* y) {
  over_line("matvec_transposed", n, ARGUMENTS(&n, &a, &x, &y));
}

void by_hand_transpose(int n, void* a, void* b) {
  over_squares("transpose", 1, n, ARGUMENTS(&n, &a, &b));
}

void by_hand_rank_k(int n, int rank, void* a, void* c) {
  over_squares("rank_k", 1, n, ARGUMENTS(&n, &rank, &a, &c));
}

void by_hand_heat_2d(int n, int steps, void* a, void* b) {
  alternate("heat_2d", 1, n, steps, a, b);
}

void by_hand_heat_3d(int n, int steps, void* a, void* b) {
  alternate("heat_3d", n, n, steps, a, b);
}

void by_hand_wave_2d(int n, int steps, void* a, void* b) {
  alternate("wave_2d", 1, n, steps, a, b);
}

void by_hand_convolution_2d(int n, void* image, void* filter, void* out) {
  over_squares("convolution_2d", 1, n, ARGUMENTS(&n, &image, &filter, &out));
}

void by_hand_convolution_layer(int channels, int n, void* in, void* weights, void* out) {
  over_squares("convolution_layer", channels, n, ARGUMENTS(&channels, &n, &in, &weights, &out));
}

void by_hand_fir_filter(long n, long taps, void* in, void* filter, void* out) {
  over_line("fir_filter", n, ARGUMENTS(&n, &taps, &in, &filter, &out));
}

void by_hand_nbody(int n, void* body, void* pull) {
  over_line("nbody", n, ARGUMENTS(&n, &body, &pull));
}

void by_hand_distances(int n, int axes, void* p, void* q, void* distance) {
  over_squares("distances", 1, n, ARGUMENTS(&n, &axes, &p, &q, &distance));
}

void by_hand_min_plus(int n, void* a, void* b, void* c) {
  over_squares("min_plus", 1, n, ARGUMENTS(&n, &a, &b, &c));
}

void by_hand_integer_sum(long n, void* x, void* total) {
  fill_words(total, 0, 2);
  reduce("integer_sum", n, ARGUMENTS(&n, &x, &total));
}

void by_hand_integer_max(long n, void* x, void* largest) {
  fill_words(largest, 0x80000000, 1);
  reduce("integer_max", n, ARGUMENTS(&n, &x, &largest));
}

void by_hand_dot(long n, void* x, void* y, void* product) {
  fill_words(product, 0, 2);
  reduce("dot", n, ARGUMENTS(&n, &x, &y, &product));
}

void by_hand_row_norms(int n, void* a, void* norm) {
  over_line("row_norms", 256L * n, ARGUMENTS(&n, &a, &norm));
}

void by_hand_axpy(long n, void* x, void* y) {
  over_line("axpy", n, ARGUMENTS(&n, &x, &y));
}

void by_hand_lognormal(long n, void* x, void* density) {
  over_line("lognormal", n, ARGUMENTS(&n, &x, &density));
}
