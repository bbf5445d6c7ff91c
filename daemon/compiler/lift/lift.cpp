#include "daemon/compiler/lift/lift.h"

#include "daemon/compiler/detect/copies.h"
#include "daemon/compiler/lift/assumptions.h"
#include "daemon/compiler/lift/complex.h"
#include "daemon/compiler/lift/conditions.h"
#include "daemon/compiler/lift/index_ranges.h"
#include "daemon/compiler/lift/lifter.h"
#include "daemon/compiler/nest/edit.h"
#include "daemon/compiler/nest/passes.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long lift_quota = 3'000'000;

std::unique_ptr<Module> module_like(const Module& source, StringRef name) {
  auto module = std::make_unique<Module>(name, source.getContext());
  module->setTargetTriple(source.getTargetTriple());
  module->setDataLayout(source.getDataLayout());
  return module;
}

void collect_in_order(const isl::schedule_node& node, std::vector<polly::ScopStmt*>& statements) {
  unsigned children = count(node.n_children());
  for (unsigned i = 0; i < children; ++i)
    collect_in_order(node.child(static_cast<int>(i)), statements);
  if (children > 0)
    return;
  isl::set_list domains = node.domain().set_list();
  for (unsigned i = 0; i < count(domains.size()); ++i)
    statements.push_back(static_cast<polly::ScopStmt*>(domains.at(static_cast<int>(i)).tuple_id().user()));
}

/// The line of the statement's last store, or else of the last value that it hands on.
SourceLocation location_of(const polly::ScopStmt& statement) {
  SourceLocation found;
  for (bool stores : {false, true})
    for (const polly::MemoryAccess* access : statement)
      if (const Instruction* write = access->isWrite() ? access->getAccessInstruction() : nullptr;
          write && isa<StoreInst>(write) == stores && write->getDebugLoc() && write->getDebugLoc().getLine())
        found = {write->getDebugLoc()->getFilename().str(), write->getDebugLoc().getLine()};
  return found;
}

void lift_statements(Lifter& lifter, const Candidate& candidate) {
  Nest& nest = lifter.nest;
  std::vector<polly::ScopStmt*> sources;
  collect_in_order(lifter.scop.getScheduleTree().root(), sources);
  DenseMap<const Loop*, isl::set> tested;
  for (const Loop* loop : candidate.loops)
    if (!is_contained(candidate.loops, loop->getParentLoop()))
      tested[loop] = assume_tested_first(lifter, *loop);
  for (polly::ScopStmt* source : sources) {
    isl::set domain = lifter.adopt(source->getDomain()).reset_tuple_id();
    if (unsigned depth = source->getNumIterators(); depth > 0)
      domain = domain.intersect(tested.at(source->getLoopForDimension(0)).add_dims(isl::dim::set, depth - 1));
    domain = domain.intersect_params(nest.context).coalesce();
    if (holds(domain.is_empty()))
      continue;
    Statement statement;
    domain = domain.set_tuple_id(numbered(nest.isl.get(), "S", nest.statements.size()));
    statement.domain = checked(domain.gist_params(nest.context).coalesce());
    for (unsigned d = 0; d < source->getNumIterators(); ++d)
      statement.loops.push_back(find(candidate.loops, source->getLoopForDimension(d)) -
                                candidate.loops.begin());
    lift_statement(lifter, *source, statement);
    statement.origin = lifter.site.statement_locations.size();
    lifter.site.statement_locations.push_back(location_of(*source));
    if (any_of(statement.accesses, [](const Access& access) { return access.writes; }))
      nest.statements.push_back(std::move(statement));
    else
      statement.function->eraseFromParent();
  }
}

/// Within one array, which way a memmove must go depends on where its ends are.
void check_moves(Lifter& lifter) {
  auto array_of = [&](Value* access) -> std::optional<unsigned> {
    auto* instruction = cast<Instruction>(access);
    const polly::ScopStmt* statement = lifter.scop.getStmtFor(instruction);
    const polly::MemoryAccess* model = statement ? statement->getArrayAccessOrNULLFor(instruction) : nullptr;
    return model ? std::optional(lifter.array(*model->getScopArrayInfo())) : std::nullopt;
  };
  for (BasicBlock* block : lifter.site.blocks)
    for (Instruction& store : *block)
      if (needs_two_arrays(store) && array_of(&store) && array_of(&store) == array_of(store.getOperand(0)))
        throw Decline("memcpy", "the loop moves elements within one array, in a direction that is not known",
                      "load the array's address once, before the loop");
}

/// Each result must have a statement that writes it, and there must be something to do.
void check_effects(const Nest& nest) {
  if (none_of(nest.statements, [](const Statement& statement) { return !statement.loops.empty(); }))
    throw Decline("no effect", "the loop has no effect").finally();
  for (auto [index, array] : enumerate(nest.arrays))
    if (array.scalar && array.live_out &&
        holds(footprint(nest, index, [](const Access& a) { return a.writes; }).is_empty()))
      throw Decline("expression", "a value that is used after the nest cannot be computed in a kernel");
}

} // namespace

Lifted lift(const Candidate& candidate, polly::Scop& scop) {
  Lifted lifted;
  auto& [nest, site] = lifted;
  const Module& module = *scop.getFunction().getParent();
  nest.isl = scop.getSharedIslCtx();
  nest.watchdog = std::make_unique<Watchdog>(nest.isl);
  nest.code = module_like(module, "statements");
  set_quota(nest.isl.get(), lift_quota);

  site.entry = scop.getEntry();
  site.exit = scop.getExit();
  site.blocks.insert_range(scop.blocks());
  site.code = module_like(module, "region");
  for (const Loop* loop : candidate.loops)
    site.loops.push_back(tag_of(*loop));

  {
    const isl::set failing = failing_parameters(scop, candidate.conditions);
    Lifter lifter(scop, nest, site);
    lift_pieces(lifter, candidate.pieces);
    lift_assumptions(lifter, candidate);
    lift_conditions(lifter, candidate.conditions, failing);
    lifter.lift_results();
    lift_statements(lifter, candidate);
    check_moves(lifter);
    expand_complex_calls(lifter);
    check_index_ranges(lifter);
    lifter.lift_links();
    lifter.lift_early_loads();
    lifter.lift_blanks();
    nest.inputs = lifter.binder.finish();
    check_effects(nest);
    prepare_alarm(nest, all_of(candidate.pieces, std::mem_fn(&Piece::ends)));
    drop_large_constraints(nest);
    recover_dimensions(nest, lifter.declared_rows);
  }
  exclude(nest, out_of_row(nest));
  drop_large_constraints(nest);
  renumber(nest);
  verify_generated(*nest.code);
  return lifted;
}

} // namespace perch::compiler
