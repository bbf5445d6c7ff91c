// Serves unary calls from a completion queue, so that a call that waits costs no thread.
//
// One thread owns a queue and every call on it. Other threads reach a call only through its Handle, whose
// messages cross under a lock of ours. So a call needs no lock, and ThreadSanitizer, which cannot see into
// gRPC, sees each hand-over. gRPC's callback API would not do: its threads sleep for 100 ms at a time when
// calls are rare.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_unary_call.h>
#include <grpcpp/support/byte_buffer.h>

#include <functional>
#include <memory>
#include <thread>
#include <unordered_map>

namespace perch::rpc {

class Mailbox;

class Call {
public:
  /// Any thread may use one, even after its call or its loop has ended. On the loop's thread it acts at once.
  class Handle {
  public:
    /// The message is `head` and then any `tail`, which many calls may share.
    void answer(std::string head, std::shared_ptr<const std::string> tail = nullptr) const;
    void refuse(grpc::Status status) const;

    /// Sends the initial metadata. `on_leaving` is called if the caller goes, or has gone, without an answer.
    void hold(std::function<void()> on_leaving) const;

  private:
    friend class Call;
    Handle(std::shared_ptr<Mailbox> mailbox, std::uint64_t number);
    std::shared_ptr<Mailbox> mailbox_;
    std::uint64_t number_;
  };

  grpc::ServerContext context;
  grpc::ByteBuffer request;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder{&context};

  Handle handle() const { return {mailbox_, number_}; }

private:
  friend class CallLoop;
  enum class Step { arrived, sent, ended };
  struct Tag {
    Call* call;
    Step step;
  };

  bool is_open() const { return !answered_ && !ended_; }

  std::shared_ptr<Mailbox> mailbox_;
  std::uint64_t number_ = 0;
  std::size_t method_ = 0;
  Tag arrival_{this, Step::arrived};
  Tag sending_{this, Step::sent};
  Tag ending_{this, Step::ended};
  unsigned sends_under_way_ = 0;
  bool answered_ = false;
  bool ended_ = false;
  std::function<void()> on_leaving_;
};

struct Method {
  /// Asks gRPC for the method's next call.
  std::function<void(Call& call, grpc::ServerCompletionQueue* queue, void* tag)> request;

  /// Runs on the loop's thread, so it must not wait.
  std::function<void(Call& call)> serve;
};

class CallLoop {
public:
  /// The queue's server must have started.
  CallLoop(grpc::ServerCompletionQueue& queue, std::vector<Method> methods);

  /// Comes before the server shuts down, since gRPC may lose a request for a call that races with that.
  void stop_accepting();

  /// Comes after the server has shut down.
  ~CallLoop();

private:
  void run();
  void accept(std::size_t method);
  void on_event(const Call::Tag& tag, bool ok);

  grpc::ServerCompletionQueue& queue_;
  const std::vector<Method> methods_;
  const std::shared_ptr<Mailbox> mailbox_;
  std::mutex accepting_mutex_;
  bool accepting_ = true;
  std::uint64_t calls_made_ = 0;
  std::thread thread_;
};

/// Empties the buffer.
std::string take_bytes(grpc::ByteBuffer& buffer);

} // namespace perch::rpc
