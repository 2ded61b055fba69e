#pragma once

#include <memory>

#include "server/acceptor.h"
#include "server/http/request.h"
#include "server/http/tls_identity.h"
#include "server/options.h"

namespace artifact_bloom {

// The HTTP server of --http-listen, which runs on libmicrohttpd's threads. The main thread starts
// and drains it.
class HttpFrontEnd {
 public:
  // For `descriptor_limit`, see Acceptor.
  HttpFrontEnd(const ServerOptions& options, std::unique_ptr<ListenSocket> socket,
               int descriptor_limit, Services& services, const Gatekeeper& gatekeeper);
  // Requires that the registry is stopped, if any request has come.
  ~HttpFrontEnd();

  Status Start(const TlsPem& certificates);
  // Call it a few times a second. An error leaves the certificates as they were.
  Status UseCertificates(const TlsPem& pem) {
    return tls_ == nullptr ? OkStatus() : tls_->Update(pem);
  }
  // Refuses new requests, and waits for those in progress until `timeout`. Then cancels them.
  void Drain(Duration timeout);

  std::string url() const;

 private:
  static void OnConnection(void* front_end, MHD_Connection* connection, void** state,
                           MHD_ConnectionNotificationCode event);

  RequestContext requests_;
  const std::unique_ptr<TlsIdentity> tls_;
  const unsigned threads_;
  MHD_Daemon* daemon_ = nullptr;
  Acceptor acceptor_;
};

}  // namespace artifact_bloom
