#pragma once

#include <cstdint>

namespace perch::sim {

/// What docs/simulator.md lists under "Totals", but for the figures that the driver keeps elsewhere.
struct Totals {
  uint64_t driver_calls = 0;
  uint64_t injected_failures = 0;
  uint64_t launches = 0;
  uint64_t parallel_launches = 0;
  uint64_t max_working_threads = 0;
  uint64_t thread_instructions = 0;
  uint64_t parallel_thread_instructions = 0;
  uint64_t global_load_sectors = 0;
  uint64_t global_store_sectors = 0;
  uint64_t shared_accesses = 0;
  uint64_t shared_bank_conflicts = 0;
  uint64_t shared_phase_conflicts = 0;
  uint64_t bytes_to_device = 0;
  uint64_t bytes_to_host = 0;
  uint64_t bytes_within_device = 0;
  uint64_t overlapped_copies = 0;
  uint64_t overlapped_copy_bytes = 0;
  uint64_t graph_instantiations = 0;
  uint64_t graph_launches = 0;
  uint64_t graph_updates = 0;
  uint64_t graph_node_updates = 0;
  uint64_t device_allocations = 0;
  uint64_t pinned_allocations = 0;
};

} // namespace perch::sim
