#include "daemon/compiler/analyse/extremes.h"

#include "daemon/compiler/nest/edit.h"
#include "daemon/compiler/nest/open_function.h"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned long question_quota = 100'000;

/// The branch that guards the store, if it guards nothing else but the store of its mask.
BranchInst* guard_of(StoreInst& store) {
  BasicBlock* block = store.getParent();
  BasicBlock* before = block->getSinglePredecessor();
  auto* branch = before ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  if (!branch || !branch->isConditional() || &block->front() != &store || block->size() != 3)
    return nullptr;
  BasicBlock* after = block->getSingleSuccessor();
  auto agrees = [&](PHINode& phi) {
    return phi.getIncomingValueForBlock(block) == phi.getIncomingValueForBlock(before);
  };
  return is_contained(successors(before), after) && all_of(after->phis(), agrees) ? branch : nullptr;
}

bool compares(Value* condition, Value* a, Value* b) {
  auto left = m_ZExtOrSExtOrSelf(m_Specific(a));
  auto right = m_ZExtOrSExtOrSelf(m_Specific(b));
  return match(condition, m_Cmp(left, right)) || match(condition, m_Cmp(right, left));
}

bool is_written_anyway(const Nest& nest, const Access& write) {
  auto question = [&] {
    isl::set certain = footprint(nest, write.array, [](const Access& a) { return a.writes && a.certain; });
    return holds(elements_of(nest, write).range().intersect_params(nest.context).is_subset(certain));
  };
  return within_quota(nest.isl.get(), question_quota, question).value_or(false);
}

/// The read of the same element that the write's guard compares its value with.
std::optional<unsigned> compared_read(const Nest& nest, const Statement& statement, unsigned index) {
  const Access& write = statement.accesses[index];
  auto& store = *cast<StoreInst>(instruction_of(statement, index));
  BranchInst* guard = guard_of(store);
  // With another write to the array, the value that was loaded might be stale.
  if (!guard ||
      count_if(statement.accesses, [&](const Access& a) { return a.writes && a.array == write.array; }) > 1)
    return std::nullopt;
  for (auto [r, read] : enumerate(statement.accesses))
    if (!read.writes && read.array == write.array && read.type == write.type &&
        compares(guard->getCondition(), instruction_of(statement, r), store.getValueOperand()) &&
        holds(elements_of(nest, read).is_equal(elements_of(nest, write))))
      return r;
  return std::nullopt;
}

void store_always(Statement& statement, unsigned read, unsigned write) {
  auto& store = *cast<StoreInst>(instruction_of(statement, write));
  BranchInst* guard = guard_of(store);
  BasicBlock* arm = store.getParent();
  Value* values[] = {store.getValueOperand(), instruction_of(statement, read)};
  if (guard->getSuccessor(0) != arm)
    std::swap(values[0], values[1]);
  store.setOperand(0, IRBuilder<>(guard).CreateSelect(guard->getCondition(), values[0], values[1]));
  guard->getParent()->splice(guard->getIterator(), arm, arm->begin(), arm->getTerminator()->getIterator());
  // The branch must not go on using the comparison. With nothing left in its arm, either way will do.
  guard->setCondition(ConstantInt::getTrue(guard->getContext()));
  statement.accesses[write].certain = guard->getParent()->isEntryBlock();
}

/// The level of the outermost loop in which the two accesses keep to one element, and have the array to
/// themselves.
unsigned level_of_sole_use(const Nest& nest, const Statement& statement, const Access& read,
                           const Access& write) {
  unsigned level = 0;
  for (const Statement& other : nest.statements)
    for (const Access& access : other.accesses)
      if (access.array == write.array && &access != &read && &access != &write)
        level = std::max(level, shared_depth(statement, other));
  for (unsigned d = level; d < statement.loops.size(); ++d)
    for (const isl::pw_aff& subscript : write.subscripts)
      if (isl_pw_aff_involves_dims(subscript.get(), isl_dim_in, d, 1) != isl_bool_false)
        level = d + 1;
  return level;
}

/// `if (scalar != element) element = scalar`, comparing bits.
Statement store_if_changed(Nest& nest, const Statement& fetch) {
  Access element = fetch.accesses[0];
  Access scalar = fetch.accesses[1];
  Access write = element;
  scalar.writes = write.certain = false;
  write.writes = true;
  using enum Operand::Kind;
  Statement statement{.domain = fetch.domain,
                      .loops = fetch.loops,
                      .accesses = {scalar, element, write},
                      .operands = {{address, 0}, {address, 1}, {address, 2}, {mask, 2}},
                      .operations = 4};
  OpenFunction function(*nest.code, "statement");
  IRBuilder<>& builder = function.builder();
  auto pointer = [&] { return function.add_parameter(builder.getPtrTy()); };
  Value* now = builder.CreateLoad(element.type, pointer());
  Value* before = builder.CreateLoad(element.type, pointer());
  BasicBlock* changed = new_block(builder, "changed");
  BasicBlock* exit = new_block(builder, "exit");
  builder.CreateCondBr(builder.CreateICmpNE(to_word(builder, now), to_word(builder, before)), changed, exit);
  builder.SetInsertPoint(changed);
  builder.CreateStore(now, pointer());
  builder.CreateAlignedStore(builder.getInt(APInt::getAllOnes(8 * write.width)), pointer(), Align(1));
  builder.CreateBr(exit);
  builder.SetInsertPoint(exit);
  statement.function = function.finish();
  return statement;
}

/// Keeps the element in a new scalar through the loops that leave it in place. False if there are none.
bool promote(Nest& nest, Site& site, unsigned index, unsigned read, unsigned write) {
  Statement& statement = nest.statements[index];
  Access element = statement.accesses[write];
  unsigned level = level_of_sole_use(nest, statement, statement.accesses[read], statement.accesses[write]);
  bool always_read = instruction_of(statement, read)->getParent()->isEntryBlock();
  bool always_tested =
      guard_of(*cast<StoreInst>(instruction_of(statement, write)))->getParent()->isEntryBlock();
  if (level == statement.loops.size() || !always_read || !always_tested || !fits_word(element.type))
    return false;

  isl::set domain = keep_dimensions(statement.domain, 0, level);
  element.certain = true;
  for (isl::pw_aff& subscript : element.subscripts)
    subscript = checked(isl::manage(
        isl_pw_aff_drop_dims(subscript.copy(), isl_dim_in, level, statement.loops.size() - level)));
  Access scalar{.array = static_cast<unsigned>(nest.arrays.size()),
                .type = element.type,
                .subscripts = {constant_on(domain.space(), 0)}};
  nest.arrays.push_back({.role = ArrayRole::scratch,
                         .element_size = nest.arrays[element.array].element_size * element.width,
                         .scalar = true,
                         .live_out = false});
  site.array_names.push_back("the running value of " + site.array_names[element.array]);

  store_always(statement, read, write);
  for (Access* access : {&statement.accesses[read], &statement.accesses[write]}) {
    access->array = scalar.array;
    access->width = 1;
    access->subscripts = {constant_on(statement.domain.space(), 0)};
  }
  Statement fetch = copy_statement(nest, domain, {statement.loops.begin(), statement.loops.begin() + level},
                                   element, scalar);
  auto first =
      find_if(nest.statements, [&](const Statement& s) { return shared_depth(s, statement) > level; }) -
      nest.statements.begin();
  nest.statements.insert(nest.statements.begin() + end_of_loop(nest, index, level),
                         store_if_changed(nest, fetch));
  nest.statements.insert(nest.statements.begin() + first, std::move(fetch));
  renumber(nest);
  return true;
}

/// Stops, and returns true, once the statements have moved.
bool rewrite_one(Nest& nest, Site& site) {
  for (auto [index, statement] : enumerate(nest.statements))
    for (auto [write, access] : enumerate(statement.accesses)) {
      auto read = access.writes && !access.certain ? compared_read(nest, statement, write) : std::nullopt;
      if (read && is_written_anyway(nest, access))
        store_always(statement, *read, write);
      else if (read && promote(nest, site, index, *read, write))
        return true;
    }
  return false;
}

} // namespace

void store_extremes_always(Nest& nest, Site& site) {
  while (rewrite_one(nest, site)) {
  }
}

} // namespace perch::compiler
