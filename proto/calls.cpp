#include "proto/calls.h"

#include "proto/wire.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace perch {

Result<CompileCall> decode_compile_call(std::string_view bytes) {
  std::string_view request;
  std::string_view client;
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      if (reader.tag() > 2) {
        reader.skip();
        continue;
      }
      wire::expect(reader, protozero::pbf_wire_type::length_delimited);
      std::string_view& field = reader.tag() == 1 ? request : client;
      const protozero::data_view view = reader.get_view();
      field = {view.data(), view.size()};
    }
  } catch (const protozero::exception&) {
    return failure("the call is malformed");
  }
  return decode_request(request).map(
      [&](CompileRequest&& decoded) { return CompileCall{std::move(decoded), std::string(client)}; });
}

std::string encode_answer_head(std::string_view key, const CompileReply& reply) {
  const auto opening = [](protozero::pbf_tag_type tag, std::uint64_t length) {
    std::string bytes;
    protozero::add_varint_to_buffer(
        &bytes, tag << 3 | static_cast<unsigned>(protozero::pbf_wire_type::length_delimited));
    protozero::add_varint_to_buffer(&bytes, length);
    return bytes;
  };
  const auto& [status, artifact, error, compile_microseconds, reason] = reply; // So that none is left out.
  const std::string rest =
      encode(CompileReply{status, {}, error, compile_microseconds, reason}) + opening(2, artifact.size());
  return opening(1, key.size()) + std::string(key) + opening(2, rest.size() + artifact.size()) + rest;
}

} // namespace perch
