// The compiler's stages, in order.

#include "daemon/compiler/compile.h"

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/choose/chooser.h"
#include "daemon/compiler/choose/rejection.h"
#include "daemon/compiler/detect/detect.h"
#include "daemon/compiler/emit/device_code.h"
#include "daemon/compiler/emit/emit.h"
#include "daemon/compiler/emit/splice.h"
#include "daemon/compiler/lift/lift.h"
#include "daemon/compiler/map/describe.h"
#include "daemon/compiler/map/map.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/normalise/normalise.h"
#include "daemon/compiler/package/package.h"
#include "daemon/compiler/read/read.h"
#include "daemon/compiler/schedule/schedule.h"
#include "support/text.h"

#include <llvm/Analysis/RegionInfo.h>

#include <chrono>

namespace perch::compiler {
namespace {

constexpr std::chrono::seconds nest_time{60};

Result<> check_request(const llvm::Module& module, const CompileOptions& options) {
  if (!llvm::is_contained({"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"}, options.cpu_level))
    return failure("unknown CPU level '" + one_line(options.cpu_level) +
                   "'; choose x86-64, x86-64-v2, x86-64-v3 or x86-64-v4");
  if (Result<> consistent = check_consistent(options); !consistent)
    return consistent;
  for (const std::string& name : options.entry_points)
    if (const llvm::Function* function = module.getFunction(name); !function || function->isDeclaration())
      return failure("unknown function '" + one_line(name) + "': the module does not define it");
  return check_gpu_arch(options.gpu_arch);
}

class Compiler {
public:
  Compiler(const Target& target, std::string_view dump) : target_(target), dump_(dump), back_end_(target) {}

  Artifact run(llvm::Module& module) {
    show("read", [&] { return text(module); });
    name_unnamed_globals(module);
    chooser_.read_hints(module);
    std::vector<llvm::Function*> functions = choose_functions(module);
    normalise(functions, target_.options);
    show("normalise", [&] { return text(module); });

    llvm::erase_if(functions, [&](llvm::Function* function) { return !offload_nests(*function); });
    for (const llvm::Function* function : functions)
      std::erase(artifact_.unchanged, function->getName());
    artifact_.remarks = remarks_.all();
    chooser_.finish(artifact_);
    artifact_.gpu_arch = target_.options.gpu_arch;
    artifact_.cpu_level = target_.options.cpu_level;
    if (!functions.empty())
      package(module, functions, target_, artifact_);
    show("package", [&] { return text(module); });
    return std::move(artifact_);
  }

private:
  /// The entry points that hold loops.
  std::vector<llvm::Function*> choose_functions(llvm::Module& module) {
    const std::vector<std::string>& wanted = target_.options.entry_points;
    std::vector<llvm::Function*> chosen;
    for (llvm::Function& function : module) {
      if (function.isDeclarationForLinker())
        continue;
      artifact_.unchanged.push_back(function.getName().str());
      if ((wanted.empty() || llvm::is_contained(wanted, function.getName())) && remarks_.tag_loops(function))
        chosen.push_back(&function);
    }
    return chosen;
  }

  bool offload_nests(llvm::Function& function) {
    std::size_t before = artifact_.regions.size();
    Detector detector(function, remarks_);
    while (std::optional<Candidate> candidate = detector.next()) {
      show("detect",
           [&] { return function.getName().str() + ": " + candidate->region->getNameStr() + "\n"; });
      try {
        check_time();
        offload(function, lift(*candidate, detector.model(*candidate)));
        detector.replaced(*candidate);
        chooser_.taken(true, false);
      } catch (const Decline& why) {
        show("detect", [&] { return "  declined: " + why.message + "\n"; });
        if (chooser_.should_retry(why))
          continue;
        chooser_.declined(why);
        if (why.final)
          detector.give_up(*candidate, why);
        else
          detector.split(*candidate, why);
      }
    }
    return artifact_.regions.size() > before;
  }

  /// A module with many hard nests keeps those that were done in time, where perchd's limit would lose all.
  void check_time() const {
    if (std::chrono::steady_clock::now() - start_ > nest_time)
      throw Decline("time", "the module's earlier nests used up the time for compiling",
                    "submit the function in a smaller module, or name it as an entry point")
          .finally();
  }

  void offload(const llvm::Function& function, Lifted lifted) {
    auto& [nest, site] = lifted;
    show("lift", [&] { return describe(nest) + text(*nest.code) + text(*site.code); });
    nest.choices = chooser_.choose(function, site);
    check_for_gpu(nest, target_);
    Dependences dependences = analyse(nest, site, target_.options);
    chooser_.analysed(nest, site, dependences);
    show("analyse", [&] { return describe(nest) + describe(dependences); });
    isl::schedule order = schedule(nest, dependences);
    show("schedule", [&] { return text(order) + "\n"; });
    Plan plan = map_to_gpu(nest, dependences, order, target_.options.force);
    Description description = describe(nest, site, plan);
    show("map", [&] { return description.plan; });
    Emitted emitted = emit(nest, site, plan, artifact_.regions.size(), back_end_);
    show("emit", [&] { return text(*nest.code) + text(*site.code) + emitted.info.ptx; });

    // Nothing can decline the nest from here on.
    splice(site, *emitted.function);
    record(function, site, std::move(description), std::move(emitted.info));
  }

  void record(const llvm::Function& function, const Site& site, Description description, RegionInfo region) {
    for (auto [tag, how] : llvm::zip_equal(site.loops, description.loops))
      if (tag)
        remarks_.offloaded(*tag, function, how);
    std::optional<LoopTag> principal = site.loops[description.principal_loop];
    region.function = principal ? remarks_[*principal].function : function.getName().str();
    region.location = principal ? remarks_[*principal].location : SourceLocation{};
    region.plan = std::move(description.plan);
    artifact_.regions.push_back(std::move(region));
  }

  void show(std::string_view stage, llvm::function_ref<std::string()> result) {
    auto now = std::chrono::steady_clock::now();
    if (dump_ == dump_times)
      llvm::errs() << stage << " " << (now - std::exchange(previous_, now)) / std::chrono::milliseconds(1)
                   << " ms\n";
    else if (dump_ == stage)
      llvm::errs() << result();
  }

  const Target& target_;
  std::string_view dump_;
  PtxBackEnd back_end_;
  Remarks remarks_;
  Chooser chooser_{target_.options, remarks_};
  Artifact artifact_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point previous_ = start_;
};

} // namespace

Result<Artifact> compile(std::string_view bytes, const Target& target, std::string_view dump) {
  llvm::LLVMContext context;
  auto module = read_module(bytes, context);
  if (!module)
    return failure(module.error());
  try {
    return check_request(**module, target.options).map([&] { return Compiler(target, dump).run(**module); });
  } catch (const Rejection& why) {
    return failure(one_line(why.what()));
  }
}

} // namespace perch::compiler
