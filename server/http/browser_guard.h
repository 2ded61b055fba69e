#pragma once

#include "server/http/exchange.h"
#include "server/listen_address.h"

namespace artifact_bloom {

// Keeps out what a web page makes a browser send. Immutable.
class BrowserGuard {
 public:
  // `names` are allowed in Host besides addresses. `knows_clients`: a page lacks the token or the
  // certificate that a request needs.
  BrowserGuard(const ListenAddress& address, std::vector<std::string> names, bool knows_clients);

  // PERMISSION_DENIED for a request of another origin, or under a name that is not this server's.
  Status Check(const Exchange& request) const;

 private:
  bool IsOwnHost(std::string_view host) const;

  std::vector<std::string> names_;
  const bool is_local_;
  const bool takes_any_host_;
};

// No page can send this type to another origin without asking first, which is always refused.
Status CheckJsonContentType(const Exchange& request);

}  // namespace artifact_bloom
