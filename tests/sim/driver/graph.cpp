// Graphs. A launch spreads the nodes over streams of its own, so that nodes which no edge orders are checked
// like any other unordered work.
#include "tests/sim/driver/call.h"
#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/launch.h"

#include <algorithm>

namespace perch::sim {
namespace {

/// CUgraphExecUpdateResult.
enum UpdateResult : uint8_t { updated, not_updated, topology_changed, node_type_changed };

Graph& find_graph(Driver& driver, Handle graph) {
  return look_up(driver.context.graphs, graph, "graph");
}

Executable& find_executable(Driver& driver, Handle executable) {
  return look_up(driver.context.executables, executable, "executable graph");
}

/// A graph's handles ascend.
Node* node_in(Graph& graph, Handle node) {
  const auto found = std::ranges::lower_bound(graph, node, {}, &Node::handle);
  return found != graph.end() && found->handle == node ? &*found : nullptr;
}

Node& find_kernel_node(Driver& driver, Handle handle) {
  for (auto& [owner, graph] : driver.context.graphs)
    if (Node* node = node_in(graph, handle); node && node->operation.kind == Work::Kind::kernel)
      return *node;
  violate(Status::invalid_value, hex(handle) + " is not a kernel node of a live graph");
}

void add_node(Driver& driver, Handle* node, Handle owner, const Handle* dependencies, size_t count,
              Operation operation) {
  Graph& graph = find_graph(driver, owner);
  std::vector<size_t> indices;
  for (size_t i = 0; i < count; ++i) {
    const Node* earlier = node_in(graph, non_null(dependencies)[i]);
    if (!earlier)
      violate(Status::invalid_value, hex(dependencies[i]) + " is not a node of this graph");
    if (std::find(dependencies, dependencies + i, dependencies[i]) != dependencies + i)
      violate(Status::invalid_value, "a dependency is given twice");
    indices.push_back(earlier - graph.data());
  }
  graph.push_back({driver.new_handle(), std::move(operation), std::move(indices)});
  *non_null(node) = graph.back().handle;
}

Status add_kernel_node(const char* name, Handle* node, Handle graph, const Handle* dependencies, size_t count,
                       const KernelNodeParameters* parameters) {
  return call(name, acquisition, [&](Driver& driver) {
    add_node(driver, node, graph, dependencies, count, launch_operation(driver, *non_null(parameters)));
  });
}

Status set_kernel_node(const char* name, Handle node, const KernelNodeParameters* parameters) {
  return call(name, context_query, [&](Driver& driver) {
    find_kernel_node(driver, node).operation = launch_operation(driver, *non_null(parameters));
  });
}

Status set_instantiated_node(const char* name, Handle executable, Handle node,
                             const KernelNodeParameters* parameters) {
  return call(name, context_query, [&](Driver& driver) {
    find_kernel_node(driver, node); // The node must still be in the graph that was instantiated.
    Node* instantiated = node_in(find_executable(driver, executable).graph, node);
    if (!instantiated)
      violate(Status::invalid_value, hex(node) + " is not a node of the graph that was instantiated");
    instantiated->operation = launch_operation(driver, *non_null(parameters));
    ++driver.totals.graph_node_updates;
  });
}

GraphUpdateResult difference(const Graph& old, const Graph& next) {
  if (old.size() != next.size())
    return {topology_changed};
  for (size_t i = 0; i < old.size(); ++i) {
    if (old[i].dependencies != next[i].dependencies)
      return {topology_changed, next[i].handle};
    if (old[i].operation.kind != next[i].operation.kind)
      return {node_type_changed, next[i].handle};
  }
  return {updated};
}

Status update(const char* name, Handle executable, Handle graph, int* result, Handle* error_node) {
  const auto body = [&](Driver& driver) {
    *non_null(result) = not_updated;
    Graph& old = find_executable(driver, executable).graph;
    const Graph& next = find_graph(driver, graph);
    const GraphUpdateResult found = difference(old, next);
    *result = found.result;
    *non_null(error_node) = found.error_node;
    if (found.result != updated)
      refuse(Status::graph_exec_update_failure);
    for (size_t i = 0; i < old.size(); ++i)
      old[i].operation = next[i].operation;
    ++driver.totals.graph_updates;
  };
  return call(name, {Needs::context, Status::graph_exec_update_failure}, body, [&](Driver&) {
    if (result)
      *result = not_updated;
  });
}

void launch(Queues& queues, Executable& executable, const std::shared_ptr<Stream>& stream) {
  // First, so that a node whose memory or module is gone leaves nothing enqueued.
  std::vector<Work> works;
  works.reserve(executable.graph.size());
  for (const Node& node : executable.graph)
    works.push_back(node.operation.prepare());

  Work entry;
  if (executable.last_launch)
    entry.after = {*executable.last_launch};
  const Mark start = queues.enqueue(stream, std::move(entry));

  std::vector<Mark> marks;
  std::vector<bool> has_successor(works.size());
  for (size_t i = 0; i < works.size(); ++i) {
    std::shared_ptr<Stream> chain;
    works[i].after = {start};
    for (const size_t earlier : executable.graph[i].dependencies) {
      if (!chain && !has_successor[earlier])
        chain = marks[earlier].stream;
      else
        works[i].after.push_back(marks[earlier]);
      has_successor[earlier] = true;
    }
    marks.push_back(queues.enqueue(chain ? chain : queues.create(false), std::move(works[i])));
  }

  // Last first, since the order in which nodes were added is the one that hides a missing edge.
  Work exit;
  for (size_t i = marks.size(); i-- != 0;)
    if (!has_successor[i])
      exit.after.push_back(marks[i]);
  executable.last_launch = queues.enqueue(stream, std::move(exit));
}

} // namespace

Status cuGraphCreate(Handle* graph, unsigned flags) {
  return call(__func__, acquisition, [&](Driver& driver) {
    if (flags != 0)
      violate(Status::invalid_value, "the flags must be 0");
    *non_null(graph) = driver.new_handle();
    driver.context.graphs[*graph] = {};
  });
}

Status cuGraphDestroy(Handle graph) {
  return call(__func__, release, [&](Driver& driver) {
    find_graph(driver, graph);
    driver.context.graphs.erase(graph);
  });
}

Status cuGraphAddEmptyNode(Handle* node, Handle graph, const Handle* dependencies, size_t count) {
  return call(__func__, acquisition,
              [&](Driver& driver) { add_node(driver, node, graph, dependencies, count, {}); });
}

Status cuGraphAddKernelNode(Handle* node, Handle graph, const Handle* dependencies, size_t count,
                            const KernelNodeParameters* parameters) {
  return add_kernel_node(__func__, node, graph, dependencies, count, parameters);
}

Status cuGraphAddKernelNode_v2(Handle* node, Handle graph, const Handle* dependencies, size_t count,
                               const KernelNodeParameters* parameters) {
  return add_kernel_node(__func__, node, graph, dependencies, count, parameters);
}

Status cuGraphKernelNodeSetParams(Handle node, const KernelNodeParameters* parameters) {
  return set_kernel_node(__func__, node, parameters);
}

Status cuGraphKernelNodeSetParams_v2(Handle node, const KernelNodeParameters* parameters) {
  return set_kernel_node(__func__, node, parameters);
}

Status cuGraphGetNodes(Handle graph, Handle* nodes, size_t* count) {
  return call(__func__, context_query, [&](Driver& driver) {
    const Graph& all = find_graph(driver, graph);
    // The documents promise no order, so this is not the one that a caller might assume.
    for (size_t i = 0; nodes && i < *non_null(count); ++i)
      nodes[i] = i < all.size() ? all[all.size() - 1 - i].handle : 0;
    *non_null(count) = nodes ? std::min(*count, all.size()) : all.size();
  });
}

Status cuGraphInstantiateWithFlags(Handle* executable, Handle graph, unsigned long long flags) {
  return call(__func__, acquisition, [&](Driver& driver) {
    if (flags != 0)
      violate(Status::invalid_value, "the flags " + hex(flags) + " are not simulated");
    const Graph& source = find_graph(driver, graph);
    *non_null(executable) = driver.new_handle();
    driver.context.executables[*executable] = {source};
    ++driver.totals.graph_instantiations;
  });
}

Status cuGraphExecDestroy(Handle executable) {
  return call(__func__, release, [&](Driver& driver) {
    find_executable(driver, executable);
    driver.context.executables.erase(executable);
  });
}

Status cuGraphExecKernelNodeSetParams(Handle executable, Handle node,
                                      const KernelNodeParameters* parameters) {
  return set_instantiated_node(__func__, executable, node, parameters);
}

Status cuGraphExecKernelNodeSetParams_v2(Handle executable, Handle node,
                                         const KernelNodeParameters* parameters) {
  return set_instantiated_node(__func__, executable, node, parameters);
}

Status cuGraphExecUpdate(Handle executable, Handle graph, Handle* error_node, int* result) {
  return update(__func__, executable, graph, result, error_node);
}

Status cuGraphExecUpdate_v2(Handle executable, Handle graph, GraphUpdateResult* result) {
  if (!result)
    return update(__func__, executable, graph, nullptr, nullptr);
  *result = {};
  return update(__func__, executable, graph, &result->result, &result->error_node);
}

Status cuGraphUpload(Handle executable, Handle stream) {
  return call(__func__, device_work, [&](Driver& driver) {
    find_executable(driver, executable);
    check_not_capturing(driver, stream);
  });
}

Status cuGraphLaunch(Handle executable, Handle stream) {
  return call(__func__, {Needs::context, Status::launch_out_of_resources}, [&](Driver& driver) {
    check_not_capturing(driver, stream);
    launch(driver.context.queues, find_executable(driver, executable), find_stream(driver, stream));
    ++driver.totals.graph_launches;
  });
}

} // namespace perch::sim
