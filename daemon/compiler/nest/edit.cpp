#include "daemon/compiler/nest/edit.h"

#include "daemon/compiler/nest/open_function.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace perch::compiler {
namespace {

bool names_access(const Operand& operand) {
  return operand.kind == Operand::Kind::address || operand.kind == Operand::Kind::mask;
}

/// An address or a mask has one user at most.
Instruction* user_of(const Statement& statement, Operand::Kind kind, unsigned access) {
  for (auto [operand, argument] : zip_equal(statement.operands, statement.function->args()))
    if (operand.kind == kind && operand.index == access && !argument.use_empty())
      return cast<Instruction>(argument.user_back());
  return nullptr;
}

void simplify(Function& function) {
  for (BasicBlock& block : make_early_inc_range(function)) {
    if (block.getSinglePredecessor())
      FoldSingleEntryPHINodes(&block);
    MergeBlockIntoPredecessor(&block);
  }
  SmallVector<WeakTrackingVH> dead;
  for (BasicBlock& block : function)
    for (Instruction& instruction : block)
      if (isInstructionTriviallyDead(&instruction))
        dead.emplace_back(&instruction);
  RecursivelyDeleteTriviallyDeadInstructions(dead);
}

void drop_unused_operands(Statement& statement) {
  Function* old = statement.function;
  if (none_of(old->args(), [](const Argument& argument) { return argument.use_empty(); }))
    return;
  std::vector<Access> accesses;
  std::vector<unsigned> positions;
  for (auto [index, access] : enumerate(statement.accesses)) {
    positions.push_back(accesses.size());
    if (instruction_of(statement, index))
      accesses.push_back(access);
  }

  std::vector<Operand> operands;
  SmallVector<Argument*> used;
  SmallVector<Type*> types;
  for (auto [operand, argument] : zip_equal(statement.operands, old->args()))
    if (!argument.use_empty()) {
      operands.push_back({operand.kind, names_access(operand) ? positions[operand.index] : operand.index});
      used.push_back(&argument);
      types.push_back(argument.getType());
    }
  Function* function = Function::Create(FunctionType::get(old->getReturnType(), types, false),
                                        old->getLinkage(), "", old->getParent());
  function->takeName(old);
  function->setDoesNotThrow();
  function->splice(function->end(), old);
  for (auto [before, after] : zip_equal(used, function->args()))
    before->replaceAllUsesWith(&after);
  old->eraseFromParent();
  statement.function = function;
  statement.operands = std::move(operands);
  statement.accesses = std::move(accesses);
}

void rename(Statement& statement, const isl::id& name) {
  statement.domain = checked(statement.domain.set_tuple_id(name));
  for (Access& access : statement.accesses) {
    access.instances = checked(access.instances.set_tuple_id(name));
    for (isl::pw_aff& subscript : access.subscripts)
      subscript = checked(isl::manage(isl_pw_aff_set_tuple_id(subscript.copy(), isl_dim_in, name.copy())));
  }
}

/// The statements, which all share the loops above `depth`, in source order.
isl::schedule source_order(ArrayRef<Statement> statements, unsigned depth) {
  isl::schedule whole;
  while (!statements.empty()) {
    const Statement& first = statements.front();
    isl::schedule part = isl::schedule::from_domain(first.domain);
    std::size_t taken = 1;
    if (first.loops.size() > depth) {
      ArrayRef<Statement> body =
          statements.take_while([&](const Statement& s) { return shared_depth(first, s) > depth; });
      isl::union_pw_aff counter = variable_on(first.domain.space(), depth);
      for (const Statement& statement : body.drop_front())
        counter = counter.union_add(variable_on(statement.domain.space(), depth));
      part = source_order(body, depth + 1).insert_partial_schedule(counter);
      taken = body.size();
    }
    whole = checked(whole.is_null() ? part : whole.sequence(part));
    statements = statements.drop_front(taken);
  }
  return whole;
}

} // namespace

Instruction* instruction_of(const Statement& statement, unsigned access) {
  return user_of(statement, Operand::Kind::address, access);
}

Value* stored_value(const Statement& statement, unsigned access) {
  return cast<StoreInst>(instruction_of(statement, access))->getValueOperand();
}

SmallPtrSet<Instruction*, 16> dependents_of(Instruction& instruction) {
  SmallPtrSet<Instruction*, 16> found{&instruction};
  for (SmallVector<Instruction*> pending{&instruction}; !pending.empty();)
    for (User* user : pending.pop_back_val()->users())
      if (found.insert(cast<Instruction>(user)).second)
        pending.push_back(cast<Instruction>(user));
  return found;
}

void erase_write(Statement& statement, unsigned access) {
  for (Operand::Kind kind : {Operand::Kind::address, Operand::Kind::mask})
    if (Instruction* store = user_of(statement, kind, access))
      store->eraseFromParent();
}

Statement copy_statement(Nest& nest, const isl::set& domain, std::vector<unsigned> loops, Access from,
                         Access to) {
  from.writes = false;
  to.writes = true;
  from.instances = to.instances = domain;
  Statement statement{.domain = domain,
                      .loops = std::move(loops),
                      .accesses = {from, to},
                      .operands = {{Operand::Kind::address, 0}, {Operand::Kind::address, 1}},
                      .operations = 2};
  OpenFunction function(*nest.code, "statement");
  IRBuilder<>& builder = function.builder();
  Value* value = builder.CreateLoad(from.type, function.add_parameter(builder.getPtrTy()));
  builder.CreateStore(value, function.add_parameter(builder.getPtrTy()));
  if (!nest.arrays[to.array].scalar) {
    builder.CreateAlignedStore(builder.getInt(APInt::getAllOnes(8 * to.width)),
                               function.add_parameter(builder.getPtrTy()), Align(1));
    statement.operands.push_back({Operand::Kind::mask, 1});
  }
  statement.function = function.finish();
  return statement;
}

unsigned end_of_loop(const Nest& nest, unsigned inside, unsigned depth) {
  unsigned end = inside;
  while (end < nest.statements.size() && shared_depth(nest.statements[inside], nest.statements[end]) > depth)
    ++end;
  return end;
}

void renumber(Nest& nest) {
  std::vector<Statement> kept;
  for (Statement& statement : nest.statements) {
    simplify(*statement.function);
    drop_unused_operands(statement);
    if (none_of(statement.accesses, [](const Access& access) { return access.writes; })) {
      statement.function->eraseFromParent();
      continue;
    }
    rename(statement, numbered(nest.isl.get(), "S", kept.size()));
    kept.push_back(std::move(statement));
  }
  nest.statements = std::move(kept);
  nest.source_order = source_order(nest.statements, 0);
}

} // namespace perch::compiler
