// A plain kernel strides over the box of its launch's points, and for each runs the part of the schedule that
// is placed there. The point's coordinates are parameters to isl, so the code is right for any block.

#include "daemon/compiler/emit/device/forms.h"
#include "daemon/compiler/emit/walker.h"

using namespace llvm;

namespace perch::compiler {
namespace {

/// The schedule, cut down to the instances that are placed at [h0, ..., t0, ...].
isl::ast_node thread_code(const Nest& nest, const Plan& plan, const Kernel& kernel) {
  isl::set launch = bind_leading(kernel.points, kernel.host_depth(), "h");
  isl::set context = nest.context;
  if (count(launch.n_basic_set()) == 1)
    context = context.intersect(bind_all(box_around(launch), "t").remove_divs().simple_hull());

  isl::union_set instances = isl::union_set::empty(nest.isl.get());
  for (const isl::map& place : maps_of(kernel.place)) {
    isl::set own = bind_leading(bind_leading(place.reverse().wrap().flatten(), kernel.host_depth(), "h"),
                                kernel.dimensions, "t");
    instances = instances.unite(own.set_tuple_id(place.domain_tuple_id()));
  }
  isl::space space = instances.space().align_params(context.space());
  return checked(
      build_in(context, space).node_from(plan.schedule.align_params(space).intersect_domain(instances)));
}

void run_point(DeviceFunction& f) {
  std::map<unsigned, Value*> scalars;
  walk(thread_code(f.nest, f.plan, f.kernel), f.expressions, [&](unsigned statement, ArrayRef<Integer> at) {
    f.call(statement, at, [&](unsigned index, bool mask) -> Value* {
      const Access& access = f.nest.statements[statement].accesses[index];
      if (mask || f.plan.placements[access.array].on_device)
        return nullptr;
      Value*& cell = scalars[access.array];
      return cell = cell ? cell : new_local(f.builder, access.type);
    });
  });
}

void stride_over(DeviceFunction& f, unsigned dimensions) {
  if (dimensions == 0)
    return run_point(f);
  unsigned d = dimensions - 1;
  // The grid is less than a block longer than the extent.
  Integer extent = f.extent(d);
  Value* last = f.expressions.widen(f.expressions.add(extent, -1), 3 * extent.magnitude);
  auto cast = [&](Value* value) { return f.builder.CreateZExt(value, last->getType()); };
  Value* threads = cast(f.threads(d));
  Value* before = f.builder.CreateNSWMul(cast(f.block(d)), threads);
  Value* own = f.builder.CreateNSWAdd(before, cast(f.thread(d)));
  emit_loop(f.builder, own, last, f.builder.CreateNSWMul(cast(f.blocks(d)), threads), [&](Value* offset) {
    f.expressions.bind('t', d, f.point_at(d, offset));
    stride_over(f, d);
  });
}

} // namespace

void emit_plain(DeviceFunction& function) {
  stride_over(function, function.kernel.dimensions);
}

} // namespace perch::compiler
