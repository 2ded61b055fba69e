#pragma once

#include <grpcpp/security/server_credentials.h>

#include <atomic>
#include <memory>

#include "platform/file.h"
#include "server/tls.h"

namespace artifact_bloom {

// The content of the files that TlsFiles names.
struct TlsPem {
  std::string certificate;
  std::string key;
  std::string authority;

  friend bool operator==(const TlsPem&, const TlsPem&) = default;
};

// Holds the last good content of the server's TLS files, for all front ends. A renewal leaves the
// files empty, or unmatched, for a moment. gRPC aborts on the former and fails every handshake on
// the latter, so it is given checked copies in memory to watch, and never the files themselves.
class TlsKeeper {
 public:
  // Fails unless the files are good now. Without a certificate, the front ends speak plain text.
  static StatusOr<std::unique_ptr<TlsKeeper>> Open(const TlsFiles& files);

  // Reads the files, and takes their content if it is new and good. Not thread-safe.
  Status Reload();
  const TlsPem& pem() const { return pem_; }

  // They follow each Reload within a second or two. This object must outlive them.
  std::shared_ptr<grpc::ServerCredentials> GrpcCredentials() const;
  // The context and the expiry may be read from any thread, and are empty without TLS. The expiry
  // is in Unix time.
  TlsContext context() const { return context_.load(); }
  std::optional<int64_t> expiry() const;

 private:
  explicit TlsKeeper(TlsFiles files) : files_(std::move(files)) {}

  Status Replace(File& watched, File fresh);

  const TlsFiles files_;
  TlsPem pem_;
  File certificate_copy_;
  File key_copy_;
  File authority_copy_;
  time_t copies_made_ = 0;
  std::atomic<TlsContext> context_;
};

}  // namespace artifact_bloom
