#include "daemon/compiler/map/affine.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include <numeric>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr double largest_number = 0x1p20;
constexpr unsigned longest_vector = 4;

std::optional<long> small_integer(const isl::val& value) {
  if (!holds(value.is_int()) || std::abs(to_double(value)) > largest_number)
    return std::nullopt;
  return value.num_si();
}

} // namespace

long Affine::at(ArrayRef<long> values) const {
  return std::inner_product(factors.begin(), factors.end(), values.begin(), constant);
}

long Affine::multiple(ArrayRef<long> multiples) const {
  long common = 0;
  for (auto [factor, own] : zip_equal(factors, multiples))
    common = std::gcd(common, factor * own);
  return common;
}

void Affine::add(const Affine& other, long times) {
  for (auto [factor, more] : zip_equal(factors, other.factors))
    factor += more * times;
  constant += other.constant * times;
}

std::optional<Affine> affine_of(const isl::pw_aff& function, unsigned parameters) {
  if (count(function.n_piece()) != 1)
    return std::nullopt;
  isl::aff piece;
  holds(!function
             .foreach_piece([&](const isl::set&, const isl::aff& own) {
               piece = own;
               return isl::stat::ok();
             })
             .is_error());
  if (holds(piece.involves_locals()))
    return std::nullopt;

  bool small = true;
  auto number = [&](const isl::val& value) {
    std::optional<long> integer = small_integer(value);
    small &= integer.has_value();
    return integer.value_or(0);
  };
  auto factor = [&](isl_dim_type type, int position) {
    return position < 0 ? 0 : number(isl::manage(isl_aff_get_coefficient_val(piece.get(), type, position)));
  };
  Affine affine{.constant = number(piece.constant_val())};
  for (unsigned p = 0; p < parameters; ++p)
    affine.factors.push_back(
        factor(isl_dim_param,
               isl_aff_find_dim_by_name(piece.get(), isl_dim_param, ("p" + std::to_string(p)).c_str())));
  for (unsigned d = 0; d < count(function.dim(isl::dim::in)); ++d)
    affine.factors.push_back(factor(isl_dim_in, static_cast<int>(d)));
  return small ? std::optional(affine) : std::nullopt;
}

bool is_polyhedron(const isl::set& set) {
  return count(set.n_basic_set()) == 1 && !holds(set.involves_locals());
}

std::vector<Run> runs_over(const std::set<long>& offsets, long multiple, unsigned longest) {
  std::vector<Run> runs;
  for (long offset : offsets) {
    if (!runs.empty() && offset < runs.back().first + runs.back().length)
      continue;
    auto fits = [&](long length) {
      return multiple % length == 0 && offset % length == 0 &&
             all_of(seq(length), [&](long i) { return offsets.contains(offset + i); });
    };
    unsigned length = longest;
    while (length > 1 && !fits(length))
      length /= 2;
    runs.push_back({offset, length});
  }
  return runs;
}

unsigned vector_length(unsigned element_size) {
  return std::has_single_bit(element_size) ? std::clamp(widest_access / element_size, 1U, longest_vector) : 1;
}

std::vector<Numbers> all_below(ArrayRef<long> sizes) {
  std::vector<Numbers> all(1);
  for (long size : sizes) {
    std::vector<Numbers> longer;
    for (const Numbers& start : all)
      for (long last = 0; last < size; ++last)
        longer.emplace_back(start).push_back(last);
    all = std::move(longer);
  }
  return all;
}

} // namespace perch::compiler
