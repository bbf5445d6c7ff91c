#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace perch::compiler {

/// A copy of a module as it was read. The compiler rewrites every function with a loop, but only those that
/// gain a region should reach the object that way.
class HostCopy : private llvm::ValueMaterializer {
public:
  /// Every global must have a name.
  explicit HostCopy(const llvm::Module& source);
  virtual ~HostCopy() = default;

  llvm::Module& module() { return *copy_; }

  /// The copy of the source's global, whatever linking has done to its name since. Null if there was none.
  llvm::GlobalValue* find(llvm::StringRef name) const;

  /// Makes what is copied from now on use `own` where the source uses `original`.
  void substitute(const llvm::GlobalValue& original, llvm::Constant& own) { map_[&original] = &own; }

  /// Gives the function's copy the body that it has now, with its debug information. Whatever that uses and
  /// the copy lacks comes too.
  llvm::Function& update(const llvm::Function& function);

private:
  llvm::Value* materialize(llvm::Value* value) override;
  void copy_definition(const llvm::GlobalObject& from, llvm::GlobalObject& to);

  std::unique_ptr<llvm::Module> copy_;
  llvm::ValueToValueMapTy map_;
  std::vector<std::pair<const llvm::GlobalObject*, llvm::GlobalObject*>> undefined_;
  llvm::StringMap<llvm::WeakTrackingVH> by_name_;
};

} // namespace perch::compiler
