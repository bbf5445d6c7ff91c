#include "daemon/rpc/pem.h"

#include "support/guarded_file.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>

namespace perch::rpc {
namespace {

constexpr std::size_t largest_pem = 4 << 20;

template <typename T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;
using Certificate = Owned<X509, X509_free>;

/// Whatever is left in the thread's queue of errors would be blamed on gRPC's next use of OpenSSL.
struct ErrorScope {
  ErrorScope() { ERR_clear_error(); }
  ~ErrorScope() { ERR_clear_error(); }
};

auto reader_of(const std::string& text) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

/// By default OpenSSL would ask at the terminal.
int no_passphrase(char*, int, int, void*) {
  return -1;
}

/// Checks them all.
Result<Certificate> first_certificate(const std::string& text, const std::string& path) {
  const auto reader = reader_of(text);
  Certificate first;
  while (Certificate next{PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)})
    if (!first)
      first = std::move(next);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
    return failure(path + " holds a damaged certificate");
  if (!first)
    return failure(path + " holds no certificate in PEM form");
  return first;
}

} // namespace

Result<std::string> read_authorities(const std::string& path) {
  const ErrorScope errors;
  return read_guarded_file(path, largest_pem).and_then([&](std::string&& text) {
    return first_certificate(text, path).map([&](const Certificate&) { return std::move(text); });
  });
}

Result<Identity> read_identity(const std::string& certificate_path, const std::string& key_path) {
  const ErrorScope errors;
  Result<std::string> chain = read_file(certificate_path, largest_pem);
  if (!chain)
    return failure(chain.error());
  const Result<Certificate> certificate = first_certificate(*chain, certificate_path);
  if (!certificate)
    return failure(certificate.error());
  if (X509_cmp_current_time(X509_get0_notAfter(certificate->get())) < 0)
    return failure("the certificate in " + certificate_path + " has expired");
  if (X509_cmp_current_time(X509_get0_notBefore(certificate->get())) > 0)
    return failure("the certificate in " + certificate_path + " is not valid yet; check the clock");

  Result<std::string> key_text = read_file(key_path, largest_pem);
  if (!key_text)
    return failure(key_text.error());
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(reader_of(*key_text).get(), nullptr, no_passphrase, nullptr));
  if (!key)
    return failure(key_path + " holds no private key in PEM form, or one that has a passphrase");
  if (X509_check_private_key(certificate->get(), key.get()) != 1)
    return failure("the key in " + key_path + " is not that of the certificate in " + certificate_path);

  // This system's policy may refuse a short key or an old digest.
  const Owned<SSL_CTX, SSL_CTX_free> trial(SSL_CTX_new(TLS_method()));
  if (trial && SSL_CTX_use_certificate(trial.get(), certificate->get()) != 1) {
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    return failure("OpenSSL refuses the certificate in " + certificate_path + ": " +
                   (reason ? reason : "unknown"));
  }
  return Identity{std::move(*chain), std::move(*key_text)};
}

} // namespace perch::rpc
