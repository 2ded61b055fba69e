#include "server/http/tls_identity.h"

#include <gnutls/gnutls.h>
#include <gnutls/x509.h>

namespace artifact_bloom {
namespace {

gnutls_datum_t AsDatum(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned>(text.size())};
}

}  // namespace

Status TlsIdentity::Update(TlsPem pem) {
  if (pem == pem_) return OkStatus();

  gnutls_certificate_credentials_t fresh = nullptr;
  if (gnutls_certificate_allocate_credentials(&fresh) < 0) return Internal("no memory for TLS");
  const std::shared_ptr<gnutls_certificate_credentials_st> owner(
      fresh, gnutls_certificate_free_credentials);
  const gnutls_datum_t certificate = AsDatum(pem.certificate);
  const gnutls_datum_t key = AsDatum(pem.key);
  const gnutls_datum_t authority = AsDatum(pem.authority);
  if (const int error =
          gnutls_certificate_set_x509_key_mem(fresh, &certificate, &key, GNUTLS_X509_FMT_PEM);
      error < 0) {
    return InvalidArgument(files_.certificate, " and ", files_.key, ": ", gnutls_strerror(error));
  }
  if (!files_.authority.empty() &&
      gnutls_certificate_set_x509_trust_mem(fresh, &authority, GNUTLS_X509_FMT_PEM) <= 0) {
    return InvalidArgument(files_.authority, " does not hold a PEM certificate");
  }
  credentials_ = owner;
  pem_ = std::move(pem);
  return OkStatus();
}

std::shared_ptr<void> TlsIdentity::ApplyTo(gnutls_session_int* session) const {
  auto credentials = credentials_.load();
  gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials.get());
  if (!files_.authority.empty()) {
    static std::string purpose = GNUTLS_KP_TLS_WWW_CLIENT;
    static gnutls_typed_vdata_st for_clients{GNUTLS_DT_KEY_PURPOSE_OID, AsDatum(purpose).data, 0};
    gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
    gnutls_session_set_verify_cert2(session, &for_clients, 1, 0);
  }
  return credentials;
}

}  // namespace artifact_bloom
