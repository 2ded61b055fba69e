#pragma once

#include <atomic>
#include <memory>

#include "server/tls.h"

struct gnutls_certificate_credentials_st;
struct gnutls_session_int;

namespace artifact_bloom {

// The TLS files of the server, as libmicrohttpd's GnuTLS needs them.
class TlsIdentity {
 public:
  struct Pem {
    std::string certificate;
    std::string key;
    std::string authority;

    friend bool operator==(const Pem&, const Pem&) = default;
  };

  explicit TlsIdentity(TlsFiles files) : files_(std::move(files)) {}

  // Reads the files if they have changed. On an error, the last good ones stay in force. Not
  // thread-safe.
  Status Reload();
  const Pem& pem() const { return pem_; }

  // Before a handshake, from any thread. Keep the result for as long as the session.
  std::shared_ptr<void> ApplyTo(gnutls_session_int* session) const;

 private:
  const TlsFiles files_;
  Pem pem_;
  std::atomic<std::shared_ptr<gnutls_certificate_credentials_st>> credentials_;
};

}  // namespace artifact_bloom
