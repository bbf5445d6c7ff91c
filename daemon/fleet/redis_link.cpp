// The socket does not block, because hiredis's own timeouts are for each read and not for a whole reply.
#include "daemon/fleet/redis_link.h"

#include "daemon/rpc/tokens.h"

#include <hiredis/hiredis.h>
#include <poll.h>

#include <cerrno>

namespace perch {
namespace {

using Clock = std::chrono::steady_clock;

/// The slowest that is put up with: 4 MB a second.
constexpr std::chrono::nanoseconds time_per_byte{250};

constexpr const char* too_slow = "it did not answer within redis-timeout";

/// Once the time is up it still looks, in case it was this process that was held up.
bool wait_for(const redisContext& context, short events, Clock::time_point deadline) {
  pollfd event{context.fd, events};
  int ready = 0;
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    ready = poll(&event, 1, static_cast<int>(std::max<std::int64_t>(left, 0)));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

std::string text_of(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_INTEGER)
    return std::to_string(reply.integer);
  return reply.str ? std::string(reply.str, reply.len) : "";
}

Result<RedisReply> flatten(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_ERROR)
    return failure("it said: " + text_of(reply).substr(0, 200));
  if (reply.type != REDIS_REPLY_ARRAY)
    return RedisReply{text_of(reply)};
  RedisReply elements;
  for (const redisReply* element : std::span(reply.element, reply.elements))
    elements.push_back(text_of(*element));
  return elements;
}

Result<RedisReply> receive(redisContext& context, Clock::time_point deadline) {
  for (std::size_t received = 0; received <= largest_redis_value + 4096;) {
    if (!wait_for(context, POLLIN, deadline + received * time_per_byte))
      return failure(too_slow);
    const std::size_t unparsed = context.reader->len - context.reader->pos;
    if (redisBufferRead(&context) != REDIS_OK)
      return failure(context.errstr);
    received += context.reader->len - context.reader->pos - unparsed;
    void* parsed = nullptr;
    if (redisGetReplyFromReader(&context, &parsed) != REDIS_OK)
      return failure(context.errstr);
    if (const std::unique_ptr<void, void (*)(void*)> reply{parsed, freeReplyObject})
      return flatten(*static_cast<const redisReply*>(parsed));
  }
  return failure("its reply is too large");
}

Result<> log_in(RedisLink& link, const RedisServer& server) {
  const Result<std::string> password = rpc::read_secret(server.password_file);
  if (!password)
    return failure(password.error());
  std::vector<std::string_view> command{"AUTH", *password};
  if (!server.user.empty())
    command.insert(command.begin() + 1, server.user);
  const Result<RedisReply> reply = link.run(command);
  if (reply)
    return {};
  // A server that does not know a command quotes its arguments.
  return failure(reply.error().starts_with("it said") ? "it refused the password" : reply.error());
}

} // namespace

void RedisLink::Free::operator()(redisContext* context) const {
  redisFree(context);
}

Result<RedisLink> RedisLink::open(const RedisServer& server, const std::string& ip_address) {
  RedisLink link;
  link.timeout_ = server.timeout;
  link.context_.reset(server.socket.empty() ? redisConnectNonBlock(ip_address.c_str(), server.place.port)
                                            : redisConnectUnixNonBlock(server.socket.c_str()));
  if (!link.context_ || link.context_->err)
    return failure(link.context_ ? link.context_->errstr : "out of memory");
  if (!server.password_file.empty())
    if (const Result<> accepted = log_in(link, server); !accepted)
      return failure(accepted.error());
  if (!server.database.empty()) {
    const std::string_view command[] = {"SELECT", server.database};
    if (const Result<RedisReply> selected = link.run(command); !selected)
      return failure(selected.error());
  }
  return link;
}

Result<RedisReply> RedisLink::run(std::span<const std::string_view> command) {
  Clock::time_point deadline = Clock::now() + timeout_;
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  redisContext& context = *context_;
  if (redisAppendCommandArgv(&context, static_cast<int>(words.size()), words.data(), sizes.data()) !=
      REDIS_OK)
    return failure(context.errstr);
  for (int done = 0; !done;) {
    const std::size_t unsent = sdslen(context.obuf);
    if (!wait_for(context, POLLOUT, deadline))
      return failure(too_slow);
    if (redisBufferWrite(&context, &done) != REDIS_OK)
      return failure(context.errstr);
    deadline += (unsent - sdslen(context.obuf)) * time_per_byte;
  }
  return receive(context, deadline);
}

bool RedisLink::is_closed() const {
  return wait_for(*context_, POLLIN, {});
}

} // namespace perch
