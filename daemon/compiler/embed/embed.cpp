#include "daemon/compiler/embed/embed.h"

#include "daemon/compiler/embed/link_stub.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/package/package.h"
#include "proto/embedding.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Path.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {
namespace {

SmallVector<Function*> find_gates(Module& module) {
  SmallVector<Function*> gates;
  for (Function& function : module)
    if (function.hasFnAttribute(generated_attribute) && function.getName().starts_with("perch.region"))
      gates.push_back(&function);
  return gates;
}

/// What a gate calls when there is enough work.
Function& routes_behind(Function& gate) {
  for (BasicBlock& block : gate)
    if (auto* exit = dyn_cast<ReturnInst>(block.getTerminator()))
      if (auto* call = dyn_cast<CallInst>(exit->getReturnValue()))
        return *call->getCalledFunction();
  throw std::runtime_error("a gate leads nowhere");
}

IRBuilder<> start_function(Function& function) {
  function.setDoesNotThrow();
  return IRBuilder<>(BasicBlock::Create(function.getContext(), "", &function));
}

SmallVector<Value*> arguments_of(Function& function) {
  return to_vector_of<Value*>(make_pointer_range(function.args()));
}

/// The artifact's function for a region. It goes through the gate again, which is where small calls are
/// counted.
Function* define_entry(Function& gate, std::size_t index) {
  Function* entry = Function::Create(gate.getFunctionType(), GlobalValue::ExternalLinkage,
                                     "perch.entry." + Twine(index), gate.getParent());
  IRBuilder<> builder = start_function(*entry);
  builder.CreateRet(builder.CreateCall(&gate, arguments_of(*entry)));
  return entry;
}

/// Calls the artifact's function if it can be had, and otherwise asks for the original.
Function* define_caller(const Stub& stub, FunctionType* type, std::size_t index) {
  Function* caller = Function::Create(type, GlobalValue::InternalLinkage, "perch.call." + Twine(index),
                                      stub.function->getParent());
  caller->addFnAttr(Attribute::NoInline);
  caller->setUWTableKind(UWTableKind::Default);
  IRBuilder<> builder = start_function(*caller);
  Value* entry = builder.CreateCall(stub.function, builder.getInt64(index));
  BasicBlock* found = BasicBlock::Create(builder.getContext(), "found", caller);
  BasicBlock* missing = BasicBlock::Create(builder.getContext(), "missing", caller);
  builder.CreateCondBr(builder.CreateIsNotNull(entry), found, missing);
  builder.SetInsertPoint(found);
  builder.CreateRet(builder.CreateCall(type, entry, arguments_of(*caller)));
  builder.SetInsertPoint(missing);
  builder.CreateRet(builder.getInt64(static_cast<std::uint64_t>(abi::Outcome::failed)));
  return caller;
}

GlobalVariable* define_constant(Module& module, Constant* value, const Twine& name) {
  return new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value, name);
}

Constant* word(Module& module, std::uint64_t value) {
  return ConstantInt::get(Type::getInt64Ty(module.getContext()), value);
}

/// The gates' copies get constants, which fold away. The stub has no use for the regions' handles.
void substitute_header(const Module& module, HostCopy& host, const Stub& stub) {
  Module& own = host.module();
  Constant* null = Constant::getNullValue(PointerType::getUnqual(own.getContext()));
  Constant* header = ConstantStruct::getAnon({word(own, abi::version), stub.runtime, null, null, null, null});
  host.substitute(*module.getNamedGlobal(header_name), *define_constant(own, header, header_name));
  Constant* no_handle = define_constant(own, null, handle_name);
  for (const GlobalVariable& variable : module.globals())
    if (variable.getName().starts_with(handle_name))
      host.substitute(variable, *no_handle);
}

/// Even at -O0 a small call must cost next to nothing, so the gate is left with no more than it needs.
void simplify_gate(Function& gate) {
  const auto next_call = [&]() -> CallBase* {
    for (Instruction& instruction : instructions(gate))
      if (auto* call = dyn_cast<CallBase>(&instruction))
        if (Function* callee = call->getCalledFunction();
            callee && !callee->isDeclaration() && !call->isNoInline())
          return call;
    return nullptr;
  };
  do {
    for (InlineFunctionInfo unused; CallBase* call = next_call();)
      if (!InlineFunction(*call, unused).isSuccess())
        call->setIsNoInline();
    run_passes(&gate, "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce,simplifycfg");
  } while (next_call());
}

void update_function(HostCopy& host, const Function& function) {
  const AttributeList before = cast<Function>(host.find(function.getName()))->getAttributes();
  Function& own = host.update(function);
  for (Attribute::AttrKind kind : {Attribute::OptimizeNone, Attribute::NoInline})
    if (before.hasFnAttr(kind))
      own.addFnAttr(kind);
  // These told the truth about the loops, but not about the runtime.
  for (Attribute::AttrKind kind :
       {Attribute::Memory, Attribute::NoSync, Attribute::NoFree, Attribute::Speculatable})
    own.removeFnAttr(kind);
  for (Argument& argument : own.args())
    for (Attribute::AttrKind kind :
         {Attribute::Captures, Attribute::WriteOnly, Attribute::ReadNone, Attribute::Initializes})
      argument.removeAttr(kind);
}

/// Nothing else removes them at -O0.
void erase_unused_helpers(Module& module) {
  for (bool erased = true; std::exchange(erased, false);)
    for (Function& function : make_early_inc_range(module))
      if (function.hasFnAttribute(generated_attribute) && function.hasLocalLinkage() &&
          function.use_empty()) {
        function.eraseFromParent();
        erased = true;
      }
}

/// What a running program needs. No folder's name is left, so the object does not show where it was built.
std::string bytes_to_embed(Artifact artifact) {
  artifact.remarks.clear();
  artifact.unchanged.clear();
  artifact.host_ir.clear();
  artifact.jscop.clear();
  for (RegionInfo& region : artifact.regions) {
    region.location.file = sys::path::filename(region.location.file).str();
    region.plan.clear();
  }
  return encode(artifact);
}

void define_embedded_module(HostCopy& host, GlobalVariable& declared, const Artifact& artifact) {
  Module& module = host.module();
  LLVMContext& context = module.getContext();
  const auto string = [&](StringRef text, const char* name) {
    return define_constant(module, ConstantDataArray::getString(context, text), name);
  };
  // What the program does not name, such as a math function that only the region calls, is left to the
  // loader.
  std::vector<Constant*> symbols;
  for (const Import& import : artifact.imports)
    if (GlobalValue* value = host.find(import.name))
      symbols.insert(symbols.end(), {string(import.name, "perch.import"), value});
  symbols.resize(symbols.size() + 2, Constant::getNullValue(PointerType::getUnqual(context)));

  const std::string bytes = bytes_to_embed(artifact);
  declared.replaceInitializer(
      ConstantStruct::getAnon({string(sys::path::filename(module.getSourceFileName()), "perch.name"),
                               string(bytes, "perch.artifact"), word(module, bytes.size()),
                               define_constant(module, ConstantStruct::getAnon(symbols), "perch.imports")}));
  static_assert(sizeof(embedding::Module) == 4 * sizeof(void*));
  declared.setLinkage(GlobalValue::InternalLinkage);
}

} // namespace

void embed(Module& module, ArrayRef<Function*> spliced, HostCopy& host, const Target& target, Parts& parts,
           Artifact& artifact) {
  Module& own = host.module();
  const Stub stub = link_stub(own);
  substitute_header(module, host, stub);
  SmallVector<Function*> entries;
  for (auto [index, gate] : enumerate(find_gates(module))) {
    host.substitute(routes_behind(*gate), *define_caller(stub, gate->getFunctionType(), index));
    entries.push_back(define_entry(*gate, index));
  }
  for (const Function* function : spliced)
    update_function(host, *function);
  for (Function* gate : find_gates(own))
    simplify_gate(*gate);
  erase_unused_helpers(own);

  package(module, entries, target, parts, artifact);
  define_embedded_module(host, *stub.module, artifact);
  verify_generated(own);
  raw_string_ostream stream(artifact.host_module);
  WriteBitcodeToFile(own, stream);
}

} // namespace perch::compiler
