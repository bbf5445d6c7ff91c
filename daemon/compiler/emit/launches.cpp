#include "daemon/compiler/emit/launches.h"

#include "daemon/compiler/emit/grid.h"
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
    multiprocessors_ =
        call_runtime(builder_, offsetof(abi::Runtime, multiprocessors), builder_.getInt64Ty(), {call_.call});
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

  Value* argument(const KernelParameter& parameter, const Grid& grid) {
    using enum KernelParameter::Kind;
    switch (parameter.kind) {
    case input:
      return load(call_.inputs, parameter.index * sizeof(std::uint64_t));
    case host_counter:
      return expressions_.word(expressions_.named('h', parameter.index));
    case first:
      return grid.box[parameter.index].first;
    case extent:
      return grid.box[parameter.index].count;
    case shares:
      return grid.shares;
    case device:
      return load(call_.arrays.at(parameter.index).array, offsetof(abi::Array, device));
    case mask:
      return load(call_.arrays.at(parameter.index).array, offsetof(abi::Array, mask));
    case unused:
      return builder_.getInt64(0);
    case stride:
      break;
    }
    return load(call_.arrays.at(parameter.index).dimensions,
                parameter.dimension * sizeof(abi::Dimension) + offsetof(abi::Dimension, device_stride));
  }

  Value* is_narrow_enough(const DeviceKernel& function, const Grid& grid) {
    Value* all = builder_.getTrue();
    auto require = [&](Value* value) {
      Value* raised = builder_.CreateAdd(value, builder_.getInt64(narrow_limit));
      all = builder_.CreateAnd(builder_.CreateICmpULE(raised, builder_.getInt64(2 * narrow_limit)), all);
    };
    for (const KernelParameter& parameter : function.narrowed) {
      require(argument(parameter, grid));
      if (parameter.kind == KernelParameter::Kind::first)
        require(builder_.CreateAdd(grid.box[parameter.index].first, grid.box[parameter.index].count));
    }
    return all;
  }

  void queue(unsigned index, ArrayRef<Span> points, const Grid& grid) {
    SmallVector<Value*> extents;
    for (unsigned d = 0; d < 3; ++d)
      extents.push_back(d < points.size() ? points[d].count : builder_.getInt64(1));
    SmallVector<Value*> own;
    for (const KernelParameter& parameter : kernels_[index].parameters)
      own.push_back(argument(parameter, grid));
    SmallVector<Value*> arguments{call_.call, builder_.getInt64(index), words(extents)};
    if (!grid.blocks.empty())
      arguments.push_back(words(grid.blocks));
    arguments.push_back(words(own));
    std::size_t entry =
        grid.blocks.empty() ? offsetof(abi::Runtime, launch) : offsetof(abi::Runtime, launch_blocks);
    Value* queued = call_runtime(builder_, entry, builder_.getInt64Ty(), arguments);
    BasicBlock* next = new_block(builder_, "launched");
    builder_.CreateCondBr(builder_.CreateIsNotNull(queued), next, finish_);
    builder_.SetInsertPoint(next);
  }

  /// Launches the first of the variants from `index` to `last` that suits the points.
  void launch_one_of(unsigned index, unsigned last, ArrayRef<Span> points) {
    const Kernel& kernel = plan_.kernels[kernels_[index].kernel];
    Grid grid =
        grid_for(builder_, kernel, kernel.variants[kernels_[index].variant], points, multiprocessors_);
    auto this_one = [&] {
      queue(index, points, grid);
      if (!kernel.accumulators.empty())
        emit_if(builder_, builder_.CreateICmpSGT(grid.shares, builder_.getInt64(1)),
                [&] { queue(last + 1, points, grid_to_combine(builder_, kernel, grid)); });
    };
    if (index == last)
      return this_one();
    emit_if(builder_, builder_.CreateAnd(grid.suits, is_narrow_enough(kernels_[index], grid)), this_one,
            [&] { launch_one_of(index + 1, last, points); });
  }

  void launch(unsigned index, ArrayRef<Integer> counters) {
    const Kernel& kernel = plan_.kernels[index];
    for (auto [d, counter] : enumerate(counters))
      expressions_.bind('h', d, counter);
    std::vector<Span> box =
        expressions_.box(bind_leading(kernel.points, kernel.host_depth(), "h"), nest_.context);
    unsigned last = first_variant(kernels_, index + 1) - (kernel.accumulators.empty() ? 1 : 2);
    emit_if(builder_, box.empty() ? builder_.getTrue() : builder_.CreateIsNotNull(box.front().count),
            [&] { launch_one_of(first_variant(kernels_, index), last, box); });
  }

  const Nest& nest_;
  const Plan& plan_;
  ArrayRef<DeviceKernel> kernels_;
  const BegunCall& call_;
  Expressions& expressions_;
  IRBuilder<>& builder_;
  BasicBlock* finish_;
  Value* multiprocessors_ = nullptr;
};

} // namespace

void emit_launches(const Nest& nest, const Plan& plan, ArrayRef<DeviceKernel> kernels, const BegunCall& call,
                   Expressions& expressions) {
  LaunchEmitter(nest, plan, kernels, call, expressions).run();
}

} // namespace perch::compiler
