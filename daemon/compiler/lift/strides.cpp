#include "daemon/compiler/lift/strides.h"

#include "daemon/compiler/detect/obstacles.h"

#include <numeric>
#include <set>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr std::size_t most_dimensions = 8;

bool varies(const polly::Scop& scop, const Term& term) {
  return SCEVExprContains(term.value, [&](const SCEV* part) {
    const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
    return recurrence && scop.contains(recurrence->getLoop());
  });
}

bool is_loose(const polly::Scop& scop, const Term& term) {
  return term.sizes.empty() && !varies(scop, term);
}

/// Takes out the loose terms that all the addresses have.
std::vector<Term> take_offset(const polly::Scop& scop, Addresses& addresses) {
  std::vector<Term> offset;
  for (const Term& term : std::vector(addresses.terms.front()))
    if (is_loose(scop, term) &&
        all_of(addresses.terms, [&](const std::vector<Term>& terms) { return is_contained(terms, term); })) {
      offset.push_back(term);
      for (std::vector<Term>& terms : addresses.terms)
        terms.erase(find(terms, term));
    }
  return offset;
}

/// In a[i, 1] and a[i, 2], no counter multiplies the second stride, so it looks like any other value.
void find_constant_subscripts(polly::Scop& scop, Addresses& addresses, long element_size) {
  for (std::vector<Term>& terms : addresses.terms)
    for (Term& term : terms) {
      unsigned index = find(addresses.sizes, term.value) - addresses.sizes.begin();
      if (!is_loose(scop, term) || isa<SCEVConstant>(term.value) ||
          (index == addresses.sizes.size() && term.bytes % element_size == 0))
        continue;
      if (index == addresses.sizes.size())
        addresses.sizes.push_back(term.value);
      term = {term.bytes, {index}, scop.getSE()->getOne(term.value->getType())};
    }
}

} // namespace

bool has_free_strides(polly::Scop& scop, const Addresses& addresses, long element_size) {
  bool in_bytes = false;
  bool broadcasts = false;
  bool walks_rows = false;
  bool independent = false;
  for (const std::vector<Term>& terms : addresses.terms)
    for (const Term& term : terms) {
      in_bytes |= !term.sizes.empty() && term.bytes % element_size != 0;
      broadcasts |= any_of(term.sizes, [&](unsigned size) {
        const auto* widened = dyn_cast<SCEVZeroExtendExpr>(addresses.sizes[size]);
        return widened && widened->getOperand()->getType()->isIntegerTy(1);
      });
      walks_rows |= term.sizes.empty() && varies(scop, term);
      independent |= any_of(terms, [&](const Term& other) {
        return !std::ranges::includes(term.sizes, other.sizes) &&
               !std::ranges::includes(other.sizes, term.sizes);
      });
    }
  return in_bytes || broadcasts || (independent && !walks_rows);
}

std::vector<std::vector<unsigned>> find_views(polly::Scop& scop, ArrayRef<polly::MemoryAccess*> accesses,
                                              const Addresses& addresses) {
  using Walk = std::pair<std::set<Sizes>, std::set<const SCEV*>>; // The strides, and the offset's parts.
  const bool written = any_of(accesses, std::mem_fn(&polly::MemoryAccess::isWrite));
  std::vector<Walk> walks;
  std::vector<std::vector<unsigned>> views;
  for (auto [index, terms] : enumerate(addresses.terms)) {
    Walk walk;
    for (const Term& term : ArrayRef(terms).take_front(written ? 0 : terms.size()))
      if (varies(scop, term))
        walk.first.insert(term.sizes);
      else if (term.sizes.empty() && !isa<SCEVConstant>(term.value) &&
               !is_contained(addresses.sizes, term.value))
        walk.second.insert(term.value);
    const std::size_t view = find(walks, walk) - walks.begin();
    if (view == walks.size()) {
      walks.push_back(walk);
      views.emplace_back();
    }
    views[view].push_back(index);
  }
  return views;
}

FreeStrides find_free_strides(polly::Scop& scop, Addresses& addresses, long element_size, bool wide) {
  FreeStrides found{.offset = take_offset(scop, addresses)};
  find_constant_subscripts(scop, addresses, element_size);

  // Both Numba and flang add the term of the innermost dimension last. A wrong guess only costs a copy.
  std::vector<ArrayRef<Term>> fullest_first{
      *std::ranges::max_element(addresses.terms, {}, [](ArrayRef<Term> terms) {
        return count_if(terms, [](const Term& term) { return !term.sizes.empty(); });
      })};
  append_range(fullest_first, addresses.terms);
  for (ArrayRef<Term> terms : fullest_first)
    for (const Term& term : terms) {
      auto stride = find_if(found.strides, [&](const Stride& known) { return known.sizes == term.sizes; });
      if (term.sizes.empty() && term.bytes % element_size != 0)
        throw subscript_obstacle();
      if (term.sizes.empty())
        wide = true;
      else if (stride == found.strides.end())
        found.strides.push_back({std::abs(term.bytes), term.sizes});
      else
        stride->bytes = std::gcd(stride->bytes, term.bytes);
    }
  if (wide || found.strides.empty())
    found.strides.push_back({element_size, {}});
  if (found.strides.size() > most_dimensions ||
      any_of(found.strides, [](const Stride& stride) { return stride.bytes == 0; }))
    throw subscript_obstacle();
  return found;
}

} // namespace perch::compiler
