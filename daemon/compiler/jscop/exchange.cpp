#include "daemon/compiler/jscop/exchange.h"

#include "daemon/compiler/choose/rejection.h"
#include "daemon/compiler/jscop/export.h"
#include "daemon/compiler/jscop/import.h"
#include "daemon/compiler/schedule/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace perch::compiler::jscop {
namespace {

constexpr unsigned long exchange_quota = 3'000'000;
constexpr std::size_t most_names_shown = 8;
constexpr const char* too_slow = ": isl takes too long over the imported schedule; simplify it";

std::string location_of(const Site& site, const Remarks& remarks) {
  for (const std::optional<LoopTag> tag : site.loops)
    if (tag && remarks[*tag].location.line)
      return as_utf8(fmt::format("{}:{}", remarks[*tag].location.file, remarks[*tag].location.line));
  return {};
}

/// Inlining a function twice can give the same nest twice. One entry serves both.
bool same_entry(const Scop& a, const Scop& b) {
  return a.name == b.name && a.context == b.context &&
         std::ranges::equal(a.statements, b.statements, [](const StatementEntry& x, const StatementEntry& y) {
           return x.domain == y.domain && x.accesses == y.accesses;
         });
}

} // namespace

Exchange::Exchange(const CompileOptions& options, const Remarks& remarks)
    : remarks_(remarks), exporting_(options.keep_jscop) {
  if (options.schedules.empty())
    return;
  Result<std::vector<Scop>> scops = parse(options.schedules);
  if (!scops)
    throw Rejection("the schedule file is malformed: " + scops.error());
  for (Scop& scop : *scops)
    given_.push_back({.scop = std::move(scop)});
}

void Exchange::visit(const Function& function, const std::string& title, Nest& nest, const Site& site,
                     Dependences& dependences) {
  if (!is_wanted())
    return;
  visit_ = {.title = title};
  const std::string name = name_of(function, site.loops, remarks_);
  if (!is_contained(names_, name))
    names_.push_back(name);
  try {
    set_quota(nest.isl.get(), exchange_quota);
    import({name, as_utf8(function.getName())}, nest, site, dependences);
    // Some of isl's steps swallow the error, and what they gave then cannot be trusted.
    if (out_of_quota(nest.isl.get()))
      decline_as_too_complex();
  } catch (const Decline&) {
    throw Rejection(visit_.title + too_slow);
  }
  if (visit_.imported)
    for (std::size_t first = 0; first < site.loops.size(); ++first)
      for (std::size_t size = 1; first + size <= site.loops.size(); ++size)
        parts_.insert(name_of(function, ArrayRef(site.loops).slice(first, size), remarks_));
  if (!exporting_)
    return;
  const isl::schedule order = schedule(nest, dependences);
  set_quota(nest.isl.get(), exchange_quota);
  visit_.exported = to_scop(nest, site, order);
  visit_.exported->name = name;
  visit_.exported->location = location_of(site, remarks_);
}

// Nests of one name differ in what they hold: a loop may be tried with its neighbours and then alone.
void Exchange::import(ArrayRef<std::string> names, Nest& nest, const Site& site, Dependences& dependences) {
  for (Given& given : given_) {
    if (!is_contained(names, given.scop.name))
      continue;
    if (const Result<> same = check_same_nest(nest, site, given.scop); !same) {
      given.fault = visit_.title + ": " + same.error();
      continue;
    }
    if (std::exchange(visit_.imported, &given))
      throw Rejection("the schedule file has the nest '" + names.front() + "' twice");
    if (const Result<> imported = import_schedules(nest, site, dependences, given.scop); !imported)
      throw Rejection(visit_.title + ": " + imported.error());
  }
}

void Exchange::conclude(const Decline* why) {
  Visit visit = std::exchange(visit_, {});
  const bool settled = !why || why->final;
  // Otherwise the parts get schedules of Perch's own, which would pass for the user's.
  if (visit.imported && settled)
    visit.imported->used = true;
  else if (visit.imported)
    visit.imported->fault =
        visit.title +
        (why->reason == "too complex" ? too_slow : ": the imported schedule cannot be used: " + why->message);
  if (visit.exported && settled &&
      none_of(exported_, [&](const Scop& other) { return same_entry(*visit.exported, other); }))
    exported_.push_back(std::move(*visit.exported));
}

std::string Exchange::finish() const {
  for (const Given& given : given_) {
    if (given.used)
      continue;
    if (!given.fault.empty())
      throw Rejection(given.fault);
    // Under the user's schedule a nest may no longer be split as it was when they exported it.
    if (parts_.contains(given.scop.name))
      continue;
    const ArrayRef<std::string> shown = ArrayRef(names_).take_front(most_names_shown);
    throw Rejection(fmt::format("the schedule file's '{:.200}' matches no nest; the module has {}{}{}",
                                given.scop.name, shown.empty() ? "none" : "", fmt::join(shown, ", "),
                                shown.size() < names_.size() ? " and more" : ""));
  }
  return exporting_ ? print(exported_) : "";
}

} // namespace perch::compiler::jscop
