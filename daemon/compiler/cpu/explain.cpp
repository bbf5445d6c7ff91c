#include "daemon/compiler/cpu/explain.h"

#include <fmt/ranges.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

std::string units_of(const Node& node) {
  std::vector<std::string> names;
  names.reserve(node.parts.size());
  for (const Part& part : node.parts)
    names.push_back(fmt::format("S{}", part.unit));
  return fmt::format("{}", fmt::join(names, " "));
}

/// The anchor's form, over its axes: "2*x0 + x1 - 1".
std::string form_of(const Node& node, unsigned dimension) {
  const Form& form = node.dimensions[dimension].row.forms.at(node.anchor);
  if (!form.given.is_null())
    return text(form.given);
  std::string out;
  auto add = [&](long factor, const std::string& name) {
    if (factor == 0)
      return;
    out += factor < 0 ? (out.empty() ? "-" : " - ") : (out.empty() ? "" : " + ");
    out += name.empty()            ? std::to_string(std::abs(factor))
           : std::abs(factor) == 1 ? name
                                   : fmt::format("{}*{}", std::abs(factor), name);
  };
  for (auto [axis, factor] : enumerate(form.factors))
    add(factor, fmt::format("x{}", axis));
  add(form.shift, "");
  return out;
}

std::string heading(const Node& node) {
  auto size = [&](unsigned dimension) { return node.dimensions[dimension].size; };
  auto form = [&](unsigned dimension) { return form_of(node, dimension); };
  switch (node.kind) {
  case Node::Kind::leaf:
    return "run " + units_of(node);
  case Node::Kind::sequence:
    return "sequence";
  case Node::Kind::loop:
    return size(0) > 1 ? fmt::format("tiles of {} along {}", size(0), form(0))
                       : (node.vector ? "vectors along " : "loop along ") + form(0);
  case Node::Kind::threads:
    return fmt::format("threads along {}{}{}{}", form(0), node.dimensions.size() > 1 ? " and " + form(1) : "",
                       !node.uneven                                      ? ""
                       : node.square || node.dealing != Dealing::dynamic ? ", balanced"
                                                                         : ", dealt dynamically",
                       node.reductions.empty() ? "" : ", with partial results");
  case Node::Kind::wavefront:
    return fmt::format("wavefronts of {}x{} tiles along {} and {}", size(0), size(1), form(0), form(1));
  case Node::Kind::jam:
    return fmt::format("{} rows of {} jammed, in {} along {}: {}", size(0), form(0),
                       node.vector ? "vectors" : "a loop", form(1), units_of(node));
  case Node::Kind::product:
    break;
  }
  const Product& product = *node.product;
  return fmt::format("product {}: rows {}, columns {}, depth {}; blocks {}x{}x{}, register tile {}x{}",
                     units_of(node), form(0), form(1), form(2), product.row_block, product.column_block,
                     product.depth_block, product.rows, product.columns);
}

void write(const Site& site, const Node& node, unsigned depth, std::string& out) {
  std::string indent(2 * depth, ' ');
  for (const Local& local : node.locals) {
    std::vector<std::string> sizes;
    for (unsigned d : reverse(local.layout))
      sizes.push_back(local.limits[d] ? std::to_string(local.limits[d]) : "all");
    out += fmt::format("{}keep A{} ({}) in {}\n", indent, local.array, site.array_names[local.array],
                       sizes.empty() ? "a register" : fmt::format("{} elements", fmt::join(sizes, "x")));
  }
  out += indent + heading(node) + "\n";
  if (node.kind != Node::Kind::jam && node.kind != Node::Kind::product)
    for (const Node& child : node.children)
      write(site, child, depth + 1, out);
}

/// What the node does with its dimension.
const char* treatment(const Node& node, unsigned dimension) {
  switch (node.kind) {
  case Node::Kind::loop:
    return node.dimensions[0].size > 1 ? "in tiles" : node.vector ? "as vectors" : nullptr;
  case Node::Kind::threads:
    return node.reductions.empty() ? "on threads" : "on threads with partial results";
  case Node::Kind::wavefront:
    return "in wavefronts of tiles";
  case Node::Kind::jam:
    return dimension == 0 ? "unrolled into an inner loop" : node.vector ? "as vectors" : nullptr;
  case Node::Kind::product:
    return "in a packed product";
  default:
    return nullptr;
  }
}

/// The deepest statement in a loop speaks for it.
std::vector<std::string> treatments_of(const Model& model, const Node& root, unsigned loop) {
  auto depth_inside = [&](const Unit& unit) {
    return is_contained(unit.loops, loop) ? unit.loops.size() : 0;
  };
  unsigned unit = std::ranges::max_element(model.units, {}, depth_inside) - model.units.begin();
  unsigned axis = find(model.units[unit].loops, loop) - model.units[unit].loops.begin();
  std::vector<std::string> found;
  for_each_node(root, [&](const Node& node, ArrayRef<const Node*> around) {
    if (any_of(around, [](const Node* outer) { return outer->product || outer->kind == Node::Kind::jam; }) ||
        none_of(node.parts, [&](const Part& part) { return part.unit == unit; }))
      return;
    for (auto [index, dimension] : enumerate(node.dimensions)) {
      const Form& form = dimension.row.forms.at(unit);
      bool skewed =
          node.kind == Node::Kind::wavefront && axis < form.factors.size() && form.factors[axis] != 0;
      if (const char* how = treatment(node, index);
          how && (form.axis == axis || skewed) && !is_contained(found, how))
        found.emplace_back(how);
    }
  });
  return found;
}

} // namespace

Description explain(const Model& model, const Site& site, const Node& root) {
  Description description;
  description.plan = "on the CPU, with x0, x1 and so on for a statement's loops:\n";
  write(site, root, 1, description.plan);
  if (model.has_trial)
    description.plan += "after a trial, which checks that no indirect read meets a store\n";

  const Unit& deepest =
      *std::ranges::max_element(model.units, {}, [](const Unit& unit) { return unit.loops.size(); });
  description.principal_loop = deepest.loops.empty() ? 0 : deepest.loops.back();
  for (unsigned loop = 0; loop < site.loops.size(); ++loop) {
    std::vector<std::string> how = treatments_of(model, root, loop);
    description.loops.push_back(how.empty() ? "runs in order on the CPU"
                                            : fmt::format("runs on the CPU {}", fmt::join(how, ", ")));
    if (is_contained(how, "on threads") && is_contained(deepest.loops, loop))
      description.principal_loop = std::min(description.principal_loop, loop);
  }
  return description;
}

} // namespace perch::compiler::cpu
