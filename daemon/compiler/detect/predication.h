#pragma once

#include <utility>
#include <vector>

namespace llvm {
class BranchInst;
class Function;
class Instruction;
} // namespace llvm

namespace perch::compiler {

/// Polly cannot model a loop under a condition on data. So while this lives, `if (c) for (...) body` reads
/// `if (true) for (...) if (c) body`. An `else` becomes a second such `if`. Afterwards the outer test is
/// back, so the CPU never runs a loop idly, and the optimiser removes the inner ones.
class Predication {
public:
  explicit Predication(llvm::Function& function);
  Predication(const Predication&) = delete;
  Predication& operator=(const Predication&) = delete;
  ~Predication();

private:
  std::vector<std::pair<llvm::BranchInst*, llvm::Instruction*>> conditions_;
};

} // namespace perch::compiler
