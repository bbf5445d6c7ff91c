// Prepares the host's copy of a module to share its state with an artifact, before it is optimised.
#pragma once

#include "symbol_table.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <vector>

namespace llvm {
class Function;
class GlobalValue;
class Module;
} // namespace llvm

namespace perch::orc {

/// Gives unnamed globals the names that perch.h describes.
void name_unnamed_values(llvm::Module& module);

/// Whether the value has one address, known once the module is linked.
bool has_fixed_address(const llvm::GlobalValue& value);

bool can_swap(const llvm::Function& function);

/// Whether a function that can be swapped can also do without its body.
bool can_hollow(const llvm::Function& function);

enum class Treatment {
  listed,    // Only its address is wanted.
  swappable, // Its own code runs until it is swapped.
  hollow,    // It has no code of its own, so its first call sees to the swap.
};

struct Exposed {
  llvm::GlobalValue* value;
  Treatment treatment = Treatment::listed;
};

/// What a hollow function calls if it has not been swapped yet. It must swap it.
struct FirstCall {
  void (*function)(void* context, const SymbolTable* table) = nullptr;
  void* context = nullptr;
};

/// All that the module defines: what an artifact that is still to come might need or replace.
std::vector<Exposed> all_definitions(llvm::Module& module);

/// Adds a SymbolTable called `table_name` with a row for each of `values`, which must have names.
void expose(llvm::Module& module, llvm::StringRef table_name, llvm::ArrayRef<Exposed> values,
            FirstCall first_call = {});

} // namespace perch::orc
