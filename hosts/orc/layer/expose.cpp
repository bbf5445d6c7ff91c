// A function that can be swapped starts with `jmp *target(%rip)`, and its target starts out as the next
// instruction. The jump is prologue data, not a thunk in IR, because that way
//  - it touches neither registers nor stack, so varargs, byval, sret and every calling convention just work;
//  - the function keeps its address, its block addresses, and its debug and unwind information;
//  - the IR gains no load that would make an attribute such as memory(none) false;
//  - the host has no more functions to compile than before.
#include "expose.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstddef>
#include <string>

namespace perch::orc {
namespace {

using llvm::Attribute;
using llvm::Constant;
using llvm::ConstantExpr;

constexpr std::uint16_t jump_opcode = 0x25ff; // The bytes ff 25. A 32-bit displacement follows.
constexpr std::uint64_t jump_size = 6;

bool holds_loop(const llvm::Function& function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

/// The registers that carry such a value depend on the CPU features, which an artifact need not share.
bool holds_wide_vector(const llvm::Type* type) {
  return type->getPrimitiveSizeInBits().getKnownMinValue() > 128 ||
         llvm::any_of(type->subtypes(), holds_wide_vector);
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
  // nobuiltin definition is one that another may stand in for, whatever its linkage. Nor may it specialise
  // the function, for the displacement is wrong in a copy.
  function.removeFnAttr(Attribute::AlwaysInline);
  for (const Attribute::AttrKind kind : {Attribute::NoInline, Attribute::NoBuiltin, Attribute::NoDuplicate})
    function.addFnAttr(kind);
  return body;
}

/// ORC may hand out an address before it tells the layer that the module is linked, so a call can come first.
/// The new body is `first_call(table); return (*target)(arguments...)`.
void replace_body(llvm::Function& function, Constant* target, Constant* table, FirstCall first_call) {
  function.dropAllReferences();
  for (const Attribute::AttrKind kind :
       {Attribute::Memory, Attribute::NoSync, Attribute::NoFree, Attribute::NoRecurse, Attribute::NoCallback,
        Attribute::Speculatable})
    function.removeFnAttr(kind);

  llvm::LLVMContext& context = function.getContext();
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "", &function));
  llvm::PointerType* pointer = builder.getPtrTy();
  const auto address = [&](auto* value) {
    return builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<std::uintptr_t>(value)), pointer);
  };
  builder.CreateCall(llvm::FunctionType::get(builder.getVoidTy(), {pointer, pointer}, false),
                     address(first_call.function), {address(first_call.context), table});
  llvm::LoadInst* replacement = builder.CreateAlignedLoad(pointer, target, llvm::Align(alignof(Symbol)));
  replacement->setAtomic(llvm::AtomicOrdering::Acquire);

  llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(function.args()));
  llvm::CallInst* call = builder.CreateCall(function.getFunctionType(), replacement, arguments);
  call->setCallingConv(function.getCallingConv());
  call->setAttributes(function.getAttributes().removeFnAttributes(context));
  if (call->getType()->isVoidTy())
    builder.CreateRetVoid();
  else
    builder.CreateRet(call);
}

} // namespace

void name_unnamed_values(llvm::Module& module) {
  unsigned unnamed = 0;
  for (llvm::GlobalValue& value : module.global_values())
    if (!value.hasName())
      value.setName("perch.unnamed." + llvm::Twine(unnamed++));
}

bool has_fixed_address(const llvm::GlobalValue& value) {
  return !value.isThreadLocal() && !value.getName().starts_with("llvm.") &&
         value.getSection() != "llvm.metadata" && value.getAddressSpace() == 0;
}

bool can_swap(const llvm::Function& function) {
  // A coroutine is still to be cut into copies.
  return !function.isDeclarationForLinker() && has_fixed_address(function) && !function.hasPrologueData() &&
         !function.hasFnAttribute(Attribute::Naked) && !function.isPresplitCoroutine() &&
         !holds_wide_vector(function.getFunctionType()) && holds_loop(function);
}

bool can_hollow(const llvm::Function& function) {
  return !function.isVarArg() && !function.hasPrefixData() &&
         llvm::none_of(function, [](const llvm::BasicBlock& block) { return block.hasAddressTaken(); });
}

std::vector<Exposed> all_definitions(llvm::Module& module) {
  std::vector<Exposed> values;
  for (llvm::GlobalValue& value : module.global_values()) {
    if (value.isDeclarationForLinker() || !has_fixed_address(value))
      continue;
    const auto* function = llvm::dyn_cast<llvm::Function>(&value);
    values.push_back({&value, function && can_swap(*function) ? Treatment::swappable : Treatment::listed});
  }
  return values;
}

void expose(llvm::Module& module, llvm::StringRef table_name, llvm::ArrayRef<Exposed> values,
            FirstCall first_call) {
  llvm::LLVMContext& context = module.getContext();
  auto* pointer = llvm::PointerType::getUnqual(context);
  auto* symbols_type = llvm::ArrayType::get(llvm::StructType::get(pointer, pointer), values.size());
  auto* symbols = new llvm::GlobalVariable(module, symbols_type, /*isConstant=*/false,
                                           llvm::GlobalValue::PrivateLinkage, nullptr, "perch.symbols");
  symbols->setAlignment(llvm::Align(alignof(Symbol)));

  const auto define = [&](Constant* value, llvm::GlobalValue::LinkageTypes linkage, llvm::StringRef name) {
    return new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true, linkage, value, name);
  };
  std::string names;
  for (const Exposed& exposed : values)
    names.append(exposed.value->getName()).push_back('\0');
  Constant* count = llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), values.size());
  Constant* all_names = define(llvm::ConstantDataArray::getString(context, names, /*AddNull=*/false),
                               llvm::GlobalValue::PrivateLinkage, "perch.names");
  Constant* table = define(llvm::ConstantStruct::getAnon({count, symbols, all_names}),
                           llvm::GlobalValue::ExternalLinkage, table_name);

  std::vector<Constant*> rows;
  for (const auto& [value, treatment] : values) {
    Constant* target = advance(symbols, (rows.size() * sizeof(Symbol)) + offsetof(Symbol, target));
    if (treatment == Treatment::hollow)
      replace_body(*llvm::cast<llvm::Function>(value), target, table, first_call);
    Constant* body = treatment == Treatment::listed ? llvm::ConstantPointerNull::get(pointer)
                                                    : add_jump(*llvm::cast<llvm::Function>(value), target);
    rows.push_back(llvm::ConstantStruct::getAnon({value, body}));
  }
  symbols->setInitializer(llvm::ConstantArray::get(symbols_type, rows));
}

} // namespace perch::orc
