// Each loop is measured with the loops around it halfway through. That is right for a box, a triangle and a
// band, and three quarters of the truth for a tetrahedron, whose box is six times too large.

#include "daemon/compiler/emit/counts.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned index_operations = 2; // What a loop adds to each instance of a statement.

Value* real(IRBuilder<>& builder, double value) {
  return ConstantFP::get(builder.getDoubleTy(), value);
}

/// { [i, j, k] : 0 <= k < j < i < n }, 1 gives [m0] -> { [j] : 0 < j < m0 }. What holds of the outer counters
/// alone is left out, because their middles, being rounded, may not meet it.
isl::set bounds_of(const isl::set& piece, unsigned dimension) {
  isl::set slice = keep_dimensions(piece, 0, dimension + 1).remove_divs();
  if (dimension > 0)
    slice =
        isl::manage(isl_set_drop_constraints_not_involving_dims(slice.release(), isl_dim_set, dimension, 1));
  return bind_leading(checked(slice), dimension, "m");
}

/// A span for each dimension. Only the first is ever empty.
std::vector<Span> middle_spans(Expressions& expressions, const Nest& nest, const isl::set& piece) {
  IRBuilder<>& builder = expressions.builder();
  std::vector<Span> spans;
  for (unsigned d = 0; d < count(piece.tuple_dim()); ++d) {
    Span span = expressions.box(bounds_of(piece, d), nest.context).front();
    auto [least, greatest] = range_of(nest, piece, d);
    expressions.bind("m" + std::to_string(d),
                     {builder.CreateAdd(span.first, builder.CreateLShr(span.count, 1)),
                      std::max({-least, greatest, 1.0})});
    if (d > 0)
      span.count = builder.CreateBinaryIntrinsic(Intrinsic::smax, span.count, builder.getInt64(1));
    spans.push_back(span);
  }
  return spans;
}

std::vector<isl::set> convex_pieces(const Nest& nest, const isl::set& set) {
  std::vector<isl::set> pieces = pieces_of(checked(set.remove_divs().coalesce()));
  erase_if(pieces,
           [&](const isl::set& piece) { return holds(piece.intersect_params(nest.context).is_empty()); });
  return pieces;
}

} // namespace

Value* volume_of(IRBuilder<>& builder, ArrayRef<Span> box) {
  Value* product = real(builder, 1);
  for (const Span& span : box)
    product = builder.CreateFMul(product, builder.CreateSIToFP(span.count, builder.getDoubleTy()));
  return product;
}

Value* total_of(IRBuilder<>& builder, ArrayRef<Value*> doubles) {
  Value* sum = doubles.empty() ? real(builder, 0) : doubles.front();
  for (std::size_t i = 1; i < doubles.size(); ++i)
    sum = builder.CreateFAdd(sum, doubles[i]);
  return sum;
}

Volume estimate_volume(Expressions& expressions, const Nest& nest, const isl::set& set, unsigned outer) {
  IRBuilder<>& builder = expressions.builder();
  auto larger = [&](Value* a, Value* b) { return builder.CreateSelect(builder.CreateFCmpOGT(a, b), a, b); };
  Volume volume{real(builder, 0), real(builder, 0)};
  for (const isl::set& piece : convex_pieces(nest, set)) {
    std::vector<Span> spans = middle_spans(expressions, nest, piece);
    volume.outer = larger(volume_of(builder, ArrayRef(spans).take_front(outer)), volume.outer);
    volume.inner = larger(volume_of(builder, ArrayRef(spans).drop_front(outer)), volume.inner);
  }
  return volume;
}

std::vector<Value*> estimate_operations(Expressions& expressions, const Nest& nest) {
  IRBuilder<>& builder = expressions.builder();
  std::map<std::string, Value*> known; // Statements in one loop mostly have one domain.
  std::vector<Value*> all;
  for (const Statement& statement : nest.statements) {
    isl::set domain = isl::manage(isl_set_reset_tuple_id(statement.domain.copy()));
    Value*& instances = known[text(checked(domain))];
    if (!instances) {
      std::vector<Value*> pieces;
      for (const isl::set& piece : convex_pieces(nest, domain))
        pieces.push_back(volume_of(builder, middle_spans(expressions, nest, piece)));
      instances = total_of(builder, pieces);
    }
    Value* each = real(builder, statement.operations + index_operations);
    if (statement.trips)
      each = builder.CreateFMul(
          each,
          builder.CreateSIToFP(expressions.word(expressions.named('p', *statement.trips)), each->getType()));
    all.push_back(builder.CreateFMul(instances, each));
  }
  return all;
}

} // namespace perch::compiler
