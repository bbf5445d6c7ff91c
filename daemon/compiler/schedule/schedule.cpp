#include "daemon/compiler/schedule/schedule.h"

namespace perch::compiler {
namespace {

constexpr unsigned long scheduler_quota = 2'000'000;

// Unbounded coefficients make the scheduler's integer programs slow, and large ones make sparse grids.
constexpr int largest_coefficient = 4;
constexpr int largest_shift = 20;

/// Lets each one-to-one dependence, such as a stencil's, hold beyond the loops' bounds. That seldom costs a
/// schedule, and the integer programs become far smaller.
isl::union_map without_bounds(const isl::union_map& order, const isl::union_set& instances) {
  isl::union_map simple = isl::union_map::empty(order.ctx());
  for (const isl::map& pairs : maps_of(order))
    for (const isl::set& wrapped : pieces_of(pairs.wrap())) {
      isl::union_map piece = wrapped.unwrap();
      isl::union_map loose = piece.gist_domain(instances).gist_range(instances);
      simple = simple.unite(holds(loose.is_bijective()) ? loose : piece);
    }
  return checked(simple.coalesce());
}

/// In `y[i + j] += ...` the loop that is free of updates is neither i nor j. The scheduler finds it only if
/// it has to keep them in order.
bool needs_skew_for_updates(const Nest& nest) {
  return llvm::any_of(nest.statements, [](const Statement& statement) {
    auto mixes_loops = [&](const isl::pw_aff& subscript) {
      return llvm::count_if(llvm::seq<unsigned>(statement.loops.size()), [&](unsigned d) {
               return isl_pw_aff_involves_dims(subscript.get(), isl_dim_in, d, 1) == isl_bool_true;
             }) > 1;
    };
    return llvm::any_of(statement.updates, [&](const Update& update) {
      return llvm::any_of(statement.accesses[update.write].subscripts, mixes_loops);
    });
  });
}

} // namespace

isl::schedule schedule(const Nest& nest, const Dependences& dependences) {
  if (!nest.imported.is_null())
    return nest.imported;
  isl_ctx* context = nest.isl.get();
  set_quota(context, scheduler_quota);
  isl_options_set_schedule_outer_coincidence(context, 1);
  isl_options_set_schedule_maximize_band_depth(context, 1);
  isl_options_set_schedule_maximize_coincidence(context, 1);
  isl_options_set_schedule_whole_component(context, 0);
  isl_options_set_schedule_max_coefficient(context, largest_coefficient);
  isl_options_set_schedule_max_constant_term(context, largest_shift);

  isl::union_map order = without_bounds(
      needs_skew_for_updates(nest) ? dependences.order : dependences.relaxed, all_instances(nest));
  isl::schedule found = isl::schedule_constraints::on_domain(all_instances(nest))
                            .set_validity(order)
                            .set_coincidence(order)
                            .set_proximity(order)
                            .compute_schedule();
  return found.is_null() ? nest.source_order : found;
}

} // namespace perch::compiler
