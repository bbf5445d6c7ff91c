// Copies one statement into a function of its own. Addresses come in as arguments, so that a back end is free
// to keep an element wherever it likes.

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/lift/lifter.h"
#include "daemon/compiler/lift/names.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>
#include <polly/Support/VirtualInstruction.h>

#include <map>

using namespace llvm;

namespace perch::compiler {
namespace {

class StatementLifter {
public:
  StatementLifter(Lifter& lifter, polly::ScopStmt& source, Statement& statement)
      : lifter_(lifter), source_(source), statement_(statement), function_(*lifter.nest.code, "statement"),
        builder_(function_.builder()), prologue_(builder_.GetInsertBlock()),
        expander_(
            prologue_, [this](Value* leaf) { return invariant(leaf); },
            [this](const Loop* loop) { return iteration(loop); }) {}

  void run() {
    SmallVector<BasicBlock*> blocks{source_.getEntryBlock()};
    if (source_.isRegionStmt())
      blocks = to_vector_of<BasicBlock*>(source_.getRegion()->blocks());
    for (BasicBlock* block : blocks)
      copies_[block] = new_block(builder_, "");
    exit_ = new_block(builder_, "exit");

    for (BasicBlock* block : blocks)
      copy_block(*block);
    for (auto [phi, copy] : phis_)
      fill(*copy, [&](BasicBlock* from) { return phi->getIncomingValueForBlock(from); });
    builder_.SetInsertPoint(exit_);
    write_scalars();
    prologue_.CreateBr(cast<BasicBlock>(copies_[blocks.front()]));
    statement_.function = function_.finish();
    drop_unused_reads();
  }

private:
  Value* operand(Operand::Kind kind, unsigned index) {
    Value*& parameter = operands_[{kind, index}];
    if (!parameter) {
      bool pointer = kind == Operand::Kind::address || kind == Operand::Kind::mask;
      parameter =
          function_.add_parameter(pointer ? static_cast<Type*>(builder_.getPtrTy()) : builder_.getInt64Ty());
      statement_.operands.push_back({kind, index});
    }
    return parameter;
  }

  Value* input(Value* bound) {
    return from_word(prologue_, operand(Operand::Kind::input, lifter_.binder.input(bound)), bound->getType());
  }

  Value* invariant(Value* value) {
    if (is_plain_constant(*value))
      return value;
    Value* bound = lifter_.binder.value(value);
    auto* vector = dyn_cast<FixedVectorType>(value->getType());
    if (!vector || fits_word(vector))
      return input(bound);
    Value* whole = PoisonValue::get(vector);
    for (unsigned i = 0; i < vector->getNumElements(); ++i)
      whole = prologue_.CreateInsertElement(
          whole, input(lifter_.binder.builder().CreateExtractElement(bound, i)), i);
    return whole;
  }

  Value* iteration(const Loop* loop) {
    for (unsigned d = 0; d < source_.getNumIterators(); ++d)
      if (source_.getLoopForDimension(d) == loop)
        return operand(Operand::Kind::iterator, d);
    return input(lifter_.binder.iteration(loop));
  }

  Value* use(Value* value) {
    if (Value* copy = copies_.lookup(value))
      return copy;
    if (isa<BasicBlock>(value))
      return exit_;
    Value* copy = import(value);
    return copies_[value] = copy;
  }

  /// For a value that the statement does not compute itself.
  Value* import(Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    if (!instruction || !lifter_.scop.contains(instruction) || lifter_.binder.is_hoisted(value))
      return invariant(value);
    auto how = polly::VirtualUse::create(&source_, source_.getSurroundingLoop(), value, /*Virtual=*/true);
    if (how.isSynthesizable())
      return expander_.expand(how.getScevExpr());
    polly::MemoryAccess* read = source_.lookupInputAccessOf(value);
    if (!read)
      decline_value(*value);
    return prologue_.CreateLoad(value->getType(),
                                scalar_address(lifter_.array(*read->getScopArrayInfo()), value, false));
  }

  Value* add_access(Access access) {
    access.instances = statement_.domain;
    statement_.accesses.push_back(std::move(access));
    return operand(Operand::Kind::address, statement_.accesses.size() - 1);
  }

  Value* scalar_address(unsigned array, Value* value, bool writes) {
    return add_access({.array = array,
                       .writes = writes,
                       .type = value->getType(),
                       .subscripts = {constant_on(statement_.domain.space(), 0)}});
  }

  Value* element_address(Instruction& instruction) {
    polly::MemoryAccess* source = source_.getArrayAccessOrNULLFor(&instruction);
    Type* type = getLoadStoreType(&instruction);
    const DataLayout& layout = instruction.getDataLayout();
    if (!source || layout.getTypeStoreSize(type) != layout.getTypeAllocSize(type) || type->isAggregateType())
      throw Decline(
          "type",
          "the nest loads or stores long double, a whole struct or another type that may have padding");

    Access access{.array = lifter_.array(*source),
                  .writes = source->isWrite(),
                  .certain = instruction.getParent() == source_.getEntryBlock() || source->isMustWrite(),
                  .type = type};
    const Array& array = lifter_.nest.arrays[access.array];
    access.width = layout.getTypeAllocSize(type) / array.element_size;
    isl::map elements = lifter_.delinearised.elements.lookup_or(&instruction, source->getAccessRelation());
    elements = lifter_.adopt(elements).set_domain_tuple(statement_.domain.tuple_id());
    isl::pw_multi_aff first = elements.lexmin_pw_multi_aff();
    isl::set where = statement_.domain.intersect_params(lifter_.nest.context);
    for (unsigned d = 0; d < array.rank; ++d)
      access.subscripts.push_back(checked(first.at(static_cast<int>(d)).gist(where).coalesce()));
    note_declared_rows(*getLoadStorePointerOperand(&instruction), layout, access.writes,
                       lifter_.declared_rows[access.array]);
    return add_access(std::move(access));
  }

  void copy_block(BasicBlock& block) {
    builder_.SetInsertPoint(cast<BasicBlock>(copies_[&block]));
    originals_[builder_.GetInsertBlock()] = &block;
    // The first block may be shared with other statements, and its phis come from other statements too.
    if (&block == source_.getEntryBlock()) {
      for (Instruction* instruction : source_.insts())
        if (!isa<PHINode>(instruction) && !instruction->isTerminator())
          copy(*instruction);
    } else {
      for (Instruction& instruction : drop_end(block))
        copy(instruction);
    }
    if (source_.isRegionStmt())
      copy(*block.getTerminator());
    else
      builder_.CreateBr(exit_);
  }

  void copy(Instruction& instruction) {
    if (polly::isIgnoredIntrinsic(&instruction) || is_check(instruction) ||
        lifter_.binder.is_hoisted(&instruction) ||
        polly::canSynthesize(&instruction, lifter_.scop, lifter_.scop.getSE(), source_.getSurroundingLoop()))
      return;
    if (is_piece(instruction)) {
      Value* call = call_helper(cast<CallInst>(instruction), lifter_.pieces.at(&instruction));
      copies_[&instruction] = call;
      return;
    }
    statement_.operations += cost_of(instruction);
    if (auto* phi = dyn_cast<PHINode>(&instruction)) {
      phis_.emplace_back(phi, builder_.CreatePHI(phi->getType(), 0));
      copies_[phi] = phis_.back().second;
    } else if (isa<LoadInst>(instruction)) {
      Value* load = builder_.CreateLoad(instruction.getType(), element_address(instruction));
      copies_[&instruction] = load;
    } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
      Value* stored = use(store->getValueOperand());
      builder_.CreateStore(stored, element_address(instruction));
      unsigned access = statement_.accesses.size() - 1;
      Value* marks = builder_.getInt(APInt::getAllOnes(8 * statement_.accesses[access].width));
      builder_.CreateAlignedStore(marks, operand(Operand::Kind::mask, access), Align(1));
    } else {
      Value* clone = copy_operation(instruction);
      copies_[&instruction] = clone;
    }
  }

  Value* call_helper(CallInst& call, const LiftedPiece& piece) {
    SmallVector<Value*> arguments;
    for (auto [argument, parameter] : zip_first(call.args(), piece.helper->args()))
      arguments.push_back(parameter.use_empty() ? Constant::getNullValue(argument->getType())
                                                : use(argument));
    for (Value* bound : piece.inputs)
      arguments.push_back(input(bound));
    for (unsigned window : piece.windows)
      arguments.push_back(
          add_access({.array = window,
                      .certain = false,
                      .type = builder_.getIntNTy(8 * lifter_.nest.arrays[window].element_size),
                      .subscripts = {constant_on(statement_.domain.space(), 0)}}));
    statement_.operations += piece.operations;
    statement_.uneven |= piece.uneven;
    if (piece.trips)
      statement_.trips = piece.trips;
    CallInst* copy = builder_.CreateCall(piece.helper, arguments);
    copy->setOnlyReadsMemory();
    copy->setDoesNotThrow();
    copy->addFnAttr(Attribute::WillReturn);
    return copy;
  }

  Instruction* copy_operation(Instruction& instruction) {
    auto* call = dyn_cast<CallBase>(&instruction);
    SmallVector<Value*> operands;
    Value* callee = call ? declare_callee(*call) : nullptr;
    for (Use& operand : instruction.operands())
      operands.push_back(call && call->isCallee(&operand) ? callee : use(operand));
    Instruction* clone = builder_.Insert(instruction.clone());
    for (auto [i, operand] : enumerate(operands))
      clone->setOperand(i, operand);
    clone->dropUnknownNonDebugMetadata();
    clone->setDebugLoc({});
    return clone;
  }

  Value* declare_callee(CallBase& call) {
    Function* callee = call.getCalledFunction();
    if (isa<MemIntrinsic>(call))
      throw Decline("memcpy", "memcpy or memset is called beside the loops", "write the copy as a loop");
    if (!callee || !callee->isDeclaration() || !call.doesNotAccessMemory())
      throw Decline("call",
                    "the loop calls " + (callee ? function_name(*callee) : "a function pointer") +
                        on_line(call) + ", which cannot be inlined",
                    "move the call out of the loop");
    return lifter_.nest.code
        ->getOrInsertFunction(callee->getName(), callee->getFunctionType(), callee->getAttributes())
        .getCallee();
  }

  void fill(PHINode& phi, function_ref<Value*(BasicBlock*)> incoming) {
    for (BasicBlock* from : to_vector(predecessors(phi.getParent())))
      phi.addIncoming(use(incoming(originals_[from])), from);
  }

  void write_scalars() {
    SmallVector<std::pair<unsigned, Value*>> writes;
    for (polly::MemoryAccess* access : source_) {
      if (!access->isWrite() || access->isArrayKind())
        continue;
      const polly::ScopArrayInfo& scalar = *access->getScopArrayInfo();
      if (access->isValueKind()) {
        Value* value = access->getAccessValue();
        if (!lifter_.scop.getValueUses(&scalar).empty())
          writes.emplace_back(lifter_.array(scalar), use(value));
        if (auto result = lifter_.result_array(value))
          writes.emplace_back(*result, use(value));
        continue;
      }
      auto* target = cast<PHINode>(scalar.getBasePtr());
      PHINode* phi = builder_.CreatePHI(target->getType(), 0);
      fill(*phi, [&](BasicBlock* from) { return target->getIncomingValueForBlock(from); });
      writes.emplace_back(lifter_.array(scalar), phi);
    }
    for (auto [array, value] : writes)
      builder_.CreateStore(value, scalar_address(array, value, true));
  }

  /// Such as the inputs of an address, which the model now gives.
  void drop_unused_reads() {
    for (BasicBlock& block : reverse(*statement_.function))
      for (Instruction& instruction : make_early_inc_range(reverse(block)))
        if (isInstructionTriviallyDead(&instruction))
          instruction.eraseFromParent();
    for (auto [operand, argument] : zip_equal(statement_.operands, statement_.function->args()))
      if (operand.kind == Operand::Kind::address && argument.use_empty())
        statement_.accesses[operand.index].instances = isl::set::empty(statement_.domain.space());
  }

  Lifter& lifter_;
  polly::ScopStmt& source_;
  Statement& statement_;
  OpenFunction function_;
  IRBuilder<>& builder_;
  IRBuilder<> prologue_; // For what the statement takes from elsewhere. It runs before any store.
  Expander expander_;
  BasicBlock* exit_ = nullptr;
  std::map<std::pair<Operand::Kind, unsigned>, Value*> operands_;
  DenseMap<Value*, Value*> copies_;
  DenseMap<BasicBlock*, BasicBlock*> originals_;
  SmallVector<std::pair<PHINode*, PHINode*>> phis_;
};

} // namespace

void lift_statement(Lifter& lifter, polly::ScopStmt& source, Statement& statement) {
  StatementLifter(lifter, source, statement).run();
}

} // namespace perch::compiler
