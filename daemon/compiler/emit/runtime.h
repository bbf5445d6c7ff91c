// Generated code's view of proto/abi.h.
#pragma once

#include "daemon/compiler/nest/open_function.h"
#include "proto/abi.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>

namespace perch::compiler {

/// What generated code calls the abi::Header. The module may have a symbol of its public name.
inline constexpr const char* header_name = "perch.header";

/// The region's entry of abi::Header::regions. Its number is appended once its code is complete.
inline constexpr const char* handle_name = "perch.handle";

/// Marks the functions that Perch adds to a module.
inline constexpr const char* generated_attribute = "perch.generated";

/// Marks those of them that are never inlined, and are large enough to be compiled apart from their callers.
inline constexpr const char* apart_attribute = "perch.apart";

inline llvm::Value* field_at(llvm::IRBuilderBase& builder, llvm::Value* base, std::size_t offset) {
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), base, offset);
}

inline llvm::Value* load_pointer(llvm::IRBuilderBase& builder, llvm::Value* base, std::size_t offset) {
  return builder.CreateLoad(builder.getPtrTy(), field_at(builder, base, offset));
}

inline llvm::Value* header_field(llvm::IRBuilderBase& builder, std::size_t offset) {
  llvm::Type* type = llvm::ArrayType::get(builder.getInt8Ty(), sizeof(abi::Header));
  return load_pointer(builder, builder.GetInsertBlock()->getModule()->getOrInsertGlobal(header_name, type),
                      offset);
}

inline llvm::Value* region_handle(llvm::IRBuilderBase& builder) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateLoad(builder.getPtrTy(), module.getOrInsertGlobal(handle_name, builder.getPtrTy()));
}

/// `offset` is that of a field of abi::Runtime.
inline llvm::Value* runtime_entry(llvm::IRBuilderBase& builder, std::size_t offset) {
  return load_pointer(builder, header_field(builder, offsetof(abi::Header, runtime)), offset);
}

/// Whether the host keeps any memory on a device. Another thread may be changing the count.
inline llvm::Value* is_keeping(llvm::IRBuilderBase& builder) {
  llvm::LoadInst* count = builder.CreateAlignedLoad(
      builder.getInt64Ty(), runtime_entry(builder, offsetof(abi::Runtime, keeping)), llvm::Align(8));
  count->setAtomic(llvm::AtomicOrdering::Unordered);
  return builder.CreateIsNotNull(count);
}

inline llvm::Value* call_runtime(llvm::IRBuilderBase& builder, std::size_t offset, llvm::Type* result,
                                 llvm::ArrayRef<llvm::Value*> arguments) {
  auto types = llvm::map_to_vector(arguments, [](llvm::Value* argument) { return argument->getType(); });
  llvm::CallInst* call = builder.CreateCall(llvm::FunctionType::get(result, types, false),
                                            runtime_entry(builder, offset), arguments);
  call->setDoesNotThrow();
  return call;
}

} // namespace perch::compiler
