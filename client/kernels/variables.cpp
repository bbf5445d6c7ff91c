#include "client/kernels/variables.h"

#include "client/guest/process.h"

#include <algorithm>

namespace perch::kernels {
namespace {

Result<> check_range(std::uint64_t offset, std::uint64_t size, std::uint64_t limit, std::string_view name,
                     const char* relation) {
  if (offset <= limit && size <= limit - offset)
    return {};
  return failure("a copy of " + std::to_string(size) + " bytes at offset " + std::to_string(offset) +
                 " goes past the end of variable " + std::string(name) + ", which " + relation +
                 std::to_string(limit) + " bytes");
}

Result<> check_early_range(std::string_view name, std::uint64_t offset, std::uint64_t size) {
  return check_range(offset, size, most_variable_bytes, name, "can have at most ");
}

} // namespace

Turnstile::Turn Variables::take_turn() {
  if (const auto lock = lock_state(); std::exchange(fork_depth_, fork_depth()) != fork_depth())
    turnstile_.forget();
  return turnstile_.enter([] {});
}

Result<std::size_t> Variables::locate(std::string_view name, std::uint64_t offset, std::uint64_t size) const {
  const Result<std::size_t> index = find_name(code_->variable_names, name, "variable");
  if (!index)
    return failure(index.error() + " (a const variable, or an unused static one, is compiled away)");
  const DeviceVariable& variable = code_->module.variables[*index];
  if (variable.device_only)
    return failure("variable " + variable.name.source +
                   " starts with addresses on the GPU, so it cannot be copied");
  return check_range(offset, size, variable.size, variable.name.source, "has ").map([&] { return *index; });
}

Variables::Value& Variables::value(std::size_t index) {
  const DeviceVariable& variable = code_->module.variables[index];
  Value& value = values_[index];
  if (value.bytes.size() != variable.size) {
    std::string bytes(variable.size, '\0');
    std::ranges::copy(variable.initial, bytes.begin());
    const auto lock = lock_state();
    value.bytes.swap(bytes);
  }
  return value;
}

Result<> Variables::adopt(const Code& code) {
  const Activity::Ticket ticket = postpone_fork();
  values_.resize(code.module.variables.size());
  code_ = &code;
  Result<> valid;
  for (const Early& early : early_) {
    // The last byte is set, and the run that it ends stands for the copy that went furthest.
    const std::size_t first =
        std::find(early.is_set.rbegin(), early.is_set.rend(), false).base() - early.is_set.begin();
    const Result<std::size_t> index = locate(early.name, first, early.bytes.size() - first);
    if (!index) {
      valid = valid ? failure("an earlier copy was invalid: " + index.error()) : valid;
      continue;
    }
    Value& target = value(*index);
    target.is_stale = true;
    for (std::size_t i = 0; i < early.bytes.size(); ++i)
      if (early.is_set[i])
        target.bytes[i] = early.bytes[i];
  }
  early_.clear();
  return valid;
}

Result<> Variables::write(std::string_view name, std::uint64_t offset, std::string_view bytes) {
  const Activity::Ticket ticket = postpone_fork();
  if (code_)
    return locate(name, offset, bytes.size()).map([&](std::size_t index) {
      Value& target = value(index);
      // A host may set the same constants before every launch.
      if (std::string_view(target.bytes).substr(offset, bytes.size()) == bytes)
        return;
      target.is_stale = true;
      bytes.copy(target.bytes.data() + offset, bytes.size());
    });

  if (Result<> fits = check_early_range(name, offset, bytes.size()); !fits || bytes.empty())
    return fits;
  const auto known = std::ranges::find(early_, name, &Early::name);
  if (known == early_.end())
    early_.push_back({std::string(name)});
  else
    early_.splice(early_.end(), early_, known);
  Early& early = early_.back();
  if (const std::size_t end = offset + bytes.size(); end > early.bytes.size()) {
    early.is_set.reserve(end); // So that both grow, or neither.
    early.bytes.resize(end);
    early.is_set.resize(end);
  }
  bytes.copy(early.bytes.data() + offset, bytes.size());
  std::fill_n(early.is_set.begin() + offset, bytes.size(), true);
  return {};
}

Result<bool> Variables::read(std::string_view name, std::uint64_t offset, std::span<char> bytes) {
  if (code_)
    return locate(name, offset, bytes.size()).map([&](std::size_t index) {
      value(index).bytes.copy(bytes.data(), bytes.size(), offset);
      return true;
    });

  return check_early_range(name, offset, bytes.size()).map([&] {
    const auto early = std::ranges::find(early_, name, &Early::name);
    if (early == early_.end() || offset + bytes.size() > early->bytes.size())
      return bytes.empty();
    const auto first = early->is_set.begin() + offset;
    if (std::find(first, first + bytes.size(), false) != first + bytes.size())
      return false;
    early->bytes.copy(bytes.data(), bytes.size(), offset);
    return true;
  });
}

} // namespace perch::kernels
