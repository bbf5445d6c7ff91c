// A nest: loops as sets of integer points, and statements as free-standing functions. It holds no source
// names and refers to nothing in the module that it came from.
//
// All that varies between calls reaches a nest as *inputs*: 64-bit words that hold a sign-extended integer,
// an address, or the bits of a floating-point value.
#pragma once

#include "daemon/compiler/nest/polyhedra.h"
#include "proto/artifact.h"
#include "proto/choices.h"

#include <llvm/IR/Module.h>

#include <memory>

namespace perch::compiler {

/// The isl parameter pN is Nest::parameters[N].
struct Parameter {
  unsigned input = 0;
  unsigned bits = 0; // The guard checks that the value fits this many, with its sign.
};

/// The isl tuple AN is Nest::arrays[N].
struct Array {
  ArrayRole role = ArrayRole::memory;
  unsigned element_size = 1;
  std::optional<unsigned> address; // The input that points at subscript zero. Scratch has none.
  std::vector<isl::pw_aff> rows;   // The size of each dimension but the first. Scratch has none.
  std::optional<unsigned> strides; // In the place of rows: the first of `rank` inputs, each in bytes.
  unsigned rank = 1;
  bool scalar = false;  // It stands for a value in a register, not for memory of the program's.
  bool live_out = true; // What the nest writes is used afterwards.
  bool alarm = false;   // As in ArrayInfo.

  /// How many leading subscripts only tell private copies apart. Each is the counter of a loop around all of
  /// the array's accesses, outermost first, and no value passes from one copy to another. Only scratch has
  /// them.
  unsigned copies = 0;
  std::optional<unsigned> copy_of; // The program's array that this scratch stands in for.

  /// Makes it a *window*: a statement takes the address of its first element, and may read any of as many as
  /// this parameter says.
  std::optional<unsigned> extent;
  unsigned blank = 0; // As in ArrayInfo.
};

/// A load that was moved ahead of the nest, because a bound or an address depends on it.
struct EarlyLoad {
  unsigned array = 0;  // Watched, so that the nest cannot overwrite it unnoticed.
  unsigned failed = 0; // The input that is 1 if the memory was not readable.
  isl::set needed;     // The parameters for which the original may execute it.
};

struct Access {
  unsigned array = 0;
  bool writes = false;
  bool certain = true;                 // It does not depend on data whether this happens.
  llvm::Type* type = nullptr;          // Of the value.
  unsigned width = 1;                  // Elements, along the last dimension.
  std::vector<isl::pw_aff> subscripts; // Of the first element, from the statement's iterators.
  isl::set instances;                  // The statement's domain, less writes that nothing reads.
};

/// What one argument of a statement's function means.
struct Operand {
  enum class Kind {
    iterator, // i64
    input,    // i64
    address,  // Where the access reads or writes.
    mask,     // A write also sets Access::width bytes here.
  };
  Kind kind;
  unsigned index; // Of the iterator, input or access.
};

/// A statement's `element = element op value`, where the order of such updates does not matter. The old and
/// the new value go nowhere else, so the element may hold a partial result, and no flag makes that poison.
struct Update {
  enum class Operator { add, mul, bit_and, bit_or, bit_xor, smin, smax, umin, umax, fadd, fmul, fmin, fmax };
  Operator op = Operator::add;
  unsigned read = 0; // Of Statement::accesses. Both have the same subscripts, type and instances.
  unsigned write = 0;
};

/// The isl tuple SN is Nest::statements[N]. Statements are in source order.
struct Statement {
  isl::set domain;
  std::vector<unsigned> loops; // Around it, outermost first. Loops are numbered within the nest.
  std::vector<Access> accesses;
  llvm::Function* function = nullptr; // Runs one instance.
  std::vector<Operand> operands;
  std::vector<Update> updates;
  unsigned operations = 0;        // Roughly the instructions in one instance.
  std::optional<unsigned> origin; // Of Site::statement_locations. Nothing for one that the compiler added.
  bool uneven = false;            // It holds a loop whose trip count depends on data.
  std::optional<unsigned> trips;  // A parameter that guesses that count. `operations` is then for one trip.
};

struct Nest {
  std::shared_ptr<isl_ctx> isl; // First, so that it outlives every isl object below.
  std::unique_ptr<Watchdog> watchdog;
  std::unique_ptr<llvm::Module> code;

  unsigned inputs = 0;
  std::vector<Parameter> parameters;
  std::vector<Array> arrays;
  std::vector<EarlyLoad> early_loads;
  std::vector<unsigned> vetoes; // Inputs that must be zero. Each stands for a check that no loop changes.
  std::vector<Statement> statements;
  isl::schedule source_order;

  // The model is exact when the parameters are in `required` and not in `excluded`. The guard checks both.
  isl::set required;
  isl::set excluded;
  isl::set context; // Convex, and true whenever the guard passes. It has no large constants, which slow isl.

  bool exact = true;  // As in RegionInfo.
  bool roams = false; // It reads memory that none of its arrays describes, so only the CPU can run it.
  Choices choices;
  isl::schedule imported; // The user's order, checked, which stands in for every scheduler's. Usually null.
  std::vector<unsigned> parallel_hints; // The loops that the IR calls parallel. It may lie.
};

/// The parameters that fit their bits.
isl::set parameter_ranges(const Nest& nest);

/// The least and greatest value of a dimension, over all the parameters that the guard may let through.
std::pair<double, double> range_of(const Nest& nest, const isl::set& set, unsigned dimension);

/// All the elements of an array: { A2[a, b] }.
isl::space array_space(const Nest& nest, unsigned array);

/// { S0[i, j] -> A2[i, j + 1] }
isl::map elements_of(const Nest& nest, const Access& access);

/// The union of `elements_of` over the accesses that `wanted` picks.
isl::union_map accesses_where(const Nest& nest, llvm::function_ref<bool(const Access&)> wanted);

/// The elements of one array that the accesses picked by `wanted` reach.
isl::set footprint(const Nest& nest, unsigned array, llvm::function_ref<bool(const Access&)> wanted);

isl::union_set all_instances(const Nest& nest);

/// How many loops enclose both.
unsigned shared_depth(const Statement& a, const Statement& b);

std::string describe(const Nest& nest);

} // namespace perch::compiler
