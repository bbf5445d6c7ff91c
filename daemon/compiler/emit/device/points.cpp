#include "daemon/compiler/emit/device/points.h"

#include "daemon/compiler/emit/device/coordinates.h"
#include "daemon/compiler/emit/walker.h"

using namespace llvm;

namespace perch::compiler {

const Stage* stage_of(const Staging& staging, unsigned member, unsigned access) {
  auto found = find_if(staging.stages, [&](const Stage& s) { return s.readers.contains({member, access}); });
  return found == staging.stages.end() ? nullptr : &*found;
}

Points::Points(DeviceFunction& function)
    : f_(function), lockstep_(*f_.kernel.lockstep), v_(lockstep_.variables),
      offsets_(f_.variant.shape.offsets(v_)),
      any_step_(f_.variant.shape.multiples(v_, {.depth = v_.steps()})), partials_(new_partials(f_)) {
  append_range(all_, seq<unsigned>(offsets_.size()));
  for (const Cell& cell : lockstep_.cells)
    std::generate_n(std::back_inserter(cells_.emplace_back()), all_.size(),
                    [&] { return new_local(f_.builder, cell.type); });
}

isl::set Points::in_span(isl::set set) const {
  set = bind_leading(set, f_.kernel.host_depth(), "h");
  for (unsigned d = 0; d < v_.dimensions(); ++d)
    set = within(set, d, of_thread.point, d, offsets_.back()[v_.point + d] + 1);
  return set;
}

void Points::each_point_in(const Test& test, Some points, function_ref<void(Some)> emit) {
  for (unsigned point : points) {
    for (unsigned d = 0; d < v_.dimensions(); ++d)
      f_.expressions.bind(
          of_instance.point, d,
          f_.expressions.add(f_.expressions.named(of_thread.point, d), offsets_[point][v_.point + d]));
    emit_if(f_.builder, f_.expressions.condition(test), [&] { emit(point); });
  }
}

void Points::open_cells(unsigned part) {
  for (auto [cell, locals] : zip_equal(lockstep_.cells, cells_))
    if (cell.first == part)
      for (Value* local : locals)
        f_.builder.CreateStore(Constant::getNullValue(cell.type), local);
  move_cells(part, false);
}

void Points::close_cells(unsigned part) {
  move_cells(part, true);
}

void Points::move_cells(unsigned part, bool stores) {
  std::vector<std::pair<isl::set, std::vector<unsigned>>> groups; // Those that move at the same points.
  for (auto [index, cell] : enumerate(lockstep_.cells)) {
    const isl::set& where = stores ? cell.stored : cell.loaded;
    if (cell.subscripts.empty() || (stores ? cell.last : cell.first) != part || holds(where.is_empty()))
      continue;
    auto same = find_if(groups, [&](const auto& group) { return holds(group.first.is_equal(where)); });
    (same == groups.end() ? groups.emplace_back(where, std::vector<unsigned>()) : *same)
        .second.push_back(index);
  }

  for (const auto& [where, cells] : groups) {
    auto move = [&](Some points) {
      std::vector<Move> moves;
      for (unsigned index : cells)
        for (const Cell& cell = lockstep_.cells[index]; unsigned point : points)
          moves.push_back({cell.array, nullptr, shifted(cell.subscripts, offsets_[point]), cell.type,
                           cells_[index][point]});
      (stores ? store_all : load_all)(f_, moves, any_step_);
    };
    auto move_each = [&] {
      isl::set own = bind_all(bind_leading(where, f_.kernel.host_depth(), "h"), {of_instance.point});
      each_point_in(test_for(own, f_.nest.context), all_, move);
    };
    if (all_.size() == 1)
      move_each();
    else
      emit_if(f_.builder,
              f_.expressions.contains(in_span(where.complement()).params().coalesce(), f_.nest.context),
              move_each, [&] { move(all_); });
  }
}

void Points::run_turn(const Phase& phase, const Staging& staging) {
  std::vector<ShortStep> steps = f_.variant.shape.unrolled(v_, phase);
  Numbers multiples = f_.variant.shape.multiples(v_, phase);
  std::vector<StepMoves> moves;
  std::vector<Move> unchanging;
  for (const ShortStep& step : steps)
    append_range(unchanging, moves.emplace_back(moves_of(step, all_, staging)).unchanging);
  Loads loads(f_, unchanging, multiples);
  for (auto [step, own] : zip_equal(steps, moves)) {
    loads.load(own.unchanging);
    load_all(f_, own.loads, multiples);
    compute_step(step, all_, staging, multiples);
  }
}

void Points::run_step(unsigned member, const Staging& staging) {
  ShortStep step{member, Numbers(v_.end)};
  load_step(step, all_, staging);
  compute_step(step, all_, staging, any_step_);
}

/// Several points load before any computes, or each would wait for memory in its turn. Those of a batch are
/// far apart, so that the later batches find their elements in the cache.
void Points::run_tested_step(unsigned member, const Test& test, const Staging& staging) {
  constexpr std::size_t loads_in_batch = 20;
  ShortStep step{member, Numbers(v_.end)};
  StepMoves moves = moves_of(step, {0}, staging);
  std::size_t waits =
      moves.loads.size() + count_if(moves.unchanging, [](const Move& move) { return !move.stage; });
  if (waits == 0)
    return each_point_in(test, all_, [&](Some point) {
      load_step(step, point, staging);
      compute_step(step, point, staging, any_step_);
    });
  std::size_t batches = std::min(divideCeil(all_.size() * waits, loads_in_batch), all_.size());
  for (std::size_t first = 0; first < batches; ++first) {
    std::vector<unsigned> batch;
    for (std::size_t point = first; point < all_.size(); point += batches)
      batch.push_back(point);
    // What a local held before need not be kept.
    StepMoves own = moves_of(step, batch, staging);
    for (const Move& move : concat<Move>(own.unchanging, own.loads))
      f_.builder.CreateStore(PoisonValue::get(move.type), move.local);
    each_point_in(test, batch, [&](Some point) { load_step(step, point, staging); });
    each_point_in(test, batch, [&](Some point) { compute_step(step, point, staging, any_step_); });
  }
}

Value* Points::local_for(unsigned m, unsigned access, unsigned point) {
  const Member& member = lockstep_.members[m];
  const Reference& reference = member.references[access];
  switch (reference.way) {
  case Reference::Way::direct:
    return nullptr;
  case Reference::Way::cell:
    return cells_[reference.index][point];
  case Reference::Way::accumulator:
    return partials_[reference.index].value;
  case Reference::Way::moved:
    break;
  }
  Value*& local = moved_[{m, access, point}];
  if (!local)
    local = new_local(f_.builder, f_.nest.statements[member.statement].accesses[access].type);
  return local;
}

Points::StepMoves Points::moves_of(const ShortStep& step, Some points, const Staging& staging) {
  const Member& member = lockstep_.members[step.member];
  StepMoves moves;
  for (auto [a, access, reference] :
       enumerate(f_.nest.statements[member.statement].accesses, member.references)) {
    if (reference.way != Reference::Way::moved)
      continue;
    const Stage* stage = stage_of(staging, step.member, a);
    std::vector<Affine> subscripts = reference.subscripts;
    if (stage)
      subscripts = {stage->position(stage->readers.at({step.member, a}))};
    subscripts = shifted(subscripts, step.values);
    std::vector<Move>& list = access.writes          ? moves.stores
                              : reference.unchanging ? moves.unchanging
                                                     : moves.loads;
    for (unsigned point : points)
      list.push_back({access.array, stage, shifted(subscripts, offsets_[point]), access.type,
                      local_for(step.member, a, point)});
  }
  return moves;
}

void Points::load_step(const ShortStep& step, Some points, const Staging& staging) {
  StepMoves moves = moves_of(step, points, staging);
  load_all(f_, moves.unchanging, any_step_);
  load_all(f_, moves.loads, any_step_);
}

/// And stores.
void Points::compute_step(const ShortStep& step, Some points, const Staging& staging,
                          ArrayRef<long> multiples) {
  const Member& member = lockstep_.members[step.member];
  for (unsigned point : points) {
    SmallVector<Integer> iterators;
    for (const Affine& iterator : shifted(shifted(member.iterators, step.values), offsets_[point]))
      iterators.push_back(evaluate(f_, iterator, of_thread));
    f_.call(member.statement, iterators, [&](unsigned access, bool mask) {
      const Reference& reference = member.references[access];
      if (mask && reference.way == Reference::Way::accumulator)
        return partials_[reference.index].mask;
      Value* local = local_for(step.member, access, point);
      return local && mask ? f_.unwanted(f_.nest.statements[member.statement].accesses[access].type) : local;
    });
  }
  store_all(f_, moves_of(step, points, staging).stores, multiples);
}

} // namespace perch::compiler
