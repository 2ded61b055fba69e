#include "loader/listing/decoding.h"

#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

namespace artifact_bloom {
namespace {

constexpr size_t kDecodeChunk = 64 << 10;

// A stream with some bytes read ahead.
struct Lookahead {
  // Returns false at the end.
  StatusOr<bool> ReadMore() {
    const size_t before = pending.size();
    pending.resize(before + kDecodeChunk);
    const StatusOr<size_t> size = input(std::span(pending).subspan(before));
    pending.resize(before + size.value_or(0));
    AB_RETURN_IF_ERROR(size.status());
    return *size > 0;
  }
  Status Peek() {
    for (bool has_more = true; has_more && pending.size() < 1024;) {
      AB_ASSIGN_OR_RETURN(has_more, ReadMore());
    }
    return OkStatus();
  }
  StatusOr<size_t> operator()(std::span<char> buffer) {
    if (pending.empty()) return input(buffer);
    const size_t size = pending.copy(buffer.data(), buffer.size());
    pending.erase(0, size);
    return size;
  }

  ByteStream input;
  std::string pending;
};

class Gunzip {
 public:
  explicit Gunzip(Lookahead input) : input_(std::move(input)) {
    inflateInit2(&zlib_, 16 + MAX_WBITS);
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&zlib_); }

  StatusOr<size_t> Read(std::span<char> buffer) {
    zlib_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    zlib_.avail_out = buffer.size();
    while (zlib_.avail_out == buffer.size()) {
      if (input_.pending.empty()) {
        AB_ASSIGN_OR_RETURN(const bool has_more, input_.ReadMore());
        if (!has_more && is_between_members_) return 0;
        if (!has_more) return DataLoss("the compressed stream ends early");
      }
      zlib_.next_in = reinterpret_cast<Bytef*>(input_.pending.data());
      zlib_.avail_in = input_.pending.size();
      const int code = inflate(&zlib_, Z_NO_FLUSH);
      if (code != Z_OK && code != Z_STREAM_END) return DataLoss("the compressed stream is damaged");
      input_.pending.erase(0, input_.pending.size() - zlib_.avail_in);
      is_between_members_ = code == Z_STREAM_END;
      if (is_between_members_) inflateReset(&zlib_);
    }
    return buffer.size() - zlib_.avail_out;
  }

 private:
  Lookahead input_;
  z_stream zlib_{};
  bool is_between_members_ = false;
};

class FromUtf16 {
 public:
  FromUtf16(Lookahead input, iconv_t converter)
      : input_(std::move(input)), converter_(converter, iconv_close) {}

  // `buffer` has room for a character.
  StatusOr<size_t> Read(std::span<char> buffer) {
    while (true) {
      char* in = input_.pending.data();
      size_t in_left = input_.pending.size();
      char* out = buffer.data();
      size_t out_left = buffer.size();
      const bool is_invalid =
          iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
          errno == EILSEQ;
      input_.pending.erase(0, input_.pending.size() - in_left);
      if (out_left < buffer.size()) return buffer.size() - out_left;
      if (is_invalid) return DataLoss("the text is not valid UTF-16");
      AB_ASSIGN_OR_RETURN(const bool has_more, input_.ReadMore());
      if (!has_more && input_.pending.empty()) return 0;
      if (!has_more) return DataLoss("the UTF-16 text ends in the middle of a character");
    }
  }

 private:
  Lookahead input_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_;
};

// Without a mark, UTF-16 shows by the zero byte in each ASCII character.
const char* WideEncodingOf(std::string_view start) {
  if (start.starts_with(std::string_view("\xff\xfe\0\0", 4))) return "UTF-32LE";
  if (start.starts_with("\xff\xfe")) return "UTF-16LE";
  if (start.starts_with("\xfe\xff")) return "UTF-16BE";
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == '\0' ? 1 : 0;
  if (std::max(zeros[0], zeros[1]) * 4 <= start.size()) return nullptr;
  return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
}

template <typename Decoder>
Lookahead Through(const std::shared_ptr<Decoder>& decoder) {
  return {[decoder](std::span<char> buffer) { return decoder->Read(buffer); }};
}

}  // namespace

StatusOr<ByteStream> DecodeText(ByteStream bytes) {
  Lookahead stream{std::move(bytes)};
  AB_RETURN_IF_ERROR(stream.Peek());
  if (stream.pending.starts_with("\x1f\x8b")) {
    stream = Through(std::make_shared<Gunzip>(std::move(stream)));
    AB_RETURN_IF_ERROR(stream.Peek());
  }
  for (const std::string_view magic : {"PK\3\4",
                                       "\xfd"
                                       "7zXZ",
                                       "\x28\xb5\x2f\xfd", "BZh91AY", "\xd0\xcf\x11\xe0"}) {
    if (stream.pending.starts_with(magic)) {
      return InvalidArgument(
          "it is an archive, a workbook or compressed other than by gzip; "
          "unpack it, or save it as CSV");
    }
  }
  if (const char* encoding = WideEncodingOf(stream.pending)) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<intptr_t>(converter) == -1) return SystemError("cannot read ", encoding);
    stream = Through(std::make_shared<FromUtf16>(std::move(stream), converter));
    AB_RETURN_IF_ERROR(stream.Peek());
  }
  if (stream.pending.starts_with("\xef\xbb\xbf")) stream.pending.erase(0, 3);
  return ByteStream(std::move(stream));
}

}  // namespace artifact_bloom
