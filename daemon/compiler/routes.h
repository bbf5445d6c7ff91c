// Stages 5 to 8 for one nest: a route to the GPU and one on the CPU, each of which may decline on its own.
#pragma once

#include "daemon/compiler/emit/ptx.h"
#include "daemon/compiler/lift/lift.h"
#include "daemon/compiler/map/describe.h"

namespace perch::compiler {

class Chooser;
class Parts;

struct Wanted {
  bool gpu = true;
  bool cpu = true;
};

/// What one route made of a nest. Neither is set if it was not wanted.
struct Verdict {
  std::optional<Description> taken;
  std::optional<Decline> declined;
};

struct Routed {
  Verdict gpu;
  Verdict cpu;
  RegionInfo info;                    // But for its source function and plan.
  llvm::Function* function = nullptr; // In Site::code, ready to be spliced, if either route was taken.
  std::vector<std::string> doubts;    // From `check_claims`, if analysis got that far.
};

/// Is told each stage's name as it ends, and how to describe its result.
using Show = llvm::function_ref<void(std::string_view stage, llvm::function_ref<std::string()> result)>;

struct RouteTools {
  const Target& target;
  PtxBackEnd& back_end;
  Chooser& chooser;
  Parts& parts;
  Show show;
};

/// Declines both routes, or those of them that have not been declined yet.
void decline_rest(Routed& routed, Wanted wanted, const Decline& why);

/// `region` is the index that the region will have in the artifact. The result may come from an earlier
/// compile, so afterwards the nest is in no particular state. Throws no Decline.
Routed compile_routes(Lifted& lifted, Wanted wanted, unsigned region, const RouteTools& tools);

} // namespace perch::compiler
