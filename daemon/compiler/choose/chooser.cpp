#include "daemon/compiler/choose/chooser.h"

#include "daemon/compiler/choose/rejection.h"
#include "support/text.h"

#include <fmt/format.h>
#include <llvm/Demangle/Demangle.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// A C++ function also answers to its name without the parameters: "physics::step".
bool names_function(StringRef name, const std::string& symbol) {
  ItaniumPartialDemangler demangler;
  if (name == symbol || !symbol.starts_with("_Z") || demangler.partialDemangle(symbol.c_str()))
    return name == symbol;
  const std::unique_ptr<char, decltype(&std::free)> plain(demangler.getFunctionName(nullptr, nullptr),
                                                          std::free);
  return plain && name == plain.get();
}

/// Leading folders may be left out.
bool names_file(StringRef name, StringRef file) {
  return file.consume_back(name) && (file.empty() || file.ends_with("/"));
}

bool names_loop(const Aim& aim, const Remark& loop) {
  if (names_function(aim.name, loop.function))
    return aim.number == 0 || aim.number == loop.loop;
  return aim.number != 0 && aim.number == loop.location.line && names_file(aim.name, loop.location.file);
}

bool names_nest(const Aim& aim, const Function& function, const Site& site, const Remarks& remarks) {
  return aim.name.empty() || (aim.number == 0 && names_function(aim.name, function.getName().str())) ||
         any_of(site.loops,
                [&](std::optional<LoopTag> tag) { return tag && names_loop(aim, remarks[*tag]); });
}

/// For messages: "gemm (gemm.c:14)", or "gemm, loop 1" without debug information.
std::string title_of(const Function& function, const Site& site, const Remarks& remarks) {
  const auto first = find_if(site.loops, [](std::optional<LoopTag> tag) { return tag.has_value(); });
  if (first == site.loops.end())
    return demangle(function.getName());
  const Remark& loop = remarks[**first];
  if (loop.location.line == 0)
    return fmt::format("{}, loop {}", demangle(loop.function), loop.loop);
  return fmt::format("{} ({}:{})", demangle(loop.function), loop.location.file, loop.location.line);
}

} // namespace

Chooser::Chooser(const CompileOptions& options, const Remarks& remarks)
    : remarks_(remarks), adviser_(remarks), exchange_(options, remarks) {
  Result<std::vector<AimedChoices>> sets = parse_aimed_choices(options.choices);
  if (!sets)
    throw Rejection(sets.error());
  sets_ = std::move(*sets);
  matched_.resize(sets_.size());
}

Choices Chooser::choose(const Function& function, const Site& site) {
  attempt_.function = &function;
  attempt_.title = title_of(function, site, remarks_);
  attempt_.user = {};
  for (auto [index, set] : enumerate(sets_))
    if (names_nest(set.aim, function, site, remarks_)) {
      attempt_.user = merge(attempt_.user, set.choices);
      matched_[index] = true;
    }
  if (const Result<> checked = check_choices(attempt_.user); !checked)
    throw Rejection(attempt_.title + ": " + checked.error());

  const Choices chosen = adviser_.advise(site, attempt_.user, attempt_.without_hints);
  attempt_.hinted = chosen != attempt_.user;
  return chosen;
}

std::vector<unsigned> Chooser::parallel_claims(const Site& site) const {
  return attempt_.varying ? std::vector<unsigned>() : adviser_.parallel_claims(site);
}

void Chooser::exchange(Nest& nest, const Site& site, Dependences& dependences) {
  exchange_.visit(*attempt_.function, attempt_.title, nest, site, dependences);
}

bool Chooser::should_retry(const Decline& why) {
  if (why.reason != "choice")
    return false;
  if (attempt_.hinted) {
    attempt_.without_hints = why.message;
    return true;
  }
  if (attempt_.user != Choices{})
    throw Rejection(attempt_.title + ": " + why.message + (why.hint.empty() ? "" : "; " + why.hint));
  return false;
}

Result<Choices> Chooser::vary(const Nest& original, const Choices& tuned) {
  attempt_.varying = true;
  const Choices choices = merge(merge(original.choices, tuned), attempt_.user);
  return check_choices(choices).map([&] { return choices; });
}

void Chooser::taken(bool gpu, bool cpu, bool gpu_reduces) {
  attempt_ = {};
  adviser_.conclude(gpu, cpu, gpu_reduces);
  exchange_.conclude(nullptr);
}

void Chooser::declined(const Decline& why) {
  attempt_ = {};
  adviser_.conclude(false, false);
  exchange_.conclude(&why);
}

void Chooser::finish(Artifact& artifact) const {
  check_aims();
  artifact.jscop = exchange_.finish();
  for (Remark& remark : artifact.remarks)
    remark.notes = adviser_.notes(remark);
}

void Chooser::check_aims() const {
  for (auto [index, set] : enumerate(sets_)) {
    if (matched_[index] || set.aim.name.empty())
      continue;
    const auto loop = find_if(remarks_.all(), [&](const Remark& r) { return names_loop(set.aim, r); });
    throw Rejection(
        fmt::format("'{}' matches no nest{}", to_text(set.aim),
                    loop == remarks_.all().end() ? "; perch explain lists the loops" : ": " + loop->message));
  }
}

} // namespace perch::compiler
