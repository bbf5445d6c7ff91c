#include "proto/part.h"

#include "proto/wire.h"

#include <cstring>

namespace perch {
namespace {

/// No protobuf message starts with this, so no reply does.
constexpr char mark = '\0';

} // namespace

template <>
struct wire::Fields<PartMessage> {
  static void visit(auto& x, auto&& field) {
    field(1, x.kind);
    field(2, x.key);
    field(3, x.bytes);
  }
};

std::string encode(const PartMessage& message) {
  return mark + wire::payload(message);
}

std::optional<PartMessage> take_part_message(std::string& output) {
  std::uint64_t length = 0;
  if (output.size() <= sizeof length || output[sizeof length] != mark)
    return std::nullopt;
  std::memcpy(&length, output.data(), sizeof length);
  if (length == 0 || length > output.size() - sizeof length)
    return std::nullopt;
  Result<PartMessage> message =
      wire::parse<PartMessage>(std::string_view(output).substr(sizeof length + 1, length - 1), "message");
  if (!message)
    return std::nullopt;
  output.erase(0, sizeof length + length);
  return std::move(*message);
}

} // namespace perch
