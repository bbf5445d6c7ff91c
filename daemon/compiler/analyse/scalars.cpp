#include "daemon/compiler/analyse/scalars.h"

#include "daemon/compiler/analyse/analyse.h"

using namespace llvm;

namespace perch::compiler {
namespace {

struct Use {
  Statement* statement;
  Access* access;
};

std::vector<Use> uses_of(Nest& nest, unsigned array) {
  std::vector<Use> uses;
  for (Statement& statement : nest.statements)
    for (Access& access : statement.accesses)
      if (access.array == array)
        uses.push_back({&statement, &access});
  return uses;
}

isl::union_map flow_through(const Nest& nest, unsigned index) {
  isl::union_map writes = accesses_where(nest, [&](const Access& a) { return a.array == index && a.writes; });
  isl::union_map reads = accesses_where(nest, [&](const Access& a) { return a.array == index && !a.writes; });
  return value_flow(writes, reads, nest.source_order).intersect_params(nest.context);
}

/// How many of the outer loops contain all the uses, and each value from its write to its last read.
unsigned private_depth(const std::vector<Use>& uses, const isl::union_map& flow) {
  unsigned depth = uses.front().statement->loops.size();
  for (const Use& use : uses)
    depth = std::min(depth, shared_depth(*uses.front().statement, *use.statement));
  return depth_not_crossed(flow, depth);
}

bool accumulates(const Nest& nest, const Statement& statement) {
  return any_of(statement.accesses, [&](const Access& write) {
    return write.writes && nest.arrays[write.array].scalar &&
           any_of(statement.accesses,
                  [&](const Access& read) { return !read.writes && read.array == write.array; });
  });
}

} // namespace

unsigned depth_not_crossed(const isl::union_map& flow, unsigned depth) {
  for (const isl::map& pairs : maps_of(flow))
    for (int d = 0; d < static_cast<int>(depth); ++d)
      if (!holds(pairs.is_subset(pairs.equate(isl::dim::in, d, isl::dim::out, d))))
        depth = d;
  return depth;
}

void expand_scalar(Nest& nest, unsigned index) {
  Array& scalar = nest.arrays[index];
  std::vector<Use> uses = uses_of(nest, index);
  if (uses.empty())
    return;
  isl::union_map writes = accesses_where(nest, [&](const Access& a) { return a.array == index && a.writes; });
  isl::union_map flow = flow_through(nest, index);
  unsigned depth = scalar.role == ArrayRole::scratch ? private_depth(uses, flow) : 0;

  isl::union_set live = flow.domain();
  if (scalar.live_out)
    live = live.unite(writes.domain().subtract(value_flow(writes, writes, nest.source_order).domain()));
  for (auto [statement, access] : uses) {
    // An accumulator's loop is sequential anyway, so its writes are not worth a test in each iteration.
    if (access->writes &&
        (holds(live.is_empty()) || (statement->loops.size() > depth && !accumulates(nest, *statement))))
      access->instances = checked(live.extract_set(statement->domain.space())
                                      .gist_params(nest.context)
                                      .intersect(statement->domain)
                                      .coalesce());
    if (depth == 0)
      continue;
    access->subscripts.clear();
    for (unsigned d = 0; d < depth; ++d)
      access->subscripts.push_back(variable_on(statement->domain.space(), d));
  }
  scalar.rank = std::max(depth, 1U);
  scalar.copies = depth;
}

std::vector<unsigned> private_loops(Nest& nest, unsigned scalar) {
  std::vector<Use> uses = uses_of(nest, scalar);
  if (uses.empty() || nest.arrays[scalar].role != ArrayRole::scratch)
    return {};
  const std::vector<unsigned>& loops = uses.front().statement->loops;
  return {loops.begin(), loops.begin() + private_depth(uses, flow_through(nest, scalar))};
}

} // namespace perch::compiler
