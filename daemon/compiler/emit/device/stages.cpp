#include "daemon/compiler/emit/device/stages.h"

#include "daemon/compiler/emit/device/coordinates.h"
#include "daemon/compiler/emit/device/moves.h"
#include "daemon/compiler/emit/walker.h"

using namespace llvm;

namespace perch::compiler {
namespace {

std::optional<Numbers> common_shift(const Stage& stage, long first, long threads) {
  auto shift_of = [&](long thread) {
    Numbers shift = stage.load_at(first + thread);
    std::ranges::transform(shift, stage.load_at(thread), shift.begin(), std::minus());
    return shift;
  };
  Numbers shift = shift_of(0);
  for (long thread = 1; thread < std::min(threads, stage.loads() - first); ++thread)
    if (shift_of(thread) != shift)
      return std::nullopt;
  return shift;
}

} // namespace

StageLoader::StageLoader(DeviceFunction& function, const Staging& staging, Value* thread)
    : f_(function), thread_(thread) {
  long threads = f_.variant.shape.all_threads();
  for (const Stage& stage : staging.stages) {
    for (long first = 0; first < stage.loads(); first += threads) {
      Turn& turn = turns_.emplace_back(&stage, first, common_shift(stage, first, threads));
      for (unsigned i = 0; i < stage.vector; ++i)
        turn.locals.push_back(new_local(f_.builder, stage.type));
    }
    isl::set readable = bind_leading(stage.readable, f_.kernel.host_depth(), "h");
    isl::set box = isl::set::universe(readable.space());
    for (auto [d, corner, size] : enumerate(stage.corner, stage.sizes))
      box = within(box, d, function_on(box, f_.kernel.lockstep->variables, corner, of_tile), size);
    append_range(incomplete_, test_for(box.subtract(readable).params().coalesce(), f_.nest.context));
    readable_[&stage] = test_for(bind_all(readable, "e"), f_.nest.context);
  }
}

/// As Stage::load_at.
std::vector<Integer> StageLoader::load_at(const Stage& stage, Value* n) {
  IRBuilder<>& builder = f_.builder;
  auto take_digit = [&](long radix) -> Integer {
    Value* digit = builder.CreateURem(n, builder.getInt32(radix));
    n = builder.CreateUDiv(n, builder.getInt32(radix));
    return {digit, static_cast<double>(radix)};
  };
  std::vector<Integer> at(stage.sizes.size());
  Integer lane = take_digit(stage.lanes);
  for (std::size_t d = at.size() - 1; d-- > 0;)
    at[d] = take_digit(stage.sizes[d]);
  Integer strip = take_digit(stage.sizes.back() / stage.vector / stage.lanes);
  at.back() = f_.expressions.add(f_.expressions.constant(0), f_.expressions.add(lane, strip, stage.lanes),
                                 stage.vector);
  return at;
}

void StageLoader::each_turn(function_ref<void(const Turn&, ArrayRef<Integer>)> emit) {
  IRBuilder<>& builder = f_.builder;
  for (const Turn& turn : turns_) {
    auto body = [&] {
      std::vector<Integer> at = load_at(
          *turn.stage, turn.shift ? thread_ : builder.CreateAdd(thread_, builder.getInt32(turn.first)));
      if (turn.shift)
        for (auto [own, shift] : zip_equal(at, *turn.shift))
          own = f_.expressions.add(own, shift);
      emit(turn, at);
    };
    if (long left = turn.stage->loads() - turn.first; left < f_.variant.shape.all_threads())
      emit_if(builder, builder.CreateICmpULT(thread_, builder.getInt32(left)), body);
    else
      body();
  }
}

std::vector<Integer> StageLoader::subscripts(const Stage& stage, ArrayRef<Integer> at) {
  std::vector<Integer> all;
  for (auto [corner, own] : zip_equal(stage.corner, at))
    all.push_back(f_.expressions.add(evaluate(f_, corner, of_tile), own));
  return all;
}

void StageLoader::fetch() {
  emit_if(
      f_.builder, f_.expressions.condition(incomplete_), [&] { fetch_each_element(); },
      [&] {
        each_turn([&](const Turn& turn, ArrayRef<Integer> at) {
          const Stage& stage = *turn.stage;
          Value* address = f_.address(stage.array, subscripts(stage, at));
          for (auto [value, local] :
               zip_equal(load_run(f_.builder, stage.type, address, {0, stage.vector}), turn.locals))
            f_.builder.CreateStore(value, local);
        });
      });
}

void StageLoader::fetch_each_element() {
  each_turn([&](const Turn& turn, ArrayRef<Integer> at) {
    const Stage& stage = *turn.stage;
    std::vector<Integer> first = subscripts(stage, at);
    Value* address = f_.address(stage.array, first);
    for (long i = 0; i < stage.vector; ++i) {
      for (auto [d, subscript] : enumerate(first))
        f_.expressions.bind('e', d, f_.expressions.add(subscript, d + 1 == first.size() ? i : 0));
      f_.builder.CreateStore(Constant::getNullValue(stage.type), turn.locals[i]);
      emit_if(f_.builder, f_.expressions.condition(readable_.at(&stage)), [&] {
        f_.builder.CreateStore(load_run(f_.builder, stage.type, address, {i, 1}).front(), turn.locals[i]);
      });
    }
  });
}

void StageLoader::put() {
  each_turn([&](const Turn& turn, ArrayRef<Integer> at) {
    const Stage& stage = *turn.stage;
    Integer position = f_.expressions.constant(0);
    for (auto [own, stride] : zip_equal(at, stage.strides))
      position = f_.expressions.add(position, own, stride);
    Value* address = stage_address(f_, stage, position);
    for (Run run : stage.stores()) {
      SmallVector<Value*> values;
      for (Value* local : ArrayRef(turn.locals).slice(run.first / stage.strides.back(), run.length))
        values.push_back(f_.builder.CreateLoad(stage.type, local));
      store_run(f_.builder, values, address, run.first);
    }
  });
}

} // namespace perch::compiler
