#include "daemon/rpc/call_loop.h"

#include <absl/base/config.h>
#include <grpcpp/alarm.h>
#include <pthread.h>

#include <utility>

#ifdef ABSL_HAVE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace perch::rpc {

/// A loop's calls, and the way to them from other threads.
class Mailbox {
public:
  /// Is given null if the call is no more.
  using Message = std::function<void(Call*)>;

  explicit Mailbox(grpc::CompletionQueue& queue) : queue_(&queue) {}

  void post(std::uint64_t call, Message message) {
    const std::lock_guard lock(mutex_);
    if (!queue_)
      return;
    messages_.emplace_back(call, std::move(message));
    if (messages_.size() == 1)
      bell_->Set(queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), this);
  }

  // The rest is for the loop's thread.

  void deliver(std::uint64_t number, const Message& message) {
    const auto found = calls.find(number);
    message(found == calls.end() ? nullptr : found->second.get());
  }

  void deliver_posted() {
    std::unique_lock lock(mutex_);
    const auto messages = std::exchange(messages_, {});
    lock.unlock();
    for (const auto& [call, message] : messages)
      deliver(call, message);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    queue_ = nullptr;
    bell_.reset();
  }

  std::unordered_map<std::uint64_t, std::unique_ptr<Call>> calls;

private:
  std::mutex mutex_; // Guards all that follows.
  grpc::CompletionQueue* queue_;
  std::unique_ptr<grpc::Alarm> bell_ = std::make_unique<grpc::Alarm>(); // Set while there are messages.
  std::vector<std::pair<std::uint64_t, Message>> messages_;
};

namespace {

constinit thread_local const Mailbox* own_mailbox = nullptr;

void send(Mailbox& mailbox, std::uint64_t call, Mailbox::Message message) {
  if (own_mailbox == &mailbox)
    mailbox.deliver(call, message);
  else
    mailbox.post(call, std::move(message));
}

/// Shares the bytes, for as long as gRPC needs them. Its count of references orders the last use before the
/// release, which ThreadSanitizer has to be told, since gRPC is not instrumented.
grpc::Slice slice_of(const std::shared_ptr<const std::string>& bytes) {
  using Owner = std::shared_ptr<const std::string>;
  const auto release = [](void* owner) {
#ifdef ABSL_HAVE_THREAD_SANITIZER
    __tsan_acquire(owner);
#endif
    delete static_cast<Owner*>(owner);
  };
  auto* const owner = new Owner(bytes);
#ifdef ABSL_HAVE_THREAD_SANITIZER
  __tsan_release(owner);
#endif
  return {const_cast<char*>(bytes->data()), bytes->size(), release, owner};
}

} // namespace

Call::Handle::Handle(std::shared_ptr<Mailbox> mailbox, std::uint64_t number)
    : mailbox_(std::move(mailbox)), number_(number) {}

void Call::Handle::answer(std::string head, std::shared_ptr<const std::string> tail) const {
  send(*mailbox_, number_, [head = std::move(head), tail = std::move(tail)](Call* call) {
    if (!call || !call->is_open())
      return;
    const grpc::Slice parts[] = {grpc::Slice(head), tail ? slice_of(tail) : grpc::Slice()};
    call->answered_ = true;
    ++call->sends_under_way_;
    call->responder.Finish(grpc::ByteBuffer(parts, std::size(parts)), grpc::Status::OK, &call->sending_);
  });
}

void Call::Handle::refuse(grpc::Status status) const {
  send(*mailbox_, number_, [status = std::move(status)](Call* call) {
    if (!call || !call->is_open())
      return;
    call->answered_ = true;
    ++call->sends_under_way_;
    call->responder.FinishWithError(status, &call->sending_);
  });
}

void Call::Handle::hold(std::function<void()> on_leaving) const {
  send(*mailbox_, number_, [on_leaving = std::move(on_leaving)](Call* call) {
    if (!call || call->ended_)
      return on_leaving();
    if (call->answered_)
      return;
    call->on_leaving_ = on_leaving;
    ++call->sends_under_way_;
    call->responder.SendInitialMetadata(&call->sending_);
  });
}

CallLoop::CallLoop(grpc::ServerCompletionQueue& queue, std::vector<Method> methods)
    : queue_(queue), methods_(std::move(methods)), mailbox_(std::make_shared<Mailbox>(queue)),
      thread_(&CallLoop::run, this) {}

void CallLoop::stop_accepting() {
  const std::lock_guard lock(accepting_mutex_);
  accepting_ = false;
}

CallLoop::~CallLoop() {
  mailbox_->post(0, [this](Call*) {
    mailbox_->close();
    queue_.Shutdown();
  });
  thread_.join();
}

void CallLoop::accept(std::size_t method) {
  const std::lock_guard lock(accepting_mutex_);
  if (!accepting_)
    return;
  Call& call = *(mailbox_->calls[++calls_made_] = std::make_unique<Call>());
  call.mailbox_ = mailbox_;
  call.number_ = calls_made_;
  call.method_ = method;
  call.context.AsyncNotifyWhenDone(&call.ending_);
  methods_[method].request(call, &queue_, &call.arrival_);
}

void CallLoop::on_event(const Call::Tag& tag, bool ok) {
  Call& call = *tag.call;
  if (tag.step == Call::Step::sent) {
    --call.sends_under_way_;
  } else if (tag.step == Call::Step::arrived && ok) {
    // The next is asked for only afterwards. Meanwhile gRPC gives calls to the loops that are free.
    methods_[call.method_].serve(call);
    accept(call.method_);
  } else { // A call that never arrived gets no other event.
    call.ended_ = true;
    if (!call.answered_ && call.on_leaving_)
      call.on_leaving_();
  }
  if (call.ended_ && call.sends_under_way_ == 0)
    mailbox_->calls.erase(std::uint64_t(call.number_));
}

void CallLoop::run() {
  pthread_setname_np(pthread_self(), "perchd-calls");
  own_mailbox = mailbox_.get();
  for (std::size_t method = 0; method < methods_.size(); ++method)
    accept(method);
  void* tag = nullptr;
  for (bool ok = false; queue_.Next(&tag, &ok);)
    if (tag == mailbox_.get())
      mailbox_->deliver_posted();
    else
      on_event(*static_cast<const Call::Tag*>(tag), ok);
  mailbox_->calls.clear();
}

std::string take_bytes(grpc::ByteBuffer& buffer) {
  std::string bytes;
  bytes.reserve(buffer.Length());
  std::vector<grpc::Slice> slices;
  static_cast<void>(buffer.Dump(&slices)); // It fails only for a buffer that holds nothing.
  buffer.Clear();
  for (grpc::Slice& slice : slices) {
    const grpc::Slice taken = std::move(slice); // Freed at once, so that a large module is not held twice.
    bytes.append(reinterpret_cast<const char*>(taken.begin()), taken.size());
  }
  return bytes;
}

} // namespace perch::rpc
