#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "src/util/status.h"

struct ssl_ctx_st;

namespace artifact_bloom {

// Paths of PEM files. Any may be empty.
struct TlsFiles {
  std::string certificate;
  std::string key;
  // The authorities that the other side's certificate must come from.
  std::string authority;
};

// Names what is wrong with the files, which gRPC would only log at each handshake.
Status CheckTlsFiles(const TlsFiles& files);

// OpenSSL's settings for the connections of a server.
using TlsContext = std::shared_ptr<ssl_ctx_st>;

// Loads copies of the files, with the same checks. An error names the original.
StatusOr<TlsContext> LoadTlsCopies(const TlsFiles& originals, const TlsFiles& copies);
// When its certificate expires, in Unix time.
int64_t ExpiryOf(const TlsContext& context);

}  // namespace artifact_bloom
