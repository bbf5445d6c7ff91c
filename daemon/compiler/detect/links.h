// Polly hoists `m->cols` only if it knows m to be fixed, and if the load is unconditional or cannot fault.
// That rules out `layer->weights->cols`, a lambda's references, and `if (x > 0) m->data[…] = …`. It also
// takes two loads of `layer->weights` for two structs.
//
// So Polly is shown a *link* in the place of such a pointer: a large global, one for each way of reaching a
// struct. Lifting puts the pointers back, and loads them ahead of the nest with the usual care.
#pragma once

#include <llvm/ADT/SetVector.h>

#include <vector>

namespace llvm {
class Function;
class GlobalVariable;
class Instruction;
class LoadInst;
class Region;
class Value;
} // namespace llvm

namespace perch::compiler {

/// While this lives, loads and stores in loops go through links. No other value depends on one.
class Links {
public:
  explicit Links(llvm::Function& function);
  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links();

private:
  std::vector<llvm::GlobalVariable*> links_;
};

/// The pointer that a load or store really starts from, if it goes through a link.
llvm::Value* linked_pointer(const llvm::Instruction& access);

/// What a link stands for in a region, which is right only if these are all equal. None for another value.
llvm::SmallSetVector<llvm::Value*, 4> linked_pointers(const llvm::Value& link, const llvm::Region& region);

/// The region's loads that its addresses are computed from, through links too.
llvm::SmallVector<llvm::LoadInst*> loads_behind_addresses(llvm::Region& region);

} // namespace perch::compiler
