#include "daemon/compiler/map/variants.h"

#include "daemon/compiler/map/shaping.h"
#include "daemon/compiler/map/staging.h"

#include <fmt/format.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long tiling_quota = 1'000'000;

bool is_given(const Sizes& sizes) {
  return sizes != Sizes{};
}

Variant tiled(const Nest& nest, const Kernel& kernel, const Shape& shape, const BlockLimits& limits) {
  const GpuChoices& choices = nest.choices.gpu;
  Variant variant{.form = Variant::Form::tiled,
                  .shape = shape,
                  .narrow = choices.narrow != Switch::off,
                  .most_blocks = choices.grid,
                  .exact_block = true};
  for (const Phase& phase : kernel.lockstep->phases)
    variant.stagings.push_back(plan_staging(nest, kernel, phase, shape, choices, limits.shared_bytes));
  // Adjacent points make vectors of aligned reads, but set the lanes apart where the reads are not aligned.
  Shape spread = shape;
  spread.run[0] = 1;
  if (shape.run[0] > 1 && any_of(variant.stagings, [](const Staging& s) { return s.conflicts; }))
    return tiled(nest, kernel, spread, limits);
  if (shape.crew > 1 && variant.shared_bytes() == 0)
    variant.shape.crew = 1;
  return variant;
}

/// The most of its tiles that any launch could fill.
double best_filled(const Nest& nest, const Kernel& kernel, const Shape& shape) {
  double share = 1;
  for (unsigned d = 0; d < kernel.dimensions; ++d)
    share *= std::min(1.0, most_points(nest, kernel, d) / shape.tile(d));
  return share;
}

std::vector<Variant> tiled_variants(const Nest& nest, const Kernel& kernel, const BlockLimits& limits) {
  const GpuChoices& choices = nest.choices.gpu;
  std::vector<Shape> shapes = choose_shapes(nest, kernel);
  if (asks_for_tiles(choices))
    return {tiled(nest, kernel, with_choices(shapes.front(), kernel.dimensions, choices, limits), limits)};

  std::vector<Variant> variants;
  for (const Shape& shape : shapes) {
    Variant variant = tiled(nest, kernel, narrowed_to(shape, limits.threads), limits);
    // The smallest staged tile beats no tile by so much that idle threads hardly matter.
    bool last_resort = &shape == &shapes.back() && variant.shared_bytes() > 0;
    variant.fills_device = !last_resort;
    // Without stages, an idle thread ends at once.
    variant.least_filled = last_resort || variant.shared_bytes() == 0 ? 0.3 : 0.6;
    if (best_filled(nest, kernel, variant.shape) >= variant.least_filled)
      variants.push_back(std::move(variant));
  }
  return variants;
}

/// The block and the tile are Perch's own, since they decide how partial results are combined.
std::vector<Variant> reducing_variants(const Nest& nest, const Kernel& kernel, const BlockLimits& limits) {
  const unsigned threads = std::min<long>(limits.threads, limits.shared_bytes / sizeof(std::uint64_t));
  if (threads < warp_threads)
    throw Decline("work-group",
                  fmt::format("the reduction needs work-groups of {} items, and the target has {}",
                              warp_threads, threads));
  Variant wide = tiled(nest, kernel, narrowed_to(choose_shapes(nest, kernel).front(), threads), limits);
  wide.exchanges = !limits.shuffles && kernel.reduced[0];
  std::vector<Variant> variants;
  if (wide.narrow)
    variants.push_back(wide);
  wide.narrow = false;
  variants.push_back(wide);
  variants.push_back({.form = Variant::Form::combine,
                      .shape = narrowed_to({{256, 1, 1}}, threads),
                      .exact_block = true,
                      .exchanges = !limits.shuffles});
  return variants;
}

Variant plain(const Nest& nest, const Kernel& kernel, bool narrow, const BlockLimits& limits) {
  constexpr Sizes blocks[] = {{1, 1, 1}, {256, 1, 1}, {32, 8, 1}, {32, 4, 2}};
  const GpuChoices& choices = nest.choices.gpu;
  return {.shape =
              with_choices({blocks[kernel.dimensions]}, kernel.dimensions, {.block = choices.block}, limits),
          .narrow = narrow,
          .most_blocks = choices.grid,
          .exact_block = is_given(choices.block) || is_given(choices.grid)};
}

void add_variants(const Nest& nest, Kernel& kernel, ArrayRef<Placement> placements,
                  const BlockLimits& limits) {
  if (!kernel.accumulators.empty()) {
    kernel.lockstep = lock_step(nest, kernel, placements);
    kernel.variants = reducing_variants(nest, kernel, limits);
    return;
  }
  auto try_tiles = [&] {
    if (can_lock_step(nest, kernel)) {
      kernel.lockstep = lock_step(nest, kernel, placements);
      kernel.variants = tiled_variants(nest, kernel, limits);
    }
    return true;
  };
  if (asks_for_tiles(nest.choices.gpu))
    try_tiles();
  else if (!within_quota(nest.isl.get(), tiling_quota, try_tiles))
    kernel.variants.clear();

  // Behind tiles, the plain variant gets launches that are tiny or huge, and neither gains from 32 bits.
  if (kernel.variants.empty() && kernel.dimensions > 0 && nest.choices.gpu.narrow != Switch::off)
    kernel.variants.push_back(plain(nest, kernel, true, limits));
  kernel.variants.push_back(plain(nest, kernel, false, limits));
}

/// Aligns an array's rows if a thread touches adjacent elements of them.
void align_for_vectors(const Nest& nest, const Kernel& kernel, const Variant& variant, Plan& plan) {
  auto align = [&](unsigned array, unsigned length) {
    ArrayInfo& info = plan.placements[array].info;
    if (length > 1)
      info.alignment = std::max(info.alignment, length * info.element_size);
  };
  const Lockstep& lockstep = *kernel.lockstep;
  for (const Staging& staging : variant.stagings)
    for (const Stage& stage : staging.stages)
      align(stage.array, stage.vector);
  for (const Member& member : lockstep.members)
    for (auto [access, reference] :
         zip_equal(nest.statements[member.statement].accesses, member.references)) {
      const Array& array = nest.arrays[access.array];
      if (reference.subscripts.empty())
        continue;
      unsigned length = vector_length(array.element_size);
      bool in_records = !array.rows.empty() && constant_value(array.rows.back()) == length;
      bool along_run = any_of(seq(kernel.dimensions), [&](unsigned d) {
        return variant.shape.run[d] > 1 &&
               reference.subscripts.back().factors[lockstep.variables.point + d] == 1;
      });
      if ((along_run || in_records) && may_align(array, length))
        align(access.array, length);
    }
}

/// A stage may load elements that nothing reads, but none that were never set.
void clear_for_stages(const Nest& nest, const Kernel& kernel, const Variant& variant, Plan& plan) {
  for (const Staging& staging : variant.stagings)
    for (const Stage& stage : staging.stages) {
      Placement& placement = plan.placements[stage.array];
      auto all_set = [&] {
        isl::set loaded = keep_dimensions(stage.readable, kernel.host_depth(), stage.sizes.size())
                              .set_tuple_id(placement.held.tuple_id());
        isl::set read = footprint(nest, stage.array, [](const Access& a) { return !a.writes; });
        loaded = loaded.intersect_params(nest.context);
        return holds(loaded.is_subset(read)) || holds(loaded.is_subset(box_around(placement.sent)));
      };
      placement.info.cleared |= !within_quota(nest.isl.get(), proof_quota, all_set).value_or(false);
    }
}

Placement room_for_partials(const Nest& nest, std::size_t accumulators) {
  isl::set slots = isl::set::universe(nest.context.space().add_unnamed_tuple(1));
  isl::set none = isl::set::empty(slots.space());
  isl::val last(nest.isl.get(), static_cast<long>(accumulators) * partial_slots * 2 - 1);
  return {.held = checked(slots.lower_bound_si(isl::dim::set, 0, 0).upper_bound_val(isl::dim::set, 0, last)),
          .sent = none,
          .written = none,
          .info = {.role = ArrayRole::scratch, .element_size = 8, .alignment = 8}};
}

} // namespace

bool asks_for_tiles(const GpuChoices& choices) {
  return is_given(choices.tile) || is_given(choices.block) || choices.depth != 0 || choices.unroll != 0 ||
         choices.shared == Switch::on;
}

void add_variants(const Nest& nest, Plan& plan) {
  std::size_t accumulators = 0;
  for (Kernel& kernel : plan.kernels) {
    add_variants(nest, kernel, plan.placements, plan.limits);
    accumulators = std::max(accumulators, kernel.accumulators.size());
    for (const Variant& variant : kernel.variants)
      if (variant.form == Variant::Form::tiled) {
        align_for_vectors(nest, kernel, variant, plan);
        clear_for_stages(nest, kernel, variant, plan);
      }
  }
  if (accumulators > 0)
    plan.placements.push_back(room_for_partials(nest, accumulators));
}

} // namespace perch::compiler
