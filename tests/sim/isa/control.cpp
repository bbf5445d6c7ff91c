// Branches and calls. They have no handler: the warp carries them out.
#include "tests/sim/isa/decode.h"
#include "tests/sim/isa/lanewise.h"

namespace perch::sim {
namespace {

void bind_label(Statement& s, size_t argument) {
  s.expect_arguments(argument + 1);
  if (s.single(argument).is != Term::Is::label)
    s.fail("expected a label for");
  s.label = s.single(argument).name;
}

std::vector<Slot> take_slots(const Statement& s, size_t& argument) {
  std::vector<Slot> slots;
  if (argument == s.arguments.size() || s.arguments[argument].shape != Argument::Shape::list)
    return slots;
  for (const Term& term : s.arguments[argument++].terms) {
    if (!term.is_parameter || term.space != Space::local)
      s.fail("only .param variables can be passed by");
    slots.push_back({static_cast<uint32_t>(term.offset), static_cast<uint32_t>(term.size)});
  }
  return slots;
}

void bind_call(Statement& s) {
  size_t argument = 0;
  std::vector<Slot> results = take_slots(s, argument);
  const Term& callee = s.single(argument++);
  const bool is_indirect = callee.is == Term::Is::reg;
  if (is_indirect)
    s.out.sources[0] = s.source(callee, b64);
  else if (callee.is != Term::Is::function || callee.function->is_kernel)
    s.fail(concat("'", callee.name, "' is not a declared function in"));
  s.out.target = s.function.calls.size();
  s.function.calls.push_back({callee.function, take_slots(s, argument), std::move(results)});
  s.expect_arguments(argument + (is_indirect ? 1 : 0)); // The last is a prototype.
}

void trap(Warp& warp, Op op, Mask lanes) {
  violate_at(warp, op, std::countr_zero(lanes), Status::launch_failed, "trap");
}

} // namespace

bool decode_control(Statement& s) {
  if (s.opcode == "bra") {
    s.out.flow = Flow::branch;
    bind_label(s, 0);
  } else if (s.opcode == "brx" && s.take("idx")) {
    s.out.flow = Flow::indexed_branch;
    bind_label(s, 1);
    s.out.sources[0] = s.source(s.single(0), b32);
  } else if (s.opcode == "call") {
    s.out.flow = Flow::call;
    bind_call(s);
  } else if (s.opcode == "ret" || s.opcode == "exit" || s.opcode == "trap") {
    s.out.flow = s.opcode == "ret" ? Flow::leave : Flow::exit;
    s.out.run = s.opcode == "trap" ? trap : nullptr;
    s.expect_arguments(0);
  } else {
    return false;
  }
  s.take("uni");
  return true;
}

} // namespace perch::sim
