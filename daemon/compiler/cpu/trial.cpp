#include "daemon/compiler/cpu/trial.h"

#include "daemon/compiler/cpu/emit.h"
#include "daemon/compiler/cpu/statements.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/nest/helpers.h"
#include "daemon/compiler/nest/passes.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

std::vector<CallInst*> helper_calls(Function& function) {
  std::vector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (helper_of(instruction))
      calls.push_back(cast<CallInst>(&instruction));
  return calls;
}

bool has_probes(CallInst* call) {
  return !probes_in(*helper_of(*call)).empty();
}

/// Calls `visit` for each helper that has a memo, with that memo's address. Returns the bytes of them all.
long for_each_memo(Function& function, function_ref<void(IRBuilder<>&, CallInst&, Value*)> visit) {
  long bytes = 0;
  for (CallInst* call : helper_calls(function))
    if (has_probes(call) && helper_of(*call)->size() > 1) {
      IRBuilder<> builder(call->getNextNode());
      const long offset = bytes;
      bytes += static_cast<long>(call->getDataLayout().getTypeAllocSize(call->getType()));
      visit(builder, *call, field_at(builder, function.getArg(function.arg_size() - 1), offset));
    }
  return bytes;
}

void erase_with_helper(CallInst& call) {
  Function* helper = helper_of(call);
  call.eraseFromParent();
  helper->eraseFromParent();
}

void inline_helpers(Function& function) {
  for (CallInst* call : helper_calls(function)) {
    Function* helper = helper_of(*call);
    if (InlineFunctionInfo info; !InlineFunction(*call, info).isSuccess())
      decline_as_too_complex();
    helper->eraseFromParent();
  }
}

/// The loads and stores that make one access.
SmallVector<Instruction*> makers_of(const Unit& unit, Function& function, unsigned access) {
  SmallVector<Instruction*> makers;
  for (auto [operand, argument] : zip_first(unit.operands, function.args()))
    if (operand.kind == Operand::Kind::address && operand.index == access)
      for (User* user : argument.users())
        makers.push_back(cast<Instruction>(user));
  return makers;
}

/// The unit's probes and memos, its stores to the needed scratch, and what those depend on.
Function* part_in_trial(const Model& model, const Unit& unit) {
  Function* part = copy_with_memo(*unit.function);
  for (unsigned a : unit.used)
    if (unit.accesses[a].writes && !model.tried.contains(unit.accesses[a].array))
      for (Instruction* store : makers_of(unit, *part, a))
        store->eraseFromParent();
  for_each_memo(*part, [](IRBuilder<>& builder, CallInst& call, Value* memo) {
    mark_array(*builder.CreateAlignedStore(&call, memo, Align(1)), memo_array);
  });
  for (CallInst* call : helper_calls(*part))
    if (has_probes(call))
      call->setAttributes({}); // So that it stays.
  run_passes(part, "adce");
  for (CallInst* call : helper_calls(*part))
    if (call->use_empty())
      for_each(probes_in(*helper_of(*call)), relax);
  inline_helpers(*part);
  run_passes(part, "adce");
  return part;
}

/// Whether the read may see a value that the nest has stored in the caller's memory, which the trial has not.
bool follows_a_store(const Model& model, const Unit& unit, unsigned index) {
  const Access& read = unit.accesses[index];
  const DominatorTree dominators(*unit.function);
  for (const Unit& writer : model.units)
    for (unsigned w : writer.used) {
      if (!writer.accesses[w].writes || writer.accesses[w].array != read.array)
        continue;
      isl::map pairs =
          elements_of(model.nest, writer.accesses[w]).apply_range(elements_of(model.nest, read).reverse());
      if (!holds(model.order.intersect(pairs).is_empty()))
        return true;
      if (&writer != &unit || holds(pairs.intersect(unit.domain.identity()).is_empty()))
        continue;
      for (Instruction* store : makers_of(unit, *unit.function, w))
        for (Instruction* load : makers_of(unit, *unit.function, index))
          if (!dominators.dominates(load, store))
            return true;
    }
  return false;
}

/// Tells whether that has made more scratch needed.
bool cast_parts(Model& model) {
  bool more = false;
  for (Unit& unit : model.units) {
    if (unit.trial)
      unit.trial->eraseFromParent();
    unit.trial = part_in_trial(model, unit);
    for (unsigned a : unit.used) {
      const Access& access = unit.accesses[a];
      if (access.writes || makers_of(unit, *unit.trial, a).empty())
        continue;
      if (!model.nest.arrays[access.array].address)
        more |= model.tried.insert(access.array).second;
      else if (follows_a_store(model, unit, a))
        throw Decline("subscript", "an indirect read depends on what the same nest has just stored",
                      "compute those values in a loop of their own, or keep them in local variables");
    }
    if (none_of(instructions(*unit.trial), std::mem_fn(&Instruction::mayHaveSideEffects)))
      std::exchange(unit.trial, nullptr)->eraseFromParent();
  }
  return more;
}

void use_memos(Unit& unit) {
  Function* plain = std::exchange(unit.function, copy_with_memo(*unit.function));
  for (CallInst* call : helper_calls(*plain)) {
    call->replaceAllUsesWith(PoisonValue::get(call->getType()));
    erase_with_helper(*call);
  }
  plain->eraseFromParent();
  unit.memo_bytes = for_each_memo(*unit.function, [](IRBuilder<>& builder, CallInst& call, Value* memo) {
    LoadInst* result = builder.CreateAlignedLoad(call.getType(), memo, Align(1));
    mark_array(*result, memo_array);
    call.replaceAllUsesWith(result);
    erase_with_helper(call);
  });
}

Value* meets(IRBuilder<>& builder, Bytes a, Bytes b) {
  Value* slack = builder.CreateSub(a.count, builder.getInt64(1));
  return builder.CreateICmpULT(builder.CreateAdd(a.first, builder.CreateSub(slack, b.first)),
                               builder.CreateAdd(b.count, slack));
}

/// What the nest writes of the program's memory. A slot is out of any read's reach.
std::vector<Bytes> load_written(Frame& frame) {
  IRBuilder<> builder(frame.function->getEntryBlock().getTerminator());
  // The statements may start in the entry block.
  auto* table = dyn_cast<Instruction>(frame.known.written);
  builder.SetInsertPoint(table ? table->getNextNode() : &frame.function->getEntryBlock().front());
  std::set<unsigned> inputs;
  for (const Unit& unit : frame.model.units)
    for (const Access& access : unit.accesses)
      if (const Array& array = frame.model.nest.arrays[access.array];
          access.writes && array.address && !array.scalar)
        inputs.insert(*array.address);
  std::vector<Bytes> written;
  auto word = [&](unsigned index) {
    return builder.CreateLoad(builder.getInt64Ty(), word_at(builder, frame.known.written, index));
  };
  written.reserve(inputs.size());
  for (unsigned input : inputs)
    written.push_back({word(2 * input), word(2 * input + 1)});
  return written;
}

void fail_if(Frame& frame, Value* condition, Instruction& before) {
  Instruction* end = SplitBlockAndInsertIfThen(condition, before.getIterator(), /*Unreachable=*/true,
                                               MDBuilder(before.getContext()).createUnlikelyBranchWeights());
  IRBuilder<> builder(end);
  builder.CreateStore(builder.getInt8(1), frame.known.failed)->setAtomic(AtomicOrdering::Monotonic);
  builder.CreateRetVoid();
  end->eraseFromParent();
}

} // namespace

void settle_helpers(Model& model) {
  model.has_trial =
      any_of(model.units, [](Unit& unit) { return any_of(helper_calls(*unit.function), has_probes); });
  while (model.has_trial && cast_parts(model)) {
  }
  for (Unit& unit : model.units) {
    if (model.has_trial)
      use_memos(unit);
    inline_helpers(*unit.function);
    for (const Probe& probe : probes_in(*unit.function))
      probe.call->eraseFromParent();
  }
}

Function* emit_trial(Output& output, const Node& root) {
  const SaveAndRestore trying(output.trying, true);
  Function* pass = emit_run(output, root, "perch.cpu.probes");
  IRBuilder<> builder(output.module.getContext());
  Type* pointer = builder.getPtrTy();
  Function* trial =
      Function::Create(FunctionType::get(builder.getInt64Ty(), {pointer, pointer, pointer}, false),
                       GlobalValue::InternalLinkage, "perch.trial", output.module);
  trial->copyAttributesFrom(pass);
  builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "entry", trial));
  Value* failed = new_local(builder, builder.getInt8Ty());
  builder.CreateStore(builder.getInt8(0), failed);
  builder.CreateCall(pass, {trial->getArg(0), trial->getArg(1), trial->getArg(2), failed});
  builder.CreateRet(builder.CreateZExt(builder.CreateIsNull(builder.CreateLoad(builder.getInt8Ty(), failed)),
                                       builder.getInt64Ty()));
  return trial;
}

void stop_if_failed(Frame& frame) {
  IRBuilder<>& builder = frame.builder;
  emit_if(builder, builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), frame.known.failed)), [&] {
    builder.CreateRetVoid();
    builder.SetInsertPoint(new_block(builder, "unreached"));
  });
}

// A probe that is not urgent only sets a flag, so that its loop can still run as vectors.
void lower_probes(Frame& frame) {
  const std::vector<Probe> probes = probes_in(*frame.function);
  if (probes.empty())
    return;
  const std::vector<Bytes> written = load_written(frame);
  SmallVector<Instruction*> returns(
      make_filter_range(make_pointer_range(instructions(*frame.function)), IsaPred<ReturnInst>));
  IRBuilder<> builder(&frame.function->getEntryBlock().front());
  Value* flag = builder.CreateAlloca(builder.getInt64Ty());
  builder.CreateStore(builder.getInt64(0), flag);
  auto meets_any = [&](Bytes bytes) {
    Value* any = builder.getFalse();
    for (const Bytes& each : written)
      any = builder.CreateOr(meets(builder, bytes, each), any);
    return any;
  };
  for (const Probe& probe : probes) {
    builder.SetInsertPoint(probe.call);
    Instruction* place =
        isa<Constant>(probe.ever.count)
            ? probe.call
            : SplitBlockAndInsertIfThen(meets_any(probe.ever), probe.call->getIterator(), false);
    builder.SetInsertPoint(place);
    Value* met = meets_any(probe.read);
    if (probe.urgent)
      fail_if(frame, met, *place);
    else
      builder.CreateStore(builder.CreateOr(builder.CreateLoad(builder.getInt64Ty(), flag),
                                           builder.CreateSExt(met, builder.getInt64Ty())),
                          flag);
    probe.call->eraseFromParent();
  }
  for (Instruction* end : returns) {
    builder.SetInsertPoint(end);
    fail_if(frame, builder.CreateIsNotNull(builder.CreateLoad(builder.getInt64Ty(), flag)), *end);
  }
}

} // namespace perch::compiler::cpu
