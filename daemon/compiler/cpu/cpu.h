// The CPU route: schedules and code for an analysed nest, on the caller's own memory.
#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/map/describe.h"
#include "daemon/compiler/target.h"

namespace perch::compiler {

/// The functions are in Site::code. They may be called once the guard has passed and no written array
/// overlaps another array. None can fail.
struct CpuCode {
  llvm::Function* run = nullptr; // void(const uint64_t* inputs, const abi::Team*)
  llvm::Function* scratch_bytes =
      nullptr;                     // uint64_t(const uint64_t* inputs, uint64_t threads). It saturates.
  llvm::Function* trial = nullptr; // As in abi::Offer, or null. Only if it says yes may `run` be called.

  std::vector<bool> threaded; // For each statement, whether most of its instances are dealt to threads.
  /// For each loop that is dealt to threads, the counters of the loops around it. The volume of the box
  /// around each set estimates its calls of Team::for_each. Empty if the code has no use for threads.
  std::vector<isl::set> forks;
  bool exact = true;                 // As in RegionInfo.
  std::uint16_t speed_percent = 100; // As in CpuInfo.
  Description description;
};

/// Leaves the nest as it is, and must come before its statements are lowered for a GPU. Unless the options
/// force it, declines a nest for which it has nothing better than the original. After a Decline, Site::code
/// is as it was.
CpuCode compile_for_cpu(const Nest& nest, const Dependences& dependences, const Site& site,
                        const CompileOptions& options);

} // namespace perch::compiler
