#include "daemon/compiler/analyse/sequential.h"

#include "daemon/compiler/analyse/chain.h"
#include "daemon/compiler/analyse/scalars.h"
#include "daemon/compiler/nest/edit.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long blame_quota = 300'000;

struct Culprit {
  const Statement* statement = nullptr;
  unsigned write = 0;
  unsigned depth = ~0U; // Of the outermost loop that it orders.
};

Culprit find_culprit(const Nest& nest, const Dependences& dependences) {
  Culprit worst;
  for (const Statement& writer : nest.statements)
    for (auto [index, write] : enumerate(writer.accesses))
      for (const Statement& other : nest.statements)
        for (const Access& access : other.accesses) {
          if (!write.writes || access.array != write.array)
            continue;
          const isl::union_map pairs =
              elements_of(nest, write).apply_range(elements_of(nest, access).reverse());
          const unsigned shared = shared_depth(writer, other);
          const unsigned depth =
              depth_not_crossed(checked(dependences.relaxed.intersect(pairs.unite(pairs.reverse()))), shared);
          if (depth < shared && depth < worst.depth)
            worst = {&writer, static_cast<unsigned>(index), depth};
        }
  return worst;
}

/// True for an update of one element that only its rounding keeps in order.
bool is_real_sum(const Nest& nest, const Statement& statement, unsigned write) {
  const Access& target = statement.accesses[write];
  return target.type->isFloatingPointTy() && !holds(elements_of(nest, target).is_injective()) &&
         any_of(enumerate(statement.accesses), [&](const auto& read) {
           auto* load = dyn_cast_if_present<LoadInst>(instruction_of(statement, read.index()));
           return load && read.value().array == target.array &&
                  holds(elements_of(nest, read.value()).is_equal(elements_of(nest, target))) &&
                  find_chain(*load, *cast<StoreInst>(instruction_of(statement, write)),
                             {.reassociate = true});
         });
}

} // namespace

Decline blame_variable(Decline why, const Nest& nest, const Site& site, const Dependences& dependences) {
  const auto reword = [&] {
    const Culprit culprit = find_culprit(nest, dependences);
    if (!culprit.statement)
      return false;
    const unsigned array = culprit.statement->accesses[culprit.write].array;
    const std::string& name = site.array_names[array];
    if (is_real_sum(nest, *culprit.statement, culprit.write)) {
      why.message = "each iteration updates " + name + ", and the rounding depends on their order";
      why.hint = "allow another order with --reassociate or -ffast-math";
    } else if (nest.arrays[array].scalar) {
      why.message = "each iteration depends on the one before it through " + name;
      why.hint = "compute that value from the counter, or put the loop inside a parallel one";
    } else {
      why.message = "each iteration depends on an earlier one through " + name;
      why.hint = "write the results to an array that the loop does not read";
    }
    return true;
  };
  within_quota(nest.isl.get(), blame_quota, reword);
  return why;
}

} // namespace perch::compiler
