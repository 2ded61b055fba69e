#include "src/util/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace artifact_bloom {
namespace {

// The length of the UTF-8 character at the front of `text`, or 0 if there is none.
size_t CharacterLength(std::string_view text) {
  utf8proc_int32_t code_point = 0;
  const auto length = utf8proc_iterate(AsBytes(text).data(), std::ssize(text), &code_point);
  return length > 0 ? static_cast<size_t>(length) : 0;
}

// Terminals obey U+0080 to U+009F as well as ASCII's control characters. They also obey the marks
// that reorder a line or break it, by which one name can pass for another.
bool StartsWithControl(std::string_view text) {
  utf8proc_int32_t code_point = 0;
  utf8proc_iterate(AsBytes(text).data(), std::ssize(text), &code_point);
  const bool sets_direction = code_point == 0x061C || code_point == 0x200E ||
                              code_point == 0x200F ||
                              (code_point >= 0x2066 && code_point <= 0x2069);
  const bool breaks_or_overrides = code_point >= 0x2028 && code_point <= 0x202E;
  return utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC || sets_direction ||
         breaks_or_overrides;
}

std::string Escape(std::string_view text, bool controls) {
  std::string out;
  while (!text.empty()) {
    size_t length = CharacterLength(text);
    if (length == 0 || (controls && StartsWithControl(text))) {
      length = 1;
      out += "\\x" + ToHex(AsBytes(text.substr(0, 1)));
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return out;
}

}  // namespace

std::string internal::FormatDouble(double value) { return absl::StrFormat("%g", value); }

std::string Quoted(std::string_view text) {
  constexpr size_t kMaxShown = 160;
  return Cat('\'', Escape(text.substr(0, kMaxShown), true), text.size() > kMaxShown ? "...'" : "'");
}

bool IsValidUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string ToValidUtf8(std::string_view text) { return Escape(text, false); }

std::string Printable(std::string_view text) { return Escape(text, true); }

std::string ToLower(std::string_view text) {
  std::string out(text);
  absl::AsciiStrToLower(&out);
  return out;
}

bool StartsWithIgnoringCase(std::string_view text, std::string_view lower_case_prefix) {
  return std::ranges::equal(text.substr(0, lower_case_prefix.size()), lower_case_prefix, {},
                            [](char c) { return absl::ascii_tolower(c); });
}

std::string ToHex(std::span<const uint8_t> bytes) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::optional<std::string> FromHex(std::string_view hex) {
  if (!IsHex(hex) || hex.size() % 2 != 0) return std::nullopt;
  std::string bytes(hex.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i)
    std::from_chars(&hex[2 * i], &hex[2 * i] + 2, reinterpret_cast<uint8_t&>(bytes[i]), 16);
  return bytes;
}

bool IsHex(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return absl::ascii_isxdigit(c); });
}

std::string WithCommas(uint64_t number) {
  std::string out = std::to_string(number);
  for (size_t end = out.size(); end > 3; end -= 3) out.insert(end - 3, 1, ',');
  return out;
}

std::string HumanBytes(uint64_t bytes) {
  if (bytes < 1024) return Cat(bytes, " bytes");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return absl::StrFormat("%.1f %s", value, kUnits[unit]);
}

}  // namespace artifact_bloom
