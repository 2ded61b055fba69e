#pragma once

#include <atomic>
#include <memory>

#include "server/tls_keeper.h"

struct gnutls_certificate_credentials_st;
struct gnutls_session_int;

namespace artifact_bloom {

// The TLS files of the server, as libmicrohttpd's GnuTLS needs them.
class TlsIdentity {
 public:
  explicit TlsIdentity(TlsFiles files) : files_(std::move(files)) {}

  // Takes the files' content if it has changed. On an error, the last good one stays in force. Not
  // thread-safe.
  Status Update(TlsPem pem);
  const TlsPem& pem() const { return pem_; }

  // Before a handshake, from any thread. Keep the result for as long as the session.
  std::shared_ptr<void> ApplyTo(gnutls_session_int* session) const;

 private:
  const TlsFiles files_;
  TlsPem pem_;
  std::atomic<std::shared_ptr<gnutls_certificate_credentials_st>> credentials_;
};

}  // namespace artifact_bloom
