#pragma once

#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/nest/open_function.h"

namespace perch::compiler {

/// A kernel's function while it is written: its parameters, its thread's place, and the arrays' addresses.
/// In its expressions, pN is a parameter of the nest and hN a host loop's counter.
class DeviceFunction {
  OpenFunction function_;

public:
  using Kind = KernelParameter::Kind;

  DeviceFunction(const Nest& nest, const Plan& plan, unsigned kernel, unsigned variant,
                 const std::string& name);
  DeviceKernel finish();

  const Nest& nest;
  const Plan& plan;
  const Kernel& kernel;
  const Variant& variant;
  llvm::IRBuilder<>& builder;
  Expressions expressions;

  llvm::Value* parameter(KernelParameter which);
  Integer first(unsigned dimension);
  Integer extent(unsigned dimension);

  /// The point at this distance from the launch's first, which is at most a tile past its last.
  Integer point_at(unsigned dimension, llvm::Value* offset);

  // The thread's place, as i32 values.
  llvm::Value* thread(unsigned dimension);
  llvm::Value* threads(unsigned dimension);
  llvm::Value* block(unsigned dimension);
  llvm::Value* blocks(unsigned dimension);
  llvm::Value* thread_in_block(); // Only with Variant::exact_block.

  void barrier();
  llvm::Value* shared_memory();

  /// In global memory: an element, or its mask byte.
  llvm::Value* address(unsigned array, llvm::ArrayRef<Integer> subscripts, bool mask = false);

  /// A local that nothing reads. Stores to it vanish once the statement is inlined.
  llvm::Value* unwanted(llvm::Type* type);

  /// Where an access of the statement is to read or write, or to set its mask. Null means in its array.
  using Diversion = llvm::function_ref<llvm::Value*(unsigned access, bool mask)>;
  void call(unsigned statement, llvm::ArrayRef<Integer> iterators, Diversion diversion);

private:
  /// An access as expressions of the statement's iterators.
  struct Compiled {
    bool never = false;
    std::optional<Test> only_if;
    std::vector<isl::ast_expr> subscripts;
  };

  Integer bounded(KernelParameter which, double magnitude);
  double magnitude_of(unsigned coordinate);
  Integer stride(unsigned array, unsigned dimension);
  Compiled& compiled(const Statement& statement, const Access& access);
  llvm::Value* pointer(const Statement& statement, unsigned access, bool mask, Diversion diversion);

  DeviceKernel result_;
  std::map<KernelParameter, llvm::Value*> values_;
  std::map<KernelParameter, double> stride_magnitudes_;
  std::map<unsigned, double> magnitudes_;
  std::map<const Access*, Compiled> accesses_;
  std::map<llvm::Type*, llvm::Value*> unwanted_;
  llvm::Value* shared_ = nullptr;
};

/// The set's dimensions as the parameters prefix0, prefix1, and so on.
isl::set bind_all(const isl::set& set, const std::string& prefix);

/// The same function, with its arguments as such parameters.
isl::pw_aff bind_arguments(const isl::pw_aff& function, const std::string& prefix);

} // namespace perch::compiler
