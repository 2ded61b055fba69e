#include "server/redis/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

namespace artifact_bloom {
namespace {

std::optional<size_t> OutcomeOfSocket(ssize_t result) {
  if (result > 0) return result;
  return result < 0 && (errno == EAGAIN || errno == EINTR) ? std::optional<size_t>(0)
                                                           : std::nullopt;
}

std::optional<size_t> OutcomeOfTls(const SSL* tls, int result) {
  if (result > 0) return result;
  const int error = SSL_get_error(tls, result);
  // The errors are the thread's, and would be taken for those of its next connection.
  ERR_clear_error();
  const bool must_wait = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
  return must_wait ? std::optional<size_t>(0) : std::nullopt;
}

}  // namespace

Stream::Stream(File socket, const TlsContext& tls)
    : socket_(std::move(socket)),
      has_tls_(tls != nullptr),
      tls_(has_tls_ ? SSL_new(tls.get()) : nullptr, SSL_free) {
  if (tls_ == nullptr) return;
  SSL_set_fd(tls_.get(), socket_.descriptor());
  SSL_set_mode(tls_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                               SSL_MODE_RELEASE_BUFFERS);
  SSL_set_accept_state(tls_.get());
}

std::optional<size_t> Stream::Read(std::span<char> buffer) {
  if (!has_tls_) return OutcomeOfSocket(recv(socket(), buffer.data(), buffer.size(), 0));
  if (tls_ == nullptr) return std::nullopt;
  const int result = SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size()));
  must_write_to_read_ = result <= 0 && SSL_want_write(tls_.get());
  return OutcomeOfTls(tls_.get(), result);
}

std::optional<size_t> Stream::Write(std::string_view bytes) {
  if (!has_tls_) return OutcomeOfSocket(send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  if (tls_ == nullptr) return std::nullopt;
  return OutcomeOfTls(tls_.get(),
                      SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

void Stream::EndWriting() {
  if (tls_ != nullptr) SSL_shutdown(tls_.get());
  ERR_clear_error();
  shutdown(socket(), SHUT_WR);
}

}  // namespace artifact_bloom
