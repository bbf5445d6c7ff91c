#include "daemon/compiler/emit/host.h"

#include "daemon/compiler/emit/launches.h"
#include "daemon/compiler/emit/runtime.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned index_operations = 2; // What a loop adds to each instance of a statement.

class RegionEmitter {
public:
  RegionEmitter(const Nest& nest, const Site& site, const Plan& plan, ArrayRef<DeviceKernel> kernels)
      : nest_(nest), site_(site), plan_(plan), kernels_(kernels), builder_(site.code->getContext()),
        expressions_(builder_, [this](char, unsigned p) {
          return parameter_value(nest_.parameters[p], input(nest_.parameters[p].input));
        }) {}

  Function* run(unsigned region) {
    auto* type = FunctionType::get(builder_.getInt64Ty(),
                                   site_.bind->getFunctionType()->params().drop_front(2), false);
    Function* function =
        Function::Create(type, GlobalValue::ExternalLinkage, "perch.region." + Twine(region), *site_.code);
    function->setDoesNotThrow();
    function->addFnAttr(Attribute::NoInline);
    function->addFnAttr(generated_attribute);
    site_.bind->addFnAttr(generated_attribute);
    site_.bind->addFnAttr(Attribute::AlwaysInline);
    builder_.SetInsertPoint(BasicBlock::Create(function->getContext(), "entry", function));
    region_ = load_pointer(builder_, header_field(builder_, offsetof(abi::Header, regions)),
                           region * sizeof(void*));
    require(builder_.CreateIsNotNull(
        call_runtime(builder_, offsetof(abi::Runtime, enter), builder_.getInt64Ty(), {region_})));

    inputs_ = new_local(builder_, builder_.getInt64Ty(), nest_.inputs);
    SmallVector<Value*> arguments{runtime_entry(builder_, offsetof(abi::Runtime, peek)), inputs_};
    append_range(arguments, make_pointer_range(function->args()));
    builder_.CreateCall(site_.bind, arguments);
    guard();

    Value* work = describe_work();
    call_ = call_runtime(builder_, offsetof(abi::Runtime, begin), builder_.getPtrTy(),
                         {region_, describe_arrays(), work});
    require(builder_.CreateIsNotNull(call_));
    emit_launches(nest_, plan_, kernels_, {call_, inputs_, arrays_}, expressions_);
    Value* outcome = call_runtime(builder_, offsetof(abi::Runtime, finish), builder_.getInt64Ty(), {call_});
    Value* verifies = builder_.CreateICmpEQ(outcome, word(abi::Outcome::verify));
    builder_.CreateRet(builder_.CreateSelect(verifies, to_word(builder_, call_), outcome));
    return function;
  }

private:
  Value* word(auto enumerator) { return builder_.getInt64(static_cast<std::uint64_t>(enumerator)); }
  Value* load(Value* base, std::size_t offset) {
    return builder_.CreateLoad(builder_.getInt64Ty(), field_at(builder_, base, offset));
  }
  void store(Value* base, std::size_t offset, Value* value) {
    builder_.CreateStore(value, field_at(builder_, base, offset));
  }
  Value* input(unsigned index) { return load(inputs_, index * sizeof(std::uint64_t)); }

  template <typename Struct>
  Value* new_structs(std::size_t number) {
    return new_local(builder_, builder_.getInt64Ty(), number * sizeof(Struct) / sizeof(std::uint64_t));
  }

  /// Goes back to the original nest unless the condition holds.
  void require(Value* condition, std::optional<abi::Guard> why = {}) {
    BasicBlock* passed = new_block(builder_, "passed");
    BasicBlock* failed = new_block(builder_, "failed");
    builder_.CreateCondBr(condition, passed, failed);
    builder_.SetInsertPoint(failed);
    if (why)
      call_runtime(builder_, offsetof(abi::Runtime, decline), builder_.getVoidTy(), {region_, word(*why)});
    builder_.CreateRet(word(abi::Outcome::failed));
    builder_.SetInsertPoint(passed);
  }

  void guard() {
    // The ranges come first, because all later arithmetic relies on them.
    Value* in_range = builder_.getTrue();
    for (const Parameter& parameter : nest_.parameters) {
      Value* value = input(parameter.input);
      Value* narrowed = builder_.CreateSExt(builder_.CreateTrunc(value, builder_.getIntNTy(parameter.bits)),
                                            value->getType());
      in_range = builder_.CreateAnd(in_range, builder_.CreateICmpEQ(narrowed, value));
    }
    require(in_range, abi::Guard::assumption);

    isl::set ranges = parameter_ranges(nest_);
    for (const EarlyLoad& load : nest_.early_loads) {
      Value* needed = expressions_.contains(load.needed, ranges);
      require(builder_.CreateNot(builder_.CreateAnd(needed, builder_.CreateIsNotNull(input(load.failed)))),
              abi::Guard::unreadable);
    }
    require(expressions_.contains(nest_.required, ranges), abi::Guard::assumption);
    require(builder_.CreateNot(expressions_.contains(nest_.excluded, ranges)), abi::Guard::assumption);
  }

  Value* real(double value) { return ConstantFP::get(builder_.getDoubleTy(), value); }

  Value* volume(ArrayRef<Span> box) {
    Value* product = real(1);
    for (const Span& span : box)
      product = builder_.CreateFMul(product, builder_.CreateSIToFP(span.count, builder_.getDoubleTy()));
    return product;
  }

  /// Turns away a call that has too little.
  Value* describe_work() {
    Value* all = new_structs<abi::Work>(kernels_.size());
    builder_.CreateMemSet(all, builder_.getInt8(0), kernels_.size() * sizeof(abi::Work), Align(1));
    Value* total = real(0);
    for (auto [index, kernel] : enumerate(plan_.kernels)) {
      Value* operations = real(0);
      for (unsigned s : kernel.statements) {
        const Statement& statement = nest_.statements[s];
        Value* instances = volume(expressions_.box(statement.domain.remove_divs().coalesce(), nest_.context));
        operations = builder_.CreateFAdd(
            operations, builder_.CreateFMul(instances, real(statement.operations + index_operations)));
      }
      std::vector<Span> points = expressions_.box(kernel.points, nest_.context);
      Value* work = field_at(builder_, all, first_variant(kernels_, index) * sizeof(abi::Work));
      store(work, offsetof(abi::Work, launches), volume(ArrayRef(points).take_front(kernel.host_depth())));
      store(work, offsetof(abi::Work, threads), volume(ArrayRef(points).drop_front(kernel.host_depth())));
      store(work, offsetof(abi::Work, operations), operations);
      total = builder_.CreateFAdd(total, operations);
    }
    require(builder_.CreateFCmpOGE(total, real(plan_.fewest_operations)), abi::Guard::too_small);
    return all;
  }

  Value* describe_dimensions(const Array& array, const Placement& placement) {
    Value* all = new_structs<abi::Dimension>(array.rank);
    auto store_box = [&](std::size_t field, const isl::set& set) {
      for (auto [d, span] : enumerate(expressions_.box(set, nest_.context))) {
        std::size_t at = d * sizeof(abi::Dimension) + field;
        store(all, at + offsetof(abi::Span, first), span.first);
        store(all, at + offsetof(abi::Span, count), span.count);
      }
    };
    store_box(offsetof(abi::Dimension, held), placement.held);
    store_box(offsetof(abi::Dimension, sent), placement.sent);
    store_box(offsetof(abi::Dimension, written), placement.written);

    Value* stride = builder_.getInt64(array.element_size);
    for (unsigned d = array.rank; d-- > 0;) {
      store(all, d * sizeof(abi::Dimension) + offsetof(abi::Dimension, host_stride), stride);
      if (d > 0 && array.address)
        stride = builder_.CreateMul(
            stride, expressions_.word(expressions_.evaluate(array.rows[d - 1], nest_.context)));
    }
    return all;
  }

  Value* describe_arrays() {
    Value* all =
        new_structs<abi::Array>(count_if(plan_.placements, [](const Placement& p) { return p.on_device; }));
    for (auto [index, placement] : enumerate(plan_.placements)) {
      if (!placement.on_device)
        continue;
      Array array = index < nest_.arrays.size() ? nest_.arrays[index] : Array{.role = ArrayRole::scratch};
      Value* own = field_at(builder_, all, arrays_.size() * sizeof(abi::Array));
      Value* dimensions = describe_dimensions(array, placement);
      store(own, offsetof(abi::Array, host), array.address ? input(*array.address) : builder_.getInt64(0));
      store(own, offsetof(abi::Array, dimensions), dimensions);
      arrays_[index] = {own, dimensions};
    }
    return all;
  }

  const Nest& nest_;
  const Site& site_;
  const Plan& plan_;
  ArrayRef<DeviceKernel> kernels_;
  IRBuilder<> builder_;
  Expressions expressions_;
  Value* region_ = nullptr;
  Value* inputs_ = nullptr;
  Value* call_ = nullptr;
  std::map<unsigned, ArrayDescriptor> arrays_;
};

} // namespace

Function* emit_region(const Nest& nest, const Site& site, const Plan& plan, unsigned region,
                      ArrayRef<DeviceKernel> kernels) {
  return RegionEmitter(nest, site, plan, kernels).run(region);
}

} // namespace perch::compiler
