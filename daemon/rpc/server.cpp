#include "daemon/rpc/server.h"

#include "proto/service.grpc.pb.h"

#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

namespace perch::rpc {
namespace {

const grpc::Status exiting(grpc::UNAVAILABLE, "perchd is exiting");

/// The generated messages and the plain structs have the same encoding, which is how one becomes the other.
class Handlers final : public v1::Perch::Service {
public:
  explicit Handlers(perch::Service& service) : service_(service) {}

  grpc::Status Compile(grpc::ServerContext*, const v1::CompileCall* call,
                       v1::CompileAnswer* answer) override {
    const Result<CompileRequest> request = decode_request(call->request().SerializeAsString());
    if (!request)
      return {grpc::INVALID_ARGUMENT, request.error()};
    const Key key = compute_key(request->module, request->options);
    const std::optional<CompileReply> reply = service_.compile(key, *request);
    if (!reply)
      return exiting;
    answer->set_key(key);
    answer->mutable_reply()->ParseFromString(encode(*reply));
    return grpc::Status::OK;
  }

  grpc::Status GetStatus(grpc::ServerContext*, const v1::GetStatusCall*, v1::DaemonStatus* answer) override {
    answer->ParseFromString(encode(service_.status()));
    return grpc::Status::OK;
  }

  grpc::Status Stop(grpc::ServerContext*, const v1::StopCall*, v1::StopAnswer*) override {
    service_.close();
    return grpc::Status::OK;
  }

  grpc::Status ClearCache(grpc::ServerContext*, const v1::ClearCacheCall*,
                          v1::ClearCacheAnswer* answer) override {
    if (const Result<Cleared> removed = service_.cache().clear()) {
      answer->set_removed(removed->artifacts);
      answer->set_removed_parts(removed->parts);
    } else {
      answer->set_error(removed.error());
    }
    return grpc::Status::OK;
  }

  grpc::Status ChangeTunings(grpc::ServerContext*, const v1::TuningChange* call,
                             v1::TuningReply* answer) override {
    const Result<TuningChange> change = decode_tuning_change(call->SerializeAsString());
    if (!change)
      return {grpc::INVALID_ARGUMENT, change.error()};
    const std::optional<TuningReply> reply = service_.change_tunings(*change);
    if (!reply)
      return exiting;
    answer->ParseFromString(encode(*reply));
    return grpc::Status::OK;
  }

private:
  perch::Service& service_;
};

} // namespace

struct Server::Parts {
  explicit Parts(Service& service) : handlers(service) {}
  Handlers handlers;
  std::unique_ptr<grpc::Server> server;
};

Server::Server(Service& service) : parts_(std::make_unique<Parts>(service)) {
  grpc::ServerBuilder builder;
  builder.RegisterService(&parts_->handlers);
  builder.SetMaxReceiveMessageSize(largest_module + (16 << 20));
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0); // Callers ping while they wait.
  parts_->server = builder.BuildAndStart();
}

Server::~Server() {
  parts_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
}

void Server::adopt(Descriptor connection) {
  grpc::AddInsecureChannelFromFd(parts_->server.get(), connection.release());
}

} // namespace perch::rpc
