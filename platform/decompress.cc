#include "platform/decompress.h"

#include <archive.h>
#include <zlib.h>

#include <array>
#include <memory>

namespace artifact_bloom {
namespace {

using Chunk = std::array<char, 64 << 10>;

Status Damaged() { return DataLoss("the compressed stream is damaged, or ends early"); }

class Unpacker {
 public:
  explicit Unpacker(ByteStream input) : input_(std::move(input)) {}

  Status Open() {
    for (const auto support : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                               archive_read_support_filter_zstd, archive_read_support_format_raw,
                               archive_read_support_format_empty}) {
      support(archive_.get());
    }
    archive_entry* entry = nullptr;
    if (archive_read_open(archive_.get(), this, nullptr, Pull, nullptr) != ARCHIVE_OK) return Why();
    const int code = archive_read_next_header(archive_.get(), &entry);
    is_empty_ = code == ARCHIVE_EOF;
    return code == ARCHIVE_OK || is_empty_ ? failure_ : Why();
  }

  StatusOr<size_t> Read(std::span<char> buffer) {
    if (is_empty_) return 0;
    const la_ssize_t size = archive_read_data(archive_.get(), buffer.data(), buffer.size());
    if (size < 0 || !failure_.ok()) return Why();
    return size;
  }

 private:
  static la_ssize_t Pull(archive* /*archive*/, void* data, const void** bytes) {
    auto& self = *static_cast<Unpacker*>(data);
    const StatusOr<size_t> size = self.input_(self.chunk_);
    self.failure_.Update(size.status());
    *bytes = self.chunk_.data();
    return size.ok() ? static_cast<la_ssize_t>(*size) : -1;
  }
  Status Why() const { return failure_.ok() ? Damaged() : failure_; }

  ByteStream input_;
  Chunk chunk_{};
  Status failure_;
  bool is_empty_ = false;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

// libarchive does not check gzip's CRC, so a damaged file could give a wrong digest.
class Gunzip {
 public:
  explicit Gunzip(ByteStream input) : input_(std::move(input)) {
    constexpr int kWithGzipHeader = 16;
    inflateInit2(&zlib_, kWithGzipHeader + MAX_WBITS);
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&zlib_); }

  StatusOr<size_t> Read(std::span<char> buffer) {
    zlib_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    zlib_.avail_out = buffer.size();
    while (zlib_.avail_out == buffer.size()) {
      if (zlib_.avail_in == 0) {
        AB_ASSIGN_OR_RETURN(zlib_.avail_in, input_(chunk_));
        zlib_.next_in = reinterpret_cast<Bytef*>(chunk_.data());
        if (zlib_.avail_in == 0 && is_between_members_) return 0;
      }
      const int code = inflate(&zlib_, Z_NO_FLUSH);
      if (code != Z_OK && code != Z_STREAM_END) return Damaged();
      is_between_members_ = code == Z_STREAM_END;
      if (is_between_members_) inflateReset(&zlib_);
    }
    return buffer.size() - zlib_.avail_out;
  }

 private:
  ByteStream input_;
  Chunk chunk_{};
  z_stream zlib_{};
  bool is_between_members_ = false;
};

template <typename Reader>
ByteStream StreamOf(const std::shared_ptr<Reader>& reader) {
  return [reader](std::span<char> buffer) { return reader->Read(buffer); };
}

}  // namespace

StatusOr<std::string> Peek(ByteStream& stream, size_t size) {
  std::string start(size, '\0');
  size_t filled = 0;
  bool has_ended = false;
  while (filled < size && !has_ended) {
    AB_ASSIGN_OR_RETURN(const size_t more, stream(std::span(start).subspan(filled)));
    filled += more;
    has_ended = more == 0;
  }
  start.resize(filled);
  stream = [rest = std::move(stream), pending = start,
            has_ended](std::span<char> buffer) mutable -> StatusOr<size_t> {
    if (pending.empty() && !has_ended) return rest(buffer);
    const size_t given = pending.copy(buffer.data(), buffer.size());
    pending.erase(0, given);
    return given;
  };
  return start;
}

StatusOr<ByteStream> Decompress(ByteStream bytes) {
  AB_ASSIGN_OR_RETURN(const std::string magic, Peek(bytes, 2));
  if (magic == "\x1f\x8b") return StreamOf(std::make_shared<Gunzip>(std::move(bytes)));
  const auto unpacker = std::make_shared<Unpacker>(std::move(bytes));
  AB_RETURN_IF_ERROR(unpacker->Open());
  return StreamOf(unpacker);
}

}  // namespace artifact_bloom
