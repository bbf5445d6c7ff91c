#include "daemon/compiler/lift/delinearise.h"

#include "daemon/compiler/detect/obstacles.h"
#include "daemon/compiler/lift/strides.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <polly/ScopInfo.h>
#include <polly/Support/SCEVValidator.h>

#include <numeric>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned most_shared_terms = 4; // Every subset of them is tried.

/// Innermost first. Each must be a multiple of the one before.
std::vector<Stride> strides_of(ArrayRef<std::vector<Term>> addresses, long element_size) {
  std::vector<Stride> strides{{element_size, {}}};
  for (const std::vector<Term>& terms : addresses)
    for (const Term& term : terms) {
      auto stride = find_if(strides, [&](const Stride& known) { return known.sizes == term.sizes; });
      if (stride == strides.end())
        strides.push_back({std::abs(term.bytes), term.sizes});
      else
        stride->bytes = std::gcd(stride->bytes, term.bytes);
    }
  std::ranges::sort(strides, {}, [](const Stride& stride) { return stride.sizes.size(); });
  for (std::size_t d = strides.size() - 1; d > 0; --d) {
    if (!std::ranges::includes(strides[d].sizes, strides[d - 1].sizes) || strides[d].bytes == 0)
      throw subscript_obstacle();
    strides[d - 1].bytes = std::gcd(strides[d - 1].bytes, strides[d].bytes);
  }
  if (strides.front().bytes != element_size)
    throw subscript_obstacle();
  return strides;
}

class Builder {
public:
  Builder(polly::Scop& scop, Delinearised& result) : scop_(scop), result_(result) {}

  void rebuild(const polly::ScopArrayInfo& array, ArrayRef<polly::MemoryAccess*> accesses) {
    Addresses read = multiply_out(scop_, accesses);
    // Polly makes the element a byte where it cannot see that a stride is a multiple of more.
    auto sizes_of_values = map_to_vector(accesses, [](const polly::MemoryAccess* access) -> long {
      const Instruction* instruction = access->getAccessInstruction();
      return instruction->getDataLayout().getTypeAllocSize(getLoadStoreType(instruction));
    });
    long element_size = std::reduce(sizes_of_values.begin(), sizes_of_values.end(), 0L, std::gcd<long, long>);
    if (has_free_strides(scop_, read, element_size)) {
      for (const std::vector<unsigned>& view : find_views(scop_, accesses, read))
        rebuild_view(map_to_vector(view, [&](unsigned index) { return accesses[index]; }), element_size,
                     any_of(view, [&](unsigned index) { return sizes_of_values[index] != element_size; }));
      return;
    }
    add_ranges(accesses, read);
    const std::vector<const SCEV*>& sizes = read.sizes;
    std::vector<std::vector<Term>>& addresses = read.terms;
    std::vector<isl::pw_aff>& rows = result_.shapes[&array].rows;
    result_.shapes[&array].origin = take_origin(accesses, addresses);
    std::vector<Stride> strides = strides_of(addresses, array.getElemSizeInBytes());
    for (std::size_t d = strides.size() - 1; d > 0; --d) {
      Sizes own;
      std::ranges::set_difference(strides[d].sizes, strides[d - 1].sizes, std::back_inserter(own));
      auto factors = map_to_vector(own, [&](unsigned size) { return sizes[size]; });
      rows.push_back(
          affine(scop_.getSE()->getMulExpr(factors), nullptr).scale(strides[d].bytes / strides[d - 1].bytes));
    }
    for (auto [access, terms] : zip_equal(accesses, addresses))
      result_.elements[access->getAccessInstruction()] =
          elements(*access->getStatement(), terms, strides, rows);
  }

private:
  void add_ranges(ArrayRef<polly::MemoryAccess*> accesses, const Addresses& read) {
    for (const SCEV* size : read.unsigned_sizes)
      affine(size, nullptr); // It wraps where it is negative as a signed value.
    for (const NarrowIndex& index : read.narrow)
      add_range(*accesses[index.access]->getStatement(), index, read.sizes);
  }

  void add_range(polly::ScopStmt& statement, const NarrowIndex& index, ArrayRef<const SCEV*> sizes) {
    Delinearised::Range range{.bits = index.bits, .is_signed = index.is_signed};
    isl::map multiples = isl::map::from_domain(statement.getDomain());
    std::vector<Sizes> seen;
    for (const Term& term : index.terms)
      if (!is_contained(seen, term.sizes)) {
        seen.push_back(term.sizes);
        range.sizes.push_back(map_to_vector<2>(term.sizes, [&](unsigned size) { return sizes[size]; }));
        multiples =
            multiples.flat_range_product(isl::map::from_pw_aff(sum(statement, index.terms, {1, term.sizes})));
      }
    range.multiples = checked(multiples.range().coalesce());
    if (none_of(result_.ranges, [&](const Delinearised::Range& known) {
          return known.sizes == range.sizes && known.bits == range.bits &&
                 known.is_signed == range.is_signed && holds(range.multiples.is_subset(known.multiples));
        }))
      result_.ranges.push_back(std::move(range));
  }

  void rebuild_view(ArrayRef<polly::MemoryAccess*> accesses, long element_size, bool wide) {
    Addresses addresses = multiply_out(scop_, accesses);
    add_ranges(accesses, addresses);
    auto [strides, offset] = find_free_strides(scop_, addresses, element_size, wide);
    ScalarEvolution& evolution = *scop_.getSE();
    Delinearised::Shape& shape = result_.views.emplace_back();
    shape.origin = origin_after(*accesses.front()->getScopArrayInfo(), offset);
    shape.element_size = element_size;
    for (const Stride& stride : strides) {
      auto factors = map_to_vector(stride.sizes, [&](unsigned size) { return addresses.sizes[size]; });
      factors.push_back(evolution.getConstant(Type::getInt64Ty(evolution.getContext()), stride.bytes));
      shape.strides.push_back(evolution.getMulExpr(factors));
    }
    for (auto [access, terms] : zip_equal(accesses, addresses.terms)) {
      polly::ScopStmt& statement = *access->getStatement();
      isl::map subscripts = isl::map::from_domain(isl::set::universe(statement.getDomainSpace()));
      for (const Stride& stride : strides)
        subscripts = subscripts.flat_range_product(isl::map::from_pw_aff(sum(statement, terms, stride)));
      result_.elements[access->getAccessInstruction()] = checked(subscripts);
      result_.view_of[access->getAccessInstruction()] = result_.views.size() - 1;
    }
  }

  const SCEV* origin_after(const polly::ScopArrayInfo& array, ArrayRef<Term> offset) const {
    ScalarEvolution& evolution = *scop_.getSE();
    const SCEV* origin = evolution.getSCEV(array.getBasePtr());
    for (const Term& term : offset)
      origin = evolution.getAddExpr(
          origin,
          evolution.getMulExpr(evolution.getConstant(term.value->getType(), term.bytes, true), term.value));
    return origin;
  }

  /// Moves fixed terms that all the addresses share out of them, and adds them to the base pointer. It takes
  /// those that make the columns start at zero, or else later: `start` from start + i * m + j, but nothing
  /// from i * m + m - 1 - j.
  const SCEV* take_origin(ArrayRef<polly::MemoryAccess*> accesses,
                          std::vector<std::vector<Term>>& addresses) {
    std::vector<Term> shared;
    for (const Term& term : addresses.front())
      if (term.sizes.empty() && is_affine(term.value, nullptr) && shared.size() < most_shared_terms &&
          !is_contained(shared, term) &&
          all_of(addresses, [&](const std::vector<Term>& terms) { return is_contained(terms, term); }))
        shared.push_back(term);

    std::vector<Term> best;
    for (unsigned subset = 1U << shared.size(); subset-- > 0;) {
      std::vector<Term> taken;
      for (auto [index, term] : enumerate(shared))
        if ((subset >> index & 1) != 0)
          taken.push_back(term);
      if (!columns_reach(accesses, without(addresses, taken), -1)) {
        bool tight = columns_reach(accesses, without(addresses, taken), 0);
        if (tight || best.empty())
          best = taken;
        if (tight)
          break;
      }
    }

    addresses = without(addresses, best);
    // Fortran's a(i, j) is at i - lower in its row. Without the lower bound, i alone would pass the row's
    // end.
    if (any_of(best, [](const Term& term) { return term.bytes < 0; }))
      if (const long first = first_column(accesses, addresses); first > 0) {
        const SCEV* one = scop_.getSE()->getOne(best.front().value->getType());
        best.push_back({.bytes = first, .value = one});
        for (std::vector<Term>& terms : addresses)
          terms.push_back({.bytes = -first, .value = one});
      }
    return origin_after(*accesses.front()->getScopArrayInfo(), best);
  }

  static std::vector<std::vector<Term>> without(std::vector<std::vector<Term>> addresses,
                                                ArrayRef<Term> taken) {
    for (std::vector<Term>& terms : addresses)
      for (const Term& term : taken)
        terms.erase(find(terms, term));
    return addresses;
  }

  /// The fewest bytes into its row that any access lies, or 0 if that is no constant.
  long first_column(ArrayRef<polly::MemoryAccess*> accesses, ArrayRef<std::vector<Term>> addresses) {
    long first = std::numeric_limits<long>::max();
    for (auto [access, terms] : zip_equal(accesses, addresses)) {
      polly::ScopStmt& statement = *access->getStatement();
      isl::pw_aff column = sum(statement, terms, {1, {}}).intersect_domain(statement.getDomain());
      isl::val least = checked(isl::manage(isl_pw_aff_min_val(column.release())));
      first = std::min(first, holds(least.is_int()) ? least.num_si() : 0);
    }
    return first;
  }

  /// Whether some access may lie this few bytes into its row.
  bool columns_reach(ArrayRef<polly::MemoryAccess*> accesses, ArrayRef<std::vector<Term>> addresses,
                     long bytes) {
    return any_of(zip_equal(accesses, addresses), [&](auto pair) {
      polly::ScopStmt& statement = *std::get<0>(pair)->getStatement();
      isl::pw_aff column = sum(statement, std::get<1>(pair), {1, {}});
      return !holds(
          statement.getDomain().is_disjoint(column.le_set(constant_on(statement.getDomainSpace(), bytes))));
    });
  }

  /// The terms that belong to one dimension, in units of its stride.
  isl::pw_aff sum(polly::ScopStmt& statement, ArrayRef<Term> terms, const Stride& stride) {
    isl::pw_aff total = constant_on(statement.getDomainSpace(), 0);
    for (const Term& term : terms)
      if (term.sizes == stride.sizes)
        total = total.add(affine(term.value, &statement).scale(term.bytes / stride.bytes));
    return total;
  }

  bool is_affine(const SCEV* value, Loop* scope) const {
    polly::InvariantLoadsSetTy loads;
    return polly::isAffineExpr(&scop_.getRegion(), scope, value, *scop_.getSE(), &loads) &&
           all_of(loads, [&](LoadInst* load) {
             return !scop_.contains(load) || scop_.lookupInvariantEquivClass(load);
           });
  }

  /// True if a product such as n * m bounds the statement's loops. They then cover many rows with one
  /// counter.
  bool spans_rows(const isl::set& domain) const {
    for (unsigned p = 0; p < count(domain.dim(isl::dim::param)); ++p) {
      const auto* parameter = static_cast<const SCEV*>(domain.dim_id(isl::dim::param, p).user());
      if (holds(domain.involves_dims(isl::dim::param, p, 1)) &&
          SCEVExprContains(parameter, [](const SCEV* part) {
            return isa<SCEVMulExpr>(part) && !isa<SCEVConstant>(part->operands().front());
          }))
        return true;
    }
    return false;
  }

  /// With no statement, a function of the parameters alone.
  isl::pw_aff affine(const SCEV* value, polly::ScopStmt* statement) {
    if (!is_affine(value, statement ? statement->getSurroundingLoop() : nullptr))
      throw subscript_obstacle();
    auto [function, wraps] = scop_.getPwAff(value, statement ? statement->getEntryBlock() : nullptr);
    if (statement) {
      function = function.set_tuple_id(isl::dim::in, statement->getDomainId());
      wraps = wraps.set_tuple_id(statement->getDomainId()).intersect(statement->getDomain());
    }
    result_.wrapping.push_back(checked(wraps.params()));
    return checked(function);
  }

  isl::map elements(polly::ScopStmt& statement, ArrayRef<Term> terms, ArrayRef<Stride> strides,
                    ArrayRef<isl::pw_aff> rows) {
    isl::set domain = statement.getDomain();
    if (!rows.empty() && all_of(terms, [](const Term& term) { return term.sizes.empty(); }) &&
        spans_rows(domain))
      throw subscript_obstacle();
    isl::map subscripts = isl::map::from_domain(isl::set::universe(domain.space()));
    long carried = 0;
    for (auto [d, stride] : enumerate(strides)) {
      isl::pw_aff subscript = sum(statement, terms, stride).add_constant(std::exchange(carried, 0));
      // In a[x + m] and a[x - m], the row's size has no factor, and so looks like part of the column.
      if (d < rows.size()) {
        isl::pw_aff row = isl::manage(isl_pw_aff_project_domain_on_params(rows[rows.size() - 1 - d].copy()))
                              .insert_domain(domain.space());
        if (holds(domain.is_subset(subscript.ge_set(row))))
          carried = 1;
        else if (holds(domain.is_subset(subscript.lt_set(constant_on(domain.space(), 0)))))
          carried = -1;
        subscript = subscript.sub(row.scale(carried));
      }
      subscripts = isl::map::from_pw_aff(subscript).flat_range_product(subscripts);
    }
    return checked(subscripts);
  }

  polly::Scop& scop_;
  Delinearised& result_;
};

} // namespace

Delinearised delinearise(polly::Scop& scop) {
  MapVector<const SCEV*, std::vector<polly::MemoryAccess*>> arrays;
  for (polly::ScopStmt& statement : scop)
    for (polly::MemoryAccess* access : statement)
      if (access->isArrayKind()) {
        const SCEV* base = scop.getSE()->getSCEV(access->getScopArrayInfo()->getBasePtr());
        arrays[scop.getRepresentingInvariantLoadSCEV(base)].push_back(access);
      }

  Delinearised result;
  for (auto& [base, accesses] : arrays) {
    auto* array = const_cast<polly::ScopArrayInfo*>(accesses.front()->getScopArrayInfo());
    bool is_modelled = true;
    for (const polly::MemoryAccess* access : accesses) {
      const polly::ScopArrayInfo* own = access->getScopArrayInfo();
      is_modelled &= access->isAffine() && own->getElemSizeInBytes() == array->getElemSizeInBytes();
      if (own != array) {
        result.same[own] = array;
        array->updateElementType(own->getElementType());
      }
    }
    if (!is_modelled)
      Builder(scop, result).rebuild(*array, accesses);
  }
  return result;
}

} // namespace perch::compiler
