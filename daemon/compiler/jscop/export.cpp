#include "daemon/compiler/jscop/export.h"

#include "daemon/compiler/jscop/legality.h"

#include <fmt/format.h>

using namespace llvm;

namespace perch::compiler::jscop {
namespace {

/// Nothing if no statement touches the array.
std::optional<ArrayEntry> array_entry(const Nest& nest, const Notation& notation, unsigned index) {
  const Array& array = nest.arrays[index];
  for (const Statement& statement : nest.statements)
    for (const Access* access : listed_accesses(statement))
      if (access->array == index) {
        ArrayEntry entry{notation.array(index), {}, fmt::format("i{}", 8 * array.element_size)};
        if (access->width == 1) {
          entry.type.clear();
          raw_string_ostream(entry.type) << *access->type;
        }
        entry.sizes.resize(array.rank - array.rows.size(), "*");
        for (const isl::pw_aff& row : array.rows)
          entry.sizes.push_back(notation.write_size(row));
        return entry;
      }
  return std::nullopt;
}

} // namespace

std::string name_of(const Function& function, ArrayRef<std::optional<LoopTag>> loops,
                    const Remarks& remarks) {
  const std::string own = function.getName().str();
  std::vector<const Remark*> named;
  for (const std::optional<LoopTag> tag : loops)
    if (tag)
      named.push_back(&remarks[*tag]);
  if (named.empty())
    return as_utf8(own);
  // Inlined loops have tags only if their function is an entry point too, so they count as a last resort.
  const bool inlined = none_of(named, [&](const Remark* loop) { return loop->function == own; });
  const std::string source = inlined ? named.front()->function : own;
  std::erase_if(named, [&](const Remark* loop) { return loop->function != source; });
  return as_utf8(fmt::format("{}:{}{}{}", source, named.front()->loop,
                             named.front() == named.back() ? "" : fmt::format("-{}", named.back()->loop),
                             inlined ? " in " + own : ""));
}

std::vector<const Access*> listed_accesses(const Statement& statement) {
  std::vector<const Access*> accesses;
  for (const Access& access : statement.accesses)
    if (!holds(access.instances.is_empty()))
      accesses.push_back(&access);
  return accesses;
}

Scop to_scop(const Nest& nest, const Site& site, const isl::schedule& schedule) {
  const Notation notation(nest, site);
  Scop scop{.context = notation.write(nest.context)};
  for (unsigned array = 0; array < nest.arrays.size(); ++array)
    if (std::optional<ArrayEntry> entry = array_entry(nest, notation, array))
      scop.arrays.push_back(std::move(*entry));

  // Going through the tree that an import would build makes a second export equal to the first.
  const Times times = times_of(nest, tree_of(nest, times_of(nest, schedule)));
  const Times source = times_of(nest, nest.source_order);
  for (auto [index, statement] : enumerate(nest.statements)) {
    const isl::set instances = statement.domain.intersect_params(nest.context);
    auto write = [&](const isl::map& map) {
      return notation.write(checked(map.gist_domain(instances).coalesce()));
    };
    std::vector<AccessEntry> accesses;
    for (const Access* access : listed_accesses(statement))
      accesses.push_back({access->writes, write(notation.named_elements(*access))});
    scop.statements.push_back({.name = fmt::format("S{}", index),
                               .schedule = write(times[index]),
                               .domain = notation.write(statement.domain),
                               .accesses = std::move(accesses),
                               .location = as_utf8(location_of(site, statement)),
                               .source_order = write(source[index])});
  }
  return scop;
}

} // namespace perch::compiler::jscop
