#include "daemon/compiler/remarks.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* tag_name = "perch.source_loop";

SourceLocation location_of(const Loop& loop) {
  DebugLoc start = loop.getStartLoc();
  return start ? SourceLocation{start->getFilename().str(), start.getLine(), start.getCol()}
               : SourceLocation{};
}

auto fields_of(Remark& remark, Route route) {
  return route == Route::gpu ? std::tie(remark.offloaded, remark.reason, remark.message)
                             : std::tie(remark.on_cpu, remark.cpu_reason, remark.cpu_message);
}

} // namespace

std::optional<LoopTag> tag_of(const Loop& loop) {
  // Any latch will do: passes that add a latch do not always copy the metadata.
  SmallVector<BasicBlock*> latches;
  loop.getLoopLatches(latches);
  for (BasicBlock* latch : latches)
    if (MDNode* tag =
            findOptionMDForLoopID(latch->getTerminator()->getMetadata(LLVMContext::MD_loop), tag_name))
      return mdconst::extract<ConstantInt>(tag->getOperand(1))->getZExtValue();
  return std::nullopt;
}

bool Remarks::tag_loops(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  std::uint32_t number = 0;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    Remark remark{.function = function.getName().str(),
                  .location = location_of(*loop),
                  .loop = ++number,
                  .depth = loop->getLoopDepth(),
                  .reason = "simplified away",
                  .message = "nothing is left of the loop once it is simplified"};
    remark.cpu_reason = remark.reason;
    remark.cpu_message = remark.message;
    addStringMetadataToLoop(loop, tag_name, remarks_.size());
    remarks_.push_back(std::move(remark));
  }
  return number > 0;
}

void Remarks::declined(LoopTag loop, const Function& where, Route route, const Decline& why) {
  Remark& remark = remarks_[loop];
  auto [taken, reason, message] = fields_of(remark, route);
  if (taken || where.getName() != remark.function)
    return;
  reason = why.reason;
  message = why.message;
  if (route == Route::gpu)
    remark.hint = why.hint;
}

void Remarks::taken(LoopTag loop, const Function& where, Route route, const std::string& how) {
  Remark& remark = remarks_[loop];
  auto [taken, reason, message] = fields_of(remark, route);
  bool inlined = where.getName() != remark.function;
  if (taken && inlined)
    return;
  taken = true;
  message = inlined ? how + ", where " + demangle(where.getName()) + " calls it" : how;
  reason.clear();
  if (route == Route::gpu)
    remark.hint.clear();
}

} // namespace perch::compiler
