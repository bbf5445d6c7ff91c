#include "examples/matrix/compiler.h"

#include "examples/matrix/body.h"
#include "examples/matrix/error.h"

#include <llvm/IR/Module.h>

namespace matrix {
namespace {

constexpr unsigned argument_bits = size_bits + 4; // A whole argument may be a small sum of sizes.
constexpr std::size_t longest_chain = 100;        // Of functions that are compiled for each other.

void collect_names(const Expression& expression, std::set<std::string>& names) {
  names.insert(expression.text);
  for (const Expression& operand : expression.operands)
    collect_names(operand, names);
}

void collect_names(const Block& statements, std::set<std::string>& names) {
  for (const Statement& statement : statements) {
    collect_names(statement.target, names);
    collect_names(statement.value, names);
    collect_names(statement.body, names);
    collect_names(statement.otherwise, names);
  }
}

/// A function's result, and a script's variables, pass through a Slot.
class SlotAccess {
public:
  SlotAccess(Emitter& emit, llvm::Value* slots, std::size_t index = 0)
      : emit_(emit), slots_(slots), index_(index) {}

  Value load(bool is_matrix) const {
    if (!is_matrix)
      return Number{emit_.CreateLoad(emit_.getDoubleTy(), field(offsetof(Slot, number)))};
    llvm::Value* data = emit_.CreateLoad(emit_.getPtrTy(), field(offsetof(Slot, data)));
    llvm::Value* rows = emit_.CreateLoad(emit_.getInt64Ty(), field(offsetof(Slot, rows)));
    return emit_.in_memory(data, rows, emit_.CreateLoad(emit_.getInt64Ty(), field(offsetof(Slot, columns))));
  }

  void store(const Value& value) const {
    if (const auto* matrix = std::get_if<Matrix>(&value)) {
      emit_.CreateStore(matrix->data, field(offsetof(Slot, data)));
      emit_.CreateStore(matrix->rows, field(offsetof(Slot, rows)));
      emit_.CreateStore(matrix->columns, field(offsetof(Slot, columns)));
    } else {
      llvm::Value* number = emit_.as_double(std::get<Number>(value).value);
      emit_.CreateStore(number, field(offsetof(Slot, number)));
      emit_.CreateStore(llvm::ConstantPointerNull::get(emit_.getPtrTy()), field(offsetof(Slot, data)));
    }
  }

private:
  llvm::Value* field(std::size_t offset) const {
    return emit_.CreateConstInBoundsGEP1_64(emit_.getInt8Ty(), slots_, (index_ * sizeof(Slot)) + offset);
  }

  Emitter& emit_;
  llvm::Value* slots_;
  std::size_t index_;
};

class Compiler {
public:
  Compiler(llvm::Module& module, const Functions& functions) : module_(module), functions_(functions) {}

  std::vector<std::string> compile_entry(const Block& statements, const Workspace* workspace) {
    llvm::Function* entry = declare(entry_name, {llvm::PointerType::getUnqual(module_.getContext())});
    entry->setLinkage(llvm::Function::ExternalLinkage);
    Body body(*entry, statements, functions_, std::bind_front(&Compiler::call, this));
    std::vector<std::string> slots;
    if (workspace != nullptr)
      slots = receive_workspace(body, entry->getArg(0), statements, *workspace);
    body.compile();
    if (workspace != nullptr) {
      for (const std::string& name : body.variable_names()) {
        const std::size_t index = std::ranges::find(slots, name) - slots.begin();
        if (index == slots.size())
          slots.push_back(name);
        SlotAccess(body.emit, entry->getArg(0), index).store(*body.read(name));
      }
    }
    body.emit.CreateRetVoid();
    return slots;
  }

private:
  /// A function, as compiled for certain kinds of arguments.
  struct Instance {
    llvm::Function* code = nullptr;
    bool returns_matrix = false;
    bool is_finished = false;
    bool is_recursive = false;
  };

  llvm::Function* declare(const std::string& name, llvm::ArrayRef<llvm::Type*> parameters) {
    return llvm::Function::Create(
        llvm::FunctionType::get(llvm::Type::getVoidTy(module_.getContext()), parameters, false),
        llvm::Function::InternalLinkage, name, module_);
  }

  static std::vector<std::string> receive_workspace(Body& body, llvm::Value* argument,
                                                    const Block& statements, const Workspace& workspace) {
    std::set<std::string> names;
    collect_names(statements, names);
    // A variable that starts by being replaced may take another kind of value.
    if (!statements.empty() && statements[0].kind == Statement::Kind::assign &&
        statements[0].target.kind == Expression::Kind::name) {
      std::set<std::string> needed;
      collect_names(statements[0].value, needed);
      if (!needed.contains(statements[0].target.text))
        names.erase(statements[0].target.text);
    }

    std::vector<std::string> slots;
    for (const auto& [name, slot] : workspace) {
      if (!names.contains(name))
        continue;
      const Value value = SlotAccess(body.emit, argument, slots.size()).load(slot.data != nullptr);
      slots.push_back(name);
      if (slot.data == nullptr && body.emit.constant(slot.number).bits > 0)
        body.receive(
            name,
            Number{body.emit.CreateFPToSI(std::get<Number>(value).value, body.emit.getInt64Ty()), size_bits});
      else
        body.receive(name, value);
    }
    return slots;
  }

  /// The first argument is the slot for the result. In `kinds`, m is a matrix, i a whole number, d any other.
  std::optional<Value> call(Emitter& emit, const std::string& name, const std::vector<Value>& arguments) {
    const Function& function = functions_.at(name);
    if (arguments.size() != function.parameters.size())
      throw Error(emit.line, name + " takes " + std::to_string(function.parameters.size()) +
                                 (function.parameters.size() == 1 ? " argument" : " arguments") + ", not " +
                                 std::to_string(arguments.size()));
    llvm::Value* result = emit.new_local(llvm::ArrayType::get(emit.getInt64Ty(), sizeof(Slot) / 8));
    std::vector<llvm::Value*> flat{result};
    std::string kinds;
    for (const Value& argument : arguments) {
      if (const auto* number = std::get_if<Number>(&argument)) {
        const bool whole = number->bits > 0 && number->bits <= argument_bits;
        kinds += whole ? 'i' : 'd';
        flat.push_back(whole ? number->value : emit.as_double(number->value));
      } else {
        const Matrix matrix = emit.stored(std::get<Matrix>(argument));
        kinds += 'm';
        flat.insert(flat.end(), {matrix.data, matrix.rows, matrix.columns});
      }
    }

    const Instance& callee = instance_of(name, kinds, flat);
    if (!callee.is_finished)
      emit.call_runtime("descend", emit.getVoidTy(), {emit.getInt32(emit.line)});
    emit.CreateCall(callee.code, flat);
    if (!callee.is_finished)
      emit.call_runtime("ascend", emit.getVoidTy(), {});
    if (function.result.empty())
      return std::nullopt;
    Value value = SlotAccess(emit, result).load(callee.returns_matrix);
    if (callee.returns_matrix)
      emit.add_temporary(std::get<Matrix>(value).data);
    return value;
  }

  const Instance& instance_of(const std::string& name, const std::string& kinds,
                              llvm::ArrayRef<llvm::Value*> flat) {
    const Function& function = functions_.at(name);
    Instance& instance = instances_[name + "." + kinds];
    if (instance.code != nullptr) {
      instance.is_recursive |= !instance.is_finished;
      return instance;
    }
    if (++chain_ > longest_chain)
      throw Error(function.line,
                  "functions call each other more than " + std::to_string(longest_chain) + " deep");
    std::vector<llvm::Type*> types;
    for (const llvm::Value* value : flat)
      types.push_back(value->getType());
    instance.code = declare(name + "." + kinds, types);
    instance.returns_matrix = compile_function(function, kinds, *instance.code);
    instance.is_finished = true;
    --chain_;
    if (instance.returns_matrix && instance.is_recursive)
      throw Error(function.line, "'" + name + "' calls itself, so it must return a number");
    return instance;
  }

  /// Returns whether its result is a matrix.
  bool compile_function(const Function& function, const std::string& kinds, llvm::Function& code) {
    Body body(code, function.body, functions_, std::bind_front(&Compiler::call, this));
    body.emit.line = function.line;
    llvm::Argument* next = code.getArg(0) + 1;
    for (std::size_t i = 0; i < kinds.size(); next += kinds[i++] == 'm' ? 3 : 1) {
      if (kinds[i] == 'm')
        body.receive(function.parameters[i], body.emit.in_memory(next, next + 1, next + 2));
      else
        body.receive(function.parameters[i], Number{next, kinds[i] == 'i' ? argument_bits : 0});
    }
    body.compile();
    const std::optional<Value> result = body.finish(function.result);
    if (result)
      SlotAccess(body.emit, code.getArg(0)).store(*result);
    else if (!function.result.empty())
      throw Error(function.line, "the result '" + function.result + "' is never assigned");
    body.emit.CreateRetVoid();
    return result && std::holds_alternative<Matrix>(*result);
  }

  llvm::Module& module_;
  const Functions& functions_;
  std::map<std::string, Instance> instances_;
  std::size_t chain_ = 0;
};

} // namespace

Compiled compile(llvm::LLVMContext& context, const Script& script, const Workspace* workspace) {
  auto module = std::make_unique<llvm::Module>(entry_name, context);
  std::vector<std::string> slots = Compiler(*module, script.functions).compile_entry(script.body, workspace);
  return {std::move(module), std::move(slots)};
}

} // namespace matrix
