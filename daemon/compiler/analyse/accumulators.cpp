// This is a register allocator's coalescing, with isl's exact dataflow in place of live ranges.

#include "daemon/compiler/analyse/accumulators.h"

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/analyse/graph.h"
#include "daemon/compiler/analyse/scalars.h"
#include "daemon/compiler/nest/edit.h"

#include <map>
#include <set>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long question_quota = 100'000;

using Web = std::set<unsigned>; // Of scalars.

/// The statement's reads or writes of the web.
SmallVector<unsigned> accesses_to(const Statement& statement, const Web& web, bool writes) {
  SmallVector<unsigned> found;
  for (auto [index, access] : enumerate(statement.accesses))
    if (access.writes == writes && web.contains(access.array))
      found.push_back(index);
  return found;
}

bool is_loaded_from(const Statement& statement, const Web& web, const Value* value) {
  return any_of(accesses_to(statement, web, false),
                [&](unsigned read) { return instruction_of(statement, read) == value; });
}

isl::union_set instances_that(const Nest& nest, unsigned scalar, bool write) {
  return accesses_where(nest, [&](const Access& a) { return a.array == scalar && a.writes == write; })
      .domain();
}

/// True if none of the `spoilers` runs between a reader and the last of the `sources` before it.
bool arrives(const Nest& nest, const isl::union_set& sources, const isl::union_set& spoilers,
             const isl::union_set& readers) {
  auto question = [&] {
    isl::union_map flow = value_flow(isl::union_map::from_domain(sources.unite(spoilers)),
                                     isl::union_map::from_domain(readers), nest.source_order);
    return holds(flow.intersect_params(nest.context).domain().is_subset(sources));
  };
  return within_quota(nest.isl.get(), question_quota, question).value_or(false);
}

/// A result is left out, because it is live to the end.
bool may_join(const Array& array) {
  return array.scalar && !array.live_out;
}

/// In one cell, a copy within the web does nothing. Any other write must not hit a value that is still
/// wanted.
bool fits_one_cell(const Nest& nest, const Web& web) {
  if (count_if(web, [&](unsigned scalar) { return nest.arrays[scalar].address.has_value(); }) > 1)
    return false;
  isl::union_set changes = isl::union_set::empty(nest.isl.get());
  for (const Statement& statement : nest.statements) {
    SmallPtrSet<const Value*, 2> values; // Null for the one that the cell has.
    for (unsigned write : accesses_to(statement, web, true)) {
      const Value* value = stored_value(statement, write);
      values.insert(is_loaded_from(statement, web, value) ? nullptr : value);
    }
    if (values.size() > 1)
      return false;
    if (values.size() == 1 && !values.contains(nullptr))
      changes = changes.unite(statement.domain);
  }
  return all_of(web, [&](unsigned scalar) {
    return arrives(nest, instances_that(nest, scalar, true), changes, instances_that(nest, scalar, false));
  });
}

/// Returns the scalar that remains. One that brings a value into the nest must be it.
unsigned merge(Nest& nest, const Web& web) {
  unsigned cell = *std::ranges::max_element(
      web, {}, [&](unsigned scalar) { return nest.arrays[scalar].address.has_value(); });
  for (Statement& statement : nest.statements) {
    Instruction* load = nullptr; // Scalars are loaded first and stored last, in the order of the accesses.
    for (unsigned read : accesses_to(statement, web, false)) {
      statement.accesses[read].array = cell;
      if (load)
        instruction_of(statement, read)->replaceAllUsesWith(load);
      else
        load = instruction_of(statement, read);
    }
    for (auto [nth, write] : enumerate(accesses_to(statement, web, true))) {
      statement.accesses[write].array = cell;
      if (nth > 0 || stored_value(statement, write) == load)
        erase_write(statement, write);
    }
  }
  renumber(nest);
  return cell;
}

/// An edge leads from a scalar to each of the same type that is computed from it.
Graph feeding(const Nest& nest) {
  Graph graph(nest.arrays.size());
  for (const Statement& statement : nest.statements)
    for (auto [r, read] : enumerate(statement.accesses)) {
      if (read.writes || !may_join(nest.arrays[read.array]))
        continue;
      auto dependents = dependents_of(*instruction_of(statement, r));
      for (auto [w, write] : enumerate(statement.accesses))
        if (write.writes && may_join(nest.arrays[write.array]) && write.type == read.type &&
            dependents.contains(instruction_of(statement, w)))
          graph.add(read.array, write.array);
    }
  return graph;
}

/// Merges the scalars of each cycle, and returns those that then feed themselves.
Web merge_cycles(Nest& nest) {
  Graph direct = feeding(nest);
  Graph paths = direct.closure();
  Web cells;
  for (unsigned first = 0; first < nest.arrays.size(); ++first) {
    Web cycle;
    for (unsigned other = 0; other < nest.arrays.size(); ++other)
      if (paths.has(first, other) && paths.has(other, first))
        cycle.insert(other);
    if (cycle.size() > 1 && *cycle.begin() == first && fits_one_cell(nest, cycle))
      cells.insert(merge(nest, cycle));
    else if (direct.has(first, first))
      cells.insert(first);
  }
  return cells;
}

/// The other scalars that some statement loads or stores the very same value in.
Web partners_of(const Nest& nest, unsigned cell) {
  Web partners;
  for (const Statement& statement : nest.statements) {
    auto value = [&](unsigned a) -> Value* {
      return statement.accesses[a].writes ? stored_value(statement, a) : instruction_of(statement, a);
    };
    for (auto [a, own] : enumerate(statement.accesses))
      for (auto [b, other] : enumerate(statement.accesses))
        if (own.array == cell && other.array != cell && may_join(nest.arrays[other.array]) &&
            value(a) == value(b) && !isa<Constant>(value(a)))
          partners.insert(other.array);
  }
  return partners;
}

/// Takes in the scalars that lead to and from the cell, as long as each stays private to the same loops.
unsigned grow(Nest& nest, unsigned cell) {
  std::vector<unsigned> loops = private_loops(nest, cell);
  for (Web tried;;) {
    Web partners = partners_of(nest, cell);
    auto next = find_if(partners, [&](unsigned partner) { return !tried.contains(partner); });
    if (next == partners.end())
      return cell;
    tried.insert(*next);
    if (private_loops(nest, *next) == loops && fits_one_cell(nest, {cell, *next}))
      cell = merge(nest, {cell, *next});
  }
}

/// Rotating a loop leaves two stores of the initial value, one for each side of the test whether it runs at
/// all.
void drop_repeated_constants(Nest& nest, unsigned cell, unsigned private_depth) {
  isl::union_map writes = isl::union_map::from_domain(instances_that(nest, cell, true));
  std::map<const Value*, isl::union_set> stores; // The first statement that stores each constant.
  for (Statement& statement : nest.statements)
    for (unsigned write : accesses_to(statement, {cell}, true)) {
      const Value* value = stored_value(statement, write);
      if (!isa<Constant>(value))
        continue;
      auto [earlier, first] = stores.try_emplace(value, statement.domain);
      auto repeats = [&] {
        isl::union_set own(statement.domain.intersect_params(nest.context));
        isl::union_map previous = value_flow(writes, isl::union_map::from_domain(own), nest.source_order);
        previous = previous.intersect_domain(earlier->second);
        return holds(own.is_subset(previous.range())) &&
               depth_not_crossed(previous, private_depth) == private_depth;
      };
      if (!first && within_quota(nest.isl.get(), question_quota, repeats).value_or(false))
        erase_write(statement, write);
    }
  renumber(nest);
}

/// True if the write stores what the cell holds once the statement is done.
bool mirrors(const Statement& statement, unsigned write, unsigned cell) {
  SmallVector<unsigned> changes = accesses_to(statement, {cell}, true);
  const Value* value = stored_value(statement, write);
  return changes.empty() ? is_loaded_from(statement, {cell}, value)
                         : value == stored_value(statement, changes.front());
}

/// Replaces a write that mirrors the cell with a copy after the loop at `depth`, if nothing can tell.
bool sink(Nest& nest, unsigned index, unsigned write, unsigned cell, unsigned depth) {
  const Statement& source = nest.statements[index];
  Access to = source.accesses[write];
  for (const Statement& statement : nest.statements)
    for (const Access& access : statement.accesses)
      if (access.array == to.array && &access != &source.accesses[write] &&
          shared_depth(source, statement) > depth)
        return false;

  isl::set domain = keep_dimensions(source.domain, 0, depth);
  to.subscripts = {constant_on(domain.space(), 0)};
  Access from = to;
  from.array = cell;
  unsigned end = end_of_loop(nest, index, depth);
  Statement copy =
      copy_statement(nest, domain, {source.loops.begin(), source.loops.begin() + depth}, from, to);
  nest.statements.insert(nest.statements.begin() + end, std::move(copy));
  renumber(nest);
  bool same = arrives(nest, nest.statements[index].domain, instances_that(nest, cell, true),
                      nest.statements[end].domain);
  erase_write(nest.statements[same ? index : end], same ? write : 1);
  renumber(nest);
  return same;
}

bool sink_one(Nest& nest, unsigned cell, unsigned private_depth) {
  for (unsigned s = 0; s < nest.statements.size(); ++s)
    for (unsigned a = 0; a < nest.statements[s].accesses.size(); ++a) {
      const Access& access = nest.statements[s].accesses[a];
      if (!access.writes || access.array == cell || !nest.arrays[access.array].scalar ||
          !mirrors(nest.statements[s], a, cell))
        continue;
      for (unsigned depth = private_depth; depth < nest.statements[s].loops.size(); ++depth)
        if (sink(nest, s, a, cell, depth))
          return true;
    }
  return false;
}

} // namespace

void gather_accumulators(Nest& nest) {
  for (unsigned first : merge_cycles(nest)) {
    // An earlier one may have taken it in.
    if (holds(instances_that(nest, first, false).is_empty()))
      continue;
    unsigned cell = grow(nest, first);
    unsigned depth = private_loops(nest, cell).size();
    drop_repeated_constants(nest, cell, depth);
    while (sink_one(nest, cell, depth)) {
    }
  }
}

} // namespace perch::compiler
