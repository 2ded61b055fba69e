#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>

#include "src/util/status.h"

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

// Plain text without a certificate. The files are read again every second.
StatusOr<std::shared_ptr<grpc::ServerCredentials>> ServerCredentialsFor(const TlsFiles& files);

}  // namespace artifact_bloom
