#pragma once

#include <cstddef>
#include <vector>

class Matrix {
public:
  Matrix(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns), elements_(rows * columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  double& operator()(std::size_t row, std::size_t column) { return elements_[row * columns_ + column]; }
  double operator()(std::size_t row, std::size_t column) const { return elements_[row * columns_ + column]; }

private:
  std::size_t rows_;
  std::size_t columns_;
  std::vector<double> elements_;
};

/// Between each two points, which are rows.
Matrix squared_distances(const Matrix& points);

/// For each point, how many lie within the radius, itself included.
std::vector<int> count_neighbours(const Matrix& squared_distances, double radius);
