#include "platform/decoding.h"

#include <archive.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>
#include <zlib.h>

#include "platform/file.h"

namespace artifact_bloom {
namespace {

constexpr size_t kPieceBytes = 64 << 10;

Status Damaged() { return DataLoss("the compressed stream is damaged, or ends early"); }

struct Unpacker {
  Status Open() {
    archive_read_support_filter_bzip2(reader.get());
    archive_read_support_filter_xz(reader.get());
    archive_read_support_filter_zstd(reader.get());
    archive_read_support_format_raw(reader.get());
    archive_read_support_format_empty(reader.get());
    archive_entry* entry = nullptr;
    if (archive_read_open(reader.get(), this, nullptr, Pull, nullptr) != ARCHIVE_OK) return Why();
    const int code = archive_read_next_header(reader.get(), &entry);
    is_empty = code == ARCHIVE_EOF;
    return code == ARCHIVE_OK || is_empty ? packed.status() : Why();
  }
  StatusOr<std::string> Read() {
    const void* bytes = "";
    size_t size = 0;
    la_int64_t offset = 0;
    if ((!is_empty && archive_read_data_block(reader.get(), &bytes, &size, &offset) < 0) ||
        !packed.ok())
      return Why();
    if (size == 0) AB_RETURN_IF_ERROR(CheckNothingFollows());
    return std::string(std::string_view(static_cast<const char*>(bytes), size));
  }
  // libarchive ends without a word at whatever follows a bzip2 stream, unless that is another.
  Status CheckNothingFollows() {
    const void* ignored = nullptr;
    if (!packed->empty() && Pull(nullptr, this, &ignored) < 0) return Why();
    if (is_empty || archive_filter_bytes(reader.get(), -1) == pulled_bytes) return OkStatus();
    return DataLoss("other data follows the end of the compressed stream");
  }
  static la_ssize_t Pull(archive* /*reader*/, void* data, const void** bytes) {
    auto& self = *static_cast<Unpacker*>(data);
    if (self.packed.ok()) self.packed = self.input();
    *bytes = self.packed.ok() ? self.packed->data() : nullptr;
    if (self.packed.ok()) self.pulled_bytes += std::ssize(*self.packed);
    return self.packed.ok() ? std::ssize(*self.packed) : -1;
  }
  Status Why() const { return packed.ok() ? Damaged() : packed.status(); }

  ByteStream input;
  StatusOr<std::string> packed = "";
  int64_t pulled_bytes = 0;
  bool is_empty = false;
  std::shared_ptr<archive> reader{archive_read_new(), archive_read_free};
};

// libarchive does not check gzip's CRC, so a damaged file could give a wrong digest.
ByteStream Gunzip(const ByteStream& input) {
  constexpr int kWithGzipHeader = 16;
  const std::shared_ptr<z_stream> zlib(
      new z_stream{}, [](z_stream* used) { inflateEnd(std::unique_ptr<z_stream>(used).get()); });
  inflateInit2(zlib.get(), kWithGzipHeader + MAX_WBITS);
  return [input, zlib, packed = std::string()]() mutable -> StatusOr<std::string> {
    std::string piece(kPieceBytes, '\0');
    zlib->next_out = reinterpret_cast<Bytef*>(piece.data());
    for (zlib->avail_out = piece.size(); zlib->avail_out == piece.size();) {
      if (zlib->avail_in == 0) {
        AB_ASSIGN_OR_RETURN(packed, input());
        zlib->next_in = reinterpret_cast<Bytef*>(packed.data());
        zlib->avail_in = packed.size();
        if (packed.empty() && zlib->total_in == 0) break;
      }
      const int code = inflate(zlib.get(), Z_NO_FLUSH);
      if (code != Z_OK && code != Z_STREAM_END) return Damaged();
      // Another member may follow, for which `total_in` starts again.
      if (code == Z_STREAM_END) inflateReset(zlib.get());
    }
    return piece.erase(piece.size() - zlib->avail_out);
  };
}

StatusOr<ByteStream> Decompress(ByteStream bytes) {
  AB_ASSIGN_OR_RETURN(const std::string magic, Peek(bytes, 2));
  if (magic.starts_with("\x1f\x8b")) return Gunzip(bytes);
  const auto unpacker = std::make_shared<Unpacker>(std::move(bytes));
  AB_RETURN_IF_ERROR(unpacker->Open());
  return [unpacker] { return unpacker->Read(); };
}

}  // namespace

StatusOr<std::string> Peek(ByteStream& stream, size_t size) {
  std::string start;
  bool has_ended = false;
  while (start.size() < size && !has_ended) {
    AB_ASSIGN_OR_RETURN(const std::string piece, stream());
    start += piece;
    has_ended = piece.empty();
  }
  stream = [rest = std::move(stream), pending = start, has_ended]() mutable {
    return pending.empty() && !has_ended ? rest() : std::exchange(pending, {});
  };
  return start;
}

StatusOr<ByteStream> DecodeText(ByteStream compressed) {
  constexpr size_t kTellingBytes = 1024;
  AB_ASSIGN_OR_RETURN(ByteStream bytes, Decompress(std::move(compressed)));
  AB_ASSIGN_OR_RETURN(const std::string start, Peek(bytes, kTellingBytes));
  if (start.starts_with("PK\3\4") || start.starts_with("\xd0\xcf\x11\xe0")) {
    return InvalidArgument("it is an archive or a workbook; unpack it, or save it as CSV");
  }
  UErrorCode error = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&error));
  const auto size = static_cast<int32_t>(std::min(start.size(), kTellingBytes));
  ucsdet_setText(detector.getAlias(), start.data(), size, &error);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &error);
  if (match == nullptr || ucsdet_getConfidence(match, &error) < 100) return bytes;
  const std::string encoding = ucsdet_getName(match, &error);
  if (!encoding.starts_with("UTF-16") && !encoding.starts_with("UTF-32")) return bytes;
  const std::shared_ptr<UConverter> wide(ucnv_open(encoding.c_str(), &error), ucnv_close);
  ucnv_setToUCallBack(wide.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &error);
  return [bytes, wide, error]() mutable -> StatusOr<std::string> {
    std::string text;
    for (bool is_last = false; text.empty() && !is_last;) {
      AB_ASSIGN_OR_RETURN(const std::string piece, bytes());
      is_last = piece.empty();
      std::u16string units(piece.size() + 1, u'\0');
      const char* from = piece.data();
      char16_t* to = units.data();
      ucnv_toUnicode(wide.get(), &to, to + units.size(), &from, from + piece.size(), nullptr,
                     is_last ? 1 : 0, &error);
      if (error > U_ZERO_ERROR) {
        return DataLoss("the text is not valid UTF-16, or ends in the middle of a character");
      }
      icu::UnicodeString(units.data(), static_cast<int32_t>(to - units.data())).toUTF8String(text);
    }
    return text;
  };
}

StatusOr<std::string> ReadSmallText(const std::filesystem::path& path) {
  AB_ASSIGN_OR_RETURN(std::string bytes, ReadSmallFile(path));
  constexpr size_t kLargestText = 1 << 20;
  if (bytes.size() > kLargestText) return InvalidArgument("it is larger than 1 MiB");
  std::string text;
  UErrorCode error = U_ZERO_ERROR;
  int32_t mark_size = 0;
  const auto size = static_cast<int32_t>(bytes.size());
  const char* charset = ucnv_detectUnicodeSignature(bytes.data(), size, &mark_size, &error);
  if (charset == nullptr) return bytes;
  return icu::UnicodeString(&bytes[mark_size], size - mark_size, charset).toUTF8String(text);
}

}  // namespace artifact_bloom
