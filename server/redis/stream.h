#pragma once

#include <memory>
#include <optional>
#include <span>

#include "platform/file.h"
#include "server/tls.h"

struct ssl_st;

namespace artifact_bloom {

// The bytes to and from a client's socket, with or without TLS. No call blocks.
class Stream {
 public:
  // `tls` is null for plain text.
  Stream(File socket, const TlsContext& tls);

  int socket() const { return socket_.descriptor(); }
  bool has_tls() const { return has_tls_; }

  // Both return how many bytes they moved, which may be none, and nothing once that direction has
  // ended or failed. `buffer` has room for a TLS record, so that none stays half read.
  std::optional<size_t> Read(std::span<char> buffer);
  // Bytes that were not taken must be offered again.
  std::optional<size_t> Write(std::string_view bytes);
  void EndWriting();

  // Whether Read can go on only once the socket takes more, as in a TLS handshake.
  bool must_write_to_read() const { return must_write_to_read_; }

 private:
  const File socket_;
  const bool has_tls_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  bool must_write_to_read_ = false;
};

}  // namespace artifact_bloom
