// Instructions are read for as long as they can be, since scalar evolution forgets which sums cannot wrap and
// regroups products. It takes over at a phi.

#include "daemon/compiler/lift/terms.h"

#include "daemon/compiler/detect/obstacles.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/SaveAndRestore.h>
#include <polly/Support/SCEVValidator.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned most_steps = 500; // In taking one address apart.
constexpr long largest_factor = 1L << 31;

unsigned bits_of(const auto* value) {
  return value->getType()->getIntegerBitWidth();
}

/// True for a product of values that are not constant. A counter that steps by a size is one.
bool is_product(const SCEV* value) {
  auto is_variable = [](const SCEV* part) { return !isa<SCEVConstant>(part); };
  return isa<SCEVMulExpr>(value) ? count_if(value->operands(), is_variable) > 1
                                 : isa<SCEVAddRecExpr>(value) && is_variable(value->operands()[1]);
}

Term scaled(Term term, long factor) {
  if (factor < -largest_factor || factor > largest_factor || std::abs(term.bytes) > largest_factor)
    throw subscript_obstacle();
  term.bytes *= factor;
  return term;
}

class Reader {
public:
  explicit Reader(polly::Scop& scop) : scop_(scop), evolution_(*scop.getSE()) {}

  void read(polly::MemoryAccess& access) {
    scope_ = access.getStatement()->getSurroundingLoop();
    steps_ = 0;
    Value* address = getLoadStorePointerOperand(access.getAccessInstruction());
    if (!address)
      throw subscript_obstacle();
    const SCEV* base = evolution_.getPointerBase(evolution_of(address));
    SmallVector<GEPOperator*> steps;
    for (; isa<GEPOperator>(address) && evolution_of(address) != base; address = steps.back()->getOperand(0))
      steps.push_back(cast<GEPOperator>(address));
    add_bytes(evolution_.getMinusSCEV(evolution_of(address), base));
    for (GEPOperator* step : reverse(steps)) {
      SmallMapVector<Value*, APInt, 4> strides;
      APInt offset(64, 0);
      if (!step->collectOffset(scop_.getFunction().getDataLayout(), 64, strides, offset))
        throw subscript_obstacle();
      add(evolution_.getConstant(offset), {});
      for (auto& [index, stride] : strides)
        expand(index, scaled({}, stride.getSExtValue()));
    }
    found.terms.push_back(std::exchange(terms_, {}));
  }

  Addresses found;

private:
  const SCEV* evolution_of(Value* value) const { return evolution_.getSCEVAtScope(value, scope_); }
  const SCEV* widened(const SCEV* value) const {
    return evolution_.getTruncateOrSignExtend(value, Type::getInt64Ty(evolution_.getContext()));
  }

  bool varies(const SCEV* value) const {
    return SCEVExprContains(value, [&](const SCEV* part) {
      const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
      return recurrence && scop_.contains(recurrence->getLoop());
    });
  }

  /// One form for each size, however often it is loaded and however it is widened.
  const SCEV* as_size(const SCEV* value) {
    value = scop_.getRepresentingInvariantLoadSCEV(widened(value));
    const auto* extension = dyn_cast<SCEVZeroExtendExpr>(value);
    if (!extension || bits_of(extension->getOperand()) != 32 || varies(value))
      return value;
    if (!is_contained(found.unsigned_sizes, value))
      found.unsigned_sizes.push_back(value);
    return widened(extension->getOperand());
  }

  void multiply(Term& term, const SCEV* factor) {
    if (const auto* constant = dyn_cast<SCEVConstant>(widened(factor))) {
      term = scaled(term, constant->getAPInt().getSExtValue());
      return;
    }
    const SCEV* size = as_size(factor);
    unsigned index = find(found.sizes, size) - found.sizes.begin();
    if (index == found.sizes.size())
      found.sizes.push_back(size);
    term.sizes.insert(upper_bound(term.sizes, index), index);
  }

  /// Takes the terms that `read_index` adds for exact, and notes that they must then fit the index's type.
  void within_type(unsigned bits, bool is_signed, const Term& factor, function_ref<void()> read_index) {
    std::vector<Term> outer = std::exchange(terms_, {});
    SaveAndRestore narrower(modulus_, bits);
    read_index();
    found.narrow.push_back({static_cast<unsigned>(found.terms.size()), terms_, bits, is_signed});
    for (Term term : std::exchange(terms_, std::move(outer))) {
      append_range(term.sizes, factor.sizes);
      sort(term.sizes);
      terms_.push_back(scaled(term, factor.bytes));
    }
  }

  bool keeps_value(const Value* value) const {
    if (!isa<SExtInst, ZExtInst, TruncInst>(value))
      return false;
    return std::min(bits_of(value), bits_of(cast<CastInst>(value)->getOperand(0))) >= modulus_ ||
           match(value, m_SExtLike(m_Value())) || match(value, m_NSWTrunc(m_Value()));
  }

  /// Arithmetic that is as wide as the modulus distributes. Narrower must not wrap.
  const BinaryOperator* distributable(Value*& value) const {
    while (keeps_value(value))
      value = cast<CastInst>(value)->getOperand(0);
    const auto* operation = dyn_cast<BinaryOperator>(value);
    return operation && isa<OverflowingBinaryOperator>(operation) &&
                   (bits_of(value) >= modulus_ || operation->hasNoSignedWrap())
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
    bool varying = varies(evolution_of(product));
    SmallVector<Value*> rest;
    for (Value* factor : factors) {
      const SCEV* value = evolution_of(factor);
      auto is_new_size = [&] {
        unsigned index = find(found.sizes, as_size(value)) - found.sizes.begin();
        return index < found.sizes.size() && !is_contained(term.sizes, index);
      };
      if (isa<SCEVConstant>(value) || (varying ? !varies(value) : is_new_size()))
        multiply(term, value);
      else
        rest.push_back(factor);
    }
    if (rest.size() == 1)
      return expand(rest.front(), term);
    const SCEV* value = evolution_.getOne(Type::getInt64Ty(product->getContext()));
    for (Value* factor : rest)
      value = evolution_.getMulExpr(value, widened(evolution_of(factor)));
    add(value, term);
  }

  void expand(Value* value, const Term& term) {
    if (++steps_ > most_steps)
      return add(evolution_of(value), term);
    const BinaryOperator* operation = distributable(value);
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
    } else if (!may_be_rows(value)) {
      add(evolution_of(value), term);
    } else if (auto* extension = dyn_cast<ZExtInst>(value)) {
      Value* index = extension->getOperand(0);
      within_type(bits_of(index), false, term, [&] { expand(index, {}); });
    } else {
      within_type(bits_of(value), true, term, [&] { expand(value, {}); });
    }
  }

  /// For a value that does not distribute: true if only its narrow type hides a product.
  bool may_be_rows(Value* value) const {
    return (isa<ZExtInst>(value) ||
            (isa<TruncInst, OverflowingBinaryOperator>(value) && bits_of(value) < modulus_)) &&
           SCEVExprContains(evolution_of(value), is_product);
  }

  void add(const SCEV* value, Term term) {
    if (bits_of(value) < modulus_)
      value = widened(value);
    if (value->isZero() || (++steps_ <= most_steps && add_parts(value, term)))
      return;
    value = widened(value);
    if (const auto* constant = dyn_cast<SCEVConstant>(value)) {
      term = scaled(term, constant->getAPInt().getSExtValue());
      value = evolution_.getOne(value->getType());
    }
    term.value = varies(value) ? value : scop_.getRepresentingInvariantLoadSCEV(value);
    terms_.push_back(term);
  }

  /// A pointer steps in bytes, and the terms must show that those are whole elements.
  void add_bytes(const SCEV* offset) {
    if (isa<SCEVAddExpr>(offset)) {
      for (const SCEV* part : offset->operands())
        add_bytes(part);
    } else if (const auto* walk = dyn_cast<SCEVAddRecExpr>(offset);
               walk && walk->isAffine() && !walk->getStart()->isZero()) {
      add_bytes(walk->getStart());
      add_bytes(evolution_.getAddRecExpr(evolution_.getZero(walk->getType()), walk->getOperand(1),
                                         walk->getLoop(), SCEV::FlagAnyWrap));
    } else if (!offset->isZero()) {
      auto [constant, rest] = polly::extractConstantFactor(offset, evolution_);
      add(rest, scaled({}, constant->getAPInt().getSExtValue()));
    }
  }

  /// False if the value is affine as it stands, or cannot be made so.
  bool add_parts(const SCEV* value, Term term) {
    if (!SCEVExprContains(value, [&](const SCEV* part) { return is_product(part) && varies(part); }))
      return false;
    ArrayRef<const SCEV*> parts = value->operands();
    auto is_varying = [&](const SCEV* part) { return varies(part); };
    const auto* walk = dyn_cast<SCEVAddRecExpr>(value);
    if (isa<SCEVAddExpr>(value)) {
      for (const SCEV* part : parts)
        add(part, term);
    } else if (isa<SCEVMulExpr>(value) && count_if(parts, is_varying) == 1) {
      for (const SCEV* part : parts)
        if (!varies(part))
          multiply(term, part);
      add(*find_if(parts, is_varying), term);
    } else if (walk && walk->isAffine() && !varies(parts[1])) {
      add(walk->getStart(), term);
      auto [constant, size] = polly::extractConstantFactor(parts[1], evolution_);
      multiply(term, constant);
      for (const SCEV* factor : isa<SCEVMulExpr>(size) ? size->operands() : ArrayRef(size))
        multiply(term, factor);
      Type* word = Type::getInt64Ty(evolution_.getContext());
      add(evolution_.getAddRecExpr(evolution_.getZero(word), evolution_.getOne(word), walk->getLoop(),
                                   SCEV::FlagAnyWrap),
          term);
    } else if (!isa<SCEVIntegralCastExpr>(value)) {
      return false;
    } else if (bits_of(parts[0]) >= modulus_) {
      add(parts[0], term);
    } else {
      within_type(bits_of(parts[0]), isa<SCEVSignExtendExpr>(value), term, [&] { add(parts[0], {}); });
    }
    return true;
  }

  polly::Scop& scop_;
  ScalarEvolution& evolution_;
  Loop* scope_ = nullptr;
  std::vector<Term> terms_;
  unsigned steps_ = 0;
  unsigned modulus_ = 64; // Only this many bits of what is being read matter. Narrower values are signed.
};

} // namespace

Addresses multiply_out(polly::Scop& scop, ArrayRef<polly::MemoryAccess*> accesses) {
  // The first pass finds the sizes, so that the second knows them in fixed terms such as (n - 1) * m.
  Reader reader(scop);
  for (polly::MemoryAccess* access : accesses)
    reader.read(*access);
  reader.found.terms.clear();
  reader.found.narrow.clear();
  for (polly::MemoryAccess* access : accesses)
    reader.read(*access);
  return std::move(reader.found);
}

} // namespace perch::compiler
