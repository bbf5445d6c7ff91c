#include "daemon/compiler/lift/binder.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/detect/links.h"
#include "daemon/compiler/emit/runtime.h"

#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <polly/ScopInfo.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned page_bits = 12;

/// Whether the code that leads straight into the region reads those bytes, as the test ahead of a rotated
/// loop does its bound. Only a call could have unmapped them since.
bool was_just_read(const polly::Scop& scop, const SCEV* address, Type* type) {
  constexpr unsigned most_blocks = 8;
  BasicBlock* block = scop.getEnteringBlock();
  for (unsigned i = 0; block && i < most_blocks; ++i, block = block->getSinglePredecessor())
    for (Instruction& instruction : reverse(*block)) {
      if (isa<CallBase>(instruction) && instruction.mayWriteToMemory())
        return false;
      if (auto* load = dyn_cast<LoadInst>(&instruction);
          load && load->isSimple() && load->getType() == type &&
          scop.getSE()->getSCEV(load->getPointerOperand()) == address)
        return true;
    }
  return false;
}

/// Whether the address may be right only if the guard passes. A select on a constant stands for an index that
/// is trusted not to wrap, and a counter's last value may come from one.
bool rests_on_guard(const polly::Scop& scop, const LoadInst& load) {
  SmallSetVector<const Value*, 8> sources;
  sources.insert(load.getPointerOperand());
  if (const Value* start = linked_pointer(load))
    sources.insert(start);
  for (unsigned i = 0; i < sources.size(); ++i)
    if (const auto* step = dyn_cast<Instruction>(sources[i]); step && scop.contains(step)) {
      if (isa<SelectInst>(step) ? isa<Constant>(step->getOperand(0)) : isa<PHINode>(step))
        return true;
      sources.insert_range(step->operand_values());
    }
  return false;
}

} // namespace

bool is_plain_constant(const Value& value) {
  const auto* constant = dyn_cast<Constant>(&value);
  return constant && !isa<GlobalValue>(constant) &&
         all_of(constant->operands(), [](const Value* part) { return is_plain_constant(*part); });
}

Binder::Binder(polly::Scop& scop, Site& site)
    : scop_(scop), site_(site), function_(*site.code, "perch.bind"), builder_(function_.builder()),
      expander_(
          builder_, [this](Value* leaf) { return value(leaf); },
          [this](const Loop* loop) { return iteration(loop); }),
      peek_(function_.add_parameter(builder_.getPtrTy())),
      words_(function_.add_parameter(builder_.getPtrTy())), readable_page_(builder_.getInt64(~0ULL)) {}

bool Binder::is_hoisted(Value* value) const {
  auto* load = dyn_cast<LoadInst>(value);
  if (!load || !scop_.contains(load))
    return false;
  if (scop_.getRequiredInvariantLoads().contains(load))
    return true;
  // Polly takes a hoisted load's access away from its statement.
  const polly::ScopStmt* statement = scop_.getStmtFor(load);
  return scop_.lookupInvariantEquivClass(load) && !(statement && statement->getArrayAccessOrNULLFor(load));
}

Value* Binder::value(Value* source) {
  if (Value* known = bound_.lookup(source))
    return known;
  Value* bound = compute(source);
  return bound_[source] = bound;
}

Value* Binder::compute(Value* source) {
  if (is_plain_constant(*source))
    return isa<UndefValue>(source) ? Constant::getNullValue(source->getType()) : source;
  if (auto pointers = linked_pointers(*source, scop_.getRegion()); !pointers.empty())
    return value(pointers.front());
  auto* instruction = dyn_cast<Instruction>(source);
  if (!instruction || !scop_.contains(instruction))
    return builder_.CreateFreeze(argument(source, source->getType()));
  if (is_hoisted(source))
    return load_early(*cast<LoadInst>(source));

  // Scalar evolution has no signed division, but Polly looks through one by a constant.
  unsigned opcode = instruction->getOpcode();
  if (opcode == Instruction::SDiv || opcode == Instruction::SRem)
    if (auto* divisor = dyn_cast<ConstantInt>(instruction->getOperand(1));
        divisor && !divisor->isZero() && !divisor->isMinusOne())
      return builder_.CreateBinOp(cast<BinaryOperator>(instruction)->getOpcode(),
                                  value(scop_.getSE()->getSCEV(instruction->getOperand(0))), divisor);
  decline_value(*source);
}

Value* Binder::differs(Value* condition, bool expected) {
  return builder_.CreateZExt(builder_.CreateICmpNE(evaluate(condition), builder_.getInt1(expected)),
                             builder_.getInt64Ty());
}

Value* Binder::evaluate(Value* fixed) {
  auto* instruction = dyn_cast<Instruction>(fixed);
  if (!instruction || !scop_.contains(instruction))
    return value(fixed);
  Instruction* copy = instruction->clone();
  for (Use& operand : copy->operands())
    operand = evaluate(operand);
  copy->dropUnknownNonDebugMetadata();
  copy->setDebugLoc({});
  return builder_.CreateFreeze(builder_.Insert(copy));
}

Value* Binder::iteration(const Loop* enclosing) {
  if (scop_.contains(enclosing))
    decline_value(enclosing->getHeader()->front());
  Value*& bound = bound_[enclosing];
  if (!bound)
    bound = argument(enclosing, builder_.getInt64Ty());
  return bound;
}

Value* Binder::argument(SiteArgument source, Type* type) {
  site_.arguments.push_back(source);
  return function_.add_parameter(type);
}

Value* Binder::add_slot(const Slot& slot) {
  site_.slots.push_back(slot);
  return argument(static_cast<unsigned>(site_.slots.size() - 1), builder_.getPtrTy());
}

void Binder::store(Value* bound, Value* slot) {
  builder_.CreateStore(bound, slot);
}

unsigned Binder::input(Value* bound) {
  if (!fits_word(bound->getType()))
    throw Decline("type", "the nest uses a value from outside that is wider than 64 bits",
                  "if the IR is already vectorised, emit it with -Xclang -disable-llvm-passes");
  auto [known, fresh] = inputs_.try_emplace(bound, inputs_.size());
  if (fresh)
    builder_.CreateStore(to_word(builder_, bound), word_at(builder_, words_, known->second));
  return known->second;
}

unsigned Binder::own_inputs(ArrayRef<const SCEV*> expressions) {
  unsigned first = inputs_.size();
  for (const SCEV* expression : expressions)
    input(builder_.Insert(new FreezeInst(value(expression))));
  return first;
}

Value* Binder::word(unsigned input) {
  return builder_.CreateLoad(builder_.getInt64Ty(), word_at(builder_, words_, input));
}

bool Binder::cannot_fault(LoadInst& load, const SCEV* address) const {
  // An address that depends on an early load may be stale: the guard has not yet ruled out overlap.
  if (SCEVExprContains(address, [&](const SCEV* part) {
        const auto* leaf = dyn_cast<SCEVUnknown>(part);
        const auto* source = leaf ? dyn_cast<Instruction>(leaf->getValue()) : nullptr;
        return source && scop_.contains(source);
      }))
    return false;
  if (was_just_read(scop_, address, load.getType()))
    return true;
  if (rests_on_guard(scop_, load))
    return false;
  // A check may be all that keeps the original from it.
  for (const BasicBlock* block : site_.blocks)
    for (const Instruction& instruction : *block)
      if (is_check(instruction) && !scop_.getDT()->dominates(&load, &instruction))
        return !linked_pointer(load) &&
               isDereferenceablePointer(load.getPointerOperand(), load.getType(), load.getDataLayout());
  return all_of(predecessors(site_.exit), [&](BasicBlock* last) {
    return !site_.blocks.contains(last) || scop_.getDT()->dominates(load.getParent(), last);
  });
}

// The original may never reach this load, so its address may be wild. It is read directly only where that is
// known to be safe, and otherwise through the runtime, which reports failure instead of faulting. The runtime
// also knows where the newest value is, if the host keeps memory on a device.
Value* Binder::load_early(LoadInst& load) {
  Type* type = load.getType();
  const SCEV* evolution =
      scop_.getSE()->getSCEVAtScope(load.getPointerOperand(), scop_.getLI()->getLoopFor(load.getParent()));
  if (Value* start = linked_pointer(load))
    evolution =
        scop_.getSE()->getAddExpr(scop_.getRepresentingInvariantLoadSCEV(scop_.getSE()->getSCEV(start)),
                                  scop_.getSE()->removePointerBase(evolution));
  if (Value* known = loaded_.lookup({evolution, type}))
    return known;

  Value* pointer = value(evolution);
  Value* address = builder_.CreatePtrToInt(pointer, builder_.getInt64Ty());
  std::uint64_t bytes = load.getDataLayout().getTypeStoreSize(type);
  Value* page = builder_.CreateLShr(address, page_bits);
  Value* last_page =
      builder_.CreateLShr(builder_.CreateAdd(address, builder_.getInt64(bytes - 1)), page_bits);
  Value* safe = cannot_fault(load, evolution)
                    ? builder_.getTrue()
                    : builder_.CreateAnd(builder_.CreateICmpEQ(page, readable_page_),
                                         builder_.CreateICmpEQ(last_page, readable_page_));
  Value* copy = new_local(builder_, type);
  BasicBlock* direct = new_block(builder_, "direct");
  BasicBlock* careful = new_block(builder_, "careful");
  BasicBlock* joined = new_block(builder_, "loaded");
  builder_.CreateCondBr(builder_.CreateAnd(safe, builder_.CreateNot(is_keeping(builder_))), direct, careful);

  builder_.SetInsertPoint(direct);
  Value* plain = builder_.CreateAlignedLoad(type, pointer, Align(1));
  builder_.CreateBr(joined);

  builder_.SetInsertPoint(careful);
  auto* peek_type = FunctionType::get(
      builder_.getInt64Ty(), {builder_.getPtrTy(), builder_.getPtrTy(), builder_.getInt64Ty()}, false);
  Value* refused =
      builder_.CreateIsNull(builder_.CreateCall(peek_type, peek_, {copy, pointer, builder_.getInt64(bytes)}));
  Value* peeked =
      builder_.CreateSelect(refused, Constant::getNullValue(type), builder_.CreateLoad(type, copy));
  builder_.CreateBr(joined);

  builder_.SetInsertPoint(joined);
  auto join = [&](Value* from_direct, Value* from_careful) {
    PHINode* phi = builder_.CreatePHI(from_direct->getType(), 2);
    phi->addIncoming(from_direct, direct);
    phi->addIncoming(from_careful, careful);
    return phi;
  };
  Value* failed = join(builder_.getFalse(), refused);
  Value* result = builder_.CreateFreeze(join(plain, peeked));
  readable_page_ = builder_.CreateSelect(failed, readable_page_, page);
  loads_.push_back({&load, builder_.CreateSelect(failed, builder_.getInt64(0), address), failed});
  return loaded_[{evolution, type}] = result;
}

unsigned Binder::finish() {
  site_.bind = function_.finish();
  site_.bind->setLinkage(GlobalValue::InternalLinkage);
  return inputs_.size();
}

} // namespace perch::compiler
