// Each access gets its own copy of its address, and beside it a use of the pointer, which later steps update:
//
//   %start = getelementptr i8, ptr @perch.link, i64 0
//   %holder = select i1 true, ptr %start, ptr %pointer

#include "daemon/compiler/detect/links.h"

#include "daemon/compiler/normalise/steering.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/RegionInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* link_name = "perch.link";
constexpr std::uint64_t link_bytes = 1 << 24;
constexpr unsigned deepest = 10;

bool is_link(const Value& value) {
  return isa<GlobalVariable>(value) && value.getName().starts_with(link_name);
}

bool is_step(const Instruction& instruction) {
  return isa<LoadInst, GetElementPtrInst, CastInst, BinaryOperator>(instruction) &&
         !instruction.isVolatile() && !instruction.isAtomic();
}

/// True if only a store could make the value change in the loop.
bool is_fixed(const Value* value, const Loop& loop, unsigned depth = 0) {
  const auto* step = dyn_cast<Instruction>(value);
  return !step || !loop.contains(step) ||
         (depth < deepest && is_step(*step) &&
          all_of(step->operands(), [&](const Value* part) { return is_fixed(part, loop, depth + 1); }));
}

/// The first instruction of the address, or else the access itself, with its use of the base pointer.
template <typename Access>
auto& base_use(Access& access) {
  auto* use = &access.getOperandUse(isa<StoreInst>(access) ? StoreInst::getPointerOperandIndex() : 0);
  while (auto* step = dyn_cast<GetElementPtrInst>(use->get()))
    use = &step->getOperandUse(0);
  return *use;
}

SelectInst* holder_of(User& start) {
  return cast<SelectInst>(*find_if(start.users(), IsaPred<SelectInst>));
}

class Finder {
public:
  explicit Finder(Function& function) : dominators_(function), loops_(dominators_) {
    for (Instruction* instruction : steering_instructions(function, loops_))
      if (auto* load = dyn_cast<LoadInst>(instruction); load && needs_link(*load))
        wanted_.insert(leader(base_use(*load)));
  }

  /// The same for all the accesses that are to share a link, and null for the others.
  Value* group_of(Instruction& access) {
    Value* group = wanted_.empty() ? nullptr : leader(base_use(access));
    return wanted_.contains(group) ? group : nullptr;
  }

private:
  bool needs_link(LoadInst& load) const {
    const Loop& loop = *loops_.getLoopFor(load.getParent());
    if (!is_fixed(&load, loop) || load.getPointerAddressSpace() != 0)
      return false;
    if (const auto* pointer = dyn_cast<LoadInst>(base_use(load).get()))
      if (const Loop* own = loops_.getLoopFor(pointer->getParent()); own && is_fixed(pointer, *own))
        return true;
    const BasicBlock* latch = loop.getLoopLatch();
    return latch && !dominators_.dominates(load.getParent(), latch) &&
           load.getPointerOperand()->stripInBoundsConstantOffsets() == base_use(load).get() &&
           !isDereferenceablePointer(load.getPointerOperand(), load.getType(), load.getDataLayout());
  }

  /// The first value that was reached by the same steps. Loads outside loops are each their own.
  Value* leader(Value* value, unsigned depth = 0) {
    auto* step = dyn_cast<Instruction>(value);
    if (!step || !is_step(*step) || depth > deepest ||
        (isa<LoadInst>(step) && !loops_.getLoopFor(step->getParent())))
      return value;
    if (Value* known = leaders_.lookup(value))
      return known;
    const auto* address = dyn_cast<GetElementPtrInst>(step);
    std::vector<const void*> parts{address ? address->getSourceElementType() : step->getType()};
    for (Value* operand : step->operands())
      parts.push_back(leader(operand, depth + 1));
    return leaders_[value] = firsts_.try_emplace({step->getOpcode(), parts}, value).first->second;
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  DenseMap<Value*, Value*> leaders_;
  std::map<std::pair<unsigned, std::vector<const void*>>, Value*> firsts_;
  SmallPtrSet<Value*, 8> wanted_;
};

void go_through(GlobalVariable& link, Instruction& access) {
  Use* use = &access.getOperandUse(isa<StoreInst>(access) ? StoreInst::getPointerOperandIndex() : 0);
  while (auto* step = dyn_cast<GetElementPtrInst>(use->get())) {
    Instruction* copy = step->clone();
    copy->insertBefore(cast<Instruction>(use->getUser())->getIterator());
    use->set(copy);
    use = &copy->getOperandUse(0);
    if (step->use_empty())
      step->eraseFromParent();
  }
  IRBuilder<> builder(cast<Instruction>(use->getUser()));
  Value* start = builder.Insert(GetElementPtrInst::Create(builder.getInt8Ty(), &link, builder.getInt64(0)));
  builder.Insert(SelectInst::Create(builder.getTrue(), start, use->get()));
  use->set(start);
}

} // namespace

Links::Links(Function& function) {
  MapVector<Value*, SmallVector<Instruction*>> groups;
  Finder finder(function);
  for (Instruction* access : instructions_in_loops(function))
    if (Value* group = isa<LoadInst, StoreInst>(access) ? finder.group_of(*access) : nullptr)
      groups[group].push_back(access);
  for (auto& [group, accesses] : groups) {
    auto* link = new GlobalVariable(*function.getParent(),
                                    ArrayType::get(Type::getInt8Ty(function.getContext()), link_bytes), false,
                                    GlobalValue::ExternalLinkage, nullptr, link_name);
    link->setAlignment(Align(alignof(std::max_align_t)));
    links_.push_back(link);
    for (Instruction* access : accesses)
      go_through(*link, *access);
  }
}

Links::~Links() {
  for (GlobalVariable* link : links_) {
    link->removeDeadConstantUsers(); // Scalar evolution leaves some behind.
    for (User* start : to_vector(link->users())) {
      SelectInst* holder = holder_of(*start);
      start->replaceAllUsesWith(holder->getFalseValue());
      holder->eraseFromParent();
      cast<Instruction>(start)->eraseFromParent();
    }
    link->eraseFromParent();
  }
}

Value* linked_pointer(const Instruction& access) {
  const Use& base = base_use(access);
  return is_link(*base) ? holder_of(*base.getUser())->getFalseValue() : nullptr;
}

SmallSetVector<Value*, 4> linked_pointers(const Value& link, const Region& region) {
  SmallSetVector<Value*, 4> pointers;
  if (is_link(link))
    for (const Use& use : link.uses())
      if (auto* start = dyn_cast<Instruction>(use.getUser()); start && region.contains(start))
        pointers.insert(holder_of(*start)->getFalseValue());
  return pointers;
}

SmallVector<LoadInst*> loads_behind_addresses(Region& region) {
  SetVector<Instruction*> sources;
  auto add = [&](Value* value) {
    if (auto* source = dyn_cast_if_present<Instruction>(value); source && region.contains(source))
      sources.insert(source);
  };
  for (BasicBlock* block : region.blocks())
    for (Instruction& access : *block)
      if (isa<LoadInst, StoreInst>(access)) {
        add(getLoadStorePointerOperand(&access));
        add(linked_pointer(access));
      }
  SmallVector<LoadInst*> loads;
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
  for (unsigned i = 0; i < sources.size(); ++i)
    if (auto* load = dyn_cast<LoadInst>(sources[i]))
      loads.push_back(load);
    else if (!isa<CallBase>(sources[i]) || isa<IntrinsicInst>(sources[i]))
      for_each(sources[i]->operands(), add);
  return loads;
}

} // namespace perch::compiler
