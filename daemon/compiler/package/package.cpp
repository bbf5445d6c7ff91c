#include "daemon/compiler/package/package.h"

#include "daemon/compiler/cpu/vector_math.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/touches.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/package/imports.h"
#include "daemon/compiler/package/link.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// The original stays behind as a declaration, so its address and its recursive calls are still the host's.
Function* take_body(Function& original) {
  Function* copy = Function::Create(original.getFunctionType(), GlobalValue::ExternalLinkage,
                                    "perch.body." + original.getName(), original.getParent());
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

/// The module must not reach the assembler or the linker with directions of its own.
void drop_directives(Module& module) {
  StripDebugInfo(module);
  module.setModuleInlineAsm("");
  module.setSourceFileName("artifact");
  for (NamedMDNode& node : make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&node);
  module.setPICLevel(PICLevel::BigPIC);
}

void define_header(Module& module, ArrayRef<Function*> functions, const Artifact& artifact) {
  LLVMContext& context = module.getContext();
  PointerType* pointer = PointerType::getUnqual(context);
  auto table = [&](ArrayRef<Constant*> entries, const char* name) -> Constant* {
    Constant* value = ConstantArray::get(ArrayType::get(pointer, entries.size()), entries);
    return new GlobalVariable(module, value->getType(), false, GlobalValue::InternalLinkage, value, name);
  };
  Constant* null = ConstantPointerNull::get(pointer);
  std::vector<Constant*> variants(artifact.regions.size(), null);
  for (auto [index, region] : enumerate(artifact.regions))
    if (region.is_variant()) {
      Function* entry = module.getFunction(variant_name(index));
      entry->setLinkage(GlobalValue::InternalLinkage);
      variants[index] = entry;
    }
  Constant* fields = ConstantStruct::getAnon(
      {ConstantInt::get(Type::getInt64Ty(context), abi::version), null,
       table(std::vector(artifact.regions.size(), null), "perch.regions"),
       table(std::vector(artifact.imports.size(), null), "perch.imports"),
       table(to_vector_of<Constant*>(functions), "perch.functions"), table(variants, "perch.variants")});
  auto* header = new GlobalVariable(module, fields->getType(), false, GlobalValue::ExternalLinkage, fields,
                                    abi::header_symbol);
  header->setVisibility(GlobalValue::ProtectedVisibility);
  if (GlobalVariable* declared = module.getNamedGlobal(header_name)) {
    declared->replaceAllUsesWith(header);
    declared->eraseFromParent();
  }
  for (Function* function : functions)
    function->setLinkage(GlobalValue::InternalLinkage);
}

} // namespace

std::string variant_name(std::size_t region) {
  return "perch.variant." + std::to_string(region);
}

void package(Module& module, ArrayRef<Function*> replaced, const Target& target, Artifact& artifact) {
  drop_directives(module);
  SmallVector<Function*> bodies;
  SmallPtrSet<const GlobalValue*, 16> kept;
  for (Function* function : replaced) {
    artifact.functions.push_back(function->getName().str());
    bodies.push_back(take_body(*function));
    announce_touches(*bodies.back());
    kept.insert(bodies.back());
  }
  for (const Function& function : module)
    if (function.hasFnAttribute(generated_attribute))
      kept.insert(&function);
  HostDefinitions definitions = leave_to_host(module, kept);

  auto machine = target_machine(module.getTargetTriple(), target.options.cpu_level);
  verify_generated(module);
  cpu::with_vector_forms(module, [&] { optimise(module, *machine); });
  artifact.imports = import_declarations(module, definitions);
  define_header(module, bodies, artifact);
  verify_generated(module);
  if (target.options.keep_host_ir)
    artifact.host_ir = text(module);
  Result<std::string> native =
      link_shared(target.tools.linker, generate_code(module, *machine, CodeFormat::object));
  if (!native)
    throw std::runtime_error(native.error());
  artifact.native = std::move(*native);
}

} // namespace perch::compiler
