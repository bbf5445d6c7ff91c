#include "daemon/config/setting.h"

#include "support/environment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

namespace perch::config {
namespace {

using Kind = Setting::Kind;

/// `parse` gives no value for text that is not `wanted`.
Setting single(std::string name, std::string help, Kind kind, std::string wanted, auto& value,
               const auto& parse) {
  const auto assign = [&value, parse, wanted = std::move(wanted)](const std::vector<std::string>& values) {
    const auto parsed = parse(values.front());
    if (!parsed)
      return Result<>(failure(fmt::format("{}, not '{}'", wanted, values.front())));
    value = *parsed;
    return Result<>();
  };
  return {std::move(name), std::move(help), kind, assign};
}

/// Takes a number that is not negative from the start of `text`.
std::optional<double> take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  text.remove_prefix(end - text.data());
  return error == std::errc() && value >= 0 ? std::optional(value) : std::nullopt;
}

std::optional<double> number_between(std::string_view text, double lowest, double highest) {
  const std::optional<double> value = take_number(text);
  return value && text.empty() && *value >= lowest && *value <= highest ? value : std::nullopt;
}

template <typename T>
Setting whole_number(std::string name, T& value, T lowest, T highest, T unit, std::string help) {
  return single(std::move(name), std::move(help), Kind::number,
                fmt::format("a number from {} to {}", lowest, highest), value, [=](std::string_view text) {
                  const std::optional<double> found = number_between(text, lowest, highest);
                  return found && *found == std::floor(*found) ? std::optional(static_cast<T>(*found) * unit)
                                                               : std::nullopt;
                });
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  std::optional<double> bytes = take_number(text);
  std::string unit(text.substr(text.starts_with(' ') ? 1 : 0));
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  if (const std::size_t power = std::string_view("KMGT").find(unit[0]); bytes && power != std::string::npos) {
    *bytes *= std::pow(1024, power + 1);
    unit.erase(0, unit.substr(1) == "IB" ? 2 : 1);
  }
  if (!bytes || *bytes >= 0x1p63 || !(unit.empty() || unit == "B"))
    return std::nullopt;
  if (*bytes > 0 && *bytes < (1 << 20)) // Its unit was probably forgotten, and it would empty a cache.
    return std::nullopt;
  return static_cast<std::uint64_t>(*bytes);
}

} // namespace

std::string Setting::variable() const {
  std::string result = "PERCH_";
  for (const unsigned char c : name)
    result += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return result;
}

Setting number(std::string name, unsigned& value, unsigned lowest, unsigned highest, std::string help) {
  return whole_number(std::move(name), value, lowest, highest, 1U, std::move(help));
}

Setting number(std::string name, std::size_t& value, std::size_t lowest, std::size_t highest,
               std::string help) {
  return whole_number<std::size_t>(std::move(name), value, lowest, highest, 1, std::move(help));
}

Setting mebibytes(std::string name, std::uint64_t& bytes, unsigned highest, std::string help) {
  return whole_number<std::uint64_t>(std::move(name), bytes, 0, highest, 1 << 20, std::move(help));
}

Setting seconds(std::string name, std::chrono::milliseconds& value, unsigned highest, std::string help) {
  using namespace std::chrono;
  return single(std::move(name), std::move(help), Kind::number, fmt::format("a number from 0 to {}", highest),
                value, [=](std::string_view text) {
                  const std::optional<double> found = number_between(text, 0, highest);
                  return found ? std::optional(ceil<milliseconds>(duration<double>(*found))) : std::nullopt;
                });
}

Setting size(std::string name, std::uint64_t& bytes, std::string help) {
  return single(std::move(name), std::move(help), Kind::size,
                "0, or a size of at least 1M, such as 500M or 5G", bytes, parse_size);
}

Setting toggle(std::string name, bool& value, std::string help) {
  return single(std::move(name), std::move(help), Kind::toggle, "true or false", value, parse_switch);
}

Setting text(std::string name, std::string& value, std::string help) {
  return single(std::move(name), std::move(help), Kind::text, "text", value,
                [](const std::string& given) { return std::optional(given); });
}

Setting choice(std::string name, std::string& value, std::vector<std::string> choices, std::string help) {
  std::string wanted = fmt::format("one of {}", fmt::join(choices, ", "));
  return single(std::move(name), std::move(help), Kind::text, std::move(wanted), value,
                [choices = std::move(choices)](const std::string& given) {
                  return std::ranges::count(choices, given) ? std::optional(given) : std::nullopt;
                });
}

Setting list(std::string name, std::vector<std::string>& values, std::string help) {
  return {std::move(name), std::move(help), Kind::list, [&values](const std::vector<std::string>& given) {
            values = given;
            return Result<>();
          }};
}

Setting path(std::string name, std::string& value, std::string help) {
  Setting setting = text(std::move(name), value, std::move(help));
  setting.kind = Kind::path;
  return setting;
}

Setting checked(Setting setting, std::function<Result<>(const std::string&)> check) {
  setting.assign = [check = std::move(check),
                    assign = setting.assign](const std::vector<std::string>& values) {
    for (const std::string& value : values)
      if (Result<> good = check(value); !good)
        return good;
    return assign(values);
  };
  return setting;
}

} // namespace perch::config
