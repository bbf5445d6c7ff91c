#include "proto/calls.h"

#include "proto/wire.h"

namespace perch {

template <>
struct wire::Fields<StatusCall> {
  static void visit(auto& x, auto&& field) { field(1, x.fresh); }
};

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

Result<StatusCall> decode_status_call(std::string_view bytes) {
  return wire::parse<StatusCall>(bytes, "call");
}

std::string encode_compile_answer(std::string_view key, const CompileReply& reply) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  writer.add_bytes(1, key.data(), key.size());
  writer.add_message(2, encode(reply));
  return bytes;
}

} // namespace perch
