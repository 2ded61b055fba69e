#include "server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <ctime>

#include "platform/file.h"

namespace artifact_bloom {

Status CheckTlsFiles(const TlsFiles& files) {
  if (files.certificate.empty() != files.key.empty()) {
    return InvalidArgument("--tls-cert and --tls-key go together");
  }
  for (const std::string& path : {files.certificate, files.key, files.authority}) {
    if (!path.empty()) AB_RETURN_IF_ERROR(ReadSmallFile(path).status());
  }
  return LoadTlsCopies(files, files).status();
}

StatusOr<TlsContext> LoadTlsCopies(const TlsFiles& originals, const TlsFiles& copies) {
  TlsContext context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  const auto refuse = [](const std::string& path, std::string_view expected) {
    ERR_clear_error();
    return InvalidArgument(path, " does not hold ", expected);
  };
  if (!originals.authority.empty() &&
      SSL_CTX_load_verify_file(context.get(), copies.authority.c_str()) != 1) {
    return refuse(originals.authority, "a PEM certificate");
  }
  if (originals.certificate.empty()) return context;
  if (SSL_CTX_use_certificate_chain_file(context.get(), copies.certificate.c_str()) != 1) {
    return refuse(originals.certificate, "a usable PEM certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), copies.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return refuse(originals.key, "the unencrypted PEM key of " + originals.certificate);
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // A session that is resumed would not be checked against an authority that has changed since.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  if (!originals.authority.empty())
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return context;
}

int64_t ExpiryOf(const TlsContext& context) {
  std::tm expiry{};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(context.get())), &expiry);
  return timegm(&expiry);
}

}  // namespace artifact_bloom
