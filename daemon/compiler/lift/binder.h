#pragma once

#include "daemon/compiler/lift/expander.h"
#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/nest/open_function.h"

namespace polly {
class Scop;
} // namespace polly

namespace perch::compiler {

/// True for a constant that means the same in any module.
bool is_plain_constant(const llvm::Value& value);

/// Writes Site::bind. Its methods take values of the source function, and return values inside `bind`.
class Binder {
public:
  /// A load of the region's that `bind` makes ahead of it.
  struct Load {
    llvm::LoadInst* source;
    llvm::Value* address;
    llvm::Value* failed;
  };

  Binder(polly::Scop& scop, Site& site);

  bool is_hoisted(llvm::Value* value) const;

  /// For what does not change while the region runs.
  llvm::Value* value(llvm::Value* source);
  llvm::Value* value(const llvm::SCEV* expression) { return expander_.expand(expression); }
  llvm::Value* iteration(const llvm::Loop* enclosing);

  /// 1 if a condition that no iteration changes is not as expected.
  llvm::Value* differs(llvm::Value* condition, bool expected);

  /// Returns the slot's address.
  llvm::Value* add_slot(const Slot& slot);
  void store(llvm::Value* bound, llvm::Value* slot);

  /// Makes a value one of the nest's inputs, and returns its index.
  unsigned input(llvm::Value* bound);

  /// Consecutive inputs that nothing else uses, so that the runtime may change them. Returns the first.
  unsigned own_inputs(llvm::ArrayRef<const llvm::SCEV*> expressions);

  /// For code of the caller's own in `bind`, which may read an input back.
  llvm::IRBuilder<>& builder() { return builder_; }
  llvm::Value* word(unsigned input);
  llvm::Value* peek() const { return peek_; }

  /// Makes `value` know a load at a fixed address that Polly has left in its statement.
  void load_ahead(llvm::LoadInst& load) { bound_[&load] = load_early(load); }

  const std::vector<Load>& loads() const { return loads_; }

  /// Returns how many inputs there are.
  unsigned finish();

private:
  llvm::Value* argument(SiteArgument source, llvm::Type* type);
  llvm::Value* compute(llvm::Value* source);
  llvm::Value* evaluate(llvm::Value* fixed);
  llvm::Value* load_early(llvm::LoadInst& load);
  bool cannot_fault(llvm::LoadInst& load, const llvm::SCEV* address) const;

  polly::Scop& scop_;
  Site& site_;
  OpenFunction function_;
  llvm::IRBuilder<>& builder_;
  Expander expander_;
  llvm::Value* peek_;
  llvm::Value* words_;
  llvm::Value* readable_page_;                      // The page of the latest load that succeeded.
  llvm::DenseMap<const void*, llvm::Value*> bound_; // By source value or loop.
  llvm::DenseMap<std::pair<const llvm::SCEV*, llvm::Type*>, llvm::Value*> loaded_;
  llvm::DenseMap<llvm::Value*, unsigned> inputs_;
  std::vector<Load> loads_;
};

} // namespace perch::compiler
