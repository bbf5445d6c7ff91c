#include "daemon/compiler/map/fusion.h"

#include "daemon/compiler/map/accumulators.h"

#include <numeric>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr double largest_shift = 1024;

/// The one difference between the points that the relation pairs, if there is only one.
std::optional<Numbers> constant_distance(const isl::map& pairs) {
  isl::set distances = pairs.deltas();
  Numbers distance;
  for (unsigned d = 0; d < count(distances.tuple_dim()); ++d) {
    auto [least, greatest] = range_of(distances, d);
    if (least != greatest || std::abs(least) > largest_shift)
      return std::nullopt;
    distance.push_back(static_cast<long>(least));
  }
  return distance;
}

/// { [h, t] -> [h, t'] }, where dimension d of t' is dimension order[d] of t, plus its part of `shift`.
isl::map renumbering(const Kernel& kernel, ArrayRef<unsigned> order, ArrayRef<long> shift = {}) {
  isl::space space = kernel.points.space();
  isl::map map = isl::map::from_domain(isl::set::universe(space));
  unsigned host_depth = kernel.host_depth();
  for (unsigned d = 0; d < host_depth + kernel.dimensions; ++d) {
    isl::pw_aff from = variable_on(space, d < host_depth ? d : host_depth + order[d - host_depth]);
    map = map.flat_range_product(isl::map::from_pw_aff(from.add_constant(shift.empty() ? 0 : shift[d])));
  }
  return checked(map);
}

class Fuser {
public:
  Fuser(const Nest& nest, const Dependences& dependences)
      : nest_(nest), order_(dependences.relaxed.unite(dependences.commuting)) {}

  /// Joins two kernels, if one can move to the other past those between them.
  bool fuse_one(std::vector<Kernel>& kernels) const {
    for (auto later = kernels.begin(); later != kernels.end(); ++later) {
      bool may_move_back = true;
      for (auto earlier = later; earlier != kernels.begin();) {
        --earlier;
        if (earlier->host_loops != later->host_loops)
          break;
        std::optional<isl::map> needs = between(*earlier, *later, order_);
        auto is_needed = [&](const Kernel& middle) { return between(*earlier, middle, order_).has_value(); };
        if (may_move_back || std::none_of(earlier + 1, later, is_needed))
          if (std::optional<Kernel> joined = join(*earlier, *later, needs)) {
            *(may_move_back ? earlier : later) = std::move(*joined);
            kernels.erase(may_move_back ? later : earlier);
            return true;
          }
        may_move_back &= !needs;
      }
    }
    return false;
  }

private:
  /// { [h, t] -> [h, t'] }: the points of `a` and of `b` that the instances of a pair have in one turn of the
  /// host loops. Nothing if there are none.
  std::optional<isl::map> between(const Kernel& a, const Kernel& b, const isl::union_map& pairs) const {
    for (isl::map points : maps_of(pairs.apply_domain(a.place).apply_range(b.place))) {
      for (int d = 0; d < static_cast<int>(a.host_depth()); ++d)
        points = points.equate(isl::dim::in, d, isl::dim::out, d);
      if (!holds(points.intersect_params(nest_.context).is_empty()))
        return points.intersect_params(nest_.context);
    }
    return std::nullopt;
  }

  /// The pairs of instances that read one element, where no other instance of their statements does.
  isl::union_map shared_reads(const Kernel& a, const Kernel& b) const {
    auto streamed = [&](const Kernel& kernel) {
      isl::union_map reads = isl::union_map::empty(nest_.isl.get());
      for (unsigned statement : kernel.statements)
        for (const Access& access : nest_.statements[statement].accesses)
          if (isl::map own = elements_of(nest_, access); !access.writes && holds(own.is_injective()))
            reads = reads.unite(own);
      return reads;
    };
    return checked(streamed(a).apply_range(streamed(b).reverse()));
  }

  std::optional<Kernel> join(const Kernel& a, const Kernel& b, const std::optional<isl::map>& needs) const {
    if (a.dimensions != b.dimensions)
      return std::nullopt;
    if (a.dimensions == 0)
      return united(a, b, b.place);
    std::optional<isl::map> pairs = needs ? needs : between(a, b, shared_reads(a, b));
    if (!pairs)
      return std::nullopt;

    // The kernel with more work keeps its points, and the other is renumbered to match.
    auto depth = [&](const Kernel& k) { return principal_statement(nest_, k).loops.size(); };
    auto weight = [&](const Kernel& k) { return std::pair(depth(k), !k.accumulators.empty()); };
    bool swapped = weight(b) > weight(a);
    const Kernel& major = swapped ? b : a;
    const Kernel& minor = swapped ? a : b;
    isl::map to_major = swapped ? *pairs : pairs->reverse();
    std::vector<unsigned> order(a.dimensions);
    std::iota(order.begin(), order.end(), 0);
    do {
      bool keeps_x = order.front() == 0 || depth(minor) < depth(major);
      bool reduces_alike =
          minor.accumulators.empty() || (minor.reduced == major.reduced && std::ranges::is_sorted(order));
      if (keeps_x && reduces_alike)
        if (auto shift = constant_distance(to_major.apply_domain(renumbering(minor, order))))
          return united(major, minor, minor.place.apply_range(renumbering(minor, order, *shift)));
    } while (std::ranges::next_permutation(order).found);
    return std::nullopt;
  }

  std::optional<Kernel> united(Kernel major, const Kernel& minor, const isl::union_map& place) const {
    set_place(nest_, major, major.place.unite(place));
    if (major.dimensions == 0)
      return major;
    major.step = padded(major.step.unite(minor.step));
    if (!major.accumulators.empty() && !(can_lock_step(nest_, major) && find_accumulators(nest_, major)))
      return std::nullopt;
    return major;
  }

  const Nest& nest_;
  isl::union_map order_;
};

} // namespace

std::vector<Kernel> fuse(const Nest& nest, const Dependences& dependences, std::vector<Kernel> kernels) {
  // However the kernels are joined, the parts of each keep the schedule's order.
  for (auto [position, kernel] : enumerate(kernels))
    if (kernel.dimensions > 0) {
      isl::set first = isl::set::universe(isl::space(nest.isl.get(), 0, 1))
                           .fix_si(isl::dim::set, 0, static_cast<int>(position));
      kernel.step = checked(
          isl::union_map::from_domain_and_range(kernel.step.domain(), first).flat_range_product(kernel.step));
    }
  Fuser fuser(nest, dependences);
  while (fuser.fuse_one(kernels)) {
  }
  return kernels;
}

void align_points(const Nest& nest, Kernel& kernel) {
  if (kernel.dimensions == 0 || !kernel.accumulators.empty())
    return;
  const Statement& statement = principal_statement(nest, kernel);
  isl::map place = *map_from(kernel.place, statement.domain);
  isl::map x = place.project_out(isl::dim::out, kernel.host_depth() + 1, kernel.dimensions - 1)
                   .project_out(isl::dim::out, 0, kernel.host_depth());
  // Writes come last, and matter most.
  for (const Access& access : reverse(statement.accesses)) {
    if (nest.arrays[access.array].scalar)
      continue;
    isl::map subscript = isl::map::from_pw_aff(access.subscripts.back());
    if (auto distance = constant_distance(x.reverse().apply_range(subscript))) {
      Numbers shift(kernel.host_depth() + kernel.dimensions);
      shift[kernel.host_depth()] = distance->front();
      return set_place(nest, kernel, kernel.place.apply_range(renumbering(kernel, {0, 1, 2}, shift)));
    }
  }
}

} // namespace perch::compiler
