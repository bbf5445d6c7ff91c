#include "daemon/compiler/map/threads.h"

#include "daemon/compiler/map/hardware.h"

#include <map>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr double fair_extent = 32;
constexpr double write_weight = 2; // Scattered reads can go through shared memory instead.
constexpr double loop_weight = 64; // How much more often a statement runs for each loop around it.

/// The bytes of traffic that one more thread adds, when the threads are `neighbours` to each other.
double traffic(const Nest& nest, const Access& access, const isl::map& neighbours) {
  const Array& array = nest.arrays[access.array];
  double bytes = 0;
  double stride = array.element_size;
  for (unsigned d = array.rank; d-- > 0;) {
    isl::map subscript = isl::map::from_pw_aff(access.subscripts[d]);
    auto [least, greatest] = range_of(neighbours.apply_domain(subscript).apply_range(subscript).deltas(), 0);
    bytes += std::max(std::abs(least), std::abs(greatest)) * stride;
    if (d > 0)
      stride *= array.rows.empty() ? sector_bytes : constant_value(array.rows[d - 1]).value_or(sector_bytes);
  }
  return std::min<double>(bytes, sector_bytes);
}

double traffic(const Nest& nest, const Statement& statement, const isl::map& schedule, unsigned dimension) {
  isl::space space = schedule.space().range();
  isl::set step = isl::set::universe(space);
  for (unsigned d = 0; d < count(step.tuple_dim()); ++d)
    step = step.fix_si(isl::dim::set, d, d == dimension ? 1 : 0);
  isl::map neighbours = schedule.apply_range(step.translation()).apply_range(schedule.reverse());
  bool alone = holds(neighbours.is_empty());

  double total = 0;
  for (const Access& access : statement.accesses)
    if (!nest.arrays[access.array].scalar)
      total +=
          (alone ? sector_bytes : traffic(nest, access, neighbours)) * (access.writes ? write_weight : 1);
  return total * std::pow(loop_weight, statement.loops.size());
}

bool is_hinted(const Nest& nest, const Statement& statement, const isl::map& schedule, unsigned dimension) {
  return any_of(enumerate(statement.loops), [&](auto loop) {
    return is_contained(nest.parallel_hints, loop.value()) &&
           holds(schedule.is_subset(schedule.equate(isl::dim::in, static_cast<int>(loop.index()),
                                                    isl::dim::out, static_cast<int>(dimension))));
  });
}

} // namespace

std::vector<unsigned> choose_thread_dimensions(const Nest& nest, const isl::union_map& schedule,
                                               std::vector<unsigned> parallel) {
  if (parallel.size() == 1)
    return parallel;
  std::map<unsigned, double> traffics;
  std::map<unsigned, double> extents;
  std::map<unsigned, bool> hinted;
  for (const Statement& statement : nest.statements)
    if (auto own = map_from(schedule, statement.domain)) {
      for (unsigned dimension : parallel) {
        traffics[dimension] += traffic(nest, statement, *own, dimension);
        auto [least, greatest] = range_of(nest, own->range(), dimension);
        hinted[dimension] |= is_hinted(nest, statement, *own, dimension);
        extents[dimension] = std::max(extents[dimension], std::min(greatest - least + 1, fair_extent));
      }
    }

  // Inner dimensions win ties. Past x, those that the source calls parallel stay, and short ones are left out
  // first.
  std::ranges::sort(parallel, {}, [&](unsigned d) { return std::pair(traffics[d], ~d); });
  if (parallel.size() > 3) {
    std::ranges::sort(drop_begin(parallel), {},
                      [&](unsigned d) { return std::tuple(!hinted[d], -extents[d], traffics[d], ~d); });
    parallel.resize(3);
  }
  return parallel;
}

} // namespace perch::compiler
