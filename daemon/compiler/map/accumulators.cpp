#include "daemon/compiler/map/accumulators.h"

using namespace llvm;

namespace perch::compiler {
namespace {

/// { [h, t] -> [h, e] }
isl::map with_counters(const Kernel& kernel, const isl::map& elements) {
  isl::map counters =
      elements.domain().identity().project_out(isl::dim::out, kernel.host_depth(), kernel.dimensions);
  return checked(counters.flat_range_product(elements));
}

isl::map without_reduced(const Kernel& kernel, isl::map elements) {
  for (unsigned d = kernel.dimensions; d-- > 0;)
    if (kernel.reduced[d])
      elements = elements.project_out(isl::dim::in, kernel.host_depth() + d, 1);
  return checked(elements);
}

isl::map for_all_reduced(const Kernel& kernel, const isl::map& elements) {
  isl::map all = without_reduced(kernel, elements);
  for (unsigned d = 0; d < kernel.dimensions; ++d)
    if (kernel.reduced[d])
      all = isl::manage(isl_map_insert_dims(all.release(), isl_dim_in, kernel.host_depth() + d, 1));
  return checked(all.coalesce());
}

bool is_word(const Type& type) {
  return (type.isIntegerTy() || type.isFloatingPointTy()) && type.getPrimitiveSizeInBits() <= 64;
}

/// Each update of the array, as an accumulator of its own. Nothing if the kernel has other accesses to it.
std::optional<std::vector<Accumulator>> updates_of(const Nest& nest, const Kernel& kernel, unsigned array) {
  std::vector<Accumulator> updates;
  for (unsigned s : kernel.statements) {
    const Statement& statement = nest.statements[s];
    for (auto [index, access] : enumerate(statement.accesses)) {
      if (access.array != array || holds(access.instances.is_empty()))
        continue;
      auto update =
          find_if(statement.updates, [at = index](const Update& u) { return u.read == at || u.write == at; });
      if (update == statement.updates.end() || !is_word(*access.type))
        return std::nullopt;
      if (!access.writes)
        continue;
      Access first = access;
      first.width = 1;
      updates.push_back({array,
                         update->op,
                         access.type,
                         for_all_reduced(kernel, elements_by_point(nest, kernel, statement, first)),
                         {{s, update->read}, {s, update->write}},
                         access.certain});
    }
  }
  return updates;
}

bool is_shared_between_points(const Nest& nest, const Kernel& kernel, unsigned array) {
  isl::map all;
  for (unsigned s : kernel.statements)
    for (const Update& update : nest.statements[s].updates)
      if (const Access& write = nest.statements[s].accesses[update.write]; write.array == array) {
        isl::map own = with_counters(kernel, elements_by_point(nest, kernel, nest.statements[s], write));
        all = checked(all.is_null() ? own : all.unite(own));
      }
  return !all.is_null() && !holds(all.is_injective());
}

/// Updates of one element become one accumulator.
bool merge(const Kernel& kernel, ArrayRef<Accumulator> updates, std::vector<Accumulator>& merged) {
  auto reached = [&](const Accumulator& a) { return with_counters(kernel, a.element).range(); };
  for (const Accumulator& update : updates) {
    auto meets = [&](const Accumulator& a) {
      return a.array == update.array && !holds(reached(a).is_disjoint(reached(update)));
    };
    auto same = find_if(merged, meets);
    if (same == merged.end()) {
      merged.push_back(update);
      continue;
    }
    if (same->op != update.op || same->type != update.type || count_if(merged, meets) > 1)
      return false;
    same->element = checked(same->element.unite(update.element).coalesce());
    same->certain &= update.certain;
    append_range(same->accesses, update.accesses);
  }
  return true;
}

} // namespace

bool find_accumulators(const Nest& nest, Kernel& kernel) {
  kernel.accumulators.clear();
  for (unsigned array = 0; array < nest.arrays.size(); ++array) {
    if (!is_shared_between_points(nest, kernel, array))
      continue;
    std::optional<std::vector<Accumulator>> updates = updates_of(nest, kernel, array);
    if (!updates || !merge(kernel, *updates, kernel.accumulators))
      return false;
  }
  return !kernel.accumulators.empty() && all_of(kernel.accumulators, [&](const Accumulator& accumulator) {
    return holds(without_reduced(kernel, with_counters(kernel, accumulator.element)).is_bijective());
  });
}

} // namespace perch::compiler
