// Matrices as structs of sizes and a pointer.
#include "../../cases/case.h"

#include <algorithm>
#include <memory>
#include <utility>

constexpr int height = 20, width = 37;

template <typename Index>
struct Matrix {
  Index rows, cols;
  double* data;
  double& operator()(Index i, Index j) const { return data[i * cols + j]; }
  double* operator[](Index i) const { return data + i * cols; }
};

KERNEL void by_pointer(Matrix<int>* c, const Matrix<int>* a, const Matrix<int>* b) {
  for (int i = 0; i < c->rows; i++)
    for (int j = 0; j < c->cols; j++) {
      c->data[i * c->cols + j] = 0;
      for (int k = 0; k < a->cols; k++)
        c->data[i * c->cols + j] += a->data[i * a->cols + k] * b->data[k * b->cols + j];
    }
}

KERNEL void by_value(Matrix<size_t> to, Matrix<size_t> from) {
  for (size_t i = 0; i < from.rows; i++)
    for (size_t j = 0; j < from.cols; j++)
      to(j, i) = from(i, j);
}

KERNEL void by_reference(Matrix<unsigned>& to, const Matrix<unsigned>& from) {
  for (unsigned i = 1; i + 1 < from.rows; i++)
    for (unsigned j = 1; j < from.cols - 1; j++) {
      to(i, j) = from(i - 1, j) + from(i + 1, j);
      to(i, j) *= from(i, j - 1) - from(i, j + 1);
    }
}

KERNEL void row_operator(const Matrix<int>& m) {
  for (int i = 0; i < m.rows; i++)
    for (int j = 0; j < m.cols / 2; j++)
      std::swap(m[i][j], m[i][m.cols - 1 - j]);
}

KERNEL void tiles(const Matrix<size_t>& m) {
  for (size_t top = 0; top < m.rows; top += 8)
    for (size_t i = top; i < std::min(top + 8, m.rows); i++)
      for (size_t j = 0; j < m.cols; j++)
        m(i, j) *= 0.7;
}

// falls back: unreadable memory
KERNEL void conditional(const Matrix<int>* to, const Matrix<int>* from, const Matrix<int>* bias) {
  for (int i = 0; i < from->rows; i++) {
    for (int j = 0; j < from->cols; j++)
      if ((*from)(i, j) > 0)
        (*to)(i, j) = bias ? bias->data[j] : 1;
    std::copy_n((*to)[i], from->cols - 30, (*from)[i]);
  }
}

// As in GSL, the rows may be longer than the matrix is wide.
struct View {
  size_t size1, size2, tda;
  double* data;
};

HELPER double get(const View* m, size_t i, size_t j) {
  return m->data[i * m->tda + j];
}

HELPER void set(View* m, size_t i, size_t j, double x) {
  m->data[i * m->tda + j] = x;
}

KERNEL void accessors(View* m, double x) {
  for (size_t i = 0; i < m->size1; i++)
    for (size_t j = 0; j < m->size2; j++) {
      set(m, i, j, get(m, i, j) * x);
      if (i == j)
        set(m, i, j, get(m, i, j) + 1);
    }
}

class Owner {
public:
  Owner(long rows, long cols) : rows_(rows), cols_(cols), data_(new double[rows * cols]) {}
  long rows() const { return rows_; }
  long cols() const { return cols_; }
  double& operator()(long i, long j) { return data_[i + rows_ * j]; }
  const double& operator()(long i, long j) const { return data_[i + rows_ * j]; }

  // in: Owner.*gram
  Owner gram() const {
    Owner result(cols(), cols());
    for (long i = 0; i < cols(); ++i)
      for (long j = 0; j < cols(); ++j) {
        result(i, j) = 0;
        for (long k = 0; k < rows(); ++k)
          result(i, j) += (*this)(k, i) * (*this)(k, j);
      }
    return result;
  }

private:
  long rows_, cols_;
  std::unique_ptr<double[]> data_;
};

struct Image {
  int w, h, c;
  unsigned char* pixels;
};

// Stores of bytes may alias anything, the image's own fields too.
KERNEL void bytes(Image* to, const Image* from) {
  for (int k = 0; k < from->c; k++)
    for (int y = 0; y < from->h; y++)
      for (int x = 0; x < from->w; x++)
        to->pixels[(y * to->w + x) * to->c + k] = from->pixels[k * from->w * from->h + y * from->w + x] / 2;
}

struct Layer {
  Matrix<int>*weights, *updates;
};

KERNEL void nested(Layer* layer) {
  for (int i = 0; i < layer->weights->rows; i++)
    for (int j = 0; j < layer->weights->cols; j++) {
      (*layer->weights)(i, j) += (*layer->updates)(i, j);
      (*layer->updates)(i, j) *= 0.9;
      (*layer->weights)(i, j) *= 0.99;
    }
}

struct Words {
  long rows, cols;
  long* data;
};

// falls back: arrays overlap
KERNEL void overwritten(Words** m) {
  for (long i = 0; i < (*m)->rows; i++)
    for (long j = 0; j < (*m)->cols; j++) {
      (*m)->data[i * (*m)->cols + j] /= 2;
      (*m)->data[i * (*m)->cols + j] += 3;
    }
}

template <typename Index>
Matrix<Index> matrix(Index rows, Index cols) {
  return {rows, cols, random_doubles(rows * cols)};
}

template <typename Index>
void print(const Matrix<Index>& m) {
  PRINT(m.data, m.rows * m.cols);
}

int main() {
  auto a = matrix(height, 9), b = matrix(9, width), c = matrix(height, width), d = matrix(height, width);
  by_pointer(&c, &a, &b);
  row_operator(c);
  Layer layer{&c, &d};
  nested(&layer);
  conditional(&c, &d, &b);
  conditional(&d, &c, nullptr);
  print(c);
  print(d);
  Matrix<int> none{0, -4, nullptr};
  by_pointer(&none, nullptr, nullptr);

  auto wide = matrix<size_t>(height, width), tall = matrix<size_t>(width, height);
  by_value(tall, wide);
  tiles(tall);
  print(tall);
  View view{height, width - 5, width, wide.data};
  accessors(&view, 0.3);
  print(wide);

  auto from = matrix<unsigned>(height, width), to = matrix<unsigned>(height, width);
  by_reference(to, from);
  print(to);

  Owner owner(height, width);
  memcpy(&owner(0, 0), from.data, sizeof(double) * height * width);
  Owner gram = owner.gram();
  PRINT(&gram(0, 0), width * width);

  Image planar{width, height, 3, (unsigned char*)random_bytes(3 * height * width)}, packed = planar;
  packed.pixels = (unsigned char*)random_bytes(3 * height * width);
  bytes(&packed, &planar);
  PRINT(packed.pixels, 3 * height * width);

  // The second time, the sizes are elements of the last row.
  auto* words = (long*)random_bytes(sizeof(long) * (height * width + 1));
  Words apart{height, width, words};
  Words* which = &apart;
  overwritten(&which);
  which = new (words + height * width - 2) Words{height, width, words};
  overwritten(&which);
  PRINT(words, height * width);
}
