#include "daemon/compiler/emit/host.h"

#include "daemon/compiler/emit/counts.h"
#include "daemon/compiler/emit/gate.h"
#include "daemon/compiler/emit/launches.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/samples.h"
#include "daemon/compiler/emit/walker.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/vary/pick.h"

using namespace llvm;

namespace perch::compiler {
namespace {

class RegionEmitter {
public:
  RegionEmitter(const Nest& nest, const Site& site, const Routes& routes, RegionInfo& info)
      : nest_(nest), site_(site), plan_(routes.plan), kernels_(routes.kernels), cpu_(routes.cpu), info_(info),
        builder_(site.code->getContext()), expressions_(builder_, [this](char, unsigned p) {
          Value* word = counts_.parameters.emplace_back(input(nest_.parameters[p].input), p).first;
          return parameter_value(nest_.parameters[p], word);
        }) {}

  Function* run() {
    auto* type = FunctionType::get(builder_.getInt64Ty(),
                                   site_.bind->getFunctionType()->params().drop_front(2), false);
    Function* function = Function::Create(type, GlobalValue::InternalLinkage, "perch.routes", *site_.code);
    function->setDoesNotThrow();
    function->addFnAttr(Attribute::NoInline);
    function->addFnAttr(apart_attribute);
    function->addFnAttr(generated_attribute);
    site_.bind->addFnAttr(generated_attribute);
    site_.bind->addFnAttr(Attribute::AlwaysInline);
    builder_.SetInsertPoint(BasicBlock::Create(function->getContext(), "entry", function));
    region_ = region_handle(builder_);
    require(builder_.CreateIsNotNull(
        call_runtime(builder_, offsetof(abi::Runtime, enter), builder_.getInt64Ty(), {region_})));

    // The original then brings back all that is kept.
    if (nest_.roams)
      require(builder_.CreateNot(is_keeping(builder_)), abi::Guard::kept);

    inputs_ = new_local(builder_, builder_.getInt64Ty(), nest_.inputs);
    SmallVector<Value*> arguments{runtime_entry(builder_, offsetof(abi::Runtime, peek)), inputs_};
    append_range(arguments, make_pointer_range(function->args()));
    builder_.CreateCall(site_.bind, arguments);
    guard();
    emit_pick(nest_, expressions_, region_, inputs_);

    Value* offer = describe_offer();
    Value* outcome =
        call_runtime(builder_, offsetof(abi::Runtime, route), builder_.getInt64Ty(), {region_, offer});
    Value* call = load_pointer(builder_, offer, offsetof(abi::Offer, call));
    if (!kernels_.empty())
      launch_if(builder_.CreateICmpEQ(outcome, word(abi::Outcome::launch)), call);
    leave(outcome, call);
    return function;
  }

  const Counts& counts() const { return counts_; }

private:
  Value* word(auto enumerator) { return builder_.getInt64(static_cast<std::uint64_t>(enumerator)); }
  Value* real(double value) { return ConstantFP::get(builder_.getDoubleTy(), value); }
  void store(Value* base, std::size_t offset, Value* value) {
    builder_.CreateStore(value, field_at(builder_, base, offset));
  }
  Value* input(unsigned index) {
    return builder_.CreateLoad(builder_.getInt64Ty(), word_at(builder_, inputs_, index));
  }

  template <typename Struct>
  Value* new_structs(std::size_t number) {
    return new_local(builder_, builder_.getInt64Ty(), number * sizeof(Struct) / sizeof(std::uint64_t));
  }

  void leave(Value* outcome, Value* call) {
    Value* verifies = builder_.CreateICmpEQ(outcome, word(abi::Outcome::verify));
    builder_.CreateRet(builder_.CreateSelect(verifies, to_word(builder_, call), outcome));
  }

  void launch_if(Value* condition, Value* call) {
    BasicBlock* on_gpu = new_block(builder_, "on_gpu");
    BasicBlock* elsewhere = new_block(builder_, "elsewhere");
    builder_.CreateCondBr(condition, on_gpu, elsewhere);
    builder_.SetInsertPoint(on_gpu);
    emit_launches(nest_, plan_, kernels_, {call, inputs_, arrays_}, expressions_);
    leave(call_runtime(builder_, offsetof(abi::Runtime, finish), builder_.getInt64Ty(), {call}), call);
    builder_.SetInsertPoint(elsewhere);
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
    for (unsigned veto : nest_.vetoes)
      in_range = builder_.CreateAnd(in_range, builder_.CreateIsNull(input(veto)));
    require(in_range, abi::Guard::assumption);

    isl::set ranges = parameter_ranges(nest_);
    for (const EarlyLoad& load : nest_.early_loads) {
      Value* needed = expressions_.contains(load.needed, ranges);
      require(builder_.CreateNot(builder_.CreateAnd(needed, builder_.CreateIsNotNull(input(load.failed)))),
              abi::Guard::unreadable);
    }
    Value* required = expressions_.contains(nest_.required, ranges);
    counts_.allowed =
        builder_.CreateAnd(required, builder_.CreateNot(expressions_.contains(nest_.excluded, ranges)));
    require(counts_.allowed, abi::Guard::assumption);
  }

  Value* describe_offer() {
    std::vector<Value*> operations = estimate_operations(expressions_, nest_);
    counts_.operations = total_of(builder_, operations);
    count_threading(operations);

    Value* offer = new_structs<abi::Offer>(1);
    Value* null = ConstantPointerNull::get(builder_.getPtrTy());
    store(offer, offsetof(abi::Offer, operations), counts_.operations);
    store(offer, offsetof(abi::Offer, threaded), counts_.threaded);
    store(offer, offsetof(abi::Offer, forks), counts_.forks);
    store(offer, offsetof(abi::Offer, arrays), describe_arrays());
    store(offer, offsetof(abi::Offer, work), describe_work(operations));
    store(offer, offsetof(abi::Offer, inputs), inputs_);
    store(offer, offsetof(abi::Offer, input_count), builder_.getInt64(nest_.inputs));
    store(offer, offsetof(abi::Offer, run), cpu_ ? cpu_->run : null);
    store(offer, offsetof(abi::Offer, scratch_bytes), cpu_ ? cpu_->scratch_bytes : null);
    store(offer, offsetof(abi::Offer, call), null);
    store(offer, offsetof(abi::Offer, trial), cpu_ && cpu_->trial ? cpu_->trial : null);
    return offer;
  }

  void count_threading(ArrayRef<Value*> operations) {
    std::vector<Value*> threaded;
    std::vector<Value*> forks;
    if (cpu_) {
      for (std::size_t s = 0; s < cpu_->threaded.size(); ++s)
        if (cpu_->threaded[s])
          threaded.push_back(operations[s]);
      for (const isl::set& counters : cpu_->forks)
        forks.push_back(estimate_volume(expressions_, nest_, counters, 0).inner);
    }
    counts_.threaded = total_of(builder_, threaded);
    counts_.forks = total_of(builder_, forks);
  }

  Value* describe_work(ArrayRef<Value*> of_statements) {
    Value* all = new_structs<abi::Work>(kernels_.size());
    builder_.CreateMemSet(all, builder_.getInt8(0), kernels_.size() * sizeof(abi::Work), Align(1));
    for (auto [index, kernel] : enumerate(plan_.kernels)) {
      Value* operations =
          total_of(builder_, map_to_vector(kernel.statements, [&](unsigned s) { return of_statements[s]; }));
      auto [launches, threads] = estimate_volume(expressions_, nest_, kernel.points, kernel.host_depth());
      Value* work = field_at(builder_, all, first_variant(kernels_, index) * sizeof(abi::Work));
      store(work, offsetof(abi::Work, launches), launches);
      store(work, offsetof(abi::Work, threads), threads);
      store(work, offsetof(abi::Work, operations), operations);
      counts_.kernels.push_back({launches, threads, operations});
    }
    return all;
  }

  Value* describe_dimensions(const Array& array, const Placement& placement) {
    Value* all = new_structs<abi::Dimension>(array.rank);
    // Gives the box's bytes.
    auto store_box = [&](std::size_t field, const isl::set& set, unsigned element_size) {
      std::vector<Span> box = expressions_.box(set, nest_.context);
      for (auto [d, span] : enumerate(box)) {
        std::size_t at = d * sizeof(abi::Dimension) + field;
        store(all, at + offsetof(abi::Span, first), span.first);
        store(all, at + offsetof(abi::Span, count), span.count);
      }
      return builder_.CreateFMul(volume_of(builder_, box), real(element_size));
    };
    unsigned size = placement.info.element_size;
    counts_.bytes_held.push_back(store_box(offsetof(abi::Dimension, held), placement.held, size));
    counts_.bytes_to_device.push_back(store_box(offsetof(abi::Dimension, sent), placement.sent, size));
    counts_.bytes_to_host.push_back(store_box(offsetof(abi::Dimension, written), placement.written,
                                              size + (placement.info.masked ? 1 : 0)));

    Value* stride = builder_.getInt64(array.element_size);
    for (unsigned d = array.rank; d-- > 0;) {
      store(all, d * sizeof(abi::Dimension) + offsetof(abi::Dimension, host_stride),
            array.strides ? input(*array.strides + d) : stride);
      if (d > 0 && !array.rows.empty())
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
      info_.arrays[arrays_.size()].input = array.address.value_or(0);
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
  const CpuCode* cpu_;
  RegionInfo& info_;
  IRBuilder<> builder_;
  Expressions expressions_;
  Value* region_ = nullptr;
  Value* inputs_ = nullptr;
  std::map<unsigned, ArrayDescriptor> arrays_;
  Counts counts_;
};

/// Erases the module's functions from `first` on.
void erase_functions(Module& module, std::size_t first) {
  auto added = to_vector(make_pointer_range(drop_begin(module, first)));
  for (Function* function : added)
    function->dropAllReferences();
  for (Function* function : added)
    function->eraseFromParent();
}

} // namespace

void separate_addresses(Nest& nest, const Site& site) {
  auto last = find_if(*site.bind, [](const BasicBlock& block) { return isa<ReturnInst>(block.back()); });
  IRBuilder<> builder(&last->back());
  Value* inputs = site.bind->getArg(1);
  for (Array& array : nest.arrays)
    if (array.role == ArrayRole::memory && array.address) {
      Value* address = builder.CreateLoad(builder.getInt64Ty(), word_at(builder, inputs, *array.address));
      array.address = nest.inputs++;
      builder.CreateStore(address, word_at(builder, inputs, *array.address));
    }
}

Function* emit_region(const Nest& nest, const Site& site, const Routes& routes, RegionInfo& info) {
  info.preference = nest.choices.device;
  if (routes.cpu)
    info.cpu = {.present = true,
                .threaded = !routes.cpu->forks.empty(),
                .exact = routes.cpu->exact,
                .threads = nest.choices.cpu.threads,
                .speed_percent = routes.cpu->speed_percent,
                .trial = routes.cpu->trial != nullptr};
  std::size_t before = site.code->size();
  try {
    RegionEmitter emitter(nest, site, routes, info);
    Function* gate = emit_gate(nest, site, *emitter.run());
    verify_generated(*site.code);
    if (!routes.kernels.empty())
      take_samples(nest, site, emitter.counts(), info);
    return gate;
  } catch (const Decline&) {
    erase_functions(*site.code, before); // So that the region can be tried again with fewer routes.
    throw;
  }
}

} // namespace perch::compiler
