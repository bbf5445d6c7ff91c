#include "daemon/compiler/emit/launches.h"

#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/walker.h"

using namespace llvm;

namespace perch::compiler {
namespace {

/// { K1[h0] -> [0, h0, 1] }: the launches, in order. Between the counters stand positions in loop bodies.
isl::union_map launch_order(const Nest& nest, const Plan& plan) {
  unsigned depth = std::ranges::max(plan.kernels, {}, &Kernel::host_depth).host_depth();
  isl::union_map order = isl::union_map::empty(nest.isl.get());
  for (auto [index, kernel] : enumerate(plan.kernels)) {
    isl::set launches = keep_dimensions(kernel.points, 0, kernel.host_depth())
                            .remove_divs()
                            .set_tuple_id(numbered(nest.isl.get(), "K", index));
    isl::map time = isl::map::from_domain(launches);
    auto append = [&](const isl::pw_aff& value) {
      time = time.flat_range_product(isl::map::from_pw_aff(value));
    };
    for (unsigned d = 0; d < kernel.host_depth(); ++d) {
      auto first_in_loop = find_if(
          plan.kernels, [&](const Kernel& k) { return is_contained(k.host_loops, kernel.host_loops[d]); });
      append(constant_on(launches.space(), first_in_loop - plan.kernels.begin()));
      append(variable_on(launches.space(), d));
    }
    for (unsigned d = 2 * kernel.host_depth(); d <= 2 * depth; ++d)
      append(constant_on(launches.space(), static_cast<long>(index)));
    order = order.unite(time);
  }
  return checked(order);
}

class LaunchEmitter {
public:
  LaunchEmitter(const Nest& nest, const Plan& plan, ArrayRef<DeviceKernel> kernels, const BegunCall& call,
                Expressions& expressions)
      : nest_(nest), plan_(plan), kernels_(kernels), call_(call), expressions_(expressions),
        builder_(expressions.builder()), finish_(new_block(builder_, "finish")) {}

  void run() {
    isl::union_map order = launch_order(nest_, plan_);
    walk(build_in(nest_.context, order.space()).node_from_schedule_map(order), expressions_,
         [&](unsigned kernel, ArrayRef<Integer> counters) { launch(kernel, counters); });
    builder_.CreateBr(finish_);
    builder_.SetInsertPoint(finish_);
  }

private:
  Value* load(Value* base, std::size_t offset) {
    return builder_.CreateLoad(builder_.getInt64Ty(), field_at(builder_, base, offset));
  }

  Value* words(ArrayRef<Value*> values) {
    Value* all = new_local(builder_, builder_.getInt64Ty(), values.size());
    for (auto [i, value] : enumerate(values))
      builder_.CreateStore(value, word_at(builder_, all, i));
    return all;
  }

  Value* argument(const KernelParameter& parameter, ArrayRef<Integer> counters, ArrayRef<Span> box) {
    using enum KernelParameter::Kind;
    switch (parameter.kind) {
    case input:
      return load(call_.inputs, parameter.index * sizeof(std::uint64_t));
    case host_counter:
      return expressions_.word(counters[parameter.index]);
    case first:
      return box[parameter.index].first;
    case extent:
      return box[parameter.index].count;
    case device:
      return load(call_.arrays.at(parameter.index).array, offsetof(abi::Array, device));
    case mask:
      return load(call_.arrays.at(parameter.index).array, offsetof(abi::Array, mask));
    case stride:
      break;
    }
    return load(call_.arrays.at(parameter.index).dimensions,
                parameter.dimension * sizeof(abi::Dimension) + offsetof(abi::Dimension, device_stride));
  }

  void launch(unsigned index, ArrayRef<Integer> counters) {
    const Kernel& kernel = plan_.kernels[index];
    for (auto [d, counter] : enumerate(counters))
      expressions_.bind("h" + std::to_string(d), counter);
    std::vector<Span> box =
        expressions_.box(bind_leading(kernel.points, kernel.host_depth(), "h"), nest_.context);

    emit_if(builder_, box.empty() ? builder_.getTrue() : builder_.CreateIsNotNull(box.front().count), [&] {
      SmallVector<Value*> extents;
      for (unsigned d = 0; d < 3; ++d)
        extents.push_back(d < box.size() ? box[d].count : builder_.getInt64(1));
      SmallVector<Value*> arguments;
      for (const KernelParameter& parameter : kernels_[index].parameters)
        arguments.push_back(argument(parameter, counters, box));
      Value* queued = call_runtime(builder_, offsetof(abi::Runtime, launch), builder_.getInt64Ty(),
                                   {call_.call, builder_.getInt64(index), words(extents), words(arguments)});
      BasicBlock* next = new_block(builder_, "launched");
      builder_.CreateCondBr(builder_.CreateIsNotNull(queued), next, finish_);
      builder_.SetInsertPoint(next);
    });
  }

  const Nest& nest_;
  const Plan& plan_;
  ArrayRef<DeviceKernel> kernels_;
  const BegunCall& call_;
  Expressions& expressions_;
  IRBuilder<>& builder_;
  BasicBlock* finish_;
};

} // namespace

void emit_launches(const Nest& nest, const Plan& plan, ArrayRef<DeviceKernel> kernels, const BegunCall& call,
                   Expressions& expressions) {
  LaunchEmitter(nest, plan, kernels, call, expressions).run();
}

} // namespace perch::compiler
