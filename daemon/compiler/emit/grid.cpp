#include "daemon/compiler/emit/grid.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr std::array<std::uint32_t, 3> largest_grid{0x7fffffff, 65535, 65535};

// Threads that a reduction wants on each multiprocessor. More would only make more partial results.
constexpr unsigned reducing_threads = 1024;

class Arithmetic {
public:
  explicit Arithmetic(IRBuilder<>& builder) : builder_(builder) {}

  Value* number(std::uint64_t value) { return builder_.getInt64(value); }
  Value* min(Value* a, Value* b) { return builder_.CreateBinaryIntrinsic(Intrinsic::umin, a, b); }
  Value* real(Value* a) { return builder_.CreateSIToFP(a, builder_.getDoubleTy()); }

  /// It saturates.
  Value* times(Value* a, Value* b) {
    return builder_.CreateIntrinsic(Intrinsic::umul_fix_sat, {a->getType()}, {a, b, builder_.getInt32(0)});
  }
  /// At least 1.
  Value* over(Value* a, Value* b) {
    return builder_.CreateBinaryIntrinsic(Intrinsic::umax, builder_.CreateUDiv(a, b), number(1));
  }
  Value* to_cover(Value* a, unsigned each) {
    return builder_.CreateUDiv(builder_.CreateAdd(a, number(each - 1)), number(each));
  }
  Span from_multiple(Span span, unsigned multiple) {
    Value* rest = builder_.CreateSRem(span.first, number(multiple));
    rest =
        builder_.CreateSelect(builder_.CreateIsNeg(rest), builder_.CreateAdd(rest, number(multiple)), rest);
    return {builder_.CreateSub(span.first, rest), builder_.CreateAdd(span.count, rest)};
  }

private:
  IRBuilder<>& builder_;
};

Value* kept_points(Arithmetic a, const Kernel& kernel, const Grid& grid) {
  Value* points = a.number(1);
  for (unsigned d = 0; d < kernel.dimensions; ++d)
    if (!kernel.reduced[d])
      points = a.times(points, grid.box[d].count);
  return points;
}

/// Cuts the reduced dimensions into no more pieces than it takes to fill the device, and than there is room
/// for.
void limit_shares(Arithmetic a, const Kernel& kernel, const Shape& shape, Value* multiprocessors,
                  Grid& grid) {
  Value* wanted = a.times(multiprocessors, a.number(reducing_threads / shape.all_threads()));
  unsigned in_block = 1;
  for (unsigned d = 0; d < kernel.dimensions; ++d)
    if (kernel.reduced[d])
      in_block *= shape.threads[d] / (d == 0 ? warp_threads : 1);
    else
      wanted = a.over(wanted, grid.blocks[d]);
  wanted = a.min(wanted, a.over(a.number(partial_slots / in_block), kept_points(a, kernel, grid)));

  grid.shares = a.number(in_block);
  for (unsigned d = kernel.dimensions; d-- > 0;)
    if (kernel.reduced[d]) {
      grid.blocks[d] = a.min(grid.blocks[d], wanted);
      wanted = a.over(wanted, grid.blocks[d]);
      grid.shares = a.times(grid.shares, grid.blocks[d]);
    }
}

} // namespace

Grid grid_for(IRBuilder<>& builder, const Kernel& kernel, const Variant& variant, ArrayRef<Span> points,
              Value* multiprocessors) {
  Grid grid{.box = points, .suits = builder.getTrue()};
  if (!variant.exact_block)
    return grid;
  Arithmetic a(builder);
  auto require = [&](Value* condition) { grid.suits = builder.CreateAnd(condition, grid.suits); };
  const Shape& shape = variant.shape;
  bool tiled = variant.form == Variant::Form::tiled;
  Value* all_tiles = a.number(1);
  Value* filled = a.real(a.number(1));
  grid.blocks.assign(3, a.number(1));
  for (unsigned d = 0; d < kernel.dimensions; ++d) {
    if (tiled)
      grid.box[d] = a.from_multiple(points[d], shape.tile_multiple(d));
    Value* tiles = a.to_cover(grid.box[d].count, shape.tile(d));
    std::uint32_t most =
        variant.most_blocks[d] != 0 ? std::min(variant.most_blocks[d], largest_grid[d]) : largest_grid[d];
    grid.blocks[d] = a.min(tiles, a.number(most));
    if (tiled && !strides_over_tiles(kernel, variant, d))
      require(builder.CreateICmpULE(tiles, a.number(most)));
    all_tiles = a.times(all_tiles, tiles);
    filled = builder.CreateFMul(
        filled, builder.CreateFDiv(a.real(points[d].count), a.real(a.times(tiles, a.number(shape.tile(d))))));
  }
  if (variant.fills_device)
    require(builder.CreateICmpUGE(all_tiles, multiprocessors));
  require(builder.CreateFCmpOGE(filled, ConstantFP::get(builder.getDoubleTy(), variant.least_filled)));
  if (!kernel.accumulators.empty())
    limit_shares(a, kernel, shape, multiprocessors, grid);
  return grid;
}

Grid grid_to_combine(IRBuilder<>& builder, const Kernel& kernel, Grid reducing) {
  Arithmetic a(builder);
  unsigned warps = kernel.variants.back().shape.all_threads() / warp_threads;
  reducing.blocks = {a.to_cover(kept_points(a, kernel, reducing), warps), a.number(1), a.number(1)};
  return reducing;
}

} // namespace perch::compiler
