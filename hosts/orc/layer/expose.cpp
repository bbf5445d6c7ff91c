// A function that can be swapped starts with `jmp *target(%rip)`, and its target starts out as the next
// instruction. The jump is prologue data, not a thunk in IR, because that way
//  - it touches neither registers nor stack, so varargs, byval, sret and every calling convention just work;
//  - the function keeps its address, its block addresses, and its debug and unwind information;
//  - the IR gains no load that would make an attribute such as memory(none) false;
//  - the host has no more functions to compile than before.
#include "hosts/orc/layer/expose.h"

#include "daemon/compiler/read/functions.h"
#include "daemon/compiler/read/read.h"
#include "hosts/orc/layer/symbol_table.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <cstddef>
#include <string>
#include <vector>

namespace perch::orc {
namespace {

using llvm::Constant;
using llvm::ConstantExpr;

constexpr std::uint16_t jump_opcode = 0x25ff; // The bytes ff 25. A 32-bit displacement follows.
constexpr std::uint64_t jump_size = 6;

/// Whether this module gives the value one address, known when it is linked.
bool has_fixed_address(const llvm::GlobalValue& value) {
  return !value.isDeclarationForLinker() && !value.isThreadLocal() && !value.getName().starts_with("llvm.") &&
         value.getSection() != "llvm.metadata" && value.getAddressSpace() == 0;
}

bool can_swap(const llvm::Function& function) {
  return !function.hasPrologueData() && !function.hasFnAttribute(llvm::Attribute::Naked) &&
         !holds_wide_vector(function.getFunctionType()) && holds_loop(function);
}

Constant* advance(Constant* pointer, std::uint64_t bytes) {
  llvm::LLVMContext& context = pointer->getContext();
  return ConstantExpr::getGetElementPtr(llvm::Type::getInt8Ty(context), pointer,
                                        llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), bytes));
}

/// Makes `function` start by jumping to the address stored at `target`. Returns where its own code starts.
Constant* add_jump(llvm::Function& function, Constant* target) {
  llvm::LLVMContext& context = function.getContext();
  llvm::Type* word = llvm::Type::getInt64Ty(context);
  Constant* body = advance(&function, jump_size);
  Constant* distance =
      ConstantExpr::getSub(ConstantExpr::getPtrToInt(target, word), ConstantExpr::getPtrToInt(body, word));
  function.setPrologueData(
      llvm::ConstantStruct::getAnon({llvm::ConstantInt::get(llvm::Type::getInt16Ty(context), jump_opcode),
                                     ConstantExpr::getTrunc(distance, llvm::Type::getInt32Ty(context))},
                                    /*Packed=*/true));

  // An optimiser must neither inline this body nor draw conclusions about callers from it. To LLVM, a
  // nobuiltin definition is one that another may stand in for, whatever its linkage.
  function.removeFnAttr(llvm::Attribute::AlwaysInline);
  function.addFnAttr(llvm::Attribute::NoInline);
  function.addFnAttr(llvm::Attribute::NoBuiltin);
  return body;
}

} // namespace

void expose(llvm::Module& module, std::string_view table_name) {
  name_unnamed_globals(module);
  std::vector<llvm::GlobalValue*> values;
  for (llvm::GlobalValue& value : module.global_values())
    if (has_fixed_address(value))
      values.push_back(&value);

  llvm::LLVMContext& context = module.getContext();
  auto* pointer = llvm::PointerType::getUnqual(context);
  auto* symbols_type = llvm::ArrayType::get(llvm::StructType::get(pointer, pointer), values.size());
  auto* symbols = new llvm::GlobalVariable(module, symbols_type, /*isConstant=*/false,
                                           llvm::GlobalValue::PrivateLinkage, nullptr, "perch.symbols");
  symbols->setAlignment(llvm::Align(alignof(Symbol)));

  std::vector<Constant*> rows;
  std::string names;
  for (llvm::GlobalValue* value : values) {
    Constant* target = llvm::ConstantPointerNull::get(pointer);
    if (auto* function = llvm::dyn_cast<llvm::Function>(value); function != nullptr && can_swap(*function))
      target =
          add_jump(*function, advance(symbols, (rows.size() * sizeof(Symbol)) + offsetof(Symbol, target)));
    rows.push_back(llvm::ConstantStruct::getAnon({value, target}));
    names.append(value->getName()).push_back('\0');
  }
  symbols->setInitializer(llvm::ConstantArray::get(symbols_type, rows));

  const auto define = [&](Constant* value, llvm::GlobalValue::LinkageTypes linkage, llvm::StringRef name) {
    return new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true, linkage, value, name);
  };
  Constant* count = llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), rows.size());
  Constant* all_names = define(llvm::ConstantDataArray::getString(context, names, /*AddNull=*/false),
                               llvm::GlobalValue::PrivateLinkage, "perch.names");
  define(llvm::ConstantStruct::getAnon({count, symbols, all_names}), llvm::GlobalValue::ExternalLinkage,
         table_name);
}

} // namespace perch::orc
