#include "client/cuda/graphs.h"

#include "client/cuda/device.h"
#include "client/cuda/unloads.h"

#include <algorithm>

namespace perch::cuda {
namespace {

constexpr std::size_t most_launches = 120; // A whole number of steps, for most time loops.
constexpr std::size_t most_arguments = 8192;
constexpr std::size_t fewest_launches = 8; // Launching a graph costs as much as a few kernels.
constexpr std::size_t most_graphs = 96;
constexpr std::size_t remembered_batches = 1024;
constexpr int most_refusals = 3;

// Building a graph takes several times as long as launching its kernels, so graphs that are in use never
// push each other out. This also means that none is destroyed while it is queued.
constexpr std::uint64_t calls_before_eviction = 64;

std::uint64_t hash_of(const Batch& batch) {
  std::uint64_t hash = unloads; // Each step is one-to-one, so equal batches then differ in their hashes.
  const auto mix = [&](std::uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  };
  for (const Launch& launch : batch.launches) {
    mix(reinterpret_cast<std::uintptr_t>(launch.function));
    for (const unsigned blocks : launch.grid)
      mix(blocks);
  }
  std::ranges::for_each(batch.arguments, mix);
  return hash;
}

/// A chain of nodes. Null if the driver refuses.
CUgraphExec_st* build(Device& device, const Batch& batch) {
  const Driver& driver = device.driver;
  std::vector<void*> pointers;
  batch.point_at_arguments(pointers);
  CUgraph_st* graph = nullptr;
  Status status = driver.create_graph(&graph, 0);
  if (status != Status::success) {
    note(device, status);
    return nullptr;
  }

  void** parameters = pointers.data();
  CUgraphNode_st* last = nullptr;
  for (const Launch& launch : batch.launches) {
    const KernelNode node{launch.function, launch.grid, launch.block, 0, parameters};
    CUgraphNode_st* const before = last;
    status = driver.add_kernel_node(&last, graph, before ? &before : nullptr, before ? 1 : 0, &node);
    if (status != Status::success)
      break;
    parameters += launch.parameters;
  }
  CUgraphExec_st* instance = nullptr;
  if (status == Status::success)
    status = driver.instantiate_graph(&instance, graph, 0);
  note(device, status);
  note(device, driver.destroy_graph(graph));
  return status == Status::success ? instance : nullptr;
}

bool make_room(Device& device, Graphs& graphs) {
  if (graphs.built.size() < most_graphs)
    return true;
  const auto oldest = std::ranges::min_element(graphs.built, {}, &Graphs::Graph::last_call);
  if (graphs.calls - oldest->last_call < calls_before_eviction)
    return false;
  note(device, device.driver.destroy_instance(oldest->instance));
  graphs.built.erase(oldest);
  return true;
}

} // namespace

bool Batch::is_full() const {
  return launches.size() >= most_launches || arguments.size() >= most_arguments;
}

void Batch::point_at_arguments(std::vector<void*>& pointers) const {
  pointers.clear();
  for (const std::uint64_t& argument : arguments)
    pointers.push_back(const_cast<std::uint64_t*>(&argument));
}

CUgraphExec_st* find_graph(Device& device, Graphs& graphs, const Batch& batch, double& seconds) {
  if (batch.launches.size() < fewest_launches || !device.driver.launch_graph)
    return nullptr;
  const std::uint64_t hash = hash_of(batch);
  for (Graphs::Graph& graph : graphs.built)
    if (graph.hash == hash && graph.batch == batch) {
      graph.last_call = graphs.calls;
      return graph.instance;
    }

  graphs.seen.resize(remembered_batches);
  if (std::exchange(graphs.seen[hash % remembered_batches], hash) != hash ||
      graphs.refusals >= most_refusals || !make_room(device, graphs))
    return nullptr;
  const Clock::time_point start = Clock::now();
  graphs.built.reserve(most_graphs); // So that nothing throws once there is an instance to lose.
  Graphs::Graph graph{hash, batch, build(device, batch), graphs.calls};
  seconds += std::chrono::duration<double>(Clock::now() - start).count();
  graphs.refusals = graph.instance ? 0 : graphs.refusals + 1;
  return graph.instance ? graphs.built.emplace_back(std::move(graph)).instance : nullptr;
}

void destroy_graphs(Device& device, Graphs& graphs) noexcept {
  for (const Graphs::Graph& graph : graphs.built)
    note(device, device.driver.destroy_instance(graph.instance));
  graphs = {};
}

} // namespace perch::cuda
