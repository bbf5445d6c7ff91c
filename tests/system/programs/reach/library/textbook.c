// A runtime library that divides complex numbers in another way than libgcc.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
double _Complex __divdc3(double a, double b, double c, double d) {
  double norm = c * c + d * d;
  return __builtin_complex((a * c + b * d) / norm, (b * c - a * d) / norm);
}
