#include "hosts/cc/plugin/survey.h"

#include "daemon/compiler/read/functions.h"

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>

#include <set>

using namespace llvm;

namespace perch::cc {
namespace {

struct Level {
  const char* name;
  const char* added; // The features that it has beyond the level before.
};

constexpr Level levels[] = {
    {"x86-64", "+sse2"},
    {"x86-64-v2", "+cx16,+sahf,+popcnt,+sse4.2"},
    {"x86-64-v3", "+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"},
    {"x86-64-v4", "+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"},
};

/// How many of `levels` the function may use.
std::size_t count_levels(const Triple& triple, StringRef cpu, StringRef features) {
  std::string error;
  const Target* target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return 0;
  const std::unique_ptr<MCSubtargetInfo> machine(target->createMCSubtargetInfo(triple, cpu, features));
  return find_if(levels, [&](const Level& level) { return !machine->checkFeatures(level.added); }) - levels;
}

bool is_sanitized(const Function& function) {
  return any_of(std::array{Attribute::SanitizeAddress, Attribute::SanitizeHWAddress,
                           Attribute::SanitizeMemory, Attribute::SanitizeThread, Attribute::SanitizeType,
                           Attribute::SanitizeRealtime, Attribute::SanitizeNumericalStability},
                [&](Attribute::AttrKind kind) { return function.hasFnAttribute(kind); });
}

std::string obstacle_in(const Module& module) {
  const Triple& triple = module.getTargetTriple();
  if (triple.getArch() != Triple::x86_64 || !triple.isOSLinux() || triple.isX32() ||
      !triple.isGNUEnvironment())
    return "the target is not x86-64 Linux with glibc";
  if (any_of(module.globals(),
             [](const GlobalVariable& v) { return v.getName().starts_with("perch.image."); }))
    return "the IR holds an artifact already";
  // An offloaded nest would escape what the user has asked to see.
  if (any_of(module, is_sanitized))
    return "a sanitizer is on";
  if (module.getNamedMetadata("llvm.gcov"))
    return "coverage is being counted";
  return {};
}

} // namespace

bool defines_loop(const Function& function) {
  return !function.isDeclarationForLinker() && holds_loop(function);
}

Survey survey(const Module& module) {
  std::set<std::pair<StringRef, StringRef>> targets;
  for (const Function& function : module)
    if (defines_loop(function))
      targets.emplace(function.getFnAttribute("target-cpu").getValueAsString(),
                      function.getFnAttribute("target-features").getValueAsString());
  if (targets.empty())
    return {};
  if (std::string obstacle = obstacle_in(module); !obstacle.empty())
    return {true, std::move(obstacle)};

  std::size_t usable = std::size(levels);
  for (const auto& [cpu, features] : targets)
    usable = std::min(usable, count_levels(module.getTargetTriple(), cpu.empty() ? "x86-64" : cpu, features));
  if (usable == 0)
    return {true, "the code may not use SSE2"};
  return {true, {}, levels[usable - 1].name};
}

} // namespace perch::cc
