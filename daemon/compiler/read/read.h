// Stage 1: bytes to a verified module. `perch run` reads with the same code, so both give the same errors.
#pragma once

#include "support/result.h"

#include <memory>
#include <string_view>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace perch {

enum class DeviceIr { refused, accepted };

/// Parses bitcode or text for x86-64 Linux, or else for NVPTX. A module that names no target gets the first.
Result<std::unique_ptr<llvm::Module>> read_module(std::string_view bytes, llvm::LLVMContext& context,
                                                  DeviceIr device_ir = DeviceIr::refused);

/// Gives unnamed globals the names that Import describes.
void name_unnamed_globals(llvm::Module& module);

/// The lowest PTX version that knows the target, times ten.
Result<unsigned> ptx_version(std::string_view gpu_arch);

Result<> check_gpu_arch(std::string_view gpu_arch);

} // namespace perch
