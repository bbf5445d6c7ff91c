#include "daemon/rpc/connection.h"

#include "proto/service.grpc.pb.h"

#include <grpcpp/create_channel_posix.h>

namespace perch::rpc {
namespace {

constexpr std::chrono::seconds answer_limit{10};
constexpr std::chrono::seconds clear_limit{300};

tl::unexpected<CallError> error_of(const grpc::Status& status) {
  switch (status.error_code()) {
  case grpc::DEADLINE_EXCEEDED:
    return tl::unexpected(CallError{false, "does not answer"});
  case grpc::UNAVAILABLE:
  case grpc::CANCELLED:
    return tl::unexpected(CallError{true, "closed the connection"});
  case grpc::UNIMPLEMENTED:
    return tl::unexpected(CallError{false, "does not know the call; it is of an earlier version", true});
  default:
    return tl::unexpected(CallError{false, "refused the call: " + status.error_message()});
  }
}

template <typename T>
CallResult<T> as_call_result(Result<T> decoded) {
  if (!decoded)
    return tl::unexpected(CallError{false, "gave a bad answer: " + decoded.error()});
  return std::move(*decoded);
}

void limit(grpc::ClientContext& context, std::chrono::seconds time) {
  context.set_deadline(std::chrono::system_clock::now() + time);
}

} // namespace

struct Connection::Stub {
  std::unique_ptr<v1::Perch::Stub> calls;
};

Connection::Connection(Descriptor socket) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // A compile has no deadline here, since the limit is the daemon's. Pings show that the daemon still runs.
  const int interval_ms = std::chrono::milliseconds(answer_limit).count();
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, interval_ms / 2);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, interval_ms);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  stub_ = std::make_unique<Stub>(
      v1::Perch::NewStub(grpc::CreateCustomInsecureChannelFromFd("perchd", socket.release(), arguments)));
}

Connection::~Connection() = default;

void Connection::close() {
  stub_.reset();
}

CallResult<KeyedReply> Connection::compile(const CompileRequest& request) {
  v1::CompileCall call;
  call.mutable_request()->ParseFromString(encode(request));
  v1::CompileAnswer answer;
  grpc::ClientContext context;
  if (const grpc::Status status = stub_->calls->Compile(&context, call, &answer); !status.ok())
    return error_of(status);
  CallResult<CompileReply> reply = as_call_result(decode_reply(answer.reply().SerializeAsString()));
  if (!reply)
    return tl::unexpected(reply.error());
  return KeyedReply{answer.key(), std::move(*reply)};
}

CallResult<DaemonStatus> Connection::status() {
  v1::DaemonStatus answer;
  grpc::ClientContext context;
  limit(context, answer_limit);
  if (const grpc::Status status = stub_->calls->GetStatus(&context, {}, &answer); !status.ok())
    return error_of(status);
  return as_call_result(decode_status(answer.SerializeAsString()));
}

CallResult<> Connection::stop() {
  v1::StopAnswer answer;
  grpc::ClientContext context;
  limit(context, answer_limit);
  if (const grpc::Status status = stub_->calls->Stop(&context, {}, &answer); !status.ok())
    return error_of(status);
  return {};
}

CallResult<ControlReply> Connection::clear_cache() {
  v1::ClearCacheAnswer answer;
  grpc::ClientContext context;
  limit(context, clear_limit);
  if (const grpc::Status status = stub_->calls->ClearCache(&context, {}, &answer); !status.ok())
    return error_of(status);
  if (!answer.error().empty())
    return tl::unexpected(CallError{false, "could not clear the cache: " + answer.error()});
  return ControlReply{.removed = answer.removed(), .removed_parts = answer.removed_parts()};
}

CallResult<TuningReply> Connection::change_tunings(const TuningChange& change) {
  v1::TuningChange call;
  call.ParseFromString(encode(change));
  v1::TuningReply answer;
  grpc::ClientContext context;
  if (const grpc::Status status = stub_->calls->ChangeTunings(&context, call, &answer); !status.ok())
    return error_of(status);
  return as_call_result(decode_tuning_reply(answer.SerializeAsString()));
}

} // namespace perch::rpc
