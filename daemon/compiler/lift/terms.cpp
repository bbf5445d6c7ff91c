#include "daemon/compiler/lift/terms.h"

#include "daemon/compiler/detect/obstacles.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/PatternMatch.h>
#include <polly/Support/SCEVValidator.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned most_steps = 500; // In taking one address apart.
constexpr long largest_factor = 1L << 31;

class Reader {
public:
  explicit Reader(polly::Scop& scop) : scop_(scop), evolution_(*scop.getSE()) {}

  std::vector<Term> read(polly::MemoryAccess& access) {
    scope_ = access.getStatement()->getSurroundingLoop();
    terms_.clear();
    steps_ = 0;
    Value* address = getLoadStorePointerOperand(access.getAccessInstruction());
    if (!address)
      throw subscript_obstacle();
    const SCEV* base = evolution_.getPointerBase(evolution_of(address));
    SmallVector<GEPOperator*> steps;
    for (; isa<GEPOperator>(address) && evolution_of(address) != base; address = steps.back()->getOperand(0))
      steps.push_back(cast<GEPOperator>(address));
    add(evolution_.getMinusSCEV(evolution_of(address), base), {});
    for (GEPOperator* step : reverse(steps)) {
      SmallMapVector<Value*, APInt, 4> strides;
      APInt offset(64, 0);
      if (!step->collectOffset(scop_.getFunction().getDataLayout(), 64, strides, offset))
        throw subscript_obstacle();
      add(evolution_.getConstant(offset), {});
      for (auto& [index, stride] : strides)
        expand(index, scaled({}, stride.getSExtValue()));
    }
    return terms_;
  }

  std::vector<const SCEV*> sizes;

private:
  const SCEV* evolution_of(Value* value) const { return evolution_.getSCEVAtScope(value, scope_); }
  const SCEV* widened(Value* value) const {
    return evolution_.getTruncateOrSignExtend(evolution_of(value), Type::getInt64Ty(value->getContext()));
  }

  bool varies(Value* value) const {
    return SCEVExprContains(evolution_of(value), [&](const SCEV* part) {
      const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
      return recurrence && scop_.contains(recurrence->getLoop());
    });
  }

  void multiply(Term& term, const SCEV* size) {
    unsigned index = find(sizes, size) - sizes.begin();
    if (index == sizes.size())
      sizes.push_back(size);
    term.sizes.insert(upper_bound(term.sizes, index), index);
  }

  static Term scaled(Term term, long factor) {
    if (factor < -largest_factor || factor > largest_factor || std::abs(term.bytes) > largest_factor)
      throw subscript_obstacle();
    term.bytes *= factor;
    return term;
  }

  /// Addresses wrap at 64 bits, so any arithmetic of that width distributes. Narrower must not wrap.
  static const BinaryOperator* distributable(Value*& value) {
    while (match(value, m_SExtLike(m_Value(value)))) {
    }
    const auto* operation = dyn_cast<BinaryOperator>(value);
    return operation && isa<OverflowingBinaryOperator>(operation) &&
                   (value->getType()->isIntegerTy(64) || operation->hasNoSignedWrap())
               ? operation
               : nullptr;
  }

  void collect_factors(Value* value, SmallVectorImpl<Value*>& factors) {
    if (++steps_ > most_steps)
      throw subscript_obstacle();
    const BinaryOperator* operation = distributable(value);
    if (!operation || operation->getOpcode() != Instruction::Mul)
      return factors.push_back(value);
    collect_factors(operation->getOperand(0), factors);
    collect_factors(operation->getOperand(1), factors);
  }

  void expand_product(Value* product, Term term) {
    SmallVector<Value*> factors;
    collect_factors(product, factors);
    bool varying = varies(product);
    SmallVector<Value*> rest;
    for (Value* factor : factors) {
      const SCEV* size = widened(factor);
      unsigned index = find(sizes, size) - sizes.begin();
      if (const auto* constant = dyn_cast<SCEVConstant>(size)) {
        term = scaled(term, constant->getAPInt().getSExtValue());
      } else if (varying ? varies(factor) : index == sizes.size() || is_contained(term.sizes, index)) {
        rest.push_back(factor);
      } else {
        multiply(term, size);
      }
    }
    if (rest.size() == 1)
      return expand(rest.front(), term);
    const SCEV* value = evolution_.getOne(Type::getInt64Ty(product->getContext()));
    for (Value* factor : rest)
      value = evolution_.getMulExpr(value, widened(factor));
    add(value, term);
  }

  void expand(Value* value, const Term& term) {
    const BinaryOperator* operation = ++steps_ > most_steps ? nullptr : distributable(value);
    unsigned opcode = operation ? operation->getOpcode() : 0;
    std::uint64_t shift = 0;
    if (opcode == Instruction::Mul) {
      expand_product(value, term);
    } else if (opcode == Instruction::Add || opcode == Instruction::Sub) {
      expand(operation->getOperand(0), term);
      expand(operation->getOperand(1), scaled(term, opcode == Instruction::Add ? 1 : -1));
    } else if (opcode == Instruction::Shl && match(operation->getOperand(1), m_ConstantInt(shift)) &&
               shift < 31) {
      expand(operation->getOperand(0), scaled(term, 1L << shift));
    } else {
      add(widened(value), term);
    }
  }

  static bool steps_by_size(const SCEV* value) {
    const auto* walk = dyn_cast<SCEVAddRecExpr>(value);
    return walk && (!isa<SCEVConstant>(walk->getOperand(1)) || steps_by_size(walk->getStart()));
  }

  void add(const SCEV* value, Term term) {
    if (value->isZero())
      return;
    // A pointer or an index that steps by a size has no multiplication to show for it.
    const auto* walk = dyn_cast<SCEVAddRecExpr>(value);
    if (walk && walk->isAffine() && scop_.contains(walk->getLoop()) && steps_by_size(walk)) {
      add(walk->getStart(), term);
      auto [constant, size] = polly::extractConstantFactor(walk->getOperand(1), evolution_);
      term = scaled(term, constant->getAPInt().getSExtValue());
      for (const SCEV* factor : isa<SCEVMulExpr>(size) ? size->operands() : ArrayRef(size))
        if (!factor->isOne())
          multiply(term, factor);
      Type* type = value->getType();
      value = evolution_.getAddRecExpr(evolution_.getZero(type), evolution_.getOne(type), walk->getLoop(),
                                       SCEV::FlagAnyWrap);
    } else if (const auto* constant = dyn_cast<SCEVConstant>(value)) {
      term = scaled(term, constant->getAPInt().getSExtValue());
      value = evolution_.getOne(value->getType());
    }
    term.value = value;
    terms_.push_back(term);
  }

  polly::Scop& scop_;
  ScalarEvolution& evolution_;
  Loop* scope_ = nullptr;
  std::vector<Term> terms_;
  unsigned steps_ = 0;
};

} // namespace

Addresses multiply_out(polly::Scop& scop, ArrayRef<polly::MemoryAccess*> accesses) {
  // The first pass finds the sizes, so that the second knows them in fixed terms such as (n - 1) * m.
  Reader reader(scop);
  for (polly::MemoryAccess* access : accesses)
    reader.read(*access);
  Addresses addresses;
  for (polly::MemoryAccess* access : accesses)
    addresses.terms.push_back(reader.read(*access));
  addresses.sizes = reader.sizes;
  return addresses;
}

} // namespace perch::compiler
