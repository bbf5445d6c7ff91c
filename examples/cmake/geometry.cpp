#include "geometry.h"

Matrix squared_distances(const Matrix& points) {
  Matrix distances(points.rows(), points.rows());
  for (std::size_t i = 0; i < points.rows(); ++i)
    for (std::size_t j = 0; j < points.rows(); ++j) {
      double sum = 0;
      for (std::size_t k = 0; k < points.columns(); ++k) {
        const double difference = points(i, k) - points(j, k);
        sum += difference * difference;
      }
      distances(i, j) = sum;
    }
  return distances;
}

std::vector<int> count_neighbours(const Matrix& squared_distances, double radius) {
  std::vector<int> counts(squared_distances.rows());
  for (std::size_t i = 0; i < counts.size(); ++i)
    for (std::size_t j = 0; j < squared_distances.columns(); ++j)
      counts[i] += squared_distances(i, j) <= radius * radius ? 1 : 0;
  return counts;
}
