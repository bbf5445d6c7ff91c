#include "daemon/compiler/schedule/schedule.h"

namespace perch::compiler {
namespace {

constexpr unsigned long scheduler_quota = 10'000'000;

// Unbounded coefficients make the scheduler's integer programs slow, and large ones make sparse grids.
constexpr int largest_coefficient = 4;
constexpr int largest_shift = 20;

} // namespace

isl::schedule schedule(const Nest& nest, const Dependences& dependences) {
  isl_ctx* context = nest.isl.get();
  set_quota(context, scheduler_quota);
  isl_options_set_schedule_outer_coincidence(context, 1);
  isl_options_set_schedule_maximize_band_depth(context, 1);
  isl_options_set_schedule_maximize_coincidence(context, 1);
  isl_options_set_schedule_whole_component(context, 0);
  isl_options_set_schedule_max_coefficient(context, largest_coefficient);
  isl_options_set_schedule_max_constant_term(context, largest_shift);

  isl::schedule found = isl::schedule_constraints::on_domain(all_instances(nest))
                            .set_validity(dependences.order)
                            .set_coincidence(dependences.order)
                            .set_proximity(dependences.order)
                            .compute_schedule();
  return found.is_null() ? nest.source_order : found;
}

} // namespace perch::compiler
