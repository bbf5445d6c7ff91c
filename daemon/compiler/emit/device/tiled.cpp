// A tiled kernel: each block takes a tile of points, and goes through the phases a chunk at a time.
//
// The loops and tests that are emitted here depend on the tile and never on the thread, and only here are
// there barriers. What differs between threads is inside run_chunk, Points and StageLoader.

#include "daemon/compiler/emit/device/chunks.h"
#include "daemon/compiler/emit/device/coordinates.h"
#include "daemon/compiler/emit/device/forms.h"
#include "daemon/compiler/emit/device/stages.h"
#include "daemon/compiler/emit/walker.h"

using namespace llvm;

namespace perch::compiler {
namespace {

class TiledEmitter {
public:
  explicit TiledEmitter(DeviceFunction& function)
      : f_(function), builder_(f_.builder), expressions_(f_.expressions), lockstep_(*f_.kernel.lockstep),
        v_(lockstep_.variables), shape_(f_.variant.shape), points_(f_) {}

  void run() {
    thread_ = f_.thread_in_block();
    for (unsigned d = 0; d < v_.dimensions(); ++d)
      expressions_.bind(within_tile.point, d,
                        expressions_.add(expressions_.constant(0),
                                         {f_.thread(d), static_cast<double>(shape_.threads[d] - 1)},
                                         shape_.run[d]));

    over_tiles(v_.dimensions(), false, [&] {
      reset_partials(f_, points_.partials());
      over_tiles(v_.dimensions(), true, [&] { run_tile(); });
      if (!f_.kernel.accumulators.empty())
        deliver_partials(f_, points_.partials());
    });
  }

private:
  /// Along those of the first dimensions that are `reduced`, or along the others.
  void over_tiles(unsigned dimensions, bool reduced, function_ref<void()> body) {
    if (dimensions == 0)
      return body();
    unsigned d = dimensions - 1;
    if (f_.kernel.reduced[d] != reduced)
      return over_tiles(d, reduced, body);

    auto at = [&](Value* offset) {
      Integer tile = f_.point_at(d, offset);
      expressions_.bind(of_tile.point, d, tile);
      expressions_.bind(of_thread.point, d, expressions_.add(tile, expressions_.named(within_tile.point, d)));
      over_tiles(d, reduced, body);
    };
    // There are no more blocks than tiles.
    Integer extent = f_.extent(d);
    Value* last = expressions_.widen(expressions_.add(extent, -1), 3 * extent.magnitude);
    auto in_points = [&](Value* tiles) {
      return builder_.CreateNSWMul(builder_.CreateZExt(tiles, last->getType()),
                                   ConstantInt::get(last->getType(), shape_.tile(d)));
    };
    Value* own = in_points(f_.block(d));
    if (strides_over_tiles(f_.kernel, f_.variant, d))
      emit_loop(builder_, own, last, in_points(f_.blocks(d)), at);
    else
      at(own);
  }

  void unless_crew(function_ref<void()> body) {
    if (shape_.crew == 1)
      body();
    else
      emit_if(builder_, builder_.CreateIsNull(f_.thread(1)), body);
  }

  void run_tile() {
    for (unsigned part = 0; part <= lockstep_.phases.back().part; ++part) {
      std::vector<unsigned> phases;
      for (auto [index, phase] : enumerate(lockstep_.phases))
        if (phase.part == part)
          phases.push_back(index);
      unless_crew([&] { points_.open_cells(part); });
      run_part(phases);
      unless_crew([&] { points_.close_cells(part); });
    }
  }

  /// { P1[s0, c] -> [s0, c, 0] }: the chunks of the phase that hold an instance of the tile, or a few more.
  isl::map chunks_of(unsigned index) const {
    const Phase& phase = lockstep_.phases[index];
    isl::set steps;
    for (unsigned member : phase.members) {
      isl::set own = bind_leading(lockstep_.members[member].instance.domain(), f_.kernel.host_depth(), "h");
      for (unsigned d = 0; d < v_.dimensions(); ++d)
        own = within(own, d, of_tile.point, d, shape_.tile(d));
      own = keep_dimensions(own, v_.dimensions(), phase.depth + (phase.chunked ? 1 : 0)).remove_divs();
      steps = checked(steps.is_null() ? own : steps.unite(own));
    }
    if (phase.chunked) {
      steps = steps.add_dims(isl::dim::set, 1);
      long depth = f_.variant.stagings[index].depth;
      steps = within(steps, phase.depth, variable_on(steps.space(), phase.depth + 1).scale(depth), depth)
                  .project_out(isl::dim::set, phase.depth, 1)
                  .remove_divs();
    }
    return checked(steps.coalesce().identity().set_domain_tuple(numbered(f_.nest.isl.get(), "P", index)));
  }

  void run_part(ArrayRef<unsigned> phases) {
    isl::union_map order = isl::union_map::empty(f_.nest.isl.get());
    for (unsigned index : phases)
      order = order.unite(chunks_of(index));
    order = padded(order);

    // Where one long loop is all there is, each chunk's loads start before the chunk before it is computed.
    Value* ahead = nullptr;
    if (const Phase& only = lockstep_.phases[phases.front()];
        phases.size() == 1 && only.chunked && only.loops == 1) {
      ahead = new_local(builder_, builder_.getInt64Ty());
      builder_.CreateStore(builder_.getInt64(INT64_MIN), ahead);
    }
    std::map<unsigned, StageLoader> loaders;
    walk(checked(build_in(f_.nest.context, order.space()).node_from_schedule_map(order)), expressions_,
         [&](unsigned index, ArrayRef<Integer> chunk) {
           const Phase& phase = lockstep_.phases[index];
           const Staging& staging = f_.variant.stagings[index];
           for (auto [d, value] : enumerate(chunk))
             expressions_.bind(
                 of_tile.step, d,
                 expressions_.add(expressions_.constant(0), value, d < phase.depth ? 1 : staging.depth));
           if (!staging.stages.empty())
             fill_stages(loaders.try_emplace(index, f_, staging, thread_).first->second, phase, staging,
                         ahead);
           unless_crew([&] { run_chunk(f_, points_, phase, staging); });
         });
  }

  /// `ahead` holds the first step of the chunk that the loader has fetched already.
  void fill_stages(StageLoader& loader, const Phase& phase, const Staging& staging, Value* ahead) {
    auto first_step = [&] { return expressions_.named(of_tile.step, phase.depth); };
    Value* missing = builder_.getTrue();
    if (ahead)
      missing = builder_.CreateICmpNE(builder_.CreateLoad(builder_.getInt64Ty(), ahead),
                                      expressions_.word(first_step()));
    emit_if(builder_, missing, [&] { loader.fetch(); });

    // The writes must wait for any earlier reads of that memory, and the reads for the writes.
    bool repeats = phase.loops > 0 || f_.variant.most_blocks != Sizes{};
    if (std::exchange(shared_in_use_, true) || repeats)
      f_.barrier();
    loader.put();
    f_.barrier();

    if (ahead)
      expressions_.with_own_names([&] {
        expressions_.bind(of_tile.step, phase.depth, expressions_.add(first_step(), staging.depth));
        builder_.CreateStore(expressions_.word(first_step()), ahead);
        loader.fetch();
      });
  }

  DeviceFunction& f_;
  IRBuilder<>& builder_;
  Expressions& expressions_;
  const Lockstep& lockstep_;
  const Variables& v_;
  const Shape& shape_;
  Points points_;
  Value* thread_ = nullptr; // Counts the block's threads.
  bool shared_in_use_ = false;
};

} // namespace

void emit_tiled(DeviceFunction& function) {
  TiledEmitter(function).run();
}

} // namespace perch::compiler
