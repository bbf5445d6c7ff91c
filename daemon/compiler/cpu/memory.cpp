// The places of the arrays, and the layout of Team::scratch. Sizes saturate, so a call that would overflow
// them fails to get its scratch, and never runs.

#include "daemon/compiler/cpu/emit.h"
#include "daemon/compiler/emit/runtime.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr long cache_line = 64;
constexpr long short_tile = 64;
constexpr long aliasing_bytes = 1024; // Rows a multiple of this apart compete for a few of a cache's sets.

Value* times(Frame& frame, Value* a, Value* b) {
  if (isa<Constant>(a) && isa<Constant>(b) &&
      cast<ConstantInt>(a)->getValue().getActiveBits() + cast<ConstantInt>(b)->getValue().getActiveBits() <
          64)
    return frame.builder.CreateMul(a, b);
  return frame.builder.CreateIntrinsic(Intrinsic::umul_fix_sat, {a->getType()},
                                       {a, b, frame.builder.getInt32(0)});
}

Value* plus(Frame& frame, Value* a, Value* b) {
  return frame.builder.CreateBinaryIntrinsic(Intrinsic::uadd_sat, a, b);
}

/// A long tile needs no more than the whole nest does, which may be far less.
bool needs_box(long limit) {
  return limit == 0 || limit > short_tile;
}

Value* extent_of(Frame& frame, const Local& local, unsigned d) {
  if (!local.buffer || !needs_box(local.limits[d]))
    return frame.word(local.limits[d]);
  Value* whole = frame.known.boxes.at(local.array)[d].count;
  return local.limits[d] ? frame.min(whole, frame.word(local.limits[d])) : whole;
}

Value* origin_of(Frame& frame, const Local& local, unsigned d) {
  if (!local.buffer || !needs_box(local.limits[d]))
    return frame.range(local.elements, d).first;
  Value* whole = frame.known.boxes.at(local.array)[d].first;
  return local.limits[d] ? frame.max(whole, frame.range(local.elements, d).first) : whole;
}

/// Sets the strides, and returns the size.
Value* lay_out(Frame& frame, const Local& local, Place& place) {
  place.strides.assign(local.limits.size(), nullptr);
  Value* bytes = frame.word(frame.model.nest.arrays[local.array].element_size);
  for (unsigned d : local.layout) {
    if (local.buffer && d != local.layout.front()) {
      Value* aliases =
          frame.builder.CreateIsNull(frame.builder.CreateURem(bytes, frame.word(aliasing_bytes)));
      bytes = plus(frame, bytes, frame.builder.CreateSelect(aliases, frame.word(cache_line), frame.word(0)));
    }
    place.strides[d] = bytes;
    bytes = times(frame, bytes, extent_of(frame, local, d));
  }
  return bytes;
}

/// Puts each unit's memos after `total` bytes, and returns the new total.
Value* lay_out_memos(Frame& frame, Value* scratch, Value* total) {
  for (const Unit& unit : frame.model.units) {
    if (!unit.memo_bytes)
      continue;
    Place place{scratch ? frame.builder.CreatePtrAdd(scratch, total) : nullptr};
    Value* bytes = frame.word(unit.memo_bytes);
    const std::vector<Span> box =
        frame.expressions.box(unit.domain.remove_divs().coalesce(), frame.known.context);
    for (const Span& span : reverse(box)) {
      place.origins.insert(place.origins.begin(), span.first);
      place.strides.insert(place.strides.begin(), bytes);
      bytes = times(frame, bytes, span.count);
    }
    frame.known.places[memos_of(frame.model, unit)] = std::move(place);
    total = plus(frame, total, bytes);
  }
  return total;
}

/// Returns the size of all the buffers.
Value* lay_out_buffers(Frame& frame, Value* scratch, Value* threads) {
  const Nest& nest = frame.model.nest;
  Value* total = frame.word(0);
  for (const Buffer& buffer : frame.output.buffers) {
    const std::optional<Local>& local = buffer.local;
    if (local && any_of(local->limits, needs_box) && !frame.known.boxes.contains(local->array))
      frame.known.boxes[local->array] = frame.expressions.box(
          footprint(nest, local->array, [](const Access&) { return true; }).remove_divs().coalesce(),
          nest.context);
    Place unused;
    Value* bytes = local ? lay_out(frame, *local, unused) : frame.word(buffer.bytes);
    bytes = frame.builder.CreateAnd(plus(frame, bytes, frame.word(cache_line - 1)), frame.word(-cache_line));
    if (scratch)
      frame.known.buffers.emplace_back(frame.builder.CreatePtrAdd(scratch, total),
                                       buffer.for_each_worker ? bytes : frame.word(0));
    total = plus(frame, total, buffer.for_each_worker ? times(frame, bytes, threads) : bytes);
  }
  return lay_out_memos(frame, scratch, total);
}

Place place_in_memory(Frame& frame, const Array& array) {
  Place place{from_word(frame.builder, frame.input(*array.address), frame.builder.getPtrTy())};
  place.origins.assign(array.rank, frame.word(0));
  place.strides.assign(array.rank, frame.word(array.element_size));
  for (unsigned d = array.rank - 1; d-- > 0;)
    place.strides[d] =
        array.strides
            ? frame.input(*array.strides + d)
            : frame.builder.CreateMul(place.strides[d + 1], frame.expressions.word(frame.expressions.evaluate(
                                                                array.rows[d], frame.known.context)));
  return place;
}

} // namespace

void bind_local(Frame& frame, const Local& local) {
  Place place;
  Value* bytes = lay_out(frame, local, place);
  place.origins.assign(local.limits.size(), nullptr);
  for (unsigned d : local.layout)
    place.origins[d] = origin_of(frame, local, d);
  if (local.buffer) {
    place.base = frame.buffer(*local.buffer);
  } else {
    place.base =
        new_local(frame.builder, frame.builder.getInt8Ty(), cast<ConstantInt>(bytes)->getZExtValue());
    cast<AllocaInst>(place.base)->setAlignment(Align(16));
  }
  if (frame.parallel_group)
    frame.reused.insert(local.array);
  frame.known.places[local.array] = std::move(place);
}

Function* emit_run(Output& output, const Node& root, const Twine& name) {
  IRBuilder<> types(output.module.getContext());
  Frame frame(output, name, types.getVoidTy(), SmallVector<Type*>(output.trying ? 4 : 2, types.getPtrTy()));
  if (output.trying) {
    frame.known.written = frame.function->getArg(2);
    frame.known.failed = frame.function->getArg(3);
  }
  frame.known.inputs = frame.function->getArg(0);
  frame.known.team = frame.function->getArg(1);
  frame.load_inputs();
  for (auto [index, array] : enumerate(output.model.nest.arrays))
    if (array.address && array.role != ArrayRole::watched)
      frame.known.places[index] = place_in_memory(frame, array);
  Value* threads = frame.builder.CreateLoad(
      types.getInt64Ty(), field_at(frame.builder, frame.known.team, offsetof(abi::Team, threads)));
  lay_out_buffers(frame, load_pointer(frame.builder, frame.known.team, offsetof(abi::Team, scratch)),
                  threads);
  emit_node(frame, root);
  frame.builder.CreateRetVoid();
  return frame.finish();
}

Function* emit_scratch_bytes(Output& output, const Twine& name) {
  IRBuilder<> types(output.module.getContext());
  Frame frame(output, name, types.getInt64Ty(), {types.getPtrTy(), types.getInt64Ty()});
  frame.function->removeFnAttr(Attribute::NoInline);
  frame.known.inputs = frame.function->getArg(0);
  frame.load_inputs();
  frame.builder.CreateRet(lay_out_buffers(frame, nullptr, frame.function->getArg(1)));
  return frame.finish();
}

} // namespace perch::compiler::cpu
