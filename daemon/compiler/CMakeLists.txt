add_library(perch_read STATIC read/gpu_arch.cpp read/limits.cpp read/read.cpp)
target_link_libraries(perch_read PUBLIC perch::llvm perch_proto perch_support)

add_subdirectory(embed)

find_package(fmt REQUIRED)

add_library(perch_compiler STATIC
  analyse/accumulators.cpp
  analyse/analyse.cpp
  analyse/chain.cpp
  analyse/extremes.cpp
  analyse/pivots.cpp
  analyse/private_arrays.cpp
  analyse/reductions.cpp
  analyse/scalars.cpp
  analyse/sequential.cpp
  analyse/stretches.cpp
  assume/blank.cpp
  assume/checks.cpp
  assume/conditions.cpp
  assume/math_errors.cpp
  assume/references.cpp
  assume/side_exits.cpp
  assume/speculation.cpp
  choose/adviser.cpp choose/chooser.cpp choose/hints.cpp
  compile.cpp
  cpu/band.cpp
  cpu/blocks.cpp
  cpu/cpu.cpp
  cpu/explain.cpp
  cpu/frame.cpp
  cpu/imported.cpp
  cpu/loops.cpp
  cpu/machine.cpp
  cpu/memory.cpp
  cpu/model.cpp
  cpu/nodes.cpp
  cpu/panels.cpp
  cpu/plan.cpp
  cpu/product.cpp
  cpu/register_tile.cpp
  cpu/rows.cpp
  cpu/scope.cpp
  cpu/statements.cpp
  cpu/storage.cpp
  cpu/threads.cpp
  cpu/trial.cpp
  cpu/vector_math.cpp
  cpu/wavefronts.cpp
  detect/barriers.cpp
  detect/cells.cpp
  detect/copies.cpp
  detect/copy_plan.cpp
  detect/detect.cpp
  detect/links.cpp
  detect/obstacles.cpp
  detect/outlining.cpp
  detect/parked_loop.cpp
  detect/predication.cpp
  detect/reasons.cpp
  detect/regularity.cpp
  detect/suspects.cpp
  detect/sweeps.cpp
  embed/embed.cpp embed/host_copy.cpp
  emit/counts.cpp
  emit/device/chunks.cpp
  emit/device/coordinates.cpp
  emit/device/function.cpp
  emit/device/moves.cpp
  emit/device/partials.cpp
  emit/device/plain.cpp
  emit/device/points.cpp
  emit/device/stages.cpp
  emit/device/tiled.cpp
  emit/device_code.cpp
  emit/emit.cpp
  emit/expressions.cpp
  emit/gate.cpp
  emit/grid.cpp
  emit/host.cpp
  emit/kernel.cpp
  emit/launches.cpp
  emit/opencl/barriers.cpp
  emit/opencl/builtins.cpp
  emit/opencl/coalesce.cpp
  emit/opencl/intrinsics.cpp
  emit/opencl/legalise.cpp
  emit/opencl/lower.cpp
  emit/opencl/memory.cpp
  emit/opencl/opencl.cpp
  emit/opencl/operations.cpp
  emit/opencl/polish.cpp
  emit/opencl/preamble.cpp
  emit/opencl/scalars.cpp
  emit/opencl/structure.cpp
  emit/opencl/term.cpp
  emit/opencl/text.cpp
  emit/opencl/tidy.cpp
  emit/opencl/values.cpp
  emit/ptx.cpp
  emit/samples.cpp
  emit/splice.cpp
  emit/touches.cpp
  emit/walker.cpp
  jscop/exchange.cpp jscop/export.cpp jscop/file.cpp jscop/import.cpp jscop/legality.cpp jscop/notation.cpp jscop/times.cpp
  kernels/describe.cpp kernels/interface.cpp kernels/kernels.cpp kernels/prepare.cpp kernels/reach.cpp
  lift/assumptions.cpp
  lift/binder.cpp
  lift/complex.cpp
  lift/conditions.cpp
  lift/delinearise.cpp
  lift/expander.cpp
  lift/index_ranges.cpp
  lift/intervals.cpp
  lift/lift.cpp
  lift/lifter.cpp
  lift/names.cpp
  lift/pieces.cpp
  lift/scan.cpp
  lift/shapes.cpp
  lift/statement.cpp
  lift/strides.cpp
  lift/terms.cpp
  lift/writes.cpp
  map/accumulators.cpp
  map/affine.cpp
  map/banks.cpp
  map/describe.cpp
  map/fusion.cpp
  map/kernels.cpp
  map/lockstep.cpp
  map/map.cpp
  map/placement.cpp
  map/plan.cpp
  map/references.cpp
  map/shaping.cpp
  map/staging.cpp
  map/threads.cpp
  map/variant.cpp
  map/variants.cpp
  nest/edit.cpp
  nest/helpers.cpp
  nest/math.cpp
  nest/nest.cpp
  nest/open_function.cpp
  nest/parallel_marks.cpp
  nest/passes.cpp
  nest/polyhedra.cpp
  nest/quota.cpp
  nest/update.cpp
  normalise/aggregates.cpp
  normalise/comparisons.cpp
  normalise/complex.cpp
  normalise/counters.cpp
  normalise/in_place.cpp
  normalise/inline.cpp
  normalise/marked_callees.cpp
  normalise/normalise.cpp
  normalise/ranges.cpp
  normalise/records.cpp
  normalise/reload.cpp
  normalise/rewrites.cpp
  normalise/selects.cpp
  normalise/steering.cpp
  normalise/unroll.cpp
  package/header.cpp
  package/imports.cpp
  package/link.cpp
  package/object.cpp
  package/package.cpp
  package/symbols.cpp
  package/units.cpp
  read/guard.cpp
  remarks.cpp
  reuse/codec.cpp
  reuse/nameless.cpp
  reuse/names.cpp
  reuse/parts.cpp
  reuse/region.cpp
  routes.cpp
  schedule/schedule.cpp
  vary/hash.cpp
  vary/pick.cpp
  vary/plan.cpp
  vary/specialise.cpp
  vary/variants.cpp)
target_link_libraries(perch_compiler PUBLIC perch_read perch_proto perch_stub fmt::fmt)
target_precompile_headers(perch_compiler PRIVATE
  <fmt/format.h> <isl/isl-noexceptions.h> <llvm/Analysis/LoopInfo.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h>)
# The compiler's time goes to LLVM and isl, so its own code is built quickly rather than optimised hard.
target_compile_options(perch_compiler PRIVATE -O1)

find_library(PERCH_SECCOMP_LIBRARY seccomp REQUIRED)
add_executable(perch-worker
  worker.cpp ../sandbox/landlock.cpp ../sandbox/needs.cpp ../sandbox/sandbox.cpp ../sandbox/seccomp.cpp)
target_link_libraries(perch-worker PRIVATE perch_compiler perch_worker_call ${PERCH_SECCOMP_LIBRARY})
