#include "daemon/compiler/package/header.h"

#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/package/imports.h"
#include "daemon/compiler/package/package.h"

using namespace llvm;

namespace perch::compiler {
namespace {

std::string handle_slot(std::size_t region) {
  return std::string(handle_name) + "." + std::to_string(region);
}

void name_address(Module& module, Constant* address, const Twine& name) {
  GlobalAlias::create(address->getType(), 0, GlobalValue::ExternalLinkage, name, address, &module)
      ->setVisibility(GlobalValue::HiddenVisibility);
}

Constant* define_table(Module& module, ArrayRef<Constant*> entries, const char* name) {
  Constant* value = ConstantArray::get(
      ArrayType::get(PointerType::getUnqual(module.getContext()), entries.size()), entries);
  return new GlobalVariable(module, value->getType(), false, GlobalValue::InternalLinkage, value, name);
}

Constant* define_slots(Module& module, std::size_t size, const char* name,
                       std::string (*slot_name)(std::size_t)) {
  PointerType* pointer = PointerType::getUnqual(module.getContext());
  Constant* table =
      define_table(module, std::vector<Constant*>(size, ConstantPointerNull::get(pointer)), name);
  for (std::size_t index = 0; index < size; ++index) {
    Constant* offset = ConstantInt::get(Type::getInt64Ty(module.getContext()), index);
    name_address(module, ConstantExpr::getInBoundsGetElementPtr(pointer, table, offset), slot_name(index));
  }
  return table;
}

Constant* declare_function(Module& module, const std::string& name) {
  Function* function = Function::Create(FunctionType::get(Type::getVoidTy(module.getContext()), false),
                                        GlobalValue::ExternalLinkage, name, module);
  function->setVisibility(GlobalValue::HiddenVisibility);
  return function;
}

} // namespace

std::string import_slot(std::size_t import) {
  return std::string(slot_prefix) + std::to_string(import);
}

void define_header(Module& module, ArrayRef<std::string> bodies, const Artifact& artifact) {
  LLVMContext& context = module.getContext();
  Constant* null = ConstantPointerNull::get(PointerType::getUnqual(context));
  std::vector<Constant*> functions;
  for (const std::string& body : bodies)
    functions.push_back(declare_function(module, body));
  std::vector<Constant*> variants;
  for (auto [index, region] : enumerate(artifact.regions))
    variants.push_back(region.is_variant() ? declare_function(module, variant_name(index)) : null);

  Constant* fields = ConstantStruct::getAnon(
      {ConstantInt::get(Type::getInt64Ty(context), abi::version), null,
       define_slots(module, artifact.regions.size(), "perch.regions", handle_slot),
       define_slots(module, artifact.imports.size(), "perch.imports", import_slot),
       define_table(module, functions, "perch.functions"), define_table(module, variants, "perch.variants")});
  auto* header = new GlobalVariable(module, fields->getType(), false, GlobalValue::ExternalLinkage, fields,
                                    abi::header_symbol);
  header->setVisibility(GlobalValue::ProtectedVisibility);
  name_address(module, header, header_name);
}

} // namespace perch::compiler
