#include "daemon/compiler/reuse/nameless.h"

#include "daemon/compiler/nest/passes.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// Alias analysis only asks whether two names of types or scopes are the same, so numbers do as well.
class Numbering {
public:
  MDNode* numbered(MDNode* node) {
    number_strings(*node);
    return MapMetadata(node, replacements_);
  }

private:
  void number_strings(const MDNode& node) {
    if (!seen_.insert(&node).second)
      return;
    for (const Metadata* operand : node.operands())
      if (const auto* inner = dyn_cast_or_null<MDNode>(operand))
        number_strings(*inner);
      else if (isa_and_nonnull<MDString>(operand) && !replacements_.getMappedMD(operand))
        replacements_.MD()[operand].reset(MDString::get(node.getContext(), std::to_string(strings_++)));
  }

  ValueToValueMapTy replacements_;
  SmallPtrSet<const MDNode*, 32> seen_;
  unsigned strings_ = 0;
};

void drop_names_from_metadata(Module& module) {
  Numbering numbering;
  DenseMap<MDNode*, MDNode*> loops;
  for (Function& function : module)
    for (Instruction& instruction : instructions(function)) {
      for (const unsigned kind : {LLVMContext::MD_tbaa, LLVMContext::MD_tbaa_struct,
                                  LLVMContext::MD_alias_scope, LLVMContext::MD_noalias})
        if (MDNode* node = instruction.getMetadata(kind))
          instruction.setMetadata(kind, numbering.numbered(node));
      if (auto* declaration = dyn_cast<NoAliasScopeDeclInst>(&instruction))
        declaration->setScopeList(numbering.numbered(declaration->getScopeList()));
      // A loop's tag counts the loops of all the functions before it.
      if (MDNode* loop = instruction.getMetadata(LLVMContext::MD_loop)) {
        MDNode*& untagged = loops[loop];
        if (!untagged)
          untagged = makePostTransformationMetadata(module.getContext(), loop, {"perch.source_loop"}, {});
        instruction.setMetadata(LLVMContext::MD_loop, untagged);
      }
      instruction.setMetadata("srcloc", nullptr);
    }
}

} // namespace

std::string nameless_text(Module& module) {
  StripDebugInfo(module);
  drop_names_from_metadata(module);
  for (Function& function : module) {
    for (Argument& argument : function.args())
      argument.setName("");
    for (BasicBlock& block : function) {
      block.setName("");
      for (Instruction& instruction : block)
        instruction.setName("");
    }
  }
  // The context's other modules share these, so they get their names back.
  std::vector<std::pair<StructType*, std::string>> structs;
  for (StructType* type : module.getIdentifiedStructTypes()) {
    structs.emplace_back(type, type->getName());
    type->setName("");
  }
  std::string result = text(module);
  for (const auto& [type, name] : structs)
    type->setName(name);
  return result;
}

std::unique_ptr<Module> parse_text(const std::string& text, LLVMContext& context) {
  SMDiagnostic diagnostic;
  std::unique_ptr<Module> module = parseAssemblyString(text, diagnostic, context);
  if (!module)
    throw std::runtime_error("generated code does not parse: " + diagnostic.getMessage().str());
  return module;
}

} // namespace perch::compiler
