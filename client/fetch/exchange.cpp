#include "client/fetch/exchange.h"

#include "client/guest/process.h"
#include "proto/frame.h"

#include <sys/socket.h>

#include <cerrno>

namespace perch {

Result<Exchange> Exchange::start(const DaemonAddress& daemon, const CompileRequest& request) {
  Exchange exchange;
  exchange.request_ = to_frame(encode(request));
  // A child that inherited the courier's end of the socket would hide the courier's death.
  const Activity::Ticket unforked = postpone_fork();
  return start_courier(daemon).map([&](Descriptor&& socket) {
    exchange.socket_ = std::move(socket);
    return std::move(exchange);
  });
}

pollfd Exchange::awaited() const {
  return {socket_.get(), static_cast<short>(is_delivered() ? POLLIN : POLLOUT), 0};
}

std::optional<Result<CompileReply>> Exchange::advance() {
  const auto must_wait = [] { return errno == EAGAIN || errno == EINTR; };
  while (!is_delivered()) {
    const ssize_t count =
        send(socket_.get(), request_.data() + sent_, request_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && must_wait())
      return std::nullopt;
    if (count < 0)
      return system_failure("perch-courier did not take the request");
    sent_ += count;
    if (sent_ == request_.size())
      std::string().swap(request_);
  }
  for (;;) {
    char block[16384];
    const ssize_t count = recv(socket_.get(), block, sizeof block, MSG_DONTWAIT);
    if (count < 0 && must_wait())
      return std::nullopt;
    if (count < 0)
      return system_failure("perch-courier gave no reply");
    if (count == 0)
      return failure("perch-courier gave no reply: the stream ended before a whole frame arrived");
    if (const Result<std::string_view> frame = from_frame(reply_.append(block, count)))
      return decode_reply(*frame);
  }
}

} // namespace perch
