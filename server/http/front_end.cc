#include "server/http/front_end.h"

#include "server/http/routes.h"

namespace artifact_bloom {
namespace {

// The library closes a connection that is silent for this long.
constexpr Duration kIdleTime = 2min;

MHD_Result OnRequest(void* context, MHD_Connection* connection, const char* path,
                     const char* method, const char* /*version*/, const char* part,
                     size_t* part_size, void** state) {
  if (*state == nullptr) {
    auto* fresh =
        new HttpServerRequest(*static_cast<RequestContext*>(context), connection, method, path);
    *state = fresh;
    return fresh->OnHead();
  }
  auto& request = *static_cast<HttpServerRequest*>(*state);
  return *part_size == 0 ? request.OnEnd()
                         : request.OnBodyPart({part, std::exchange(*part_size, 0)});
}

void OnRequestEnded(void* /*context*/, MHD_Connection* /*connection*/, void** state,
                    MHD_RequestTerminationCode /*cause*/) {
  delete static_cast<HttpServerRequest*>(std::exchange(*state, nullptr));
}

// A decoded NUL would end the path early, and the request would pass for another.
size_t Unescape(void* /*context*/, MHD_Connection* /*connection*/, char* text) {
  const size_t size = MHD_http_unescape(text);
  std::replace(text, text + size, '\0', '?');
  return size;
}

}  // namespace

HttpFrontEnd::HttpFrontEnd(const ServerOptions& options, std::unique_ptr<ListenSocket> socket,
                           int descriptor_limit, Services& services, const Gatekeeper& gatekeeper)
    : requests_{HttpRoutes(services, gatekeeper,
                           {socket->address(), options.http_hosts, options.knows_clients()}),
                services.budget(),
                // The library tells of a request only once its head is whole.
                ConnectionTable("HTTP", descriptor_limit, options.client_timeout,
                                kIdleTime + options.client_timeout)},
      tls_(options.tls.certificate.empty() ? nullptr : std::make_unique<TlsIdentity>(options.tls)),
      threads_(options.ThreadCount()),
      acceptor_(std::move(socket), descriptor_limit, [this](int /*listener*/, int client) {
        sockaddr_storage peer{};
        socklen_t size = sizeof peer;
        getpeername(client, reinterpret_cast<sockaddr*>(&peer), &size);
        MHD_add_connection(daemon_, client, reinterpret_cast<sockaddr*>(&peer), size);
      }) {}

HttpFrontEnd::~HttpFrontEnd() {
  if (daemon_ == nullptr) return;
  Drain(0s);
  // The library cannot stop with a connection suspended.
  while (requests_.unanswered > 0) {
    requests_.sockets.DismissAll();
    std::this_thread::sleep_for(1ms);
  }
  MHD_stop_daemon(daemon_);
  const MutexLock last_reply_has_returned(requests_.hand_over);
}

void HttpFrontEnd::OnConnection(void* front_end, MHD_Connection* connection, void** state,
                                MHD_ConnectionNotificationCode event) {
  auto& self = *static_cast<HttpFrontEnd*>(front_end);
  using Credentials = std::shared_ptr<void>;
  if (event != MHD_CONNECTION_NOTIFY_STARTED) {
    self.requests_.connections.Remove(SocketOf(connection));
    delete static_cast<Credentials*>(*state);
    return;
  }
  self.requests_.connections.Add(SocketOf(connection));
  if (self.tls_ == nullptr) return;
  // The library reads its certificates once, so each connection is given the current ones here.
  void* session =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
  *state = new Credentials(self.tls_->ApplyTo(static_cast<gnutls_session_int*>(session)));
}

Status HttpFrontEnd::Start(const TlsPem& certificates) {
  // For a request's head, and for each part of its body.
  constexpr intptr_t kBytesPerConnection = 24 << 10;
  AB_RETURN_IF_ERROR(UseCertificates(certificates));
  const auto callback = [](auto* function) { return reinterpret_cast<intptr_t>(function); };
  std::vector<MHD_OptionItem> settings = {
      // The table of connections sets the limit. This one leaves room for those that it is closing.
      {MHD_OPTION_CONNECTION_LIMIT, 2 * ConnectionTable::kMostConnections},
      {MHD_OPTION_CONNECTION_MEMORY_LIMIT, kBytesPerConnection},
      {MHD_OPTION_CONNECTION_TIMEOUT, kIdleTime / 1s},
      {MHD_OPTION_NOTIFY_COMPLETED, callback(OnRequestEnded)},
      {MHD_OPTION_NOTIFY_CONNECTION, callback(OnConnection), this},
      {MHD_OPTION_UNESCAPE_CALLBACK, callback(Unescape)}};
  if (threads_ > 1) settings.push_back({MHD_OPTION_THREAD_POOL_SIZE, threads_});
  unsigned flags =
      MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
  TlsPem pem;
  std::string versions = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";
  if (tls_ != nullptr) {
    flags |= MHD_USE_TLS;
    pem = tls_->pem();
    settings.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, pem.certificate.data()});
    settings.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, pem.key.data()});
    settings.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, versions.data()});
  }
  settings.push_back({MHD_OPTION_END});
  daemon_ = MHD_start_daemon(flags, 0, nullptr, nullptr, OnRequest, &requests_, MHD_OPTION_ARRAY,
                             settings.data(), MHD_OPTION_END);
  if (daemon_ == nullptr) return SystemError("cannot serve --http-listen ", acceptor_.name());
  return acceptor_.Start();
}

void HttpFrontEnd::Drain(Duration timeout) {
  acceptor_.Stop();
  requests_.is_draining = true;
  const TimePoint give_up_at = Clock::Real().Now() + timeout;
  while (requests_.in_progress > 0 && Clock::Real().Now() < give_up_at)
    std::this_thread::sleep_for(1ms);
  requests_.sockets.DismissAll();
}

std::string HttpFrontEnd::url() const {
  return Cat(tls_ == nullptr ? "http://" : "https://", acceptor_.name());
}

}  // namespace artifact_bloom
