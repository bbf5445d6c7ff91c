#include "daemon/compiler/package/units.h"

#include "daemon/compiler/cpu/vector_math.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/reuse/nameless.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/VFABIDemangler.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {
namespace {

using Roots = SetVector<Function*>;

/// perch.cpu.body.2.17 gives perch.cpu.body. The numbers tell of the module's other regions.
StringRef stem_of(StringRef name) {
  return name.rtrim(".0123456789");
}

/// LLVM knows some symbols by name, and optimises better for it.
bool name_matters(const GlobalValue& value, const TargetLibraryInfo& library) {
  const StringRef name = value.getName();
  LibFunc known{};
  return name.starts_with("llvm.") || name.starts_with("__") || name == "stderr" || name == header_name ||
         library.getLibFunc(name, known) || cpu::is_vector_form(name) ||
         any_of(value.users(), [&](const User* user) {
           const auto* call = dyn_cast<CallBase>(user);
           return isa<Function>(user) || // As its personality.
                  (call && call->getCalledOperand() == &value && cpu::has_vector_form(*call));
         });
}

/// Copies each global as the code first mentions it, so that their order is the unit's own too.
class Cutter final : public ValueMaterializer {
public:
  Cutter(Function& root, Roots& roots, const TargetLibraryInfo& library)
      : root_(root), roots_(roots), library_(library), module_("unit", root.getContext()) {
    module_.setTargetTriple(root.getParent()->getTargetTriple());
    module_.setDataLayout(root.getParent()->getDataLayout());
    module_.setPICLevel(PICLevel::BigPIC);
  }

  Unit run() && {
    mapped(root_);
    // NOLINTNEXTLINE(modernize-loop-convert): defining one may add others.
    for (std::size_t next = 0; next < undefined_.size(); ++next)
      define(*undefined_[next]);
    unit_.text = nameless_text(module_);
    copies_.clear();
    return std::move(unit_);
  }

  Value* materialize(Value* value) override {
    auto* global = dyn_cast<GlobalObject>(value);
    return global ? &declare(*global) : nullptr;
  }

private:
  Constant* mapped(Constant& constant) { return MapValue(&constant, copies_, RF_None, nullptr, this); }

  GlobalObject& blank_like(const GlobalObject& source) {
    if (const auto* function = dyn_cast<Function>(&source)) {
      Function* copy = Function::Create(function->getFunctionType(), source.getLinkage(),
                                        source.getAddressSpace(), "", &module_);
      copy->setCallingConv(function->getCallingConv());
      copy->setAttributes(function->getAttributes());
      copy->setUnnamedAddr(function->getUnnamedAddr());
      copy->setAlignment(function->getAlign());
      return *copy;
    }
    const auto& variable = cast<GlobalVariable>(source);
    auto* copy =
        new GlobalVariable(module_, variable.getValueType(), variable.isConstant(), source.getLinkage(),
                           nullptr, "", nullptr, variable.getThreadLocalMode(), source.getAddressSpace());
    copy->setUnnamedAddr(variable.getUnnamedAddr());
    copy->setAlignment(variable.getAlign());
    copy->setExternallyInitialized(variable.isExternallyInitialized());
    return *copy;
  }

  GlobalObject& declare(GlobalObject& source) {
    auto* function = dyn_cast<Function>(&source);
    if (function && !function->isDeclaration() && function->hasFnAttribute(apart_attribute))
      roots_.insert(function);
    const bool root = function && roots_.contains(function);
    if (!source.isDeclaration() && (!root || function == &root_))
      undefined_.push_back(&source);

    GlobalObject& copy = blank_like(source);
    if (!root && !source.isDeclarationForLinker()) {
      copy.setLinkage(function ? GlobalValue::InternalLinkage : GlobalValue::PrivateLinkage);
      copy.setName(function ? stem_of(source.getName()) : "perch.constant");
      return copy;
    }
    if (root || source.getName() == header_name || source.getName().starts_with(handle_name))
      hide(copy);
    if (!root && name_matters(source, library_)) {
      copy.setName(source.getName());
    } else {
      copy.setName("perch.symbol." + Twine(unit_.names.size()));
      unit_.names.emplace(copy.getName(), source.getName());
    }
    return copy;
  }

  static void hide(GlobalObject& object) {
    object.setLinkage(GlobalValue::ExternalLinkage);
    object.setVisibility(GlobalValue::HiddenVisibility);
  }

  void define(GlobalObject& source) {
    if (auto* variable = dyn_cast<GlobalVariable>(&source))
      return cast<GlobalVariable>(mapped(source))->setInitializer(mapped(*variable->getInitializer()));
    auto& function = cast<Function>(source);
    auto& copy = *cast<Function>(mapped(source));
    for (auto [from, to] : zip_equal(function.args(), copy.args()))
      copies_[&from] = &to;
    SmallVector<ReturnInst*> returns;
    CloneFunctionInto(&copy, &function, copies_, CloneFunctionChangeType::ClonedModule, returns, "", nullptr,
                      nullptr, this);
    if (&function == &root_)
      hide(copy);
    else
      copy.setLinkage(GlobalValue::InternalLinkage);
    declare_vector_forms(function);
  }

  /// A call names them only in an attribute: _ZGV_LLVM_N4v_sin(_ZGVdN4v_sin).
  void declare_vector_forms(Function& function) {
    for (Instruction& instruction : instructions(function))
      if (auto* call = dyn_cast<CallBase>(&instruction); call && cpu::has_vector_form(*call))
        for (StringRef form : split(call->getFnAttr(VFABI::MappingsAttrName).getValueAsString(), ','))
          if (Function* declared = function.getParent()->getFunction(form.split('(').second.rtrim(')'));
              declared && cpu::is_vector_form(declared->getName()))
            mapped(*declared);
  }

  Function& root_;
  Roots& roots_;
  const TargetLibraryInfo& library_;
  Module module_;
  ValueToValueMapTy copies_;
  std::vector<GlobalObject*> undefined_;
  Unit unit_;
};

} // namespace

std::vector<Unit> cut_into_units(ArrayRef<Function*> first_roots) {
  const TargetLibraryInfoImpl functions(first_roots.front()->getParent()->getTargetTriple());
  const TargetLibraryInfo library(functions);
  Roots roots(first_roots.begin(), first_roots.end());
  std::vector<Unit> units;
  while (units.size() < roots.size())
    units.push_back(Cutter(*roots[units.size()], roots, library).run());
  return units;
}

} // namespace perch::compiler
