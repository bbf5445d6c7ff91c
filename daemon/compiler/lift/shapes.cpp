#include "daemon/compiler/lift/shapes.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

// A row this long is taken to be one even if no type says so. Shorter strides are as likely to be overlapping
// windows, as in a[2 * i + j].
constexpr long evident_row = 32;

// a[4 * i + j] is taken to have rows if it is written to. Smaller factors are as often interleaved values.
constexpr std::uint64_t shortest_written_row = 4;

constexpr unsigned long raggedness_quota = 20'000;

/// One piece of the first subscript of an access.
struct Subscript {
  Access* access;
  isl::set where;
  isl::aff value;
};

struct Term {
  isl_dim_type kind;
  int position;
  long coefficient;
};

std::vector<Term> terms_of(const isl::aff& value) {
  std::vector<Term> terms;
  for (isl_dim_type kind : {isl_dim_in, isl_dim_param, isl_dim_div})
    for (int position = 0; position < isl_aff_dim(value.get(), kind); ++position)
      terms.push_back(
          {kind, position,
           checked(isl::manage(isl_aff_get_coefficient_val(value.get(), kind, position))).num_si()});
  return terms;
}

/// Nothing if one of them is not a sum of whole multiples.
std::optional<std::vector<Subscript>> first_subscripts(Nest& nest, unsigned array) {
  std::vector<Subscript> subscripts;
  for (Statement& statement : nest.statements)
    for (Access& access : statement.accesses) {
      auto add = [&](const isl::set& where, const isl::aff& value) {
        subscripts.push_back({&access, where, value});
        return isl::stat::ok();
      };
      if (access.array == array && access.subscripts.front().foreach_piece(add).is_error())
        decline_as_too_complex();
    }
  if (all_of(subscripts, [](const Subscript& s) { return holds(s.value.denominator_val().is_one()); }))
    return subscripts;
  return std::nullopt;
}

long nearest_quotient(long value, long row) {
  long quotient = (std::abs(value) + (row - 1) / 2) / row;
  return value < 0 ? -quotient : quotient;
}

isl::set leaves_row(const isl::pw_aff& column, unsigned width, const isl::pw_aff& row,
                    const isl::set& instances) {
  isl::space space = instances.space();
  isl::set outside =
      column.lt_set(constant_on(space, 0)).unite(column.add(constant_on(space, width)).gt_set(row));
  return checked(outside.intersect(instances).params().coalesce());
}

/// value = outer * row + inner, with the constant shared out so that inner starts within the row.
std::pair<isl::aff, isl::aff> split(const Subscript& subscript, long row, const isl::set& context) {
  isl::ctx isl = context.ctx();
  isl_aff* quotient = isl_aff_set_constant_si(subscript.value.copy(), 0);
  for (const Term& term : terms_of(subscript.value))
    quotient = isl_aff_set_coefficient_val(quotient, term.kind, term.position,
                                           isl::val(isl, nearest_quotient(term.coefficient, row)).release());
  isl::aff outer = checked(isl::manage(quotient));
  isl::aff inner = subscript.value.sub(outer.scale(row));

  long constant = checked(inner.constant_val()).num_si();
  long rows = nearest_quotient(constant, row);
  isl::val least =
      subscript.where.intersect(subscript.access->instances).intersect_params(context).min_val(inner);
  if (holds(least.is_int()) && std::abs(least.num_si() - constant) < row)
    rows = divideFloorSigned(least.num_si(), row);
  return {outer.add_constant(rows), inner.add_constant(-rows * row)};
}

bool is_evident(const std::vector<Subscript>& subscripts, long row) {
  return row >= evident_row && all_of(subscripts, [&](const Subscript& subscript) {
           return all_of(terms_of(subscript.value), [&](const Term& term) {
             return term.coefficient % row == 0 || std::abs(term.coefficient) <= row / 8;
           });
         });
}

bool has_several_points(const isl::set& set) {
  return !holds(isl::map::from_range(set).is_single_valued());
}

/// True for tiles, as in a[8 * t + i] with 8 * t + i < n: the elements are one run, but as rows the last is
/// short, and their box would reach past the end of the array.
bool makes_ragged(const Nest& nest, const std::vector<Subscript>& subscripts,
                  ArrayRef<std::pair<isl::aff, isl::aff>> parts) {
  auto ragged = [&] {
    isl::set run = isl::set::empty(nest.context.space().add_unnamed_tuple(1));
    isl::set rows = isl::set::empty(nest.context.space().add_unnamed_tuple(2));
    for (auto [subscript, part] : zip_equal(subscripts, parts)) {
      isl::set instances =
          subscript.access->instances.intersect(subscript.where).intersect_params(nest.context);
      run = run.unite(instances.apply(subscript.value.as_map()));
      rows = rows.unite(instances.apply(part.first.as_map().flat_range_product(part.second.as_map())));
    }
    return !holds(box_around(rows.coalesce()).is_subset(rows)) &&
           holds(box_around(run.coalesce()).is_subset(run));
  };
  return within_quota(nest.isl.get(), raggedness_quota, ragged).value_or(false);
}

/// Splits the first dimension into rows. If the subscripts cannot be proved to stay within them, the guard
/// checks it; that needs a `likely` row, and an assumption that leaves the loops something to do.
bool try_row(Nest& nest, unsigned index, const std::vector<Subscript>& subscripts, long row, bool likely) {
  Array& array = nest.arrays[index];
  std::vector<std::pair<isl::aff, isl::aff>> parts;
  isl::set allowed = nest.context;
  for (const Subscript& subscript : subscripts) {
    const Access& access = *subscript.access;
    parts.push_back(split(subscript, row, nest.context));
    isl::set outside =
        leaves_row(parts.back().second, array.rank == 1 ? access.width : 1,
                   constant_on(access.instances.space(), row), access.instances.intersect(subscript.where));
    if (holds(outside.is_disjoint(allowed)))
      continue;
    if (!likely)
      return false;
    allowed = allowed.subtract(outside.remove_divs()).coalesce();
  }
  for (const Subscript& subscript : subscripts) {
    const isl::set& instances = subscript.access->instances;
    isl::set remaining = instances.intersect_params(allowed);
    if (holds(remaining.is_empty()) != holds(instances.is_empty()) ||
        has_several_points(remaining) != has_several_points(instances))
      return false;
  }

  if (holds(allowed.is_equal(nest.context)) && makes_ragged(nest, subscripts, parts))
    return false;

  const Access* previous = nullptr;
  for (auto [subscript, part] : zip_equal(subscripts, parts)) {
    std::vector<isl::pw_aff>& list = subscript.access->subscripts;
    isl::pw_aff outer = isl::pw_aff(part.first).intersect_domain(subscript.where);
    isl::pw_aff inner = isl::pw_aff(part.second).intersect_domain(subscript.where);
    if (std::exchange(previous, subscript.access) != subscript.access) {
      list.front() = inner;
      list.insert(list.begin(), outer);
    } else {
      list[0] = list[0].union_add(outer).coalesce();
      list[1] = list[1].union_add(inner).coalesce();
    }
  }
  array.rows.insert(array.rows.begin(), constant_on(nest.context.space(), row));
  ++array.rank;
  return true;
}

/// The bytes between neighbours in the first dimension, or 0 if that depends on the parameters.
long first_stride(const Array& array) {
  long bytes = array.element_size;
  for (const isl::pw_aff& row : array.rows)
    bytes *= constant_value(row).value_or(0);
  return bytes;
}

bool recover_dimension(Nest& nest, unsigned array, const std::set<long>& declared) {
  auto subscripts = first_subscripts(nest, array);
  if (!subscripts)
    return false;
  long stride = first_stride(nest.arrays[array]);
  std::set<long> rows;
  for (const Subscript& subscript : *subscripts)
    for (const Term& term : terms_of(subscript.value))
      if (term.kind != isl_dim_param)
        rows.insert(std::abs(term.coefficient));
  for (long bytes : declared)
    if (stride > 0 && bytes % stride == 0)
      rows.insert(bytes / stride);
  return any_of(rows, [&](long row) {
    return row > 1 && try_row(nest, array, *subscripts, row,
                              declared.contains(row * stride) || is_evident(*subscripts, row));
  });
}

/// Finds the rows in an index such as (i * 9 + j) * 15 + k, whose unit is `stride` bytes.
void note_factors(const Value* index, long stride, std::set<long>& rows, unsigned depth = 0) {
  constexpr unsigned deepest = 12;
  const auto* operation = dyn_cast<Instruction>(index);
  if (!isa_and_present<BinaryOperator, CastInst>(operation) || depth > deepest || stride > INT32_MAX)
    return;
  std::uint64_t factor = 1;
  if (match(operation, m_Shl(m_Value(), m_ConstantInt(factor))))
    factor = factor < 31 ? 1ULL << factor : 0;
  else if (!match(operation, m_c_Mul(m_Value(), m_ConstantInt(factor))) && isa<BinaryOperator>(operation) &&
           !match(operation, m_AddLike(m_Value(), m_Value())) && operation->getOpcode() != Instruction::Sub)
    return;
  if (factor == 0 || factor > INT32_MAX)
    return;
  stride *= static_cast<long>(factor);
  if (factor >= shortest_written_row)
    rows.insert(stride);
  for (const Value* operand : operation->operands())
    note_factors(operand, stride, rows, depth + 1);
}

} // namespace

void note_declared_rows(const Value& address, const DataLayout& layout, bool written, std::set<long>& rows) {
  std::set<long> found;
  for (const auto* step = dyn_cast<GEPOperator>(&address); step;
       step = dyn_cast<GEPOperator>(step->getPointerOperand())) {
    SmallMapVector<Value*, APInt, 4> strides;
    APInt offset(64, 0);
    if (!step->collectOffset(layout, 64, strides, offset))
      break;
    // Subscripts count from the base pointer, so rows that start at an odd offset from it are of no use.
    std::erase_if(found, [&](long row) { return offset.getSExtValue() % row != 0; });
    for (const auto& [index, stride] : strides)
      if (stride.isStrictlyPositive()) {
        found.insert(stride.getSExtValue());
        if (written)
          note_factors(index, stride.getSExtValue(), found);
      }
  }
  rows.merge(found);
}

void recover_dimensions(Nest& nest, const DeclaredRows& declared) {
  for (const auto& [array, rows] : declared)
    while (!nest.arrays[array].strides && recover_dimension(nest, array, rows)) {
    }
}

isl::set out_of_row(const Nest& nest) {
  isl::set outside = isl::set::empty(nest.context.space());
  for (const Statement& statement : nest.statements)
    for (const Access& access : statement.accesses) {
      const Array& array = nest.arrays[access.array];
      for (unsigned d = 1; d < array.rank && !array.strides; ++d) {
        isl::pw_aff row = array.rows[d - 1].insert_domain(statement.domain.space());
        isl::set bad =
            leaves_row(access.subscripts[d], d + 1 == array.rank ? access.width : 1, row, access.instances);
        if (!holds(bad.is_disjoint(nest.context)))
          outside = outside.unite(bad).coalesce();
      }
    }
  return checked(outside);
}

} // namespace perch::compiler
