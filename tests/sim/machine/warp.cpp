#include "tests/sim/machine/warp.h"

#include "tests/sim/core/limits.h"
#include "tests/sim/machine/services.h"

#include <algorithm>
#include <cfenv>
#include <cstring>

namespace perch::sim {
namespace {

void select_top_frame(Warp& warp) {
  Frame& frame = warp.frames.back();
  warp.registers = frame.registers.data();
  warp.banks[static_cast<size_t>(Bank::registers)] = warp.registers;
  warp.local_top = frame.local_base + frame.function->frame_bytes;
}

void push_frame(Warp& warp, const Function& function, const Call* call, Mask lanes) {
  const uint32_t base = (warp.local_top + 15) & ~15U;
  Frame& frame = warp.frames.emplace_back(Frame{&function, call, lanes, base, {}, {{0, lanes}}});
  if (auto& spare = warp.block.spare_registers; !spare.empty()) {
    frame.registers = std::move(spare.back());
    spare.pop_back();
  }
  if (frame.registers.size() < function.registers) {
    Lanes garbage;
    garbage.fill(0x0101010101010101U * poison);
    frame.registers.resize(function.registers, garbage);
  }
  select_top_frame(warp);
  if (function.frame_bytes == 0)
    return;

  frame.registers[frame_register].fill(base);
  for_each_lane(lanes, [&](unsigned lane) {
    auto& [bytes, written] = warp.local[lane];
    if (bytes.size() < warp.local_top) {
      bytes.resize(warp.local_top, poison);
      written.resize(warp.local_top);
    }
    std::memset(written.data() + base, 0, function.frame_bytes);
  });
}

void pass_values(Warp& warp, Mask lanes, const std::vector<Slot>& from, uint32_t from_base,
                 const std::vector<Slot>& to, uint32_t to_base) {
  for (size_t i = 0; i < from.size(); ++i)
    for_each_lane(lanes, [&](unsigned lane) {
      auto& [bytes, written] = warp.local[lane];
      std::copy_n(bytes.begin() + from_base + from[i].offset, to[i].size,
                  bytes.begin() + to_base + to[i].offset);
      std::fill_n(written.begin() + to_base + to[i].offset, to[i].size, 1);
    });
}

/// The function that the first lane's pointer leads to. Lanes with another pointer are taken out of `lanes`.
const Function& follow_pointer(const Warp& warp, const Instruction& instruction, const Call& call,
                               Mask& lanes) {
  const Lanes& pointers = warp[instruction.sources[0]];
  const unsigned first = std::countr_zero(lanes);
  const auto& pointees = warp.block.launch.program->pointees;
  const uint64_t index = pointers[first] - first_function_address;
  if (index >= pointees.size() || pointees[index]->is_kernel)
    violate_at(warp, instruction, first, Status::illegal_instruction,
               concat("a call of ", hex(pointers[first]), ", which is not a function"));
  if (!matches(call, *pointees[index]))
    violate_at(warp, instruction, first, Status::illegal_instruction,
               concat("the call does not match the parameters of '", pointees[index]->name, "'"));
  for_each_lane(lanes, [&](unsigned lane) { lanes &= ~(Mask{pointers[lane] != pointers[first]} << lane); });
  return *pointees[index];
}

void enter_call(Warp& warp, const Instruction& instruction, const Call& call, const Function& callee,
                Mask lanes) {
  if (callee.service)
    return call_service(warp, instruction, call, callee, lanes);
  if (warp.frames.size() >= limits::call_depth || warp.local_top + callee.frame_bytes > limits::local_bytes)
    violate_at(warp, instruction, std::countr_zero(lanes), Status::hardware_stack_error, "stack overflow");
  const uint32_t caller_base = warp.frames.back().local_base;
  push_frame(warp, callee, &call, lanes);
  pass_values(warp, lanes, call.arguments, caller_base, callee.parameters, warp.frames.back().local_base);
}

void pop_frame(Warp& warp) {
  Frame done = std::move(warp.frames.back());
  warp.frames.pop_back();
  warp.block.spare_registers.push_back(std::move(done.registers));
  if (!done.call)
    return;
  Frame& caller = warp.frames.back();
  select_top_frame(warp);
  pass_values(warp, done.callers, done.function->results, done.local_base, done.call->results,
              caller.local_base);
  for (Path& path : caller.paths)
    path.lanes &= warp.running;
  std::erase_if(caller.paths, [](const Path& path) { return path.lanes == 0; });
}

/// Sets lanes aside, with any that are at the same instruction.
void park(Frame& frame, uint32_t next, Mask lanes) {
  if (lanes == 0)
    return;
  const auto& code = frame.function->code;
  const auto place = std::ranges::find_if(
      frame.paths, [&](const Path& path) { return code[path.next].rank >= code[next].rank; });
  if (place != frame.paths.end() && place->next == next)
    place->lanes |= lanes;
  else
    frame.paths.insert(place, {next, lanes});
}

Mask enabled_lanes(const Warp& warp, const Instruction& instruction, Mask lanes) {
  return instruction.is_guarded ? lanes & lanes_where(warp, instruction.guard) : lanes;
}

/// The lanes that must arrive before `lanes` may execute the instruction.
Mask awaited_lanes(const Warp& warp, const Instruction& instruction, Mask lanes) {
  Mask needed = 0;
  if (instruction.flow == Flow::barrier && lanes != 0)
    needed = warp.lanes;
  else if (instruction.flow == Flow::collective)
    for_each_lane(lanes, [&](unsigned lane) { needed |= warp[instruction.members][lane] & warp.running; });
  return needed & ~lanes;
}

Path take_ready_path(Warp& warp) {
  Frame& frame = warp.frames.back();
  const auto awaited = [&](const Path& path) {
    const Instruction& instruction = frame.function->code[path.next];
    if (instruction.flow != Flow::barrier && instruction.flow != Flow::collective)
      return Mask{0};
    return awaited_lanes(warp, instruction, enabled_lanes(warp, instruction, path.lanes));
  };
  const auto ready = std::ranges::find_if(frame.paths, [&](const Path& path) { return awaited(path) == 0; });
  if (ready == frame.paths.end()) {
    const Path& stuck = frame.paths.front();
    const Instruction& instruction = frame.function->code[stuck.next];
    violate_at(warp, instruction, std::countr_zero(enabled_lanes(warp, instruction, stuck.lanes)),
               Status::launch_failed,
               concat(instruction.flow == Flow::barrier ? "divergent barrier" : "divergent warp instruction",
                      ": thread ",
                      thread_name(warp.block, warp.first_thread + std::countr_zero(awaited(stuck))),
                      " does not reach it"));
  }
  const Path path = *ready;
  frame.paths.erase(ready);
  return path;
}

void execute(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (instruction.rounding == Rounding::nearest)
    return instruction.run(warp, instruction, lanes);
  // The handler is called through a pointer, so no compiler can move its arithmetic out from between these.
  static constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(modes[static_cast<size_t>(instruction.rounding)]);
  instruction.run(warp, instruction, lanes);
  std::fesetround(FE_TONEAREST);
}

void branch_by_index(Warp& warp, const Instruction& instruction, Mask lanes) {
  Frame& frame = warp.frames.back();
  const auto& targets = frame.function->branch_tables[instruction.target];
  for_each_lane(lanes, [&](unsigned lane) {
    const uint32_t index = warp[instruction.sources[0]][lane];
    if (index >= targets.size())
      violate_at(warp, instruction, lane, Status::illegal_instruction,
                 concat("branch index ", index, " in a table of ", targets.size()));
    park(frame, targets[index], Mask{1} << lane);
  });
}

/// Runs lanes until they part, end, have to wait, or may meet others.
void run_path(Warp& warp, Path path) {
  Frame& frame = warp.frames.back();
  const Instruction* code = frame.function->code.data();
  const unsigned threads = std::popcount(path.lanes);
  do {
    const Instruction& instruction = code[path.next];
    const Mask lanes = enabled_lanes(warp, instruction, path.lanes);
    if (instruction.flow != Flow::next && awaited_lanes(warp, instruction, lanes) != 0)
      break;
    warp.block.totals.thread_instructions += threads;
    ++path.next;
    if (lanes == 0)
      continue;

    switch (instruction.flow) {
    case Flow::next:
    case Flow::collective:
      execute(warp, instruction, lanes);
      continue;
    case Flow::barrier:
      warp.barrier = &instruction;
      return park(frame, path.next, path.lanes);
    case Flow::call: {
      const Call& call = frame.function->calls[instruction.target];
      Mask callers = lanes;
      const Function& callee = call.callee ? *call.callee : follow_pointer(warp, instruction, call, callers);
      park(frame, path.next - 1, lanes & ~callers); // They make their own calls afterwards.
      park(frame, path.next, path.lanes & ~(lanes & ~callers));
      return enter_call(warp, instruction, call, callee, callers);
    }
    case Flow::branch:
      if (lanes == path.lanes) {
        path.next = instruction.target;
        continue;
      }
      park(frame, instruction.target, lanes);
      break;
    case Flow::indexed_branch:
      branch_by_index(warp, instruction, lanes);
      break;
    case Flow::leave:
    case Flow::exit:
      if (instruction.run)
        execute(warp, instruction, lanes);
      if (instruction.flow == Flow::exit || !frame.call)
        warp.running &= ~lanes;
      break;
    }
    return park(frame, path.next, path.lanes & ~lanes);
  } while (frame.paths.empty() || !code[path.next].starts_block);
  park(frame, path.next, path.lanes);
}

} // namespace

void start_warp(Warp& warp) {
  warp.running = warp.lanes;
  warp.working = 0;
  warp.local_top = 0;
  warp.banks = {nullptr, warp.block.launch.program->constants.data(), warp.specials.data(),
                warp.block.specials.data()};
  push_frame(warp, *warp.block.launch.kernel, nullptr, warp.lanes);
}

void run_warp(Warp& warp) {
  warp.barrier = nullptr;
  while (!warp.frames.empty() && !warp.barrier) {
    if (warp.frames.back().paths.empty())
      pop_frame(warp);
    else
      run_path(warp, take_ready_path(warp));
  }
}

std::string thread_name(const Block& block, uint32_t thread) {
  const Dim3& shape = block.launch.block;
  return concat("(", thread % shape[0], ", ", thread / shape[0] % shape[1], ", ",
                thread / shape[0] / shape[1], ")");
}

void violate_at(const Warp& warp, const Instruction& instruction, unsigned lane, Status status,
                const std::string& message) {
  const auto& specials = warp.block.specials;
  violate(status,
          concat(message, "; in kernel ", warp.block.launch.kernel->name, ", PTX line ", instruction.line,
                 ", block (", specials[ctaid][0], ", ", specials[ctaid + 1][0], ", ", specials[ctaid + 2][0],
                 "), thread ", thread_name(warp.block, warp.first_thread + lane)));
}

} // namespace perch::sim
