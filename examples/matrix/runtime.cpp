#include "examples/matrix/runtime.h"

#include "examples/matrix/error.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <unordered_map>

namespace matrix {
namespace {

constexpr int deepest_recursion = 256;

std::unordered_map<const double*, std::unique_ptr<double[]>> buffers;
int recursion = 0;

std::string text_of(double number) {
  if (!std::isfinite(number))
    return std::isnan(number) ? "NaN" : number > 0 ? "Inf" : "-Inf";
  char text[32];
  std::snprintf(text, sizeof text, "%.10g", number + 0.0); // The sum has no sign if it is zero.
  return text;
}

/// Each $ in `message` stands for the next number.
[[noreturn]] void fail(int line, const char* message, double a, double b, double c, double d) {
  std::string text = message;
  for (const double number : {a, b, c, d})
    if (const std::size_t at = text.find('$'); at != std::string::npos)
      text.replace(at, 1, text_of(number));
  throw Error(line, text);
}

double* allocate(int line, std::int64_t rows, std::int64_t columns) {
  std::unique_ptr<double[]> elements(rows * columns >> size_bits ? nullptr
                                                                 : new (std::nothrow) double[rows * columns]);
  if (!elements)
    throw Error(line, "a " + std::to_string(rows) + "x" + std::to_string(columns) + " matrix is too large");
  double* data = elements.get();
  buffers[data] = std::move(elements);
  return data;
}

void release(double* data) {
  buffers.erase(data);
}

void descend(int line) {
  if (++recursion > deepest_recursion)
    throw Error(line, "the recursion is more than " + std::to_string(deepest_recursion) + " deep");
}

void ascend() {
  --recursion;
}

void show_text(const char* text) {
  std::puts(text);
}

/// `name` may be empty, here and below.
void show_number(const char* name, double number) {
  std::printf("%s%s%s\n", name, *name ? " = " : "", text_of(number).c_str());
}

void show_matrix(const char* name, const double* data, std::int64_t rows, std::int64_t columns) {
  if (rows * columns == 1)
    return show_number(name, *data);
  if (rows * columns == 0) {
    std::printf("%s%s[](%ldx%ld)\n", name, *name ? " = " : "", rows, columns);
    return;
  }
  if (*name)
    std::printf("%s =\n", name);
  int width = 0;
  for (const double element : std::span(data, rows * columns))
    width = std::max(width, static_cast<int>(text_of(element).size()));
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j)
      std::printf("  %*s", width, text_of(data[(j * rows) + i]).c_str());
    std::putchar('\n');
  }
}

double seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

} // namespace

std::span<const RuntimeFunction> runtime_functions() {
  const auto named = [](const char* name, auto* function) {
    return RuntimeFunction{name, reinterpret_cast<void*>(function)};
  };
  static const std::array functions{named("matrix.fail", fail),
                                    named("matrix.allocate", allocate),
                                    named("matrix.release", release),
                                    named("matrix.descend", descend),
                                    named("matrix.ascend", ascend),
                                    named("matrix.seconds", seconds),
                                    named("matrix.show_text", show_text),
                                    named("matrix.show_number", show_number),
                                    named("matrix.show_matrix", show_matrix)};
  return functions;
}

void keep_only(const Workspace& workspace) {
  decltype(buffers) kept;
  for (const auto& [name, slot] : workspace)
    kept.insert(buffers.extract(slot.data));
  buffers = std::move(kept);
  recursion = 0;
}

} // namespace matrix
