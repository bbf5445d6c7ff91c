#include "daemon/compiler/package/metadata.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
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

} // namespace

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

} // namespace perch::compiler
