#include "tests/sim/ptx/scope.h"

#include <charconv>

namespace perch::sim {
namespace {

std::optional<Operand> special_register(std::string_view name) {
  static constexpr struct {
    std::string_view name;
    Operand operand;
    bool has_axes;
  } specials[] = {
      {"%tid", {tid, Bank::warp_specials}, true},
      {"%ntid", {ntid, Bank::block_specials}, true},
      {"%ctaid", {ctaid, Bank::block_specials}, true},
      {"%nctaid", {nctaid, Bank::block_specials}, true},
      {"%dynamic_smem_size", {dynamic_smem_size, Bank::block_specials}},
      {"%laneid", {laneid, Bank::warp_specials}},
      {"%warpid", {warpid, Bank::warp_specials}},
      {"%lanemask_eq", {lanemask_eq, Bank::warp_specials}},
      {"%lanemask_lt", {lanemask_lt, Bank::warp_specials}},
      {"%lanemask_le", {lanemask_le, Bank::warp_specials}},
      {"%lanemask_gt", {lanemask_gt, Bank::warp_specials}},
      {"%lanemask_ge", {lanemask_ge, Bank::warp_specials}},
  };
  const bool has_axis = name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z");
  const uint32_t axis = has_axis ? name.back() - 'x' : 0;
  for (const auto& special : specials)
    if (special.has_axes == has_axis && special.name == name.substr(0, name.size() - (has_axis ? 2 : 0)))
      return Operand{special.operand.index + axis, special.operand.bank};
  return std::nullopt;
}

std::optional<Term> find_here(const Scope& scope, std::string_view name) {
  if (const auto found = scope.names.find(name); found != scope.names.end())
    return found->second;

  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const auto range = scope.ranges.find(name.substr(0, digits));
  uint32_t number = 0;
  if (range == scope.ranges.end() ||
      std::from_chars(name.data() + digits, name.data() + name.size(), number).ec != std::errc() ||
      number >= range->second.count)
    return std::nullopt;
  Term term = range->second.first;
  term.operand.index += number;
  return term;
}

} // namespace

Term Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope; scope = scope->parent)
    if (auto term = find_here(*scope, name)) {
      term->name = name;
      return *term;
    }
  if (const auto special = special_register(name))
    return {.is = Term::Is::reg, .operand = *special, .size = 4, .name = name};
  if (name == "_")
    return {.is = Term::Is::reg, .operand = {sink_register, Bank::registers}, .name = name};
  if (name == "WARP_SZ")
    return {.is = Term::Is::number, .number = {.bits = warp_size}, .name = name};
  return {.name = name};
}

} // namespace perch::sim
