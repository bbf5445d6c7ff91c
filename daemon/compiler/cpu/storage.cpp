#include "daemon/compiler/cpu/storage.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr double longest_limit = 1024;
constexpr double stack_bytes = 256;
constexpr long cache_line = 64;

const Access* access_to(const Model& model, unsigned unit, unsigned array) {
  for (unsigned a : model.units[unit].used)
    if (model.units[unit].accesses[a].array == array)
      return &model.units[unit].accesses[a];
  return nullptr;
}

class Assigner {
public:
  Assigner(const Model& model, unsigned array, std::vector<Buffer>& buffers)
      : model_(model), array_(array), buffers_(buffers) {}

  /// Goes down for as long as no element is shared between the runs of what is below.
  void assign(Node& node, bool threaded) {
    if (!uses(node))
      return;
    if (!can_descend(node))
      return place(node, threaded);
    for (Node& child : node.children)
      assign(child, threaded || node.kind == Node::Kind::threads || node.kind == Node::Kind::wavefront);
  }

private:
  bool uses(const Node& node) const {
    return any_of(node.parts, [&](const Part& part) { return access_to(model_, part.unit, array_); });
  }

  bool can_descend(const Node& node) const {
    if (node.kind == Node::Kind::leaf || node.kind == Node::Kind::product)
      return false;
    if (node.kind != Node::Kind::sequence)
      return all_of(node.dimensions,
                    [&](const Dimension& d) { return keeps_apart(model_, node.parts, d.row, array_); });
    if (count_if(node.children, [&](const Node& child) { return uses(child); }) == 1)
      return true;
    isl::set seen = isl::set::empty(array_space(model_.nest, array_));
    return all_of(node.children, [&](const Node& child) {
      isl::set own = elements_in(model_, child.parts, array_);
      return holds(std::exchange(seen, seen.unite(own)).is_disjoint(own));
    });
  }

  /// The subscript that vectors run along.
  std::optional<unsigned> fastest_subscript(const Node& home) const {
    std::map<std::size_t, unsigned> by_depth;
    for_each_node(home, [&](const Node& node, ArrayRef<const Node*>) {
      const Access* access = node.vector || node.product ? access_to(model_, node.anchor, array_) : nullptr;
      if (!access)
        return;
      std::optional<unsigned> axis =
          node.product ? node.product->column : node.dimensions.back().row.forms.at(node.anchor).axis;
      for (auto [d, subscript] : enumerate(access->subscripts))
        if (axis && involves(subscript, *axis))
          by_depth[model_.units[node.anchor].loops.size()] = d;
    });
    return by_depth.empty() ? std::nullopt : std::optional(by_depth.rbegin()->second);
  }

  void place(Node& node, bool threaded) {
    const Array& array = model_.nest.arrays[array_];
    Local local{array_, checked(elements_in(model_, node.parts, array_).remove_divs().coalesce())};
    // In the source's order, a scalar has one value at a time.
    if ((node.kind == Node::Kind::leaf && array.scalar) || holds(local.elements.is_empty())) {
      local.limits.assign(array.rank, 1);
      return node.locals.push_back(std::move(local));
    }
    isl::set hull = local.elements.simple_hull();
    isl::set steps = isl::map::from_domain_and_range(hull, hull).deltas().remove_divs();
    double bytes = array.element_size;
    for (unsigned d = 0; d < array.rank; ++d) {
      double values = range_of(steps, d).second + 1;
      local.limits.push_back(values <= longest_limit ? static_cast<long>(values) : 0);
      bytes *= values;
      if (values > 1)
        local.layout.insert(local.layout.begin(), d);
    }
    if (std::optional<unsigned> fastest = fastest_subscript(node))
      std::ranges::sort(local.layout, std::greater(),
                        [&](unsigned d) { return std::pair(d == *fastest, d); });
    if (bytes > stack_bytes && !local.layout.empty()) {
      local.buffer = buffers_.size();
      buffers_.push_back({local, 0, threaded});
    }
    node.locals.push_back(std::move(local));
  }

  const Model& model_;
  unsigned array_;
  std::vector<Buffer>& buffers_;
};

void add_fixed_buffers(Node& node, bool threaded, std::vector<Buffer>& buffers) {
  if (const std::optional<Product>& product = node.product) {
    long bytes = row_panels_offset(*product) +
                 product->row_block * product->depth_block * bytes_of(product->row_values);
    buffers[panel_buffer].bytes = std::max(buffers[panel_buffer].bytes, bytes);
    buffers[panel_buffer].for_each_worker |= threaded;
  }
  for (Reduction& reduction : node.reductions) {
    reduction.buffer = buffers.size();
    buffers.push_back({std::nullopt, cache_line, true});
  }
  for (Node& child : node.children)
    add_fixed_buffers(
        child, threaded || node.kind == Node::Kind::threads || node.kind == Node::Kind::wavefront, buffers);
}

} // namespace

long row_panels_offset(const Product& product) {
  return static_cast<long>(
      alignTo(product.column_block * product.depth_block * bytes_of(product.column_values), cache_line));
}

std::vector<Buffer> assign_storage(const Model& model, Node& root) {
  std::vector<Buffer> buffers(panel_buffer + 1);
  add_fixed_buffers(root, false, buffers);
  for (auto [index, array] : enumerate(model.nest.arrays))
    if (!array.address)
      Assigner(model, index, buffers).assign(root, false);
  return buffers;
}

} // namespace perch::compiler::cpu
