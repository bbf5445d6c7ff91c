#include "daemon/rpc/answers.h"

#include "proto/calls.h"
#include "proto/reasons.h"

namespace perch::rpc {
namespace {

/// Hashing this takes about half a millisecond, during which a loop serves nobody else.
constexpr std::size_t largest_for_loop = 256 << 10;

const grpc::Status exiting(grpc::UNAVAILABLE, "perchd is exiting");

void answer_compile(const Call::Handle& call, const Key& key,
                    const std::shared_ptr<const CompileReply>& reply) {
  call.answer(encode_answer_head(key, *reply), {reply, &reply->artifact});
}

} // namespace

void Answers::compile(Call& call) {
  const auto visit = callers_.receive(call.context, Right::ask);
  if (!visit)
    return call.handle().refuse(visit.error());
  if (call.request.Length() <= largest_for_loop)
    return submit(call.handle(), call.request, *visit);
  const auto message = std::make_shared<grpc::ByteBuffer>();
  message->Swap(&call.request);
  large_modules_.run([this, handle = call.handle(), message, visit] { submit(handle, *message, *visit); });
}

void Answers::submit(const Call::Handle& call, grpc::ByteBuffer& message, const Visit& visit) {
  const std::uint64_t bytes = message.Length();
  Result<CompileCall> decoded = decode_compile_call(take_bytes(message));
  if (!decoded)
    return call.refuse({grpc::INVALID_ARGUMENT, decoded.error()});
  const Key key = service_.key_of(decoded->request);
  // Before the cache is asked, and in the same words whether or not there is such a file.
  if (const std::string& libdevice = decoded->request.options.libdevice;
      !visit.caller.local && !libdevice.empty() && libdevice != "none")
    return answer_compile(call, key,
                          std::make_shared<const CompileReply>(CompileReply{
                              .status = CompileStatus::rejected,
                              .error = "a remote perchd uses only its own libdevice; do not name one",
                              .reason = std::string(reasons::bad_request)}));
  const Client client{visit.caller, is_plain_label(decoded->client) ? decoded->client : ""};
  Admission admission = service_.submit({key, std::move(decoded->request), bytes, client, visit.id},
                                        [call, key](const auto& reply) { answer_compile(call, key, reply); });
  if (auto* reply = std::get_if<CompileReply>(&admission))
    answer_compile(call, key, std::make_shared<const CompileReply>(std::move(*reply)));
  else if (auto* ticket = std::get_if<Ticket>(&admission))
    call.hold([&service = service_, ticket = std::move(*ticket)] { service.withdraw(ticket); });
  else
    call.refuse(exiting);
}

DaemonStatus Answers::status() {
  DaemonStatus status = service_.status();
  callers_.listeners().describe(status.fleet);
  return status;
}

void Answers::get_status(Call& call) {
  const Call::Handle handle = call.handle();
  if (const auto visit = callers_.receive(call.context, Right::ask); !visit)
    return handle.refuse(visit.error());
  statuses_.run([this, handle] { handle.answer(encode(status())); });
}

void Answers::change_tunings(Call& call) {
  const Call::Handle handle = call.handle();
  const auto visit = callers_.receive(call.context, Right::ask);
  if (!visit)
    return handle.refuse(visit.error());
  // An empty change only keeps the daemon up, which anybody may do.
  const Right needed = call.request.Length() == 0 ? Right::ask : Right::administer;
  if (grpc::Status allowed = check_right(visit->caller, needed); !allowed.ok())
    return handle.refuse(std::move(allowed));
  Result<TuningChange> change = decode_tuning_change(take_bytes(call.request));
  if (!change)
    return handle.refuse({grpc::INVALID_ARGUMENT, change.error()});
  if (changes_waiting_ >= most_waiting_calls)
    return handle.refuse({grpc::RESOURCE_EXHAUSTED,
                          "the limit of " + std::to_string(most_waiting_calls) + " changes are waiting"});
  ++changes_waiting_;
  changes_.run([this, handle, visit, change = std::move(*change)] {
    --changes_waiting_;
    if (const std::optional<TuningReply> reply = service_.change_tunings(change, visit->caller, visit->id))
      handle.answer(encode(*reply));
    else
      handle.refuse(exiting);
  });
}

} // namespace perch::rpc
