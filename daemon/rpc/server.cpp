#include "daemon/rpc/server.h"

#include "daemon/log.h"
#include "daemon/rpc/answers.h"
#include "proto/service.grpc.pb.h"

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <list>

namespace perch::rpc {
namespace {

using v1::Perch;

constexpr std::size_t largest_message = largest_module + (16 << 20);

/// The methods that Answers serves get their messages as bytes.
using Stubs = Perch::WithRawMethod_Compile<
    Perch::WithRawMethod_GetStatus<Perch::WithRawMethod_ChangeTunings<Perch::Service>>>;

/// The rare calls. Each has one of gRPC's threads while it lasts.
class Handlers final : public Stubs {
public:
  Handlers(perch::Service& service, Callers& callers) : service_(service), callers_(callers) {}

  grpc::Status Stop(grpc::ServerContext* context, const v1::StopCall*, v1::StopAnswer*) override {
    return administer(*context, "stop", [&](const Caller&) { service_.close(); });
  }

  grpc::Status ClearCache(grpc::ServerContext* context, const v1::ClearCacheCall*,
                          v1::ClearCacheAnswer* answer) override {
    return administer(*context, "clear the cache", [&](const Caller&) {
      if (const Result<Cleared> removed = service_.cache().clear()) {
        answer->set_removed(removed->artifacts);
        answer->set_removed_parts(removed->parts);
      } else {
        answer->set_error(removed.error());
      }
    });
  }

  grpc::Status ImportRecords(grpc::ServerContext* context, const v1::ImportCall* call,
                             v1::CacheChange* answer) override {
    return administer(*context, "import entries", [&](const Caller& caller) {
      // Only a local administrator could write the cache anyway, and so may say which key to trust.
      put(service_.cache().import(
              {{call->records().begin(), call->records().end()}, caller.local ? call->secret() : ""}),
          *answer);
    });
  }

  grpc::Status RepairCache(grpc::ServerContext* context, const v1::RepairCacheCall*,
                           v1::CacheChange* answer) override {
    return administer(*context, "repair the cache",
                      [&](const Caller&) { put(service_.cache().repair(), *answer); });
  }

private:
  static void put(const Result<CacheChange>& change, v1::CacheChange& answer) {
    answer.ParseFromString(encode(change ? *change : CacheChange{.error = change.error()}));
  }

  grpc::Status administer(grpc::ServerContext& context, std::string_view deed, const auto& work) {
    const auto visit = callers_.receive(context, Right::administer);
    if (!visit)
      return visit.error();
    const LogScope scope(visit->id);
    spdlog::info("{} asks to {}", visit->caller.name, deed);
    work(visit->caller);
    return grpc::Status::OK;
  }

  perch::Service& service_;
  Callers& callers_;
};

std::vector<Method> methods_of(Handlers& handlers, Answers& answers) {
  const auto method = [&](auto request, auto serve) {
    return Method{[&handlers, request](Call& call, grpc::ServerCompletionQueue* queue, void* tag) {
                    (handlers.*request)(&call.context, &call.request, &call.responder, queue, queue, tag);
                  },
                  [&answers, serve](Call& call) { (answers.*serve)(call); }};
  };
  return {method(&Handlers::RequestCompile, &Answers::compile),
          method(&Handlers::RequestGetStatus, &Answers::get_status),
          method(&Handlers::RequestChangeTunings, &Answers::change_tunings)};
}

void set_limits(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(largest_message);
  // gRPC reads a whole message before the service sees it. Past the quota it ends calls that are arriving.
  builder.SetResourceQuota(grpc::ResourceQuota("perchd").Resize(4 * largest_message).SetMaxThreads(32));
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0); // Callers ping while they wait.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

} // namespace

struct Server::Parts {
  Parts(Service& served, Listeners& listeners) : service(served), callers(listeners) {}

  Service& service;
  Callers callers;
  Handlers handlers{service, callers};
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues;
  std::unique_ptr<grpc::Server> server;
  Answers answers{service, callers};
  std::list<CallLoop> loops;
};

Result<std::unique_ptr<Server>> Server::start(Service& service, Listeners& listeners) {
  // Never undone. After a reply too large for its socket, shutting gRPC down waits up to ten seconds for a
  // poller, and the daemon would hold its directory's lock all that time.
  grpc_init();
  auto parts = std::make_unique<Parts>(service, listeners);
  // Debian's Abseil checks every lock that gRPC takes against a graph, under one lock for the whole process.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.RegisterService(&parts->handlers);
  set_limits(builder);
  listeners.add_to(builder);
  // With two at least, one hit that has to wait for the disk does not hold up the others.
  parts->queues.resize(std::clamp(std::thread::hardware_concurrency(), 2U, 8U));
  for (auto& queue : parts->queues)
    queue = builder.AddCompletionQueue();
  parts->server = builder.BuildAndStart();
  if (!parts->server)
    return failure("cannot open the TCP ports; check that no two addresses in listen overlap");
  for (const auto& queue : parts->queues)
    parts->loops.emplace_back(*queue, methods_of(parts->handlers, parts->answers));

  grpc::HealthCheckServiceInterface* const health = parts->server->GetHealthCheckService();
  health->SetServingStatus(Perch::service_full_name(), true);
  service.on_exiting([health] { health->SetServingStatus(false); });
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() {
  parts_->service.close();
  parts_->service.on_exiting(nullptr);
  for (CallLoop& loop : parts_->loops)
    loop.stop_accepting();
  parts_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
}

DaemonStatus Server::status() {
  return parts_->answers.status();
}

void Server::adopt(Descriptor connection, Caller caller) {
  parts_->callers.adopt(connection.get(), std::move(caller));
  grpc::AddInsecureChannelFromFd(parts_->server.get(), connection.release());
}

} // namespace perch::rpc
