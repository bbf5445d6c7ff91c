// A reduction's threads each gather a partial result. Where x is reduced, a warp combines its lanes' by
// shuffles, or in OpenCL through local memory. What is left of an element are its *shares*. A single share
// goes straight into the element. Several go to scratch memory, and a second kernel combines them in a fixed
// order, so a floating-point sum is the same from run to run, as it would not be with atomics.

#include "daemon/compiler/emit/device/partials.h"

#include "daemon/compiler/emit/device/coordinates.h"
#include "daemon/compiler/emit/device/forms.h"
#include "daemon/compiler/emit/walker.h"
#include "daemon/compiler/nest/update.h"

#include <llvm/IR/IntrinsicsNVPTX.h>

using namespace llvm;

namespace perch::compiler {
namespace {

using Kind = KernelParameter::Kind;

Value* shuffle(IRBuilder<>& builder, Value* value, unsigned distance) {
  auto exchange = [&](Value* word) {
    Value* half =
        builder.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_bfly_i32,
                                {builder.getInt32(~0U), builder.CreateTrunc(word, builder.getInt32Ty()),
                                 builder.getInt32(distance), builder.getInt32(warp_threads - 1)});
    return builder.CreateZExt(half, builder.getInt64Ty());
  };
  Value* own = to_word(builder, value);
  Value* other = exchange(own);
  if (value->getType()->getPrimitiveSizeInBits() > 32)
    other = builder.CreateOr(builder.CreateShl(exchange(builder.CreateLShr(own, 32)), 32), other);
  return from_word(builder, other, value->getType());
}

/// A partial result. `updated` is a byte, or null if the accumulator is certain.
struct Share {
  Value* value;
  Value* updated;
};

Share load(IRBuilder<>& builder, const Accumulator& accumulator, Partial from) {
  return {builder.CreateLoad(accumulator.type, from.value),
          accumulator.certain ? nullptr : builder.CreateLoad(builder.getInt8Ty(), from.mask)};
}

void store(IRBuilder<>& builder, Share share, Partial to) {
  builder.CreateStore(share.value, to.value);
  if (share.updated)
    builder.CreateStore(share.updated, to.mask);
}

Share joined(IRBuilder<>& builder, const Accumulator& accumulator, Share a, Share b) {
  return {combine(builder, accumulator.op, a.value, b.value),
          a.updated ? builder.CreateOr(a.updated, b.updated) : nullptr};
}

Value* wide(DeviceFunction& f, Value* value) {
  return f.builder.CreateZExt(value, f.builder.getInt64Ty());
}

Value* lane(DeviceFunction& f) {
  return f.builder.CreateURem(wide(f, f.thread(0)), f.builder.getInt64(warp_threads));
}

/// The first lane reads the others' words, in a fixed order.
Value* gather_lanes(DeviceFunction& f, Update::Operator op, Value* own) {
  IRBuilder<>& builder = f.builder;
  Type* word = builder.getInt64Ty();
  Value* place = builder.CreateGEP(word, f.shared_memory(), f.thread_in_block());
  Value* all = new_local(builder, own->getType());
  builder.CreateStore(own, all);
  builder.CreateStore(to_word(builder, own), place);
  f.barrier();
  emit_if(builder, builder.CreateIsNull(lane(f)), [&] {
    Value* one = builder.getInt32(1);
    emit_loop(builder, one, builder.getInt32(warp_threads - 1), one, [&](Value* other) {
      Value* next =
          from_word(builder, builder.CreateLoad(word, builder.CreateGEP(word, place, other)), own->getType());
      builder.CreateStore(combine(builder, op, builder.CreateLoad(own->getType(), all), next), all);
    });
  });
  f.barrier();
  return builder.CreateLoad(own->getType(), all);
}

/// The whole block must come here together. The result is for each warp's first lane.
Share combine_lanes(DeviceFunction& f, const Accumulator& accumulator, Share share) {
  if (f.variant.exchanges)
    return {gather_lanes(f, accumulator.op, share.value),
            share.updated ? gather_lanes(f, Update::Operator::bit_or, share.updated) : nullptr};
  for (unsigned distance = warp_threads / 2; distance > 0; distance /= 2)
    share = joined(f.builder, accumulator, share,
                   {shuffle(f.builder, share.value, distance),
                    share.updated ? shuffle(f.builder, share.updated, distance) : nullptr});
  return share;
}

/// Among all the launch's threads along the dimension.
Value* position(DeviceFunction& f, unsigned d) {
  Value* before = f.builder.CreateMul(wide(f, f.block(d)), f.builder.getInt64(f.variant.block()[d]));
  return f.builder.CreateAdd(before, wide(f, f.thread(d)));
}

/// Binds [h, t] as k0, k1, and so on. No accumulator's element depends on the reduced dimensions.
void bind_kept_point(DeviceFunction& f) {
  unsigned host_depth = f.kernel.host_depth();
  for (unsigned d = 0; d < host_depth; ++d)
    f.expressions.bind('k', d, f.expressions.named('h', d));
  for (unsigned d = 0; d < f.kernel.dimensions; ++d)
    f.expressions.bind('k', host_depth + d,
                       f.kernel.reduced[d] ? f.expressions.constant(0)
                                           : f.expressions.named(of_thread.point, d));
}

Value* is_updated(DeviceFunction& f, const Accumulator& accumulator) {
  return f.expressions.contains(bind_all(accumulator.element.domain(), "k"), f.nest.context);
}

void update_element(DeviceFunction& f, const Accumulator& accumulator, Share share) {
  isl::pw_multi_aff element = checked(accumulator.element.as_pw_multi_aff());
  const ArrayInfo& info = f.plan.placements[accumulator.array].info;
  SmallVector<Integer> subscripts;
  for (unsigned d = 0; d < info.rank; ++d)
    subscripts.push_back(
        f.expressions.evaluate(bind_arguments(element.at(static_cast<int>(d)), "k"), f.nest.context));
  auto [statement, index] = accumulator.accesses.back();
  const Access& write = f.nest.statements[statement].accesses[index];
  Align alignment(MinAlign(info.alignment, info.element_size));
  Value* address = f.address(accumulator.array, subscripts);
  emit_if(f.builder, share.updated ? f.builder.CreateIsNotNull(share.updated) : f.builder.getTrue(), [&] {
    Value* old = f.builder.CreateAlignedLoad(accumulator.type, address, alignment);
    f.builder.CreateAlignedStore(combine(f.builder, accumulator.op, old, share.value), address, alignment);
    if (info.masked)
      f.builder.CreateAlignedStore(f.builder.getInt(APInt::getAllOnes(8 * write.width)),
                                   f.address(accumulator.array, subscripts, true), Align(1));
  });
}

/// The shares of one kept point are adjacent. `slot` counts those points.
Partial share_address(DeviceFunction& f, std::size_t accumulator, Value* slot, Value* share) {
  IRBuilder<>& builder = f.builder;
  Value* index = builder.CreateAdd(builder.CreateMul(slot, f.parameter({Kind::shares})), share);
  index = builder.CreateAdd(index, builder.getInt64(accumulator * partial_slots * 2));
  auto scratch = static_cast<unsigned>(f.nest.arrays.size());
  Value* value = builder.CreateGEP(builder.getInt64Ty(), f.parameter({Kind::device, scratch}), index);
  return {value, word_at(builder, value, partial_slots)};
}

} // namespace

std::vector<Partial> new_partials(DeviceFunction& f) {
  std::vector<Partial> partials;
  partials.reserve(f.kernel.accumulators.size());
  for (const Accumulator& accumulator : f.kernel.accumulators)
    partials.push_back({new_local(f.builder, accumulator.type), new_local(f.builder, accumulator.type)});
  return partials;
}

void reset_partials(DeviceFunction& f, ArrayRef<Partial> partials) {
  for (auto [accumulator, partial] : zip_equal(f.kernel.accumulators, partials))
    store(f.builder, {identity(accumulator.op, accumulator.type), f.builder.getInt8(0)}, partial);
}

void deliver_partials(DeviceFunction& f, ArrayRef<Partial> partials) {
  IRBuilder<>& builder = f.builder;
  Value* slot = builder.getInt64(0);
  Value* share = builder.getInt64(0);
  for (unsigned d = f.kernel.dimensions; d-- > 0;)
    if (f.kernel.reduced[d]) {
      unsigned together = d == 0 ? warp_threads : 1;
      Value* shares =
          builder.CreateMul(wide(f, f.blocks(d)), builder.getInt64(f.variant.block()[d] / together));
      share = builder.CreateAdd(builder.CreateMul(share, shares),
                                builder.CreateUDiv(position(f, d), builder.getInt64(together)));
    } else {
      Integer offset = f.expressions.add(f.expressions.named(of_thread.point, d), f.first(d), -1);
      slot = builder.CreateAdd(builder.CreateMul(slot, f.parameter({Kind::extent, d})),
                               f.expressions.word(offset));
    }
  bind_kept_point(f);

  for (auto [index, accumulator, partial] : enumerate(f.kernel.accumulators, partials)) {
    Share value = load(builder, accumulator, partial);
    Value* delivers = is_updated(f, accumulator);
    if (f.kernel.reduced[0]) {
      value = combine_lanes(f, accumulator, value);
      delivers = builder.CreateAnd(delivers, builder.CreateIsNull(lane(f)));
    }
    emit_if(builder, delivers, [&] {
      emit_if(
          builder, builder.CreateICmpEQ(f.parameter({Kind::shares}), builder.getInt64(1)),
          [&] { update_element(f, accumulator, value); },
          [&] { store(builder, value, share_address(f, index, slot, share)); });
    });
  }
}

// A warp takes each kept point.
void emit_combine(DeviceFunction& f) {
  IRBuilder<>& builder = f.builder;
  Value* slot = builder.CreateUDiv(position(f, 0), builder.getInt64(warp_threads));
  Value* rest = slot;
  for (unsigned d = 0; d < f.kernel.dimensions; ++d)
    if (!f.kernel.reduced[d]) {
      Value* extent = f.parameter({Kind::extent, d});
      f.expressions.bind(of_thread.point, d, f.point_at(d, builder.CreateURem(rest, extent)));
      rest = builder.CreateUDiv(rest, extent);
    }
  bind_kept_point(f);

  std::vector<Partial> partials = new_partials(f);
  reset_partials(f, partials);
  for (auto [index, accumulator, partial] : enumerate(f.kernel.accumulators, partials)) {
    Value* wanted = builder.CreateAnd(is_updated(f, accumulator), builder.CreateIsNull(rest));
    emit_if(builder, wanted, [&] {
      Value* last = builder.CreateSub(f.parameter({Kind::shares}), builder.getInt64(1));
      emit_loop(builder, lane(f), last, builder.getInt64(warp_threads), [&](Value* share) {
        Share next = load(builder, accumulator, share_address(f, index, slot, share));
        store(builder, joined(builder, accumulator, load(builder, accumulator, partial), next), partial);
      });
    });
    Share all = combine_lanes(f, accumulator, load(builder, accumulator, partial));
    emit_if(builder, builder.CreateAnd(wanted, builder.CreateIsNull(lane(f))),
            [&] { update_element(f, accumulator, all); });
  }
}

} // namespace perch::compiler
