#include "proto/request.h"

#include "proto/wire.h"

namespace perch {

template <>
struct wire::Fields<CompileOptions> {
  static void visit(auto& x, auto&& field) {
    field(1, x.entry_points);
    field(2, x.cpu_level);
    field(3, x.cache_class);
    field(4, x.gpu_arch);
    field(5, x.libdevice);
    field(6, x.force);
    field(7, x.exact_math);
    field(8, x.keep_host_ir);
    field(9, x.reassociate);
    field(10, x.choices);
    field(11, x.schedules);
    field(12, x.keep_jscop);
    field(13, x.embed);
    field(14, x.tunings);
  }
};

template <>
struct wire::Fields<CompileRequest> {
  static void visit(auto& x, auto&& field) {
    field(1, x.module);
    field(2, x.options);
    field(3, x.prefetch);
  }
};

template <>
struct wire::Fields<CompileReply> {
  static void visit(auto& x, auto&& field) {
    field(1, x.status);
    field(2, x.artifact);
    field(3, x.error);
    field(4, x.compile_microseconds);
    field(5, x.reason);
  }
};

Result<> check_consistent(const CompileOptions& options) {
  if (options.exact_math && options.reassociate)
    return failure(
        "exact-math forbids the changes in rounding that reassociate allows; set only one of them");
  return {};
}

std::string encode(const CompileRequest& request) {
  return wire::payload(request);
}

std::string encode(const CompileReply& reply) {
  return wire::payload(reply);
}

Result<CompileRequest> decode_request(std::string_view bytes) {
  return wire::parse<CompileRequest>(bytes, "request");
}

Result<CompileReply> decode_reply(std::string_view bytes) {
  Result<CompileReply> reply = wire::parse<CompileReply>(bytes, "reply");
  if (reply && reply->status > CompileStatus::unavailable)
    return failure("the reply has an unknown status");
  return reply;
}

} // namespace perch
