// What is left to order, inside the loops that the planner has chosen so far.
//
// The counters of those loops are the isl parameters h0, h1 and so on. A tile is then two inequalities and
// needs no division, and every level of a plan is the same kind of problem as the whole nest.
#pragma once

#include "daemon/compiler/cpu/model.h"

#include <map>

namespace perch::compiler::cpu {

/// Some instances of one unit.
struct Part {
  unsigned unit = 0;
  isl::set instances;
  llvm::SmallVector<unsigned, 4> free; // The axes that no loop has fixed yet.
  std::vector<double> trips;           // As in Unit.
};

/// Dependences between two units. They may reach beyond the scope's instances.
struct Edge {
  unsigned from = 0;
  unsigned to = 0;
  isl::map pairs;
};

/// A unit's value of a row.
struct Form {
  llvm::SmallVector<long, 4> factors;
  long shift = 0;
  std::optional<unsigned> axis; // The free one that goes into it.
  isl::pw_aff given;            // From a user's schedule. It stands in for the factors.
};

/// What a loop could count: a number for each instance, such that no dependence leads to a smaller one. Any
/// rows of one scope can therefore be interchanged and tiled.
struct Row {
  std::map<unsigned, Form> forms; // By unit.
  unsigned axis = 0;              // The anchor's.
  bool parallel = false;          // No dependence leads to a greater one either.
  bool uniform = false;           // Every dependence is short.
};

/// A factorisation's present block: the values from the counter on, `size` of them.
struct Block {
  unsigned counter = 0;
  long size = 1;
};

struct Scope {
  const Model* model = nullptr;
  std::vector<Part> parts; // In source order, and at most one for each unit.
  std::vector<Edge> edges;
  unsigned counters = 0; // The next that is unused.

  // What the loops around it have done already.
  bool threaded = false;
  bool tiled = false;
  std::optional<Block> block;
};

Scope whole_nest(const Model& model);

/// The pairs that join the scope's instances.
std::vector<Edge> edges_among(const Scope& scope, const isl::union_map& pairs);

/// The part that most of the time goes to.
const Part& anchor(const Scope& scope);
const Unit& unit_of(const Scope& scope, const Part& part);

inline bool has_uneven_statement(const Model& model, const std::vector<Part>& parts) {
  return llvm::any_of(parts, [&](const Part& part) { return model.units[part.unit].uneven; });
}

/// The value of a counter, plus a constant.
isl::pw_aff counter(const Scope& scope, unsigned number, long offset = 0);

/// { S0[i, j] -> [j + 1] }
isl::pw_aff value_on(const Row& row, unsigned unit, const isl::space& space);

/// The instances where least <= row <= greatest. Either may be null. The edges stay as they are.
Scope between(Scope scope, const Row& row, const isl::pw_aff& least, const isl::pw_aff& greatest);

/// Notes that the row has at most this many values.
void limit_trips(Scope& scope, const Row& row, long size);

/// The instances where the row has one value.
Scope fix(Scope scope, const Row& row, const isl::pw_aff& value);

/// True if no dependence joins two values of the row.
bool is_parallel(const Scope& scope, const Row& row);

/// Drops the empty parts, and cuts the edges down to the instances.
Scope tighten(Scope scope);

Scope select(const Scope& scope, llvm::function_ref<bool(const Part&)> wanted);

/// A superset of the row's values, without divisions.
isl::set values_of(const std::vector<Part>& parts, const Row& row);

/// The elements of an array that the parts touch.
isl::set elements_in(const Model& model, const std::vector<Part>& parts, unsigned array);

/// True if no element of the array is touched at two values of the row.
bool keeps_apart(const Model& model, const std::vector<Part>& parts, const Row& row, unsigned array);

/// The smallest groups that can run one after another, in such an order. `bound` keeps two parts together.
std::vector<Scope> components(const Scope& scope,
                              llvm::function_ref<bool(const Part&, const Part&)> bound = {});

} // namespace perch::compiler::cpu
