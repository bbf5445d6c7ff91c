#include "math_functions.h"
#include "portable.h"

// nvcc reaches libdevice through the C names. For clang, the build links it in.
#ifdef __CUDACC__
#define LIBDEVICE(name) name
#define DECLARE(name, result, parameters)
#else
#define LIBDEVICE(name) __nv_##name
#define DECLARE(name, result, parameters) extern "C" result __nv_##name parameters;
#endif

#define DEFINE_KERNEL(name, result, parameters, call)                                                        \
  DECLARE(name, result, parameters)                                                                          \
  static DEVICE T call_##name(T a, T b, T c){MATH_BODY(LIBDEVICE(name), call)} KERNEL void apply_##name(     \
      const T* in, T* out) {                                                                                 \
    const unsigned i = THREAD_INDEX;                                                                         \
    out[i] = call_##name(in[3 * i], in[3 * i + 1], in[3 * i + 2]);                                           \
  }
#define DEFINE_DOUBLE(name, result, parameters, call, ulps) DEFINE_KERNEL(name, result, parameters, call)
#define DEFINE_FLOAT(name, result, parameters, call, ulps) DEFINE_KERNEL(name##f, result, parameters, call)

namespace doubles {
using T = double;
MATH_FUNCTIONS(DEFINE_DOUBLE)
} // namespace doubles

namespace floats {
using T = float;
MATH_FUNCTIONS(DEFINE_FLOAT)
} // namespace floats
