// A user's schedule is a tree of sequences and one-member bands, which map straight to nodes.

#include "daemon/compiler/cpu/nodes.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

Node follow_band(const Scope& scope, const isl::schedule_node_band& band) {
  Row row;
  isl::union_pw_aff member = band.partial_schedule().at(0);
  for (const Part& part : scope.parts) {
    Form& form = row.forms[part.unit];
    isl::space space = part.instances.space().add_unnamed_tuple(1);
    form.given = checked(isl::manage(isl_union_pw_aff_extract_pw_aff(member.get(), space.release())));
    for (unsigned axis = 0; axis < part.trips.size(); ++axis)
      if (involves(form.given, axis))
        form.axis = axis;
  }
  row.parallel = is_parallel(scope, row);

  auto in_order = [&](const Scope& outside) {
    Node node = loop(outside, row, [&](Scope own) {
      // The member may be a tile's number, which fixes no axis.
      for (auto [part, whole] : zip_equal(own.parts, outside.parts))
        part.free = whole.free;
      return follow(own, band.child(0));
    });
    node.vector = row.parallel && node.children.front().kind == Node::Kind::leaf;
    return node;
  };
  isl::set values = values_of(scope.parts, row);
  if (!row.parallel || scope.threaded || holds(values.is_singleton()))
    return in_order(scope);
  return threads(scope, {{&row, 1}}, in_order);
}

} // namespace

Node follow(const Scope& scope, const isl::schedule_node& order) {
  unsigned children = count(order.n_children());
  if (children == 0 || scope.parts.empty())
    return node_for(Node::Kind::leaf, scope);
  if (holds(order.isa<isl::schedule_node_band>()))
    return follow_band(scope, order.as<isl::schedule_node_band>());
  if (children == 1)
    return follow(scope, order.child(0));

  std::vector<Node> nodes;
  for (unsigned i = 0; i < children; ++i) {
    isl::schedule_node body = order.child(static_cast<int>(i)).child(0);
    Scope own = scope;
    for (Part& part : own.parts)
      part.instances = part.instances.intersect(body.domain().extract_set(part.instances.space()));
    nodes.push_back(follow(tighten(own), body));
  }
  return sequence(scope, std::move(nodes));
}

} // namespace perch::compiler::cpu
