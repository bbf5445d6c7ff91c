#pragma once

// Each C99 math function that libdevice has, as X(name, result, parameters, call, ulps). T is float or
// double, and the call sees the reals a, b and c and may set `whole` or `part`. The bound covers libdevice's
// error and libm's.
// clang-format off
#define MATH_FUNCTIONS(X) \
  X(acos, T, (T), (a), 3) \
  X(acosh, T, (T), (a), 4) \
  X(asin, T, (T), (a), 3) \
  X(asinh, T, (T), (a), 4) \
  X(atan, T, (T), (a), 3) \
  X(atan2, T, (T, T), (a, b), 4) \
  X(atanh, T, (T), (a), 4) \
  X(cbrt, T, (T), (a), 4) \
  X(ceil, T, (T), (a), 0) \
  X(copysign, T, (T, T), (a, b), 0) \
  X(cos, T, (T), (a), 2) \
  X(cosh, T, (T), (a), 3) \
  X(erf, T, (T), (a), 3) \
  X(erfc, T, (T), (a), 6) \
  X(exp, T, (T), (a), 3) \
  X(exp2, T, (T), (a), 2) \
  X(expm1, T, (T), (a), 2) \
  X(fabs, T, (T), (a), 0) \
  X(fdim, T, (T, T), (a, b), 0) \
  X(floor, T, (T), (a), 0) \
  X(fma, T, (T, T, T), (a, b, c), 0) \
  X(fmax, T, (T, T), (a, b), 0) \
  X(fmin, T, (T, T), (a, b), 0) \
  X(fmod, T, (T, T), (a, b), 0) \
  X(frexp, T, (T, int*), (a, &whole), 0) \
  X(hypot, T, (T, T), (a, b), 3) \
  X(ilogb, int, (T), (a == a ? a : 1), 0) \
  X(ldexp, T, (T, int), (a, int(c * 16)), 0) \
  X(lgamma, T, (T), (a < 0 ? -a : a), 6) \
  X(llrint, long long, (T), (c * 1000), 0) \
  X(llround, long long, (T), (c * 1000), 0) \
  X(log, T, (T), (a), 2) \
  X(log10, T, (T), (a), 3) \
  X(log1p, T, (T), (a), 2) \
  X(log2, T, (T), (a), 2) \
  X(logb, T, (T), (a), 0) \
  X(modf, T, (T, T*), (a, &part), 0) \
  X(nearbyint, T, (T), (a), 0) \
  X(nextafter, T, (T, T), (a, b), 0) \
  X(pow, T, (T, T), (a, b), 4) \
  X(remainder, T, (T, T), (a, b), 0) \
  X(remquo, T, (T, T, int*), (a, b, &unchecked), 0) \
  X(rint, T, (T), (a), 0) \
  X(round, T, (T), (a), 0) \
  X(scalbn, T, (T, int), (a, int(c * 16)), 0) \
  X(sin, T, (T), (a), 2) \
  X(sinh, T, (T), (a), 3) \
  X(sqrt, T, (T), (a), 1) \
  X(tan, T, (T), (a), 4) \
  X(tanh, T, (T), (a), 3) \
  X(tgamma, T, (T), (a), 12) \
  X(trunc, T, (T), (a), 0)
// clang-format on

/// The body of a function of (T a, T b, T c) that returns the call's results as one T.
#define MATH_BODY(function, call)                                                                            \
  [[maybe_unused]] int whole = 0;                                                                            \
  [[maybe_unused]] int unchecked = 0;                                                                        \
  [[maybe_unused]] T part = 0;                                                                               \
  const T value = function call;                                                                             \
  return value + (a - a == 0 ? whole + 2 * part : 0);
