#include "loader/listing/decoding.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include <array>
#include <memory>

#include "platform/decompress.h"

namespace artifact_bloom {
namespace {

// From UTF-16 or UTF-32 to UTF-8.
class Narrower {
 public:
  Narrower(ByteStream input, const char* encoding)
      : input_(std::move(input)),
        from_(ucnv_open(encoding, &error_)),
        to_(ucnv_open("UTF-8", &error_)) {
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &error_);
  }

  StatusOr<size_t> Read(std::span<char> buffer) {
    char* out = buffer.data();
    while (out == buffer.data() && !is_done_) {
      if (error_ != U_BUFFER_OVERFLOW_ERROR) {
        AB_ASSIGN_OR_RETURN(const size_t size, input_(bytes_));
        next_ = bytes_.data();
        end_ = next_ + size;
      }
      if (error_ == U_BUFFER_OVERFLOW_ERROR) error_ = U_ZERO_ERROR;
      const bool is_last = end_ == bytes_.data();
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, buffer.data() + buffer.size(), &next_,
                     end_, pivot_.data(), &pivot_from_, &pivot_to_, pivot_.data() + pivot_.size(),
                     /*reset=*/0, is_last ? 1 : 0, &error_);
      if (error_ == U_BUFFER_OVERFLOW_ERROR) break;
      if (error_ > U_ZERO_ERROR) {
        return DataLoss("the text is not valid UTF-16, or ends in the middle of a character");
      }
      is_done_ = is_last;
    }
    return out - buffer.data();
  }

 private:
  ByteStream input_;
  UErrorCode error_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<char, 16 << 10> bytes_{};
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_from_ = pivot_.data();
  UChar* pivot_to_ = pivot_.data();
  bool is_done_ = false;
};

}  // namespace

StatusOr<ByteStream> DecodeText(ByteStream compressed) {
  AB_ASSIGN_OR_RETURN(ByteStream bytes, Decompress(std::move(compressed)));
  AB_ASSIGN_OR_RETURN(const std::string start, Peek(bytes, 1024));
  if (start.starts_with("PK\3\4") || start.starts_with("\xd0\xcf\x11\xe0")) {
    return InvalidArgument("it is an archive or a workbook; unpack it, or save it as CSV");
  }
  UErrorCode error = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&error));
  ucsdet_setText(detector.getAlias(), start.data(), static_cast<int32_t>(start.size()), &error);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &error);
  if (match == nullptr || ucsdet_getConfidence(match, &error) < 100) return bytes;
  const std::string_view encoding = ucsdet_getName(match, &error);
  if (!encoding.starts_with("UTF-16") && !encoding.starts_with("UTF-32")) return bytes;
  const auto narrower = std::make_shared<Narrower>(std::move(bytes), std::string(encoding).c_str());
  return [narrower](std::span<char> buffer) { return narrower->Read(buffer); };
}

}  // namespace artifact_bloom
