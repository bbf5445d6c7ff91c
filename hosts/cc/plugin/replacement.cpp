#include "hosts/cc/plugin/replacement.h"

#include "proto/embedding.h"
#include "support/files.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>

using namespace llvm;

namespace perch::cc {
namespace {

/// It is a comdat, so a program or library has one, however many of its objects do. That one may be from
/// another build of Perch, so the optimiser must assume nothing about it.
void define_image(GlobalVariable& image, StringRef file) {
  LLVMContext& context = image.getContext();
  std::string soname = PERCH_RUNTIME_SONAME;
  soname.resize(sizeof(embedding::Image::soname));
  image.replaceInitializer(ConstantStruct::getAnon({ConstantDataArray::getString(context, soname, false),
                                                    ConstantInt::get(Type::getInt64Ty(context), file.size()),
                                                    ConstantDataArray::getString(context, file, false)}));
  image.setName("perch.image." PERCH_RUNTIME_SONAME);
  image.setLinkage(GlobalValue::LinkOnceAnyLinkage);
  image.setVisibility(GlobalValue::HiddenVisibility);
  image.setComdat(image.getParent()->getOrInsertComdat(image.getName()));
}

} // namespace

Result<std::unique_ptr<Module>> read_replacement(const Module& original, const Artifact& artifact) {
  if (artifact.host_module.empty())
    return nullptr;
  const Result<std::string> runtime = read_file(parent_path(program_folder()) + "/lib/" PERCH_RUNTIME_FILE);
  if (!runtime)
    return failure(runtime.error());
  Expected<std::unique_ptr<Module>> module =
      parseBitcodeFile({artifact.host_module, original.getModuleIdentifier()}, original.getContext());
  if (!module)
    return failure("the daemon's module cannot be read: " + toString(module.takeError()));
  GlobalVariable* image = (*module)->getNamedGlobal(embedding::image_symbol);
  if (!image)
    return failure("the daemon's module has no place for the runtime");
  define_image(*image, *runtime);
  return std::move(*module);
}

// Module's own move assignment leaves the comdats behind.
void take_contents(Module& module, Module& replacement) {
  module.dropAllReferences();
  for (GlobalValue* value : to_vector(make_pointer_range(module.global_values()))) {
    value->removeDeadConstantUsers();
    value->eraseFromParent();
  }
  for (NamedMDNode& node : make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&node);

  for (GlobalObject& object : replacement.global_objects())
    if (const Comdat* comdat = object.getComdat()) {
      Comdat* own = module.getOrInsertComdat(comdat->getName());
      own->setSelectionKind(comdat->getSelectionKind());
      object.setComdat(own);
    }
  module.getFunctionList().splice(module.end(), replacement.getFunctionList());
  for (GlobalVariable& variable : make_early_inc_range(replacement.globals())) {
    variable.removeFromParent();
    module.insertGlobalVariable(&variable);
  }
  for (GlobalAlias& alias : make_early_inc_range(replacement.aliases())) {
    alias.removeFromParent();
    module.insertAlias(&alias);
  }
  for (GlobalIFunc& chosen : make_early_inc_range(replacement.ifuncs())) {
    chosen.removeFromParent();
    module.insertIFunc(&chosen);
  }
  for (NamedMDNode& node : replacement.named_metadata()) {
    NamedMDNode* own = module.getOrInsertNamedMetadata(node.getName());
    for (MDNode* operand : node.operands())
      own->addOperand(operand);
  }
}

} // namespace perch::cc
