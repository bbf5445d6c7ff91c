// Parallelism is decided from the dependences here, not from the scheduler's marks, so any legal schedule
// maps.

#include "daemon/compiler/map/kernels.h"

#include "daemon/compiler/map/threads.h"

using namespace llvm;

namespace perch::compiler {
namespace {

/// A part of the schedule, within one iteration of the host loops around it.
struct Scope {
  std::vector<unsigned> host_loops;
  isl::union_map counters; // { S0[t, i] -> [t] }: its instances, and the host loops' counters.
  isl::union_map order;    // The dependences that those loops do not carry.
};

Scope restrict(const Scope& scope, const isl::union_set& instances) {
  return {scope.host_loops, scope.counters.intersect_domain(instances),
          scope.order.intersect_domain(instances).intersect_range(instances)};
}

isl::union_map as_map(const isl::union_pw_aff& member) {
  return checked(isl::manage(isl_union_map_from_union_pw_aff(member.copy())));
}

class Cutter {
public:
  explicit Cutter(const Nest& nest) : nest_(nest) {}

  std::vector<Kernel> cut(const isl::schedule_node& node, const Scope& scope) {
    unsigned children = count(node.n_children());
    if (children == 0 || holds(scope.counters.is_empty()))
      return {};
    if (holds(node.isa<isl::schedule_node_band>()))
      return cut_band(node, scope);
    return children == 1 ? cut(node.child(0), scope) : cut_sequence(node, scope);
  }

private:
  std::vector<Kernel> cut_sequence(const isl::schedule_node& node, const Scope& scope) {
    std::vector<Kernel> kernels;
    isl::union_map sequential = isl::union_map::empty(nest_.isl.get());
    auto flush = [&] {
      if (!holds(sequential.is_empty()))
        kernels.push_back(kernel(scope, sequential, 0));
      sequential = isl::union_map::empty(nest_.isl.get());
    };
    for (unsigned i = 0; i < count(node.n_children()); ++i) {
      isl::schedule_node body = node.child(static_cast<int>(i)).child(0);
      Scope part = restrict(scope, body.domain());
      std::vector<Kernel> inner = cut(body, part);
      if (inner.empty()) {
        sequential = sequential.unite(part.counters);
        continue;
      }
      flush();
      append_range(kernels, inner);
    }
    if (!kernels.empty())
      flush();
    return kernels;
  }

  /// Takes directly nested bands as one. A member along which no remaining dependence runs can move
  /// outermost.
  std::vector<Kernel> cut_band(isl::schedule_node node, Scope scope) {
    std::vector<isl::union_pw_aff> members;
    for (; holds(node.isa<isl::schedule_node_band>()); node = node.child(0)) {
      isl::multi_union_pw_aff band = node.as<isl::schedule_node_band>().partial_schedule();
      for (unsigned m = 0; m < count(band.size()); ++m)
        members.push_back(checked(band.at(static_cast<int>(m))));
    }

    for (; !members.empty(); members.erase(members.begin())) {
      std::vector<unsigned> parallel;
      for (auto [m, member] : enumerate(members))
        if (holds(scope.order.is_subset(scope.order.eq_at(member))) && varies(scope, member))
          parallel.push_back(m);
      if (!parallel.empty())
        return {parallel_kernel(scope, members, parallel, node)};
      scope = {scope.host_loops, scope.counters.flat_range_product(as_map(members.front())),
               scope.order.eq_at(members.front())};
      scope.host_loops.push_back(loops_++);
    }
    return cut(node, scope);
  }

  /// Whether some statement has more than one value of the member in one launch.
  bool varies(const Scope& scope, const isl::union_pw_aff& member) const {
    return any_of(maps_of(scope.counters.intersect_params(nest_.context)), [&](const isl::map& counters) {
      return !holds(isl::union_map(counters.reverse()).apply_range(as_map(member)).is_single_valued());
    });
  }

  Kernel parallel_kernel(const Scope& scope, ArrayRef<isl::union_pw_aff> members, ArrayRef<unsigned> parallel,
                         const isl::schedule_node& below) const {
    isl::union_map whole = scope.counters;
    for (const isl::union_pw_aff& member : members)
      whole = whole.flat_range_product(as_map(member));
    whole =
        whole.flat_range_product(isl::manage(isl_schedule_node_get_subtree_schedule_union_map(below.get())));

    unsigned host_depth = scope.host_loops.size();
    std::vector<unsigned> candidates;
    for (unsigned m : parallel)
      candidates.push_back(host_depth + m);
    std::vector<unsigned> chosen = choose_thread_dimensions(nest_, whole, candidates);
    isl::union_map place = scope.counters;
    for (unsigned dimension : chosen)
      place = place.flat_range_product(as_map(members[dimension - host_depth]));
    return kernel(scope, place, chosen.size());
  }

  Kernel kernel(const Scope& scope, const isl::union_map& place, unsigned dimensions) const {
    Kernel kernel{
        .host_loops = scope.host_loops, .dimensions = dimensions, .place = checked(place.coalesce())};
    for (auto [index, statement] : enumerate(nest_.statements))
      if (auto placed = map_from(place, statement.domain)) {
        kernel.statements.push_back(index);
        isl::set points = placed->range().remove_divs();
        kernel.points = checked(kernel.points.is_null() ? points : kernel.points.unite(points)).coalesce();
      }
    return kernel;
  }

  const Nest& nest_;
  unsigned loops_ = 0;
};

} // namespace

std::vector<Kernel> find_kernels(const Nest& nest, const isl::union_map& order,
                                 const isl::schedule& schedule) {
  return Cutter(nest).cut(schedule.root(), {{}, isl::union_map::from_domain(all_instances(nest)), order});
}

} // namespace perch::compiler
