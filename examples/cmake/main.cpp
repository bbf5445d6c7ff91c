// Scatters points in 32 dimensions, and finds the most crowded.
#include "geometry.h"

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  const long count = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 2000;
  if (count < 1 || count > 20000) {
    std::fputs("usage: neighbours [POINTS], with from 1 to 20000 points\n", stderr);
    return EXIT_FAILURE;
  }
  Matrix points(count, 32);
  unsigned state = 1;
  for (std::size_t i = 0; i < points.rows(); ++i)
    for (std::size_t k = 0; k < points.columns(); ++k) {
      state = state * 1664525 + 1013904223;
      points(i, k) = state / 0x1p32;
    }

  const std::vector<int> counts = count_neighbours(squared_distances(points), 2.0);
  std::size_t crowded = 0;
  for (std::size_t i = 0; i < counts.size(); ++i)
    if (counts[i] > counts[crowded])
      crowded = i;
  std::printf("point %zu has %d neighbours\n", crowded, counts[crowded] - 1);
}
