#include "daemon/rpc/connection.h"

#include "daemon/rpc/tokens.h"
#include "proto/service.grpc.pb.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>

namespace perch::rpc {
namespace {

constexpr std::chrono::seconds clear_limit{300};
constexpr std::chrono::milliseconds no_limit{0};

/// gRPC's text is a chain of causes, of which the last says most.
std::string why_unreachable(const std::string& message) {
  if (message.find("handshake") != std::string::npos || message.find("peer certificate") != std::string::npos)
    return "failed the TLS handshake; check that it uses TLS, and that its certificate is for that host and"
           " from an authority in PERCH_TLS_CA";
  if (message.find("Connection refused") != std::string::npos)
    return "refused the connection";
  if (message.find("Socket closed") != std::string::npos ||
      message.find("reset by peer") != std::string::npos || message.find("Broken pipe") != std::string::npos)
    return "closed the connection; check whether it wants tls:// or tcp://, and any client certificate";
  return "cannot be reached: " + message.substr(0, 300);
}

tl::unexpected<CallError> error_of(const grpc::Status& status) {
  const std::string& message = status.error_message();
  switch (status.error_code()) {
  case grpc::DEADLINE_EXCEEDED:
    return tl::unexpected(CallError{false, "does not answer"});
  case grpc::UNAVAILABLE:
    if (message.starts_with("failed to connect") || message.starts_with("DNS resolution"))
      return tl::unexpected(CallError{false, why_unreachable(message)});
    [[fallthrough]];
  case grpc::CANCELLED:
    return tl::unexpected(CallError{true, "closed the connection"});
  case grpc::UNIMPLEMENTED:
    return tl::unexpected(CallError{false, "does not know the call; it is of an earlier version", true});
  default:
    return tl::unexpected(CallError{false, "refused the call: " + message});
  }
}

template <typename T>
CallResult<T> as_call_result(Result<T> decoded) {
  if (!decoded)
    return tl::unexpected(CallError{false, "gave a bad answer: " + decoded.error()});
  return std::move(*decoded);
}

grpc::ChannelArguments common_arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // A compile has no deadline here, since the limit is the daemon's. Pings show that the daemon still runs.
  const int interval_ms = std::chrono::milliseconds(answer_limit).count();
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, interval_ms / 2);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, interval_ms);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

std::shared_ptr<grpc::Channel> channel_to(const Remote& remote) {
  grpc::ChannelArguments arguments = common_arguments();
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);                 // Whatever https_proxy says.
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1); // Nor may DNS configure the channel.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);         // A shared one remembers its back-off.
  const Endpoint& endpoint = remote.endpoint;
  // A plain channel has nothing but its address to say whom it reaches, so "localhost" goes to no resolver.
  const HostAndPort literal{endpoint.literal(), endpoint.port};
  const bool resolves = endpoint.tls ? literal.host != endpoint.host : literal.host.empty();
  const std::string target = resolves                          ? "dns:///" + endpoint.text()
                             : literal.text().starts_with('[') ? "ipv6:" + literal.text()
                                                               : "ipv4:" + literal.text();
  return grpc::CreateCustomChannel(
      target,
      endpoint.tls ? grpc::SslCredentials({remote.authorities, remote.identity.key, remote.identity.chain})
                   : grpc::InsecureChannelCredentials(),
      arguments);
}

} // namespace

struct Connection::Stub {
  std::unique_ptr<v1::Perch::Stub> calls;
  std::string token;

  /// Every call needs this.
  void prepare(grpc::ClientContext& context, std::chrono::milliseconds limit) const {
    if (limit != no_limit)
      context.set_deadline(std::chrono::system_clock::now() + limit);
    if (!token.empty())
      context.AddMetadata(std::string(token_header), std::string(token_prefix) + token);
  }
};

Connection::Connection(Descriptor socket)
    : stub_(std::make_unique<Stub>(v1::Perch::NewStub(
          grpc::CreateCustomInsecureChannelFromFd("perchd", socket.release(), common_arguments())))) {}

Connection::Connection(const Remote& remote)
    : stub_(std::make_unique<Stub>(v1::Perch::NewStub(channel_to(remote)), remote.token)) {}

Connection::~Connection() = default;

void Connection::close() {
  stub_.reset();
}

CallResult<KeyedReply> Connection::compile(const CompileRequest& request, const Errand& errand) {
  v1::CompileCall call;
  call.mutable_request()->ParseFromString(encode(request));
  call.set_client(errand.client);
  grpc::CompletionQueue events;
  grpc::ClientContext context;
  stub_->prepare(context, no_limit);
  if (!errand.request_id.empty())
    context.AddMetadata("x-request-id", errand.request_id);

  v1::CompileAnswer answer;
  grpc::Status status;
  bool queued = false;
  bool ended = false;
  bool abandoned = false;
  const auto pending = stub_->calls->AsyncCompile(&context, call, &events);
  pending->ReadInitialMetadata(&queued);
  pending->Finish(&answer, &status, &ended);
  while (!queued || !ended) {
    void* flag = nullptr;
    bool ok = false;
    const auto soon = std::chrono::system_clock::now() + std::chrono::milliseconds(100);
    if (events.AsyncNext(&flag, &ok, soon) == grpc::CompletionQueue::GOT_EVENT)
      *static_cast<bool*>(flag) = true;
    else if (!abandoned && errand.keep_waiting && !errand.keep_waiting(queued)) {
      abandoned = true;
      context.TryCancel();
    }
  }
  if (!status.ok())
    return abandoned ? tl::unexpected(CallError{.message = "was left", .abandoned = true}) : error_of(status);
  CallResult<CompileReply> reply = as_call_result(decode_reply(answer.reply().SerializeAsString()));
  if (!reply)
    return tl::unexpected(reply.error());
  return KeyedReply{answer.key(), std::move(*reply)};
}

CallResult<DaemonStatus> Connection::status(std::chrono::milliseconds patience) {
  v1::DaemonStatus answer;
  grpc::ClientContext context;
  stub_->prepare(context, patience);
  if (const grpc::Status status = stub_->calls->GetStatus(&context, {}, &answer); !status.ok())
    return error_of(status);
  return as_call_result(decode_status(answer.SerializeAsString()));
}

CallResult<> Connection::stop() {
  v1::StopAnswer answer;
  grpc::ClientContext context;
  stub_->prepare(context, answer_limit);
  if (const grpc::Status status = stub_->calls->Stop(&context, {}, &answer); !status.ok())
    return error_of(status);
  return {};
}

CallResult<ControlReply> Connection::clear_cache() {
  v1::ClearCacheAnswer answer;
  grpc::ClientContext context;
  stub_->prepare(context, clear_limit);
  if (const grpc::Status status = stub_->calls->ClearCache(&context, {}, &answer); !status.ok())
    return error_of(status);
  if (!answer.error().empty())
    return tl::unexpected(CallError{false, "could not clear the cache: " + answer.error()});
  return ControlReply{.removed = answer.removed(), .removed_parts = answer.removed_parts()};
}

CallResult<CacheChange> Connection::import_records(const ImportCall& records) {
  v1::ImportCall call;
  call.ParseFromString(encode(records));
  v1::CacheChange answer;
  grpc::ClientContext context;
  stub_->prepare(context, no_limit);
  if (const grpc::Status status = stub_->calls->ImportRecords(&context, call, &answer); !status.ok())
    return error_of(status);
  return as_call_result(decode_cache_change(answer.SerializeAsString()));
}

CallResult<CacheChange> Connection::repair_cache() {
  v1::CacheChange answer;
  grpc::ClientContext context;
  stub_->prepare(context, no_limit);
  if (const grpc::Status status = stub_->calls->RepairCache(&context, {}, &answer); !status.ok())
    return error_of(status);
  return as_call_result(decode_cache_change(answer.SerializeAsString()));
}

CallResult<TuningReply> Connection::change_tunings(const TuningChange& change) {
  v1::TuningChange call;
  call.ParseFromString(encode(change));
  v1::TuningReply answer;
  grpc::ClientContext context;
  stub_->prepare(context, no_limit);
  if (const grpc::Status status = stub_->calls->ChangeTunings(&context, call, &answer); !status.ok())
    return error_of(status);
  return as_call_result(decode_tuning_reply(answer.SerializeAsString()));
}

} // namespace perch::rpc
