#include "server/http/browser_guard.h"

#include <arpa/inet.h>

#include <algorithm>

namespace artifact_bloom {

BrowserGuard::BrowserGuard(const ListenAddress& address, std::vector<std::string> names,
                           bool knows_clients)
    : names_(std::move(names)),
      is_local_(address.is_local()),
      // No browser reaches a Unix socket.
      takes_any_host_(!address.socket_path().empty() || (knows_clients && !is_local_)) {
  names_.emplace_back("localhost");
  for (std::string& name : names_) name = ToLower(name);
}

Status BrowserGuard::Check(const Exchange& request) const {
  // A page whose own name resolves to this machine is of the same origin, but has that name here.
  const std::optional<std::string_view> host = request.Header("Host");
  if (host && !takes_any_host_ && !IsOwnHost(*host)) {
    return PermissionDenied("this server is not called ", Quoted(*host),
                            "; use its address, or allow the name with --http-host");
  }
  // An image or a script has no Origin, and whether it loads tells 200 from 404.
  if (request.Header("Origin") || request.Header("Sec-Fetch-Site").value_or("none") != "none")
    return PermissionDenied("requests from web pages are refused");
  return OkStatus();
}

bool BrowserGuard::IsOwnHost(std::string_view host) const {
  if (host.starts_with('[')) {
    const std::string literal(host.substr(1, host.find(']') - 1));
    in6_addr address{};
    return inet_pton(AF_INET6, literal.c_str(), &address) == 1 &&
           (!is_local_ || IN6_IS_ADDR_LOOPBACK(&address));
  }
  const std::string name = ToLower(host.substr(0, host.find(':')));
  if (std::ranges::count(names_, name) > 0) return true;
  in_addr address{};
  return inet_pton(AF_INET, name.c_str(), &address) == 1 &&
         (!is_local_ || name.starts_with("127."));
}

Status CheckJsonContentType(const Exchange& request) {
  const std::string_view header = request.Header("Content-Type").value_or("");
  const std::string type = ToLower(Trim(header.substr(0, header.find(';'))));
  // A registry's notifications have a type of their own.
  const bool is_json = type == "application/json" ||
                       (type.starts_with("application/vnd.") && type.ends_with("+json"));
  // Amazon SNS calls its JSON plain text. A web page cannot add a header without asking first.
  const bool is_from_sns = type == "text/plain" && request.Header("x-amz-sns-message-type");
  if (!is_json && !is_from_sns)
    return InvalidArgument("send the header Content-Type: application/json");
  if (ToLower(request.Header("Content-Encoding").value_or("identity")) != "identity")
    return InvalidArgument("send the body without a Content-Encoding");
  return OkStatus();
}

}  // namespace artifact_bloom
