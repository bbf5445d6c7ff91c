#include "daemon/compiler/cpu/rows.h"

#include <isl/ilp.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr long endless = 64; // A distance from here on counts as unbounded.
constexpr long largest_skew = 4;
constexpr unsigned most_attempts = 200; // At a form for a unit, in the search for one row.

struct Distance {
  long least = 0;
  long greatest = 0;
  bool is_short() const { return least > -endless && greatest < endless; }
};

long clamped(isl_val* value) {
  isl::val bound = checked(isl::manage(value));
  if (!holds(bound.is_int()))
    return holds(bound.is_neg()) ? -endless : endless;
  return static_cast<long>(std::clamp<double>(to_double(bound), -endless, endless));
}

/// Tries the units' axes depth first, in the order in which dependences connect them to the anchor.
class Search {
public:
  explicit Search(const Scope& scope) : scope_(scope), order_{&anchor(scope)} {
    while (order_.size() < scope.parts.size()) {
      auto rank = [&](const Part& part) {
        auto joins = [&](const Edge& e) {
          return (e.from == part.unit && is_ordered(e.to)) || (e.to == part.unit && is_ordered(e.from));
        };
        return std::tuple(!is_ordered(part.unit), any_of(scope.edges, joins), part.free.size());
      };
      order_.push_back(&*std::ranges::max_element(scope.parts, {}, rank));
    }
  }

  std::optional<Row> find(unsigned axis, long sign = 1, const Row* base = nullptr, long factor = 0) {
    row_ = {.axis = axis};
    sign_ = sign;
    base_ = base;
    factor_ = factor;
    attempts_ = 0;
    return extend(0) ? std::optional(row_) : std::nullopt;
  }

private:
  bool is_ordered(unsigned unit) const {
    return any_of(order_, [&](const Part* part) { return part->unit == unit; });
  }

  Form form(const Part& part, std::optional<unsigned> axis) const {
    Form form;
    form.factors.resize(part.trips.size());
    if (base_)
      for (auto [own, other] : zip_equal(form.factors, base_->forms.at(part.unit).factors))
        own = factor_ * other;
    if (axis)
      form.factors[*axis] += sign_;
    if (axis && is_contained(part.free, *axis) && (!base_ || base_->forms.at(part.unit).axis != axis))
      form.axis = axis;
    return form;
  }

  /// The likeliest come first: short dependences, then a free axis, then the anchor's own loop.
  std::vector<Form> candidates(const Part& part) {
    if (&part == order_.front())
      return {form(part, row_.axis)};
    const Unit& unit = unit_of(scope_, part);
    unsigned loop = unit_of(scope_, *order_.front()).loops[row_.axis];
    std::multimap<std::tuple<unsigned, bool, bool, bool>, Form> ranked;
    for (unsigned axis = 0; axis <= unit.axes; ++axis) {
      bool exists = axis < unit.axes;
      Form& own = row_.forms[part.unit] = form(part, exists ? std::optional(axis) : std::nullopt);
      unsigned long_ones =
          count_if(scope_.edges, [&](const Edge& e) { return is_set(e) && !distance(e).is_short(); });
      ranked.emplace(std::tuple(long_ones, !own.axis, !exists || unit.loops[axis] != loop, axis != row_.axis),
                     own);
    }
    row_.forms.erase(part.unit);
    auto forms = make_second_range(ranked);
    return {forms.begin(), forms.end()};
  }

  bool extend(unsigned position) {
    if (position == order_.size()) {
      row_.uniform = all_of(scope_.edges, [&](const Edge& edge) { return distance(edge).is_short(); });
      row_.parallel = row_.uniform && settle_shifts(true);
      return row_.parallel || settle_shifts(false);
    }
    for (Form& form : candidates(*order_[position])) {
      row_.forms[order_[position]->unit] = std::move(form);
      if (++attempts_ <= most_attempts && settle_shifts(false) && extend(position + 1))
        return true;
    }
    row_.forms.erase(order_[position]->unit);
    return false;
  }

  bool is_set(const Edge& edge) const {
    return row_.forms.contains(edge.from) && row_.forms.contains(edge.to);
  }

  /// Without the shifts.
  Distance distance(const Edge& edge) {
    SmallVector<long, 8> factors;
    for (long factor : row_.forms.at(edge.from).factors)
      factors.push_back(-factor);
    append_range(factors, row_.forms.at(edge.to).factors);
    auto [known, is_new] = distances_.try_emplace({&edge, factors});
    if (is_new) {
      isl::set pairs = edge.pairs.wrap();
      isl::aff difference = linear(pairs.space(), factors);
      known->second = {clamped(isl_set_min_val(pairs.get(), difference.get())),
                       clamped(isl_set_max_val(pairs.get(), difference.get()))};
    }
    return known->second;
  }

  /// Bellman and Ford's search for shifts that leave no distance negative, or none but zero.
  bool settle_shifts(bool to_zero) {
    for (Form& form : make_second_range(row_.forms))
      form.shift = 0;
    for (unsigned round = 0; round <= row_.forms.size(); ++round) {
      bool changed = false;
      auto raise = [&](long& shift, long least) {
        changed |= std::exchange(shift, std::max(shift, least)) < least;
      };
      for (const Edge& edge : scope_.edges) {
        if (!is_set(edge))
          continue;
        auto [least, greatest] = distance(edge);
        if (least <= -endless)
          return false;
        raise(row_.forms[edge.to].shift, row_.forms[edge.from].shift - least);
        if (to_zero)
          raise(row_.forms[edge.from].shift, row_.forms[edge.to].shift + greatest);
      }
      if (changed)
        continue;
      long origin = row_.forms[order_.front()->unit].shift;
      for (Form& form : make_second_range(row_.forms))
        form.shift -= origin;
      return true;
    }
    return false;
  }

  const Scope& scope_;
  std::vector<const Part*> order_;
  std::map<std::pair<const Edge*, SmallVector<long, 8>>, Distance> distances_;
  Row row_;
  long sign_ = 1;
  const Row* base_ = nullptr;
  long factor_ = 0;
  unsigned attempts_ = 0;
};

/// What it costs that the axis cannot be run as vectors.
unsigned scalar_cost(const Scope& scope, unsigned axis) {
  const Part& part = anchor(scope);
  const Unit& unit = unit_of(scope, part);
  bool waits = unit.updates.empty() && is_recurrence(scope, axis);
  return (waits ? std::max(3U, unit.operations / 2) : 0) + (part.trips[axis] < 8 ? 16 : 0);
}

} // namespace

std::vector<Row> legal_rows(const Scope& scope) {
  Search search(scope);
  std::vector<Row> rows;
  for (unsigned axis : anchor(scope).free)
    if (std::optional<Row> row = search.find(axis))
      rows.push_back(std::move(*row));
  return rows;
}

std::optional<Row> skewed_row(const Scope& scope, unsigned axis, long sign, const Row& base) {
  Search search(scope);
  for (long factor = 0; factor <= largest_skew; ++factor)
    if (std::optional<Row> row = search.find(axis, sign, &base, factor))
      return row->uniform ? row : std::nullopt;
  return std::nullopt;
}

Row sum_of(Row first, const Row& second) {
  for (auto& [unit, form] : first.forms) {
    const Form& other = second.forms.at(unit);
    for (auto [factor, more] : zip_equal(form.factors, other.factors))
      factor += more;
    form.shift += other.shift;
  }
  first.parallel &= second.parallel;
  first.uniform &= second.uniform;
  return first;
}

const Row* row_along(ArrayRef<Row> rows, unsigned axis) {
  const Row* found = std::ranges::find(rows, axis, &Row::axis);
  return found == rows.end() ? nullptr : found;
}

bool spans(const Scope& scope, const Row& row) {
  return all_of(scope.parts, [&](const Part& part) { return row.forms.at(part.unit).axis.has_value(); });
}

bool is_recurrence(const Scope& scope, unsigned axis) {
  const Part& part = anchor(scope);
  return any_of(scope.edges, [&](const Edge& edge) {
    if (edge.from != part.unit || edge.to != part.unit)
      return false;
    isl::map pairs = edge.pairs.order_lt(isl::dim::in, axis, isl::dim::out, axis);
    for (unsigned other : part.free)
      if (other != axis)
        pairs = pairs.equate(isl::dim::in, other, isl::dim::out, other);
    return !holds(pairs.is_empty());
  });
}

unsigned stride_cost(const Scope& scope, unsigned axis) {
  constexpr unsigned costs[] = {0, 1, 2, 6}; // By Stride.
  const Unit& main = unit_of(scope, anchor(scope));
  unsigned cost = 0;
  for (const Part& part : scope.parts)
    if (const Unit& unit = unit_of(scope, part); unit.loops == main.loops)
      for (unsigned a : unit.used)
        // A scalar's copies are laid out to suit the loops.
        if (const Access& access = unit.accesses[a]; !scope.model->nest.arrays[access.array].scalar)
          cost += costs[static_cast<int>(unit.strides[a][axis])] * (access.writes ? 2 : 1);
  return cost;
}

unsigned best_inner(const Scope& scope) {
  std::map<unsigned, unsigned> by_cost; // The later of two equal axes stays.
  for (unsigned axis : anchor(scope).free)
    by_cost[stride_cost(scope, axis) + scalar_cost(scope, axis)] = axis;
  return by_cost.begin()->second;
}

bool is_uneven(const Scope& scope, unsigned axis) {
  const Part& part = anchor(scope);
  isl::set others = isl::manage(isl_set_eliminate(part.instances.copy(), isl_dim_set, axis, 1));
  isl::set own = part.instances;
  for (unsigned other : part.free)
    if (other != axis)
      own = isl::manage(isl_set_eliminate(own.release(), isl_dim_set, other, 1));
  return !holds(own.intersect(others).is_subset(part.instances));
}

} // namespace perch::compiler::cpu
