#include "bench/service_peer.h"

#include "proto/frame.h"
#include "proto/service.grpc.pb.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <unistd.h>

#include <thread>

namespace perch::bench {
namespace {

using Stubs = v1::Perch::WithRawMethod_Compile<v1::Perch::Service>;

struct Call {
  grpc::ServerContext context;
  grpc::ByteBuffer request;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder{&context};
  bool answered = false;
};

void answer_calls(Stubs& stubs, grpc::ServerCompletionQueue& queue, const grpc::ByteBuffer& answer) {
  const auto accept = [&] {
    auto* const call = new Call;
    stubs.RequestCompile(&call->context, &call->request, &call->responder, &queue, &queue, call);
  };
  accept();
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) {
    auto* const call = static_cast<Call*>(tag);
    if (!ok || std::exchange(call->answered, true)) {
      delete call;
    } else {
      call->responder.Finish(answer, grpc::Status::OK, call);
      accept();
    }
  }
}

std::string socket_in(const TemporaryFolder& folder) {
  return folder.path() + "/peer.sock";
}

[[noreturn]] void serve(const Descriptor& channel, const std::string& socket) {
  const Result<std::string> bytes = read_frame(channel.get());
  if (!bytes)
    _exit(0);
  const grpc::Slice slice(*bytes);
  const grpc::ByteBuffer answer(&slice, 1);
  Stubs stubs;
  grpc::ServerBuilder builder;
  builder.RegisterService(&stubs).SetMaxReceiveMessageSize(-1);
  builder.AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials());
  const std::array queues{builder.AddCompletionQueue(), builder.AddCompletionQueue()};
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server)
    _exit(1);
  for (const auto& queue : queues)
    std::thread(answer_calls, std::ref(stubs), std::ref(*queue), std::cref(answer)).detach();
  static_cast<void>(write_frame(channel.get(), "ready").and_then([&] { return read_frame(channel.get()); }));
  _exit(0);
}

} // namespace

Result<Peer> Peer::start() {
  Result<TemporaryFolder> folder = TemporaryFolder::create();
  auto ends = socket_pair();
  if (!folder || !ends)
    return failure(folder ? ends.error() : folder.error());
  const pid_t child = fork();
  if (child < 0)
    return system_failure("cannot start the peer");
  if (child == 0) {
    ends->first.reset();
    serve(ends->second, socket_in(*folder));
  }
  return Peer(std::move(*folder), std::move(ends->first));
}

Result<std::string> Peer::answer_with(std::string_view bytes) {
  if (!write_frame(channel_.get(), bytes) || !read_frame(channel_.get()))
    return failure("the peer did not start");
  return socket_in(folder_);
}

} // namespace perch::bench
