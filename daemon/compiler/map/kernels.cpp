// Parallelism is decided from the dependences here, not from the scheduler's marks, so any legal schedule
// maps.

#include "daemon/compiler/map/kernels.h"

#include "daemon/compiler/map/accumulators.h"
#include "daemon/compiler/map/threads.h"

using namespace llvm;

namespace perch::compiler {
namespace {

/// A part of the schedule, within one iteration of the host loops around it.
struct Scope {
  std::vector<unsigned> host_loops;
  isl::union_map counters; // { S0[t, i] -> [t] }: its instances, and the host loops' counters.
  isl::union_map order;    // The relaxed dependences that those loops do not carry.
  isl::union_map commuting;
};

Scope restrict(const Scope& scope, const isl::union_set& instances) {
  auto within = [&](const isl::union_map& pairs) {
    return pairs.intersect_domain(instances).intersect_range(instances);
  };
  return {scope.host_loops, scope.counters.intersect_domain(instances), within(scope.order),
          within(scope.commuting)};
}

isl::union_map as_map(const isl::union_pw_aff& member) {
  return checked(isl::manage(isl_union_map_from_union_pw_aff(member.copy())));
}

bool stays_within(const isl::union_map& pairs, const isl::union_pw_aff& member) {
  return holds(pairs.is_subset(pairs.eq_at(member)));
}

bool follows_from(const isl::union_map& coordinates, const isl::union_pw_aff& member) {
  return holds(coordinates.reverse().apply_range(as_map(member)).is_single_valued());
}

/// Directly nested bands, taken as one, and what is below them.
struct Band {
  std::vector<isl::union_pw_aff> members;
  isl::schedule_node below;
};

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
        set_place(nest_, kernels.emplace_back(Kernel{.host_loops = scope.host_loops}), sequential);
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

  /// A member along which no remaining dependence runs can move outermost.
  std::vector<Kernel> cut_band(const isl::schedule_node& node, Scope scope) {
    Band band{{}, node};
    for (; holds(band.below.isa<isl::schedule_node_band>()); band.below = band.below.child(0)) {
      isl::multi_union_pw_aff own = band.below.as<isl::schedule_node_band>().partial_schedule();
      for (unsigned m = 0; m < count(own.size()); ++m)
        band.members.push_back(checked(own.at(static_cast<int>(m))));
    }

    for (; !band.members.empty(); band.members.erase(band.members.begin())) {
      if (std::optional<Kernel> kernel = parallel_kernel(scope, band))
        return {std::move(*kernel)};
      const isl::union_pw_aff& first = band.members.front();
      scope = {scope.host_loops, scope.counters.flat_range_product(as_map(first)), scope.order.eq_at(first),
               scope.commuting.eq_at(first)};
      scope.host_loops.push_back(loops_++);
    }
    return cut(band.below, scope);
  }

  /// Whether some statement has more than one value of the member in one launch.
  bool varies(const Scope& scope, const isl::union_pw_aff& member) const {
    return any_of(maps_of(scope.counters.intersect_params(nest_.context)),
                  [&](const isl::map& counters) { return !follows_from(counters, member); });
  }

  /// A schedule that was tiled by hand has members such as floor(i / 32) beside i. They add no points.
  static void drop_tile_counters(const Scope& scope, const Band& band, std::vector<unsigned>& members) {
    for (unsigned m : std::vector(members)) {
      isl::union_map others = scope.counters;
      for (unsigned other : members)
        if (other != m)
          others = others.flat_range_product(as_map(band.members[other]));
      if (members.size() > 1 && follows_from(others, band.members[m]))
        std::erase(members, m);
    }
  }

  std::optional<Kernel> parallel_kernel(const Scope& scope, const Band& band) const {
    std::vector<unsigned> free; // But for updates.
    std::vector<unsigned> independent;
    for (auto [m, member] : enumerate(band.members))
      if (stays_within(scope.order, member) && varies(scope, member)) {
        free.push_back(m);
        if (stays_within(scope.commuting, member))
          independent.push_back(m);
      }
    drop_tile_counters(scope, band, free);
    erase_if(independent, [&](unsigned m) { return !is_contained(free, m); });
    std::optional<Kernel> ordered;
    if (!independent.empty())
      ordered = spread(scope, band, independent, independent);
    if (free.size() > independent.size()) {
      Kernel reducing = spread(scope, band, free, independent);
      if ((!ordered || gains_from_reducing(*ordered, reducing)) && can_lock_step(nest_, reducing) &&
          find_accumulators(nest_, reducing))
        return reducing;
    }
    return ordered;
  }

  /// It takes more threads than the independent loops give if those are short, or if there is only one and
  /// memory is streamed. Where operands are reused, tiles do better.
  bool gains_from_reducing(const Kernel& ordered, const Kernel& reducing) const {
    double kept = 1;
    double reduced = 1;
    for (unsigned d = 0; d < reducing.dimensions; ++d)
      (reducing.reduced[d] ? reduced : kept) *= most_points(nest_, reducing, d);
    const Statement& principal = principal_statement(nest_, reducing);
    bool streams = any_of(principal.accesses, [&](const Access& access) {
      return !access.writes && !holds(access.instances.is_empty()) &&
             holds(elements_by_point(nest_, reducing, principal, access).is_injective());
    });
    return reduced >= warp_threads && (kept < warp_threads || (ordered.dimensions == 1 && streams));
  }

  /// A kernel with threads along the best of the `candidates`, which are positions in the band.
  Kernel spread(const Scope& scope, const Band& band, ArrayRef<unsigned> candidates,
                ArrayRef<unsigned> independent) const {
    isl::union_map below = isl::manage(isl_schedule_node_get_subtree_schedule_union_map(band.below.get()));
    isl::union_map whole = scope.counters;
    for (const isl::union_pw_aff& member : band.members)
      whole = whole.flat_range_product(as_map(member));
    unsigned host_depth = scope.host_loops.size();
    std::vector<unsigned> chosen;
    for (unsigned m : candidates)
      chosen.push_back(host_depth + m);
    chosen = choose_thread_dimensions(nest_, whole.flat_range_product(below), chosen);

    Kernel kernel{.host_loops = scope.host_loops, .step = isl::union_map::from_domain(whole.domain())};
    isl::union_map place = scope.counters;
    for (unsigned dimension : chosen) {
      place = place.flat_range_product(as_map(band.members[dimension - host_depth]));
      kernel.reduced[kernel.dimensions++] = !is_contained(independent, dimension - host_depth);
    }
    for (const isl::union_pw_aff& member : band.members)
      if (!follows_from(place, member))
        kernel.step = kernel.step.flat_range_product(as_map(member));
    kernel.step = padded(kernel.step.flat_range_product(below));
    set_place(nest_, kernel, place);
    return kernel;
  }

  const Nest& nest_;
  unsigned loops_ = 0;
};

} // namespace

std::vector<Kernel> find_kernels(const Nest& nest, const Dependences& dependences,
                                 const isl::schedule& schedule) {
  return Cutter(nest).cut(
      schedule.root(),
      {{}, isl::union_map::from_domain(all_instances(nest)), dependences.relaxed, dependences.commuting});
}

} // namespace perch::compiler
