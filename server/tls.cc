#include "server/tls.h"

#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "platform/file.h"

namespace artifact_bloom {

Status CheckTlsFiles(const TlsFiles& files) {
  if (files.certificate.empty() != files.key.empty()) {
    return InvalidArgument("--tls-cert and --tls-key go together");
  }
  for (const std::string& path : {files.certificate, files.key, files.authority}) {
    if (!path.empty()) AB_RETURN_IF_ERROR(ReadSmallFile(path).status());
  }
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  const auto refuse = [](const std::string& path, std::string_view expected) {
    ERR_clear_error();
    return InvalidArgument(path, " does not hold ", expected);
  };
  if (!files.authority.empty() &&
      SSL_CTX_load_verify_file(context.get(), files.authority.c_str()) != 1) {
    return refuse(files.authority, "a PEM certificate");
  }
  if (files.certificate.empty()) return OkStatus();
  if (SSL_CTX_use_certificate_chain_file(context.get(), files.certificate.c_str()) != 1) {
    return refuse(files.certificate, "a usable PEM certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return refuse(files.key, "the unencrypted PEM key of " + files.certificate);
  }
  return OkStatus();
}

StatusOr<std::shared_ptr<grpc::ServerCredentials>> ServerCredentialsFor(const TlsFiles& files) {
  AB_RETURN_IF_ERROR(CheckTlsFiles(files));
  if (files.certificate.empty()) {
    if (!files.authority.empty())
      return InvalidArgument("--tls-client-ca needs --tls-cert and --tls-key");
    return grpc::InsecureServerCredentials();
  }
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          files.key, files.certificate, files.authority, /*refresh_interval_sec=*/1));
  options.watch_identity_key_cert_pairs();
  if (!files.authority.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace artifact_bloom
