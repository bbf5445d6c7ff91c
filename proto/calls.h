// The messages of service.proto that wrap a request or a reply. The daemon reads and writes them here, since
// going through libprotobuf would copy and parse each module and artifact twice more.
#pragma once

#include "proto/request.h"

namespace perch {

struct CompileCall {
  CompileRequest request;
  std::string client;
};

Result<CompileCall> decode_compile_call(std::string_view bytes);

/// A CompileAnswer is these bytes, and then the reply's artifact.
std::string encode_answer_head(std::string_view key, const CompileReply& reply);

} // namespace perch
