// A module after decoding: every name is resolved, and every instruction carries the function that runs it.
#pragma once

#include "tests/sim/ptx/type.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace perch::sim {

constexpr unsigned warp_size = 32;

/// One bit for each lane of a warp.
using Mask = uint32_t;

/// One register across a warp. Bits above the register's width are unspecified: every reader truncates.
using Lanes = std::array<uint64_t, warp_size>;

using Dim3 = std::array<uint32_t, 3>;

/// Immediates and special registers are stored like registers, so that no instruction need tell them apart.
enum class Bank : uint8_t { registers, constants, warp_specials, block_specials };

/// Registers that every function has.
enum : uint32_t { frame_register, sink_register, carry_register, first_declared_register };
enum : uint32_t {
  tid,
  laneid = tid + 3,
  warpid,
  lanemask_eq,
  lanemask_lt,
  lanemask_le,
  lanemask_gt,
  lanemask_ge,
  warp_special_count
};
enum : uint32_t {
  ctaid,
  ntid = ctaid + 3,
  nctaid = ntid + 3,
  dynamic_smem_size = nctaid + 3,
  block_special_count
};

/// By default, constant 0, which is zero.
struct Operand {
  uint32_t index = 0;
  Bank bank = Bank::constants;
  bool negated = false; ///< For predicates.
};

/// The .param variables of calls live in local memory, so `parameter` means a kernel's parameters.
enum class Space : uint8_t { generic, global, constant, shared, local, parameter };

/// Where a space starts among generic addresses. Global and constant addresses are generic as they are.
constexpr unsigned window_shift = 52;
constexpr uint64_t window(Space space) {
  return space < Space::shared ? 0 : static_cast<uint64_t>(space) << window_shift;
}

/// Shared variables lie far apart, so that running off one does not land in the next.
constexpr unsigned shared_slot_shift = 20;
constexpr uint64_t shared_address(uint64_t variable) {
  return (variable << shared_slot_shift) + (1U << (shared_slot_shift - 1));
}

enum class Flow : uint8_t {
  next,
  collective, ///< Waits for the lanes that `members` names.
  barrier,
  branch,
  indexed_branch,
  call,
  leave,
  exit,
};

enum class Rounding : uint8_t { nearest, zero, down, up };

struct Warp;
struct Instruction;
using Handler = void (*)(Warp&, const Instruction&, Mask);

struct Instruction {
  Handler run = nullptr;
  Flow flow = Flow::next;
  bool is_guarded = false;
  bool starts_block = false;
  Rounding rounding = Rounding::nearest;
  Operand guard;
  std::array<uint32_t, 4> results{sink_register, sink_register, sink_register, sink_register};
  std::array<Operand, 4> sources;
  Operand members;

  Type type;
  Type source_type;
  bool flushes = false;   ///< .ftz
  bool saturates = false; ///< .sat
  uint8_t mode = 0;       ///< Whatever else the handler needs to know.
  uint8_t second_mode = 0;
  uint8_t count = 1; ///< Elements of a vector.

  Space space = Space::generic;
  bool has_short_address = false;
  Operand base;
  uint64_t offset = 0;

  uint32_t target = 0; ///< An instruction, a branch table or a call.
  uint32_t rank = 0;   ///< Lanes at a lower rank run first: see flow.h.
  uint32_t line = 0;
};

/// A parameter's place in a frame, or among a kernel's parameters.
struct Slot {
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct Function;

struct Call {
  const Function* callee; ///< Null if the instruction's first source holds its address.
  std::vector<Slot> arguments;
  std::vector<Slot> results;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  std::vector<Slot> parameters;
  std::vector<Slot> results;
  uint32_t parameter_bytes = 0; ///< Of a kernel.
  uint32_t frame_bytes = 0;
  uint32_t registers = first_declared_register;
  uint64_t max_threads = 1024; ///< .maxntid
  Dim3 required_block{};       ///< .reqntid, or zeroes.

  /// For a function that the driver supplies: runs one lane's call, and gives its result.
  uint64_t (*service)(Warp&, const Instruction&, unsigned lane,
                      const std::vector<uint64_t>& arguments) = nullptr;
  std::vector<Instruction> code; ///< Empty until defined.
  std::vector<std::vector<uint32_t>> branch_tables;
  std::vector<Call> calls;
  /// The static shared variables that it names; for a kernel, those of its callees too.
  std::set<uint32_t> shared_variables;
  uint64_t shared_bytes = 0;
};

struct Variable {
  std::string name;
  uint64_t address = 0;
  uint64_t size = 0;
};

struct Program {
  unsigned target = 0; ///< 70 for sm_70.
  std::deque<Function> functions;
  std::vector<const Function*> pointees; ///< The functions whose addresses are taken.
  std::vector<Variable> globals;
  uint64_t constant_bytes = 0;
  /// The first is the launch's dynamic shared memory, which every .extern .shared array names.
  std::vector<Variable> shared_variables{{"dynamic shared memory", shared_address(0), 0}};
  std::vector<Lanes> constants{Lanes{}};
  std::map<uint64_t, uint32_t> constant_indices{{0, 0}};
};

/// Code lies in no state space, so reading it is an illegal access.
constexpr uint64_t first_function_address = uint64_t{7} << window_shift;

inline uint64_t take_address(Program& program, const Function& function) {
  auto found = std::ranges::find(program.pointees, &function);
  if (found == program.pointees.end())
    found = program.pointees.insert(found, &function);
  return first_function_address + (found - program.pointees.begin());
}

inline bool matches(const Call& call, const Function& callee) {
  return std::ranges::equal(call.arguments, callee.parameters, {}, &Slot::size, &Slot::size) &&
         std::ranges::equal(call.results, callee.results, {}, &Slot::size, &Slot::size);
}

} // namespace perch::sim
