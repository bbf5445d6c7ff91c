// Where scratch lives. Analysis gives a private value a copy for every iteration. Under a given plan, few of
// them are alive at once: one register, or one tile's worth for each thread.
#pragma once

#include "daemon/compiler/cpu/plan.h"

namespace perch::compiler::cpu {

/// A part of Team::scratch.
struct Buffer {
  std::optional<Local> local;
  long bytes = 0; // If it holds no Local.
  bool for_each_worker = false;
};

/// Sets the Locals of the plan's nodes, and the buffers of its reductions.
std::vector<Buffer> assign_storage(const Model& model, Node& root);

/// The buffer that all products pack their panels in.
inline constexpr unsigned panel_buffer = 0;

/// Where in it the panels of rows start.
long row_panels_offset(const Product& product);

} // namespace perch::compiler::cpu
