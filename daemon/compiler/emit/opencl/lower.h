// Steps that bring a kernel's IR down to what has a direct form in C. None of them moves or copies a barrier,
// or threads one branch through another, so the control flow keeps the shape that the emitters gave it.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

namespace perch::compiler::opencl {

inline constexpr unsigned local_address_space = 3;

/// A call to a function whose name starts so makes a vector of its arguments.
inline constexpr llvm::StringLiteral pack_name = "perch.pack";

/// What each buffer's origin is a multiple of.
using Origins = llvm::DenseMap<const llvm::Value*, llvm::Align>;

/// Runs all the steps. Afterwards:
/// - Nothing is called but intrinsics and math functions that OpenCL has too.
/// - Integer arithmetic has 32, 64 or 128 bits. Where it has `nsw`, it surely does not overflow.
/// - Vectors only go to and from memory, and there are no structs and no locals in memory.
/// - Each load and store has an address of its own: one index into a buffer or into local memory.
void lower(llvm::Function& kernel, const Origins& origins);

/// OpenCL 1.2 has no pointer that may lead to either of two address spaces. This gives each access one base.
void resolve_addresses(llvm::Function& kernel);

/// The type of each base's elements.
using Units = llvm::DenseMap<const llvm::Value*, llvm::Type*>;

/// C lets memory be read only as the type that it was written with. This picks one type for each base.
Units unify_accesses(llvm::Function& kernel, const Origins& origins);

llvm::Value* base_of(llvm::Value* address);

/// How many units the address is past its base.
llvm::Value* index_of(llvm::IRBuilderBase& builder, llvm::Value* address, llvm::Type* unit);

void split_aggregates(llvm::Function& kernel);
void split_vector_casts(llvm::Function& kernel);

/// A bitcast, in scalar operations.
llvm::Value* reinterpret(llvm::IRBuilderBase& builder, llvm::Value* value, llvm::Type* type);

/// Rewrites the operations that OpenCL lacks, at least in that width.
void legalise(llvm::Function& kernel);

/// Fuses the multiplications and additions that the IR lets it, and says some sums more plainly.
void polish(llvm::Function& kernel);

/// Null if the call can stay. The result may need legalising in its turn.
llvm::Value* expand_call(llvm::IRBuilderBase& builder, llvm::CallInst& call);

/// The narrowest type that holds this one, among those that C computes in without promotion.
llvm::IntegerType* computing_type(llvm::Type* integer);

/// Declines the nest. `what` follows "the nest".
[[noreturn]] void cannot_express(const llvm::Twine& what);
[[noreturn]] void cannot_express(const llvm::Type& type);

} // namespace perch::compiler::opencl
