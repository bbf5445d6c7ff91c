// OpenCL allows a barrier under a condition that is the same for the whole work-group. PoCL 3.1 miscompiles
// that if the work-items then part ways and reach the end of the `if` by different paths: it sends them all
// along the first one's. A barrier at the branch's end leaves it one path. Another behind the `if` keeps the
// optimiser from pulling later tests inside. Most such tests come once for each tile, so that is cheap.

#include "daemon/compiler/emit/opencl/tree.h"

namespace perch::compiler::opencl {
namespace {

using Kind = Node::Kind;

void end_with_barrier(Nodes& nodes) {
  if (nodes.empty() || nodes.back().kind != Kind::barrier)
    nodes.push_back({Kind::barrier});
}

/// Returns whether there is any barrier among the nodes.
bool close(Nodes& nodes, bool end_kernel) {
  bool any = false;
  Nodes old = std::exchange(nodes, {});
  for (Node& node : old) {
    bool holds_barrier = node.kind == Kind::barrier;
    for (Nodes* inner : {&node.body, &node.otherwise})
      if (close(*inner, false)) {
        holds_barrier = true;
        if (node.kind == Kind::branch)
          end_with_barrier(*inner);
      }
    const bool is_last = &node == &old.back();
    if (node.kind != Kind::barrier)
      nodes.push_back(std::move(node));
    if (holds_barrier && !(end_kernel && is_last))
      end_with_barrier(nodes);
    any |= holds_barrier;
  }
  return any;
}

} // namespace

void close_barriers(Nodes& nodes) {
  close(nodes, true);
}

} // namespace perch::compiler::opencl
