// The messages of service.proto that wrap a request or a reply. The daemon reads and writes them here, since
// going through libprotobuf would copy and parse each module and artifact twice more.
#pragma once

#include "proto/request.h"

namespace perch {

struct CompileCall {
  CompileRequest request;
  std::string client;
};

struct StatusCall {
  bool fresh = false;
};

Result<CompileCall> decode_compile_call(std::string_view bytes);
Result<StatusCall> decode_status_call(std::string_view bytes);
std::string encode_compile_answer(std::string_view key, const CompileReply& reply);

} // namespace perch
