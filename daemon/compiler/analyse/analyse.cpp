#include "daemon/compiler/analyse/analyse.h"

#include "daemon/compiler/analyse/scalars.h"

namespace perch::compiler {
namespace {

constexpr unsigned long analysis_quota = 20'000'000;

} // namespace

isl::union_map value_flow(const isl::union_map& writes, const isl::union_map& reads,
                          const isl::schedule& order) {
  return checked(isl::union_access_info(reads)
                     .set_must_source(writes)
                     .set_schedule(order)
                     .compute_flow()
                     .may_dependence());
}

Dependences analyse(Nest& nest) {
  set_quota(nest.isl.get(), analysis_quota);
  expand_scalars(nest);

  isl::union_map reads = accesses_where(nest, [](const Access& a) { return !a.writes; });
  isl::union_map writes = accesses_where(nest, [](const Access& a) { return a.writes; });
  isl::union_map kills = accesses_where(nest, [](const Access& a) { return a.writes && a.certain; });
  // A certain write hides all that came before it. The order with those follows by transitivity.
  auto sources_of = [&](const isl::union_map& sinks, const isl::union_map& sources) {
    return isl::union_access_info(sinks)
        .set_may_source(sources)
        .set_kill(kills)
        .set_schedule(nest.source_order)
        .compute_flow();
  };
  isl::union_flow flow = sources_of(reads, writes);
  isl::union_flow overwrites = sources_of(writes, reads.unite(writes));
  isl::union_map order = flow.may_dependence().unite(overwrites.may_dependence());
  return {checked(order.intersect_params(nest.context).gist_params(nest.context).coalesce()),
          checked(flow.may_no_source().coalesce())};
}

} // namespace perch::compiler
