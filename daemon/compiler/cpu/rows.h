// Finds the loops that could come next, and judges them.
#pragma once

#include "daemon/compiler/cpu/scope.h"

namespace perch::compiler::cpu {

/// The rows that count one of the anchor's free axes, outermost first. Each other unit gives the axis that
/// goes with it, shifted as the dependences demand.
std::vector<Row> legal_rows(const Scope& scope);

/// The row `sign * axis + factor * base`, for the least factor that makes it legal and uniform.
std::optional<Row> skewed_row(const Scope& scope, unsigned axis, long sign, const Row& base);

/// Two legal rows add up to a legal one. It fixes the first's axes.
Row sum_of(Row first, const Row& second);

const Row* row_along(llvm::ArrayRef<Row> rows, unsigned axis);

/// True if every part moves along the row.
bool spans(const Scope& scope, const Row& row);

/// True if the anchor depends on itself along the axis, when its other axes stand still.
bool is_recurrence(const Scope& scope, unsigned axis);

/// What the anchor's accesses cost when the axis is innermost. Unit strides cost least.
unsigned stride_cost(const Scope& scope, unsigned axis);

/// The anchor's free axis that makes the best innermost loop.
unsigned best_inner(const Scope& scope);

/// True if the anchor has more to do for some values of the axis than for others.
bool is_uneven(const Scope& scope, unsigned axis);

} // namespace perch::compiler::cpu
