// A plan as LLVM IR.
#pragma once

#include "daemon/compiler/cpu/frame.h"

namespace perch::compiler::cpu {

/// CpuCode::run and CpuCode::scratch_bytes (memory.cpp). In the trial, the first also takes
/// Known::written and Known::failed.
llvm::Function* emit_run(Output& output, const Node& root, const llvm::Twine& name);
llvm::Function* emit_scratch_bytes(Output& output, const llvm::Twine& name);

/// Gives a node's Local its place (memory.cpp).
void bind_local(Frame& frame, const Local& local);

/// Any node (loops.cpp).
void emit_node(Frame& frame, const Node& node);

/// Adds `property` to the loop that `counter` counts, once it is complete (loops.cpp).
void mark_loop(llvm::Value* counter, llvm::StringRef property, llvm::Metadata* value = nullptr);

void emit_threads(Frame& frame, const Node& node);   // threads.cpp
void emit_wavefront(Frame& frame, const Node& node); // threads.cpp
void emit_product(Frame& frame, const Node& node);   // panels.cpp

/// `void(depths, row panel, column panel, (address, bytes between rows) of each cell..., constants...)`. It
/// updates one register tile for at least one depth (register_tile.cpp).
llvm::Function* emit_register_tile(Output& output, const Product& product);

} // namespace perch::compiler::cpu
