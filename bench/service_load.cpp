// Loads a running perchd with hits, and checks every reply. Then it sends the same calls to a gRPC server
// that only returns the same bytes, which shows how much of the time is the daemon's own.
#include "bench/service_peer.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/socket.h"
#include "proto/artifact.h"
#include "proto/calls.h"
#include "proto/service.pb.h"
#include "support/files.h"

#include <CLI/CLI.hpp>
#include <absl/synchronization/mutex.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <random>
#include <thread>

namespace perch::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Options {
  std::string server;
  std::string module;
  double seconds = 5;
  double peer_seconds = 5;
  double pace = 0;
  unsigned connections = 8;
  unsigned keys = 8;
  unsigned compiles = 0;
};

[[noreturn]] void give_up(const std::string& cause) {
  std::fprintf(stderr, "perch-bench-service: %s\n", cause.c_str());
  _exit(1);
}

template <typename T>
T must(Result<T> result) {
  if (!result)
    give_up(result.error());
  return std::move(*result);
}

Descriptor connect_to(const std::string& path) {
  Descriptor socket = must(rpc::connect_to(path));
  if (!socket)
    give_up("nobody listens at " + path);
  return socket;
}

rpc::KeyedReply compile(rpc::Connection& connection, const CompileRequest& request) {
  rpc::CallResult<rpc::KeyedReply> answer = connection.compile(request);
  if (!answer)
    give_up("perchd " + answer.error().message);
  if (answer->key != compute_key(request.module, request.options))
    give_up("a reply is for another key");
  if (!answer->reply.error.empty())
    give_up(answer->reply.error);
  must(decode_artifact(answer->reply.artifact));
  return std::move(*answer);
}

CompileRequest variant(const std::string& module, const std::string& name) {
  return {module + "\n; " + name + "\n"};
}

/// A call, and the bytes that must come back.
struct Exchange {
  grpc::ByteBuffer call;
  std::string answer;
};

/// Has the module compiled, if need be.
Exchange prepare_hit(rpc::Connection& connection, const CompileRequest& request) {
  rpc::KeyedReply first = compile(connection, request);
  first.reply.status = CompileStatus::cached;
  v1::CompileCall call;
  call.mutable_request()->ParseFromString(encode(request));
  const grpc::Slice bytes(call.SerializeAsString());
  return {grpc::ByteBuffer(&bytes, 1), encode_answer_head(first.key, first.reply) + first.reply.artifact};
}

bool holds(const grpc::ByteBuffer& buffer, std::string_view bytes) {
  std::vector<grpc::Slice> slices;
  if (buffer.Length() != bytes.size() || !buffer.Dump(&slices).ok())
    return false;
  for (const grpc::Slice& slice : slices) {
    if (!bytes.starts_with({reinterpret_cast<const char*>(slice.begin()), slice.size()}))
      return false;
    bytes.remove_prefix(slice.size());
  }
  return true;
}

/// A connection, which has one call under way at most.
struct Line {
  explicit Line(const std::string& path) : stub(channel_to(path)) {}

  static std::shared_ptr<grpc::Channel> channel_to(const std::string& path) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    return grpc::CreateCustomInsecureChannelFromFd("perchd", connect_to(path).release(), arguments);
  }

  void send(const Exchange& next, Clock::time_point when, grpc::CompletionQueue& events) {
    exchange = &next;
    due = when;
    reader.reset();
    context = std::make_unique<grpc::ClientContext>();
    reader = stub.PrepareUnaryCall(context.get(), "/perch.v1.Perch/Compile", next.call, &events);
    reader->StartCall();
    reader->Finish(&answer, &status, this);
  }

  grpc::GenericStub stub;
  std::unique_ptr<grpc::ClientContext> context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  grpc::ByteBuffer answer;
  grpc::Status status;
  const Exchange* exchange = nullptr;
  Clock::time_point due;
};

/// Prints one row, and returns the rate. With a pace, a call's time counts from when it was due, so a stall
/// shows in every call that it delays.
double measure(const char* name, const std::string& path, const std::vector<Exchange>& exchanges,
               const Options& options, double seconds) {
  grpc::CompletionQueue events;
  std::deque<Line> lines;
  std::deque<Line*> free;
  while (lines.size() < options.connections)
    free.push_back(&lines.emplace_back(path));

  std::vector<float> times;
  const Clock::time_point start = Clock::now();
  const auto at = [&](double offset) { return start + std::chrono::ceil<Clock::duration>(Seconds(offset)); };
  for (std::size_t sent = 0; Clock::now() < at(seconds) || free.size() < lines.size();) {
    const Clock::time_point now = Clock::now();
    const Clock::time_point due = options.pace > 0 ? at(sent / options.pace) : now;
    const bool may_send = !free.empty() && now < at(seconds);
    if (may_send && due <= now) {
      free.front()->send(exchanges[sent++ % exchanges.size()], due, events);
      free.pop_front();
      continue;
    }
    void* tag = nullptr;
    bool ok = false;
    const Clock::duration patience = may_send ? due - now : std::chrono::seconds(30);
    if (events.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + patience) !=
        grpc::CompletionQueue::GOT_EVENT) {
      if (!may_send)
        give_up("no reply came for 30 s");
      continue;
    }
    Line& line = *static_cast<Line*>(tag);
    times.push_back(Seconds(Clock::now() - line.due).count() * 1000);
    if (!line.status.ok())
      give_up("a call failed: " + line.status.error_message());
    if (!holds(line.answer, line.exchange->answer))
      give_up("a reply is not a hit on the artifact that was compiled");
    free.push_back(&line);
  }
  if (times.empty())
    give_up("no call was made");

  const double rate = times.size() / Seconds(Clock::now() - start).count();
  std::ranges::sort(times);
  const auto percentile = [&](double share) { return times[share * (times.size() - 1)]; };
  std::printf("%s: %zu calls, %.0f a second; ms: p50 %.2f, p99 %.2f, p99.9 %.2f, most %.2f\n", name,
              times.size(), rate, percentile(0.5), percentile(0.99), percentile(0.999), percentile(1));
  return rate;
}

void run(const Options& options) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore); // As in perchd, and for the peer too.
  Peer peer = must(Peer::start());
  const std::string path = options.server.substr(std::string_view("unix:").size());
  const std::string module = must(read_file(options.module));
  rpc::Connection connection(connect_to(path));
  std::vector<Exchange> exchanges;
  while (exchanges.size() < options.keys)
    exchanges.push_back(prepare_hit(connection, variant(module, std::to_string(exchanges.size()))));
  std::printf("payload: %zu bytes out, %zu back\n", exchanges[0].call.Length(), exchanges[0].answer.size());

  std::atomic<bool> done = false;
  std::atomic<unsigned> compiled = 0;
  std::vector<std::thread> background;
  while (background.size() < options.compiles)
    background.emplace_back([&] {
      rpc::Connection own(connect_to(path));
      for (std::mt19937_64 random(std::random_device{}()); !done; ++compiled)
        compile(own, variant(module, "new " + std::to_string(random())));
    });
  const double ours = measure("perchd", path, exchanges, options, options.seconds);
  std::printf("compiles meanwhile: %u\n", compiled.load());
  if (options.peer_seconds > 0) {
    const std::string socket = must(peer.answer_with(exchanges[0].answer));
    const double theirs = measure("no work", socket, {exchanges[0]}, options, options.peer_seconds);
    std::printf("ratio of the rates: %.2f\n", ours / theirs);
  }
  done = true;
  for (std::thread& thread : background)
    thread.join();
}

} // namespace
} // namespace perch::bench

int main(int argc, char** argv) {
  perch::bench::Options options;
  CLI::App app("Loads a running perchd with hits, and checks every reply.", "perch-bench-service");
  app.option_defaults()->always_capture_default();
  app.add_option("MODULE", options.module, "LLVM IR as text. A comment at its end makes each key.")
      ->required();
  app.add_option("--server", options.server, "unix:PATH")->required()->check([](const std::string& text) {
    return text.starts_with("unix:") ? "" : "it must be unix:PATH";
  });
  app.add_option("--seconds", options.seconds, "How long to call perchd")->check(CLI::Range(0.01, 1e6));
  app.add_option("--peer-seconds", options.peer_seconds, "And the server that does no work; 0 for not at all")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--pace", options.pace, "Calls a second in all; 0 for as many as are answered")
      ->check(CLI::Range(0.0, 1e7));
  app.add_option("--connections", options.connections, "Each has one call under way")
      ->check(CLI::Range(1, 1000));
  app.add_option("--keys", options.keys, "Distinct modules to ask for")->check(CLI::Range(1, 100000));
  app.add_option("--compiles", options.compiles, "New modules to keep in the queue")
      ->check(CLI::Range(0, 256));
  CLI11_PARSE(app, argc, argv);
  perch::bench::run(options);
}
