// One function of the CPU's code, while it is written: what it knows, and how it reaches an element.
#pragma once

#include "daemon/compiler/cpu/storage.h"
#include "daemon/compiler/emit/walker.h"

#include <set>

namespace perch::compiler::cpu {

/// What all the functions of one nest share.
struct Output {
  const Model& model;
  llvm::Module& module;
  std::vector<Buffer> buffers;
  std::map<const Access*, std::vector<isl::ast_expr>> subscripts; // Over the axes i0, i1 and so on.
  bool trying = false;                                            // The trial is being written.
};

/// A unit's memos are laid out like an array with this number.
inline unsigned memos_of(const Model& model, const Unit& unit) {
  return model.nest.arrays.size() + (&unit - model.units.data());
}

/// Where an array is. The element s is at base + sum((s[d] - origins[d]) * strides[d]) bytes.
struct Place {
  llvm::Value* base = nullptr;
  llvm::SmallVector<llvm::Value*, 4> origins;
  llvm::SmallVector<llvm::Value*, 4> strides; // Null for a subscript that does not count.
};

/// The first and the last of some i64 values. There are none if first > last.
struct Range {
  llvm::Value* first = nullptr;
  llvm::Value* last = nullptr;
};

/// All that code at some point in a function can use. A thread's function gets a copy.
struct Known {
  isl::set context; // Of the parameters and counters.
  llvm::Value* inputs = nullptr;
  llvm::Value* team = nullptr;
  llvm::Value* written =
      nullptr; // In the trial: as abi::Offer::trial has it, and a byte that a probe may set.
  llvm::Value* failed = nullptr;
  std::map<unsigned, llvm::Value*> counters;
  std::map<unsigned, Place> places;                           // By array.
  std::map<unsigned, std::vector<Span>> boxes;                // Of whole scratch arrays.
  std::vector<std::pair<llvm::Value*, llvm::Value*>> buffers; // The start, and the bytes between workers.
  std::vector<llvm::Value*> extras;                           // For a thread's function alone.

  llvm::SmallVector<llvm::Value**> values();
};

class Frame {
public:
  /// Starts an internal function that is never inlined.
  Frame(Output& output, const llvm::Twine& name, llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters);

  /// Loads the inputs, once `known` has their address.
  void load_inputs();
  /// Inlines the statements, and tells LLVM that different arrays do not overlap.
  llvm::Function* finish();

  llvm::Value* word(long value) { return builder.getInt64(value); }
  llvm::Value* add(llvm::Value* a, long b) { return builder.CreateNSWAdd(a, word(b)); }
  llvm::Value* min(llvm::Value* a, llvm::Value* b);
  llvm::Value* max(llvm::Value* a, llvm::Value* b);
  llvm::Value* length(Range range) { return add(builder.CreateNSWSub(range.last, range.first), 1); }
  llvm::Value* input(unsigned index) const { return inputs_[index]; }

  /// Gives an isl parameter a value that a loop counts.
  void bind(const std::string& name, llvm::Value* value);
  /// Records that the counter is among the values, which have one dimension.
  void assume(unsigned counter, const isl::set& values);
  llvm::Value* contains(const isl::set& parameters);
  Range range(const isl::set& set, unsigned dimension = 0);
  void loop(Range range, long step, llvm::function_ref<void(llvm::Value*)> body);

  llvm::Value* element(unsigned array, llvm::ArrayRef<llvm::Value*> subscripts);
  llvm::Value* address(const Access& access, llvm::ArrayRef<llvm::Value*> axes);
  /// The value of an argument of the unit's function.
  llvm::Value* argument(const Unit& unit, Operand operand, llvm::ArrayRef<llvm::Value*> axes);
  void call(const Unit& unit, llvm::ArrayRef<llvm::Value*> axes);

  /// The running worker's part of a buffer.
  llvm::Value* buffer(unsigned index);

  Output& output;
  const Model& model;
  llvm::Function* function;
  llvm::IRBuilder<> builder;
  Expressions expressions;
  Known known;
  llvm::Value* worker;
  llvm::MDNode* parallel_group = nullptr; // Of the loop around, if LLVM is told that it is parallel.
  std::set<unsigned> reused;              // The arrays whose cells serve several iterations of such a loop.

private:
  void bind_axes(llvm::ArrayRef<llvm::Value*> axes);
  llvm::Value* own_alarm(unsigned array);
  void pass_alarm_on();
  isl::ast_expr expression_for(const isl::pw_aff& function, const isl::set& domain) const;

  std::vector<llvm::Value*> inputs_;
  std::vector<llvm::CallInst*> calls_;
  llvm::Instruction* alarm_ = nullptr; // A local, which the function passes on as it returns.
  unsigned alarm_address_ = 0;         // The input that says where to.
};

} // namespace perch::compiler::cpu
