// expect: offload
// C++: containers, a template, a lambda, a global with a constructor, and an exception after the nest.
#include "case.h"
#include <vector>

namespace {

struct Announcer {
  Announcer() { puts("constructed"); }
  ~Announcer() { puts("destroyed"); }
} announcer;

template <typename Operation>
double twice(Operation operation, double x) {
  return operation(operation(x));
}

} // namespace

KERNEL void kernel(std::vector<double>& out, const std::vector<double>& in, double gain) {
  for (std::size_t i = 0; i < out.size(); i++)
    out[i] += twice([gain](double x) { return x * gain + 1; }, in[i]);
  if (gain < 0)
    throw 42;
}

int main() {
  const double* data = random_doubles(800);
  std::vector<double> out(data, data + 400), in(data + 400, data + 800);
  kernel(out, in, 0.3);
  try {
    kernel(out, in, -0.3);
  } catch (int code) {
    printf("caught %d\n", code);
  }
  PRINT(out.data(), 400);
}
