// A region's counts at growing sizes, for `explain`, which has neither LLVM nor isl. They are found by
// folding the very instructions that count for each call.
#pragma once

#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// Values that depend only on the nest's parameters, through code with no branch. All are doubles but
/// `allowed`.
struct Counts {
  struct Kernel {
    llvm::Value* launches;
    llvm::Value* threads;
    llvm::Value* operations;
  };

  std::vector<std::pair<llvm::Value*, unsigned>> parameters; // Each load of one, and its number.
  llvm::Value* allowed = nullptr;                            // The nest's assumptions hold.
  llvm::Value* operations = nullptr;
  llvm::Value* threaded = nullptr;
  llvm::Value* forks = nullptr;
  std::vector<llvm::Value*> bytes_to_device; // For each array.
  std::vector<llvm::Value*> bytes_to_host;
  std::vector<llvm::Value*> bytes_held;
  std::vector<Kernel> kernels;
};

/// Sets RegionInfo::sizes and ::samples.
void take_samples(const Nest& nest, const Site& site, const Counts& counts, RegionInfo& region);

} // namespace perch::compiler
