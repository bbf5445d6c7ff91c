#include "daemon/compiler/emit/opencl/tree.h"

#include <llvm/ADT/STLExtras.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

using Kind = Node::Kind;
using Jumps = StringMap<unsigned>; // To each label.

void count_jumps(const Nodes& nodes, Jumps& jumps) {
  for (const Node& node : nodes) {
    if (node.kind == Kind::jump)
      ++jumps[node.name];
    count_jumps(node.body, jumps);
    count_jumps(node.otherwise, jumps);
  }
}

bool ends_in(const Nodes& nodes, Kind kind) {
  return !nodes.empty() && nodes.back().kind == kind;
}

/// Such a loop's step cannot move into its head.
bool repeats(const Nodes& nodes) {
  return any_of(nodes, [](const Node& node) {
    return node.kind == Kind::repeat ||
           (node.kind == Kind::branch && (repeats(node.body) || repeats(node.otherwise)));
  });
}

bool is_short_assignment(const Nodes& nodes) {
  return nodes.size() == 1 && ends_in(nodes, Kind::assignment) &&
         nodes[0].term.text.size() <= longest_operand && nodes[0].term.binding != Binding::choice;
}

void invert(Node& branch) {
  branch.term = negated(branch.term);
  std::swap(branch.body, branch.otherwise);
}

void add_branch(Node branch, Nodes& out) {
  if (branch.body.empty() || (ends_in(branch.otherwise, Kind::leave) &&
                              (!ends_in(branch.body, Kind::leave) || branch.otherwise.size() == 1)))
    invert(branch);
  if (branch.body.empty())
    return;
  if (is_short_assignment(branch.body) && is_short_assignment(branch.otherwise) &&
      branch.body[0].name == branch.otherwise[0].name) {
    out.push_back({Kind::assignment, branch.body[0].name,
                   conditional(branch.term, branch.body[0].term, branch.otherwise[0].term)});
    return;
  }
  if (Node& inner = branch.body.front(); branch.otherwise.empty() && branch.body.size() == 1 &&
                                         inner.kind == Kind::branch && inner.otherwise.empty()) {
    branch.term = infix(branch.term, "&&", Binding::logical_and, inner.term, {});
    branch.body = Nodes(std::move(inner.body));
  }
  Nodes rest = ends_in(branch.body, Kind::leave) ? std::exchange(branch.otherwise, {}) : Nodes();
  out.push_back(std::move(branch));
  std::ranges::move(rest, std::back_inserter(out));
}

void add_loop(Node loop, Nodes& out) {
  Nodes& body = loop.body;
  if (!body.empty() && body.front().kind == Kind::branch && body.front().body.size() == 1 &&
      ends_in(body.front().body, Kind::leave)) {
    loop.term = negated(body.front().term);
    body.erase(body.begin());
  }
  const auto ends_with_count = [&](const Nodes& nodes) {
    return ends_in(nodes, Kind::assignment) && nodes.back().name == loop.name;
  };
  if (ends_with_count(out) && ends_with_count(body) && !repeats(body)) {
    loop.start = out.back().term.text;
    loop.step = body.back().term.text;
    out.pop_back();
    body.pop_back();
  }
  out.push_back(std::move(loop));
}

/// `if (a) { x; goto end; } y; end:` is `if (a) x else y`.
void add_label(Node label, Nodes& out, Jumps& jumps) {
  const auto jumps_here = [&](const Nodes& nodes) {
    return ends_in(nodes, Kind::jump) && nodes.back().name == label.name;
  };
  for (std::size_t at = out.size(); jumps[label.name] > 0 && at > 0 && out[at - 1].kind != Kind::label;) {
    --at;
    if (out[at].kind != Kind::branch || (!jumps_here(out[at].body) && !jumps_here(out[at].otherwise)))
      continue;
    Node branch = std::move(out[at]);
    if (!jumps_here(branch.body))
      invert(branch);
    branch.body.pop_back();
    --jumps[label.name];
    std::ranges::move(drop_begin(out, at + 1), std::back_inserter(branch.otherwise));
    out.resize(at);
    add_branch(std::move(branch), out);
  }
  if (jumps[label.name] > 0)
    out.push_back(std::move(label));
}

void tidy(Nodes& nodes, Jumps& jumps) {
  for (Node& node : std::exchange(nodes, {})) {
    tidy(node.body, jumps);
    tidy(node.otherwise, jumps);
    if (node.kind == Kind::branch)
      add_branch(std::move(node), nodes);
    else if (node.kind == Kind::loop)
      add_loop(std::move(node), nodes);
    else if (node.kind == Kind::label)
      add_label(std::move(node), nodes, jumps);
    else
      nodes.push_back(std::move(node));
  }
}

} // namespace

void tidy(Nodes& nodes) {
  Jumps jumps;
  count_jumps(nodes, jumps);
  tidy(nodes, jumps);
}

} // namespace perch::compiler::opencl
