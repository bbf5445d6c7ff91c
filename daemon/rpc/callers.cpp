#include "daemon/rpc/callers.h"

#include "support/text.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cctype>
#include <random>

namespace perch::rpc {
namespace {

constexpr const char* id_header = "x-request-id";

} // namespace

bool is_plain_label(std::string_view text) {
  return !text.empty() && text.size() <= 64 && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("-_.:/").find(letter) != std::string_view::npos;
  });
}

grpc::Status check_right(const Caller& caller, Right needed) {
  if (needed == Right::ask || caller.may_administer)
    return grpc::Status::OK;
  return {grpc::PERMISSION_DENIED, one_line(caller.name) + " may not administer this perchd"};
}

// The start is random, so that the ids of replicas, and of a daemon and its successor, differ.
Callers::Callers(Listeners& listeners)
    : listeners_(listeners), next_id_(std::uint64_t(std::random_device()()) << 32) {}

// gRPC closes a connection's descriptor only after its last call has been destroyed, so no call can meet the
// entry of a later connection. The table is no larger than the limit on descriptors.
void Callers::adopt(int descriptor, Caller caller) {
  const std::lock_guard lock(mutex_);
  adopted_["fd:" + std::to_string(descriptor)] = std::move(caller);
}

tl::expected<Caller, grpc::Status> Callers::identify(const grpc::ServerContext& context) {
  const std::string peer = context.peer();
  if (!peer.starts_with("fd:"))
    return listeners_.identify(context).map_error(
        [](const std::string& refusal) { return grpc::Status(grpc::UNAUTHENTICATED, refusal); });
  const std::lock_guard lock(mutex_);
  if (const auto found = adopted_.find(peer); found != adopted_.end())
    return found->second;
  return tl::unexpected(grpc::Status(grpc::UNAUTHENTICATED, "the caller is not known"));
}

tl::expected<Visit, grpc::Status> Callers::receive(grpc::ServerContext& context, Right needed) {
  std::string id;
  if (const auto given = context.client_metadata().find(id_header); given != context.client_metadata().end())
    id.assign(given->second.data(), given->second.size());
  if (!is_plain_label(id))
    id = fmt::format("{:016x}", next_id_++);
  context.AddInitialMetadata(id_header, id);

  tl::expected<Caller, grpc::Status> caller = identify(context);
  if (!caller)
    return tl::unexpected(caller.error());
  if (grpc::Status allowed = check_right(*caller, needed); !allowed.ok())
    return tl::unexpected(std::move(allowed));
  return Visit{std::move(*caller), std::move(id)};
}

} // namespace perch::rpc
