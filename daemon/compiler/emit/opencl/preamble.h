#pragma once

#include "proto/artifact.h"

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler::opencl {

/// What the kernels ask of a device, and of the text in front of them.
struct Needs {
  OpenclInfo device;
  bool wide_integers = false;
};

/// Adds those of one lowered kernel.
void note_needs(const llvm::Function& kernel, Needs& needs);

/// It may be repeated, so the sources of several regions can be joined.
std::string preamble(const Needs& needs);

} // namespace perch::compiler::opencl
