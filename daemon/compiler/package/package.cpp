#include "daemon/compiler/package/package.h"

#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/touches.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/package/header.h"
#include "daemon/compiler/package/link.h"
#include "daemon/compiler/package/object.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// For profilers. A linker takes some characters, such as @, for directions.
std::string body_name(const Function& original) {
  std::string name = original.getName().str();
  std::ranges::replace_if(name, [](char c) { return !isAlnum(c) && c != '.'; }, '_');
  return "perch.body." + name;
}

/// The original stays behind as a declaration, so its address and its recursive calls are still the host's.
Function* take_body(Function& original) {
  Function* copy = Function::Create(original.getFunctionType(), GlobalValue::ExternalLinkage,
                                    body_name(original), original.getParent());
  copy->setCallingConv(original.getCallingConv());
  copy->setAttributes(original.getAttributes());
  if (original.hasPersonalityFn())
    copy->setPersonalityFn(original.getPersonalityFn());
  copy->splice(copy->end(), &original);
  for (auto [from, to] : zip_equal(original.args(), copy->args())) {
    from.replaceAllUsesWith(&to);
    // These told the truth about the loops, but not about the runtime, which copies whole boxes.
    for (Attribute::AttrKind kind :
         {Attribute::Captures, Attribute::WriteOnly, Attribute::ReadNone, Attribute::Initializes})
      to.removeAttr(kind);
  }
  // A table made from a switch could hold the address of an import, which only code can load.
  copy->addFnAttr("no-jump-tables", "true");
  for (Attribute::AttrKind kind :
       {Attribute::Memory, Attribute::NoSync, Attribute::NoFree, Attribute::Speculatable})
    copy->removeFnAttr(kind);
  IRBuilder<>(BasicBlock::Create(original.getContext(), "", &original)).CreateUnreachable();
  return copy;
}

std::unique_ptr<Module> module_like(const Module& source) {
  auto module = std::make_unique<Module>("artifact", source.getContext());
  module->setTargetTriple(source.getTargetTriple());
  module->setDataLayout(source.getDataLayout());
  module->setPICLevel(PICLevel::BigPIC);
  return module;
}

} // namespace

std::string variant_name(std::size_t region) {
  return "perch.variant." + std::to_string(region);
}

void package(Module& module, ArrayRef<Function*> replaced, const Target& target, Parts& parts,
             Artifact& artifact) {
  StripDebugInfo(module);
  std::vector<Function*> roots;
  std::vector<std::string> bodies;
  for (Function* function : replaced) {
    artifact.functions.push_back(function->getName().str());
    roots.push_back(take_body(*function));
    announce_touches(*roots.back());
    bodies.push_back(roots.back()->getName().str());
  }
  for (auto [index, region] : enumerate(artifact.regions))
    if (region.is_variant())
      roots.push_back(module.getFunction(variant_name(index)));
  SmallPtrSet<const GlobalValue*, 16> kept(from_range, roots);
  for (const Function& function : module)
    if (function.hasFnAttribute(generated_attribute))
      kept.insert(&function);

  ObjectMaker maker(module, leave_to_host(module, kept), target.options, parts);
  const std::unique_ptr<Module> host_ir = module_like(module);
  std::vector<std::string> objects;
  for (const Unit& unit : cut_into_units(roots))
    objects.push_back(maker.make(unit, *host_ir));
  artifact.imports = maker.imports();

  std::unique_ptr<Module> header = module_like(module);
  define_header(*header, bodies, artifact);
  objects.push_back(generate_code(
      *header, *target_machine(module.getTargetTriple(), target.options.cpu_level), CodeFormat::object));
  if (target.options.keep_host_ir && !Linker::linkModules(*host_ir, std::move(header)))
    artifact.host_ir = text(*host_ir);
  Result<std::string> native = link_shared(target.tools.linker, objects);
  if (!native)
    throw std::runtime_error(native.error());
  artifact.native = std::move(*native);
}

} // namespace perch::compiler
