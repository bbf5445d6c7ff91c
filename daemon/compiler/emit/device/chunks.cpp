#include "daemon/compiler/emit/device/chunks.h"

#include "daemon/compiler/emit/device/coordinates.h"
#include "daemon/compiler/emit/walker.h"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// Whether the function is harmless on any values: the worst that it makes of them is poison, which it does
/// not branch on.
bool is_total(const Function& function) {
  return all_of(instructions(function), [](const Instruction& instruction) {
    if (const auto* call = dyn_cast<CallBase>(&instruction))
      return isa<IntrinsicInst>(call) && call->hasFnAttr(Attribute::Speculatable) &&
             !call->getAttributes().hasAttrSomewhere(Attribute::NoUndef);
    return !instruction.isIntDivRem() && (!instruction.isTerminator() || instruction.getNumSuccessors() < 2);
  });
}

class ChunkEmitter {
public:
  ChunkEmitter(DeviceFunction& function, Points& points, const Phase& phase, const Staging& staging)
      : f_(function), lockstep_(*f_.kernel.lockstep), v_(lockstep_.variables), points_(points), phase_(phase),
        staging_(staging) {}

  void run() {
    Expressions& expressions = f_.expressions;
    for (unsigned d = 0; d < phase_.depth; ++d)
      expressions.bind(of_thread.step, d, expressions.named(of_tile.step, d));
    if (!phase_.chunked)
      return run_turn();
    IRBuilder<>& builder = f_.builder;
    emit_loop(builder, builder.getInt32(0), builder.getInt32(staging_.depth - 1),
              builder.getInt32(f_.variant.shape.unroll), [&](Value* counter) {
                turn_ = {counter, static_cast<double>(staging_.depth)};
                expressions.bind(turn_start, phase_.depth,
                                 expressions.add(expressions.named(of_tile.step, phase_.depth), turn_));
                run_turn();
              });
  }

private:
  static constexpr char turn_start = 'g';

  /// A turn is the iterations of the long loop that are unrolled together.
  void run_turn() {
    bool has_loops = phase_.chunked || phase_.body.size() > phase_.members.size();
    bool has_tests = points_.size() > 1 &&
                     !all_of(phase_.members, [&](unsigned member) { return may_run_anywhere(member); });
    if (!has_loops && !has_tests)
      return run_partial();
    isl::set incomplete = incomplete_turns();
    if (holds(f_.nest.context.is_subset(incomplete)))
      return run_partial();
    emit_if(
        f_.builder, f_.expressions.contains(incomplete, f_.nest.context), [&] { run_partial(); },
        [&] { run_whole(); });
  }

  /// For a set that ends in s.
  isl::set in_turn(isl::set set) const {
    unsigned first = count(set.tuple_dim()) - v_.steps();
    for (unsigned d = 0; d < phase_.depth; ++d)
      set = within(set, first + d, of_tile.step, d, 1);
    return phase_.chunked
               ? within(set, first + phase_.depth, turn_start, phase_.depth, f_.variant.shape.unroll)
               : set;
  }

  /// Whether the statement may run for points that have no instance at all. It may if it touches only
  /// registers and stages, because such a point's registers are never stored. The threads at a tile's edge
  /// then need no tests in their loops.
  bool may_run_anywhere(unsigned m) const {
    const Member& member = lockstep_.members[m];
    const Statement& statement = f_.nest.statements[member.statement];
    return is_total(*statement.function) && all_of(seq<unsigned>(statement.accesses.size()), [&](unsigned a) {
             return member.references[a].way == Reference::Way::cell || stage_of(staging_, m, a) ||
                    holds(statement.accesses[a].instances.is_empty());
           });
  }

  /// The parameters for which some point of the thread must leave out some step of the turn.
  isl::set incomplete_turns() const {
    isl::set incomplete = isl::set::empty(f_.nest.context.space());
    for (unsigned m : phase_.members) {
      isl::set instances = lockstep_.members[m].instance.domain();
      isl::set whole = isl::set::universe(instances.space());
      if (may_run_anywhere(m))
        whole = lockstep_.alive.add_dims(isl::dim::set, v_.steps());
      auto own = make_filter_range(phase_.body, [&](const ShortStep& step) { return step.member == m; });
      const Numbers& least = own.begin()->values;
      const Numbers& greatest = std::prev(own.end())->values;
      for (unsigned d = v_.step + phase_.depth + (phase_.chunked ? 1 : 0); d < v_.end; ++d)
        whole = within(whole, d - v_.host, constant_on(whole.space(), least[d]), greatest[d] - least[d] + 1);
      isl::set missing = points_.in_span(in_turn(whole)).subtract(points_.in_span(instances));
      incomplete = checked(incomplete.unite(missing.params()).coalesce());
    }
    return incomplete;
  }

  /// Straight-line code, with no test.
  void run_whole() {
    Expressions& expressions = f_.expressions;
    for (unsigned d = phase_.depth; d < v_.steps(); ++d)
      for (char letter : {of_thread.step, within_tile.step})
        expressions.bind(letter, d, expressions.constant(0));
    if (phase_.chunked) {
      expressions.bind(within_tile.step, phase_.depth, turn_);
      expressions.bind(of_thread.step, phase_.depth, expressions.named(turn_start, phase_.depth));
    }
    points_.run_turn(phase_, staging_);
  }

  /// Loops over the steps that any of the thread's points takes, and tests each point.
  void run_partial() {
    unsigned host_depth = f_.kernel.host_depth();
    isl::union_map order = isl::union_map::empty(f_.nest.isl.get());
    std::map<unsigned, std::optional<Test>> tests;
    for (unsigned m : phase_.members) {
      const Member& member = lockstep_.members[m];
      isl::set instances = member.instance.domain();
      isl::set any_point = bind_leading(member.steps, host_depth, "h");
      isl::set steps = points_.in_span(instances).project_out(isl::dim::set, 0, v_.dimensions());
      bool exact = points_.size() == 1 && !holds(steps.involves_locals());
      steps = in_turn(steps.remove_divs().intersect(any_point)).coalesce();
      order = order.unite(steps.identity().set_domain_tuple(numbered(f_.nest.isl.get(), "M", m)));

      auto bind_point = [&](const isl::set& set) {
        return bind_leading(bind_leading(set, host_depth, "h"), v_.dimensions(), {of_instance.point});
      };
      isl::set known = bind_all(any_point, {of_instance.step}).intersect(f_.nest.context);
      if (may_run_anywhere(m))
        known = known.intersect(bind_point(lockstep_.alive).params());
      isl::set needed = bind_all(bind_point(instances), {of_instance.step});
      if (!exact && !holds(known.is_subset(needed)))
        tests[m] = test_for(needed, known);
    }

    Expressions& expressions = f_.expressions;
    auto leaf = [&](unsigned member, ArrayRef<Integer> step) {
      for (auto [d, value] : enumerate(step)) {
        for (char letter : {of_thread.step, of_instance.step, within_tile.step})
          expressions.bind(letter, d, value);
        if (phase_.chunked && d == phase_.depth)
          expressions.bind(within_tile.step, d,
                           {expressions.add(value, expressions.named(of_tile.step, d), -1).value,
                            static_cast<double>(staging_.depth)});
      }
      if (const std::optional<Test>& test = tests[member])
        points_.run_tested_step(member, *test, staging_);
      else
        points_.run_step(member, staging_);
    };
    isl::ast_node code = checked(build_in(f_.nest.context, order.space()).node_from_schedule_map(order));
    expressions.with_own_names([&] { walk(code, expressions, leaf); });
  }

  DeviceFunction& f_;
  const Lockstep& lockstep_;
  const Variables& v_;
  Points& points_;
  const Phase& phase_;
  const Staging& staging_;
  Integer turn_; // Its first step, from the chunk's.
};

} // namespace

void run_chunk(DeviceFunction& function, Points& points, const Phase& phase, const Staging& staging) {
  ChunkEmitter(function, points, phase, staging).run();
}

} // namespace perch::compiler
