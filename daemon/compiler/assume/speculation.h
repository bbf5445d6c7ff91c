// What the detector lets Polly believe about a function, and what a region must then make sure of.
#pragma once

#include "daemon/compiler/assume/conditions.h"

namespace llvm {
class IRBuilderBase;
} // namespace llvm

namespace perch::compiler {

/// `sign < 0 ? rare : usual`. A region takes it for `usual`, if its guard can see to that.
llvm::Value* unless_negative(llvm::IRBuilderBase& builder, llvm::Value* sign, llvm::Value* rare,
                             llvm::Value* usual);

/// While this lives, the function reads as if no check failed, no math call set errno, and no index were
/// negative where the code provides for that, as Python's does. Afterwards it means what it did before. Only
/// regions run on those beliefs, each behind the conditions that it holds.
class Speculation {
public:
  explicit Speculation(llvm::Function& function);
  Speculation(const Speculation&) = delete;
  Speculation& operator=(const Speculation&) = delete;
  ~Speculation();

  /// Stops trusting the indices that the region's guard cannot answer for, and `widen` trusts them all again.
  /// Each tells whether the function has changed.
  bool narrow(const Scope& scope);
  bool widen();

  /// Makes an instruction mean what it says for good, so that it can be copied.
  void forgo(const llvm::Instruction& instruction);

  /// For a region that `narrow` has nothing more to do for. It adds the updates of the alarm to the function,
  /// until the next call of `widen`.
  Conditions conditions_in(const Scope& scope);

private:
  /// `index < 0 ? wrapped : index`. The test is the select's own, and stands just before it.
  struct Index {
    llvm::SelectInst* select;
    llvm::ICmpInst* negative;

    bool is_trusted() const { return select->getCondition() != negative; }
    Claim claim() const { return {negative, false, select}; }
  };

  void find_indices();
  void purify_math();
  void remove_alarms();

  llvm::Function& function_;
  std::vector<Index> indices_;
  std::vector<std::pair<llvm::CallInst*, llvm::AttributeList>> math_calls_;
  std::vector<llvm::StoreInst*> alarms_;
};

} // namespace perch::compiler
