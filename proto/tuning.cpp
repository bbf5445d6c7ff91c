#include "proto/tuning.h"

#include "proto/wire.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace perch {

template <>
struct wire::Fields<Tuning> {
  static void visit(auto& x, auto&& field) {
    field(1, x.nest);
    field(2, x.route);
    field(3, x.device);
    field(4, x.size_class);
    field(5, x.parameters);
    field(6, x.choices);
    field(7, x.standing);
    field(8, x.function);
    field(9, x.default_nanoseconds);
    field(10, x.tuned_nanoseconds);
    field(11, x.created);
  }
};

template <>
struct wire::Fields<TuningChange> {
  static void visit(auto& x, auto&& field) {
    field(1, x.forget);
    field(2, x.store);
    field(3, x.key);
  }
};

template <>
struct wire::Fields<TuningReply> {
  static void visit(auto& x, auto&& field) {
    field(1, x.error);
    field(2, x.changed);
    field(3, x.artifact);
  }
};

namespace {

constexpr std::size_t longest_field = 1024;

std::string joined(std::span<const std::int64_t> numbers, char separator) {
  std::string text;
  for (const std::int64_t number : numbers)
    (text.empty() ? text : text += separator) += std::to_string(number);
  return text;
}

std::optional<std::vector<std::int64_t>> split(std::string_view text, char separator) {
  std::vector<std::int64_t> numbers;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data();; ++next) {
    const auto [stop, error] = std::from_chars(next, end, numbers.emplace_back());
    if (error != std::errc() || (stop != end && *stop != separator))
      return std::nullopt;
    if (stop == end)
      return numbers;
    next = stop;
  }
}

} // namespace

const char* name_of(TunedRoute route) {
  return route == TunedRoute::gpu ? "cuda" : "cpu";
}

const char* name_of(Standing standing) {
  return standing == Standing::won ? "won" : standing == Standing::on_trial ? "on trial" : "lost";
}

Result<> check_tuning(const Tuning& tuning) {
  if (std::max({tuning.device.size(), tuning.parameters.size(), tuning.choices.size()}) > longest_field)
    return failure("a tuning's device, parameters and choices may each have at most 1,024 bytes");
  if (tuning.nest.size() != 64 || tuning.nest.find_first_not_of("0123456789abcdef") != std::string::npos)
    return failure("a tuning's nest must be 64 hexadecimal digits");
  if (tuning.route > TunedRoute::cpu || tuning.device.empty())
    return failure("a tuning must name its route and its device");
  if (!parse_size_class(tuning.size_class))
    return failure("a tuning's size class must be powers of two, such as 1024x512");
  if (tuning.is_specialisation() && (!parse_parameters(tuning.parameters) || tuning.route != TunedRoute::cpu))
    return failure("a specialisation must be for the CPU, with parameters such as 1000,500");
  if (tuning.standing > (tuning.is_specialisation() ? Standing::lost : Standing::won))
    return failure("a tuning has an impossible standing");
  return {};
}

std::string encode(const TuningChange& change) {
  return wire::payload(change);
}

std::string encode(const TuningReply& reply) {
  return wire::payload(reply);
}

Result<TuningChange> decode_tuning_change(std::string_view bytes) {
  return wire::parse<TuningChange>(bytes, "change of tunings");
}

Result<TuningReply> decode_tuning_reply(std::string_view bytes) {
  return wire::parse<TuningReply>(bytes, "reply");
}

SizeClass size_class_of(std::span<const std::int64_t> extents) {
  std::uint64_t bytes = 0;
  for (const std::int64_t extent : extents) {
    const auto count = static_cast<std::uint64_t>(std::clamp<std::int64_t>(extent, 1, std::int64_t{1} << 62));
    // The class 1024 starts at 768, and a third more than that is 1024.
    bytes = bytes << 8 | std::bit_width(count + count / 3);
  }
  return SizeClass{bytes};
}

std::string text_of(SizeClass size_class) {
  std::vector<std::int64_t> extents;
  for (auto bytes = static_cast<std::uint64_t>(size_class); bytes != 0; bytes >>= 8)
    extents.insert(extents.begin(), std::int64_t{1} << ((bytes & 0xff) - 1));
  return joined(extents, 'x');
}

std::optional<SizeClass> parse_size_class(std::string_view text) {
  const auto extents = split(text, 'x');
  if (!extents || text_of(size_class_of(*extents)) != text)
    return std::nullopt;
  return size_class_of(*extents);
}

std::string parameters_text(std::span<const std::int64_t> values) {
  return joined(values, ',');
}

std::optional<std::vector<std::int64_t>> parse_parameters(std::string_view text) {
  return split(text, ',');
}

} // namespace perch
