#include "daemon/rpc/listeners.h"

#include "support/descriptor.h"

#include <grpc/support/log.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <netdb.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <ctime>

namespace perch::rpc {
namespace {

constexpr std::chrono::seconds reread_interval{1};

/// gRPC would say only that the server did not start.
Result<> try_binding(const Endpoint& endpoint) {
  const addrinfo wanted{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string what = "cannot listen at " + endpoint.url();
  if (const int error =
          getaddrinfo(endpoint.literal().c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found))
    return failure(what + ": " + gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  const Descriptor trial(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (!trial || setsockopt(trial.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(trial.get(), address->ai_addr, address->ai_addrlen) != 0)
    return system_failure(what);
  return {};
}

std::shared_ptr<grpc::ServerCredentials> tls_credentials(const ListenSettings& settings) {
  using namespace grpc::experimental;
  TlsServerCredentialsOptions options(std::make_shared<FileWatcherCertificateProvider>(
      settings.key, settings.cert, settings.client_ca, reread_interval.count()));
  options.watch_identity_key_cert_pairs();
  if (!settings.client_ca.empty()) {
    options.watch_root_certs();
    // A certificate must be good, but the handshake does not require one: health checks come without.
    options.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return TlsServerCredentials(options);
}

/// gRPC would write to standard error, in no format of the log's, and once for every bad handshake.
void log_for_grpc(gpr_log_func_args* entry) {
  static std::atomic<std::time_t> next_warning = 0;
  const std::time_t now = std::time(nullptr);
  const bool warns = entry->severity == GPR_LOG_SEVERITY_ERROR && now >= next_warning;
  if (warns)
    next_warning = now + 10;
  spdlog::log(warns ? spdlog::level::warn : spdlog::level::debug, "gRPC: {}", entry->message);
}

std::string property(const grpc::AuthContext& tls, const char* name) {
  const std::vector<grpc::string_ref> values = tls.FindPropertyValues(name);
  return values.empty() ? "" : std::string(values[0].data(), values[0].size());
}

} // namespace

Listeners::Listeners(ListenSettings settings, std::vector<Endpoint> endpoints)
    : settings_(std::move(settings)), endpoints_(std::move(endpoints)), ports_(endpoints_.size()) {
  gpr_set_log_function(log_for_grpc);
}

// gRPC's threads outlive the log.
Listeners::~Listeners() {
  gpr_set_log_function([](gpr_log_func_args*) {});
}

Result<std::unique_ptr<Listeners>> Listeners::create(const ListenSettings& settings) {
  Result<std::vector<Endpoint>> endpoints = check_listen_settings(settings);
  if (!endpoints)
    return failure(endpoints.error());
  for (const Endpoint& endpoint : *endpoints)
    if (const Result<> free = try_binding(endpoint); !free)
      return failure(free.error());
  std::unique_ptr<Listeners> listeners(new Listeners(settings, std::move(*endpoints)));
  if (!settings.addresses.empty())
    listeners->bearers(); // So that there are some to keep, if the file goes bad before the first call.
  return listeners;
}

void Listeners::add_to(grpc::ServerBuilder& builder) {
  // Or else a second server would be let onto the port, and would get some of the callers.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  std::shared_ptr<grpc::ServerCredentials> tls;
  for (std::size_t i = 0; i < endpoints_.size(); ++i) {
    const Endpoint& endpoint = endpoints_[i];
    if (endpoint.tls && !tls)
      tls = tls_credentials(settings_);
    builder.AddListeningPort(HostAndPort{endpoint.literal(), endpoint.port}.text(),
                             endpoint.tls ? tls : grpc::InsecureServerCredentials(), &ports_[i]);
  }
}

Result<Caller> Listeners::identify(const grpc::ServerContextBase& context) {
  Result<Caller> caller = recognise(context);
  if (caller)
    return caller;
  ++refused_;
  // Anyone can cause these, as fast as they like.
  const std::lock_guard lock(mutex_);
  if (const Clock::time_point now = Clock::now(); now >= next_warning_) {
    spdlog::warn("refused {}: {}", context.peer(), caller.error());
    next_warning_ = now + std::chrono::seconds(1);
  }
  return caller;
}

// A token comes first, since it is the more deliberate: a machine may have a certificate, and its user a
// token.
Result<Caller> Listeners::recognise(const grpc::ServerContextBase& context) {
  const auto& metadata = context.client_metadata();
  if (const auto header = metadata.find({token_header.data(), token_header.size()});
      header != metadata.end() && !settings_.tokens.empty()) {
    const std::string_view value(header->second.data(), header->second.size());
    const std::optional<Bearer> bearer = value.starts_with(token_prefix)
                                             ? find_bearer(*bearers(), value.substr(token_prefix.size()))
                                             : std::nullopt;
    if (!bearer)
      return failure("the token is not one of this daemon's");
    return Caller{.name = "token:" + bearer->label, .may_administer = bearer->may_administer};
  }

  if (const std::shared_ptr<const grpc::AuthContext> tls = context.auth_context();
      tls && !settings_.client_ca.empty() && !property(*tls, GRPC_X509_PEM_CERT_PROPERTY_NAME).empty()) {
    const std::string name = property(*tls, GRPC_X509_CN_PROPERTY_NAME);
    return Caller{.name = "cert:" + (name.empty() ? property(*tls, GRPC_X509_SAN_PROPERTY_NAME) : name),
                  .may_administer = !name.empty() && std::ranges::count(settings_.admins, name) > 0};
  }

  if (settings_.allow_anonymous) {
    const std::string peer = context.peer();
    return Caller{.name = peer.substr(0, peer.rfind(':'))};
  }
  const char* token = "a token (PERCH_TOKEN_FILE)";
  const char* certificate = "a client certificate (PERCH_TLS_CERT and PERCH_TLS_KEY)";
  return failure(settings_.client_ca.empty() ? fmt::format("it needs {}", token)
                 : settings_.tokens.empty()  ? fmt::format("it needs {}", certificate)
                                             : fmt::format("it needs {} or {}", token, certificate));
}

std::shared_ptr<const std::vector<Bearer>> Listeners::bearers() {
  const std::lock_guard lock(mutex_);
  if (const Clock::time_point now = Clock::now(); now >= next_reading_ && !settings_.tokens.empty()) {
    next_reading_ = now + reread_interval;
    if (Result<std::vector<Bearer>> read = read_bearers(settings_.tokens)) {
      bearers_ = std::make_shared<std::vector<Bearer>>(std::move(*read));
      last_fault_.clear();
    } else if (std::exchange(last_fault_, read.error()) != read.error()) {
      spdlog::error("keeping the tokens that were read before: {}", read.error());
    }
  }
  return bearers_;
}

void Listeners::describe(FleetStatus& status) const {
  for (std::size_t i = 0; i < endpoints_.size(); ++i) {
    Endpoint bound = endpoints_[i];
    bound.port = static_cast<std::uint16_t>(ports_[i]);
    status.listening.push_back(bound.url());
  }
  status.unauthenticated = refused_;
}

} // namespace perch::rpc
