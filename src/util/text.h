#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/strings/ascii.h"

namespace artifact_bloom {
namespace internal {

std::string FormatDouble(double value);

template <typename T>
void AppendPiece(std::string& out, const T& piece) {
  if constexpr (std::same_as<T, char>) {
    out.push_back(piece);
  } else if constexpr (std::integral<T>) {
    out += std::to_string(piece);
  } else if constexpr (std::floating_point<T>) {
    out += FormatDouble(piece);
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    out += std::string_view(piece);
  } else if constexpr (requires { piece.native(); }) {
    out += piece.native();
  } else if constexpr (requires { piece.message(); }) {
    AppendPiece(out, piece.message());
  } else {
    out.append(piece.data(), piece.size());
  }
}

}  // namespace internal

// Joins strings, numbers, paths and the messages of errors. Debian 12's absl::StrCat does not
// take std::string_view.
template <typename... Pieces>
std::string Cat(const Pieces&... pieces) {
  std::string out;
  (internal::AppendPiece(out, pieces), ...);
  return out;
}

// `text` in quotes, shortened, with control characters and invalid UTF-8 escaped: fit for a
// one-line message.
std::string Quoted(std::string_view text);

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool IsValidUtf8(std::string_view text);
// Replaces each byte that is not part of valid UTF-8 by a \xNN escape.
std::string ToValidUtf8(std::string_view text);
// Escapes control characters too, so that a terminal shows the text and does not obey it.
std::string Printable(std::string_view text);

inline std::string_view Trim(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}
std::string ToLower(std::string_view text);
bool StartsWithIgnoringCase(std::string_view text, std::string_view lower_case_prefix);
inline bool IsIgnoringCase(std::string_view text, std::string_view lower_case) {
  return text.size() == lower_case.size() && StartsWithIgnoringCase(text, lower_case);
}

std::string ToHex(std::span<const uint8_t> bytes);
// The bytes that an even number of hex digits, in either case, spell.
std::optional<std::string> FromHex(std::string_view hex);
bool IsHex(std::string_view text);

// 1234567 becomes "1,234,567".
std::string WithCommas(uint64_t number);
// 1536 becomes "1.5 KiB".
std::string HumanBytes(uint64_t bytes);

inline std::string_view AsText(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline std::span<const uint8_t> AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

}  // namespace artifact_bloom
