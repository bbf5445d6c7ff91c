#include "daemon/compiler/jscop/import.h"

#include "daemon/compiler/jscop/export.h"
#include "daemon/compiler/jscop/legality.h"

#include <fmt/format.h>

using namespace llvm;

namespace perch::compiler::jscop {
namespace {

constexpr unsigned most_dimensions = 64;

std::string statement_name(std::size_t index) {
  return fmt::format("S{}", index);
}

/// The file's statements, in the nest's order.
Result<std::vector<const StatementEntry*>> match_statements(const Nest& nest, const Scop& scop) {
  std::vector<const StatementEntry*> entries(nest.statements.size());
  for (const StatementEntry& entry : scop.statements) {
    std::size_t index = 0;
    if (StringRef(entry.name).substr(1).getAsInteger(10, index) || index >= entries.size() ||
        entry.name != statement_name(index))
      return failure(fmt::format("unknown statement '{:.80}'; the nest has S0{}", entry.name,
                                 entries.size() > 1 ? " to " + statement_name(entries.size() - 1) : ""));
    if (std::exchange(entries[index], &entry))
      return failure("the file has the statement " + entry.name + " twice");
  }
  if (const auto missing = find(entries, nullptr); missing != entries.end())
    return failure("the file leaves out the statement " + statement_name(missing - entries.begin()));
  return entries;
}

/// Compares the two within `where`. `what` names the one from the file.
Result<> check_same(const std::string& what, const Result<isl::set>& given, const isl::set& real,
                    const isl::set& where) {
  if (!given)
    return failure(what + ": " + given.error());
  if (holds(isl::union_set(*given).intersect(where).is_equal(isl::union_set(real.intersect(where)))))
    return {};
  return failure(what + " is not that of the module's nest; export it again, and edit only the schedules");
}

Result<> check_same_statement(const Nest& nest, const Notation& notation, const Statement& statement,
                              const StatementEntry& entry) {
  const isl::set anywhere = isl::set::universe(statement.domain.space()).intersect_params(nest.context);
  if (entry.domain)
    if (Result<> same = check_same("the domain of " + entry.name, notation.read_set(*entry.domain),
                                   statement.domain, anywhere);
        !same)
      return same;
  if (!entry.accesses)
    return {};
  const std::vector<const Access*> accesses = listed_accesses(statement);
  if (accesses.size() != entry.accesses->size())
    return failure(fmt::format("the file lists {} accesses for {}, and the module's nest has {}",
                               entry.accesses->size(), entry.name, accesses.size()));
  for (auto [index, real, given] : enumerate(accesses, *entry.accesses)) {
    const std::string what = fmt::format("access {} of {}", index + 1, entry.name);
    if (given.writes != real->writes)
      return failure(fmt::format("{} is a {} in the module's nest", what, real->writes ? "write" : "read"));
    const isl::map elements = notation.named_elements(*real);
    const isl::map where =
        isl::map::universe(elements.space()).intersect_domain(anywhere.intersect(statement.domain));
    const auto relation =
        notation.read_map(given.relation).map([](const isl::map& map) { return map.wrap(); });
    if (Result<> same = check_same(what, relation, elements.wrap(), where.wrap()); !same)
      return same;
  }
  return {};
}

/// { S0[i, j] -> T[[a] -> [b]] } gives { S0[i0, i1] -> [o0, o1] }, so the user's names show up nowhere else.
isl::map without_names(const isl::map& times, const Statement& statement) {
  const isl::map flat = times.flatten_range();
  const isl::space range = isl::space(flat.ctx(), 0, count(flat.range_tuple_dim()));
  isl_space* space =
      isl_space_map_from_domain_and_range(statement.domain.space().align_params(flat.space()).release(),
                                          range.align_params(flat.space()).release());
  return checked(isl::manage(isl_set_reset_space(flat.wrap().release(), isl_space_wrap(space))).unwrap());
}

Result<isl::map> read_times(const Nest& nest, const Notation& notation, const Statement& statement,
                            const StatementEntry& entry) {
  const Result<isl::map> read = notation.read_map(entry.schedule);
  if (!read)
    return failure(read.error());
  if (!holds(read->space().domain().has_equal_tuples(statement.domain.space()))) {
    const isl::set given = isl::set::universe(read->space().domain());
    return failure(fmt::format("it must map {}, not {}", text(isl::set::universe(statement.domain.space())),
                               text(given)));
  }
  const isl::map times = without_names(*read, statement);
  if (count(times.range_tuple_dim()) > most_dimensions)
    return failure(fmt::format("it has more than {} dimensions", most_dimensions));
  return check_function(nest, notation, statement, times).map([&] { return times; });
}

} // namespace

Result<> check_same_nest(const Nest& nest, const Site& site, const Scop& scop) {
  const Notation notation(nest, site);
  const auto entries = match_statements(nest, scop);
  if (!entries)
    return failure(entries.error());
  for (auto [statement, entry] : zip_equal(nest.statements, *entries))
    if (Result<> same = check_same_statement(nest, notation, statement, *entry); !same)
      return same;
  if (!scop.context)
    return {};
  return check_same("the context", notation.read_set(*scop.context), nest.context,
                    isl::set::universe(nest.context.space()));
}

Result<> import_schedules(Nest& nest, const Site& site, Dependences& dependences, const Scop& scop) {
  const Notation notation(nest, site);
  const std::vector<const StatementEntry*> entries = match_statements(nest, scop).value();
  Times times;
  for (auto [statement, entry] : zip_equal(nest.statements, entries)) {
    const Result<isl::map> own = read_times(nest, notation, statement, *entry);
    if (!own)
      return failure("the schedule of " + entry->name + ": " + own.error());
    times.push_back(*own);
  }
  pad(times);
  return check_dependences(nest, site, notation, dependences, times).map([&] {
    nest.imported = tree_of(nest, times);
    adopt_order(nest, dependences, nest.imported);
  });
}

} // namespace perch::compiler::jscop
