// The compiler's stages, in order. routes.cpp has those that differ between the GPU and the CPU.

#include "daemon/compiler/compile.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/choose/chooser.h"
#include "daemon/compiler/choose/rejection.h"
#include "daemon/compiler/detect/detect.h"
#include "daemon/compiler/embed/embed.h"
#include "daemon/compiler/emit/splice.h"
#include "daemon/compiler/kernels/kernels.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/nest/quota.h"
#include "daemon/compiler/normalise/marked_callees.h"
#include "daemon/compiler/normalise/normalise.h"
#include "daemon/compiler/package/package.h"
#include "daemon/compiler/read/guard.h"
#include "daemon/compiler/read/limits.h"
#include "daemon/compiler/read/read.h"
#include "daemon/compiler/routes.h"
#include "daemon/compiler/vary/hash.h"
#include "daemon/compiler/vary/variants.h"
#include "support/idle.h"
#include "support/text.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/RegionInfo.h>

#include <chrono>

namespace perch::compiler {
namespace {

constexpr std::chrono::seconds nest_time{60};
constexpr std::chrono::seconds variant_time{30}; // Less, so that the later nests get their default code.

Result<std::unique_ptr<llvm::Module>> read_within_limits(std::string_view bytes, llvm::LLVMContext& context) {
  const ReadingGuard guard(bytes.size());
  auto module = read_module(bytes, context, DeviceIr::accepted);
  if (const Result<> within = module ? check_limits(**module) : Result<>(); !within)
    return failure(within.error());
  return module;
}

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

/// What is left to try for a loop. A route that declines a nest may still take its parts. Those then become
/// regions inside the original of any region that the other route has made, so neither route loses by it.
struct Progress {
  Wanted wanted;
  std::optional<unsigned> enclosing; // That region.
};

bool may_take_parts(const Verdict& verdict) {
  return verdict.declined && !verdict.declined->final;
}

class Compiler {
public:
  Compiler(const Target& target, std::span<const Tuning> tunings, Parts& parts, std::string_view dump)
      : target_(target), tunings_(tunings), parts_(parts), dump_(dump), back_end_(target) {}

  Artifact run(llvm::Module& module) {
    show("read", [&] { return text(module); });
    name_unnamed_globals(module);
    const auto host = target_.options.embed ? std::make_unique<HostCopy>(module) : nullptr;
    inline_marked_callees(module);
    chooser_.read_hints(module);
    std::vector<llvm::Function*> functions = choose_functions(module);
    normalise(functions, target_.options);
    show("normalise", [&] { return text(module); });

    llvm::erase_if(functions, [&](llvm::Function* function) {
      const bool replaced = offload_nests(*function);
      restore_side_exits(*function);
      return !replaced;
    });
    for (const llvm::Function* function : functions)
      std::erase(artifact_.unchanged, function->getName());
    artifact_.remarks = remarks_.all();
    chooser_.finish(artifact_);
    artifact_.gpu_arch = target_.options.gpu_arch;
    artifact_.cpu_level = target_.options.cpu_level;
    artifact_.cut_short = out_of_time_ || allowances_timed_out() > 0;
    if (!functions.empty() && host)
      embed(module, functions, *host, target_, parts_, artifact_);
    else if (!functions.empty())
      package(module, functions, target_, parts_, artifact_);
    show("package", [&] { return artifact_.host_ir; });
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
    llvm::DenseMap<const llvm::BasicBlock*, Progress> loops; // By their headers.
    while (std::optional<Candidate> candidate = detector.next()) {
      show("detect",
           [&] { return function.getName().str() + ": " + candidate->region->getNameStr() + "\n"; });
      Progress progress = loops.lookup(candidate->loops.front()->getHeader());
      const unsigned index = artifact_.regions.size();
      std::optional<Routed> tried;
      while (!tried)
        tried = try_nest(function, detector, *candidate, progress.wanted);
      const Routed& routed = *tried;
      note_declined(function, *candidate, Route::gpu, routed.gpu);
      note_declined(function, *candidate, Route::cpu, routed.cpu);
      if (routed.gpu.taken && progress.enclosing)
        artifact_.regions[*progress.enclosing].cpu.gpu_parts = true;
      if (routed.function)
        progress.enclosing = index;

      progress.wanted = {may_take_parts(routed.gpu), may_take_parts(routed.cpu)};
      for (const llvm::Loop* loop : candidate->loops)
        loops[loop->getHeader()] = progress;
      if (progress.wanted.gpu || progress.wanted.cpu)
        detector.split(*candidate, routed.function != nullptr);
      else
        detector.finish(*candidate, routed.function != nullptr);
    }
    return artifact_.regions.size() > before;
  }

  /// A module with many hard nests keeps those that were done in time, where perchd's limit would lose all.
  void check_time(std::chrono::seconds limit) {
    if (own_time() - own_start_ <= limit)
      return;
    out_of_time_ = true;
    throw Decline("time", "the module's earlier nests used up the time for compiling",
                  "submit the function in a smaller module, or name it as an entry point")
        .finally();
  }

  /// Nothing if advice was to blame for a decline, so that the nest should be tried again without it.
  std::optional<Routed> try_nest(const llvm::Function& function, Detector& detector,
                                 const Candidate& candidate, Wanted wanted) {
    Routed routed;
    const auto lift_within = [&](std::chrono::seconds limit) {
      check_time(limit);
      return lift(candidate, detector.model(candidate));
    };
    try {
      Lifted lifted = lift_within(nest_time);
      auto& [nest, site] = lifted;
      show("lift", [&] { return describe(nest) + text(*nest.code) + text(*site.code); });
      nest.choices = chooser_.choose(function, site);
      auto hashes = std::pair(nest_hash(nest), site_hash(nest, site));
      const auto show_stage = [&](auto stage, auto result) { show(stage, result); };
      const RouteTools tools{target_, back_end_, chooser_, parts_, show_stage};
      const unsigned index = artifact_.regions.size();
      routed = compile_routes(lifted, wanted, index, tools);
      if (blames_advice(routed))
        return std::nullopt;
      if (routed.function) {
        std::tie(routed.info.nest, routed.info.site) = std::move(hashes);
        std::vector<RegionInfo> variants = compile_variants(
            lifted, routed.info, index, tunings_, [&] { return lift_within(variant_time); }, tools);
        splice(site, *routed.function);
        record(function, site, routed, std::move(variants));
      }
    } catch (const Decline& why) {
      if (chooser_.should_retry(why))
        return std::nullopt;
      decline_rest(routed, wanted, why);
    }
    if (routed.function)
      chooser_.taken(routed.gpu.taken.has_value(), routed.cpu.taken.has_value(),
                     routed.gpu.taken && routed.gpu.taken->reduces);
    else
      chooser_.declined(may_take_parts(routed.cpu) || !wanted.gpu ? *routed.cpu.declined
                                                                  : *routed.gpu.declined);
    return routed;
  }

  bool blames_advice(const Routed& routed) {
    auto blames = [&](const Verdict& verdict) {
      return verdict.declined && chooser_.should_retry(*verdict.declined);
    };
    return blames(routed.gpu) || blames(routed.cpu);
  }

  void note_declined(const llvm::Function& function, const Candidate& candidate, Route route,
                     const Verdict& verdict) {
    if (!verdict.declined)
      return;
    show("detect", [&] {
      return (route == Route::gpu ? "  declined: " : "  declined for the CPU: ") + verdict.declined->message +
             "\n";
    });
    for (const llvm::Loop* loop : candidate.loops)
      if (std::optional<LoopTag> tag = tag_of(*loop))
        remarks_.declined(*tag, function, route, *verdict.declined);
    for (const Piece* piece : candidate.pieces)
      for (LoopTag tag : piece->loops)
        remarks_.declined(tag, function, route, *verdict.declined);
  }

  void record(const llvm::Function& function, const Site& site, Routed& routed,
              std::vector<RegionInfo> variants) {
    RegionInfo& region = artifact_.regions.emplace_back(std::move(routed.info));
    auto note = [&](Route route, const std::optional<Description>& description) {
      if (!description)
        return;
      for (auto [tag, how] : llvm::zip_equal(site.loops, description->loops))
        if (tag)
          remarks_.taken(*tag, function, route, how);
      for (LoopTag tag : site.inner_loops)
        remarks_.taken(tag, function, route,
                       route == Route::gpu ? "runs in order inside each GPU thread"
                                           : "runs in order on the CPU");
      region.plan += description->plan;
    };
    note(Route::gpu, routed.gpu.taken);
    note(Route::cpu, routed.cpu.taken);
    const Description& first = routed.gpu.taken ? *routed.gpu.taken : *routed.cpu.taken;
    std::optional<LoopTag> principal = site.loops[first.principal_loop];
    region.function = principal ? remarks_[*principal].function : function.getName().str();
    region.location = principal ? remarks_[*principal].location : SourceLocation{};
    for (RegionInfo& variant : variants)
      std::tie(variant.function, variant.location) = std::tie(region.function, region.location);
    std::ranges::move(variants, std::back_inserter(artifact_.regions));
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
  std::span<const Tuning> tunings_;
  Parts& parts_;
  std::string_view dump_;
  PtxBackEnd back_end_;
  Remarks remarks_;
  Chooser chooser_{target_.options, remarks_};
  Artifact artifact_;
  bool out_of_time_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point own_start_ = own_time(); // A starved prefetch must not lose nests.
  std::chrono::steady_clock::time_point previous_ = start_;
};

} // namespace

Result<Artifact> compile(std::string_view bytes, const Target& target, std::span<const Tuning> tunings,
                         Parts& parts, std::string_view dump) {
  llvm::LLVMContext context;
  auto module = read_within_limits(bytes, context);
  if (!module)
    return failure(module.error());
  try {
    if ((*module)->getTargetTriple().isNVPTX())
      return compile_kernels(**module, target, dump);
    return check_request(**module, target.options).map([&] {
      return Compiler(target, tunings, parts, dump).run(**module);
    });
  } catch (const Rejection& why) {
    return failure(why.what());
  }
}

} // namespace perch::compiler
