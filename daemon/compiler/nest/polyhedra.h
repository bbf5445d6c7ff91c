// What isl's C++ bindings lack.
//
// A failed isl call gives null, and null spreads. Asking a null object a question aborts, so every question
// goes through `holds`, `count` or `checked`, which decline the nest instead.
#pragma once

#include "daemon/compiler/nest/quota.h"

#include <isl/isl-noexceptions.h>
#include <isl/options.h>

#include <optional>
#include <string>
#include <vector>

namespace perch::compiler {

[[noreturn]] void decline_as_too_complex();

bool holds(const isl::boolean& answer);
unsigned count(const isl::size& size);

template <typename Object>
Object checked(const Object& object) {
  if (object.is_null())
    decline_as_too_complex();
  return object;
}

/// {"h", 2} gives the identifier h2.
isl::id numbered(isl::ctx context, const std::string& prefix, unsigned number);

std::vector<isl::set> pieces_of(const isl::set& set);
std::vector<isl::map> maps_of(const isl::union_map& relation);

/// The part of `relation` that starts in `domain`, if there is one. All of it must lead into one space.
std::optional<isl::map> map_from(const isl::union_map& relation, const isl::set& domain);

/// An integer, rounded. Polly's build of isl_val_get_d is wrong from 2^32 on.
double to_double(const isl::val& integer);

/// The value of a function that is the same everywhere.
std::optional<long> constant_value(const isl::pw_aff& function);

isl::pw_aff constant_on(const isl::space& domain, long value);
isl::pw_aff variable_on(const isl::space& domain, unsigned position);

/// Turns the first `dimensions` of a set into the parameters prefix0, prefix1, and so on.
/// { [a, b] : a < b }, 1, "h" gives [h0] -> { [b] : h0 < b }.
isl::set bind_leading(const isl::set& set, unsigned dimensions, const std::string& prefix);

/// Keeps only the dimensions from `first` to `first + dimensions`.
isl::set keep_dimensions(const isl::set& set, unsigned first, unsigned dimensions);

/// The smallest box around the set, for each value of the parameters.
/// [n] -> { [i, j] : 0 <= j < i < n } gives [n] -> { [i, j] : 0 < i < n and 0 <= j < n - 1 }.
isl::set box_around(const isl::set& set);

/// The least and greatest value of a dimension, over all values of the parameters. Infinite if unbounded.
std::pair<double, double> range_of(const isl::set& set, unsigned dimension);

std::string text(const isl::val& value);
std::string text(const isl::set& set);
std::string text(const isl::map& map);
std::string text(const isl::union_map& map);
std::string text(const isl::pw_aff& function);
std::string text(const isl::schedule& schedule);

} // namespace perch::compiler
