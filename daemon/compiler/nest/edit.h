// Changes to a nest's statements. `renumber` must follow them, before isl is asked about the nest again.
#pragma once

#include "daemon/compiler/nest/nest.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace perch::compiler {

/// The load or store that makes the access. Null if it has been erased.
llvm::Instruction* instruction_of(const Statement& statement, unsigned access);

/// The value that a write stores.
llvm::Value* stored_value(const Statement& statement, unsigned access);

/// The instruction, and all that take its value, however indirectly.
llvm::SmallPtrSet<llvm::Instruction*, 16> dependents_of(llvm::Instruction& instruction);

/// Takes a write out of the statement's function. The access stays in the list until `renumber`.
void erase_write(Statement& statement, unsigned access);

/// A statement that runs `to = from`. It sets the accesses' direction and instances.
Statement copy_statement(Nest& nest, const isl::set& domain, std::vector<unsigned> loops, Access from,
                         Access to);

/// The position just after the last statement in the loop at `depth` around statement `inside`.
unsigned end_of_loop(const Nest& nest, unsigned inside, unsigned depth);

/// Drops dead code, the accesses that no instruction makes, and the statements that write nothing. Then it
/// names each statement after its position, and derives Nest::source_order from the positions and the loops.
void renumber(Nest& nest);

} // namespace perch::compiler
