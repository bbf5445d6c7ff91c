#include "daemon/compiler/embed/link_stub.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

#include <stdexcept>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned char bitcode[] = {
#include "stub.inc"
};

constexpr unsigned longest_inlined = 20;

/// It is optimised already and seldom runs, so each build of each file need not do that again.
void spare_optimiser(Function& function) {
  for (Attribute::AttrKind kind : {Attribute::OptimizeForSize, Attribute::MinSize, Attribute::AlwaysInline})
    function.removeFnAttr(kind);
  function.addFnAttr(Attribute::NoInline);
  function.addFnAttr(Attribute::OptimizeNone);
}

} // namespace

Stub link_stub(Module& module) {
  const MemoryBufferRef bytes(StringRef(reinterpret_cast<const char*>(bitcode), sizeof bitcode), "stub");
  std::unique_ptr<Module> stub = cantFail(parseBitcodeFile(bytes, module.getContext()));
  // It is to be compiled as the module's own code is, and to leave no other mark on the object.
  for (NamedMDNode& node : make_early_inc_range(stub->named_metadata()))
    stub->eraseNamedMetadata(&node);
  stub->setTargetTriple(module.getTargetTriple());
  stub->setDataLayout(module.getDataLayout());
  for (Function& function : *stub) {
    for (const char* attribute : {"target-cpu", "target-features", "tune-cpu"})
      function.removeFnAttr(attribute);
    if (function.getInstructionCount() > longest_inlined)
      spare_optimiser(function);
  }
  if (Linker::linkModules(module, std::move(stub)))
    throw std::runtime_error("the module defines a symbol that Perch reserves");

  const Stub linked{module.getNamedGlobal("perch.stub.runtime"), module.getFunction("perch.stub.function"),
                    module.getNamedGlobal("perch.stub.module")};
  linked.runtime->setLinkage(GlobalValue::InternalLinkage);
  linked.function->setLinkage(GlobalValue::InternalLinkage);
  return linked;
}

} // namespace perch::compiler
