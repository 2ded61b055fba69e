#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "src/digest/digest.h"

namespace artifact_bloom {

// A catalog's hash function. Inside the server every digest has 32 bytes, and a shorter one is
// filled up with zeros, which keeps its order. This class is the only place that converts between
// that form and the one that users give and get.
class Algorithm {
 public:
  enum class Id : uint8_t { kSha256, kSha512Half, kBlake2b, kBlake3, kSha1, kMd5 };

  constexpr explicit Algorithm(Id id) : id_(id) {}
  // SHA-256.
  constexpr Algorithm() = default;
  static StatusOr<Algorithm> Named(std::string_view name);
  static std::span<const Algorithm> All();

  Id id() const { return id_; }
  // As in --algorithm and before a digest's colon, such as "sha512-256".
  std::string_view name() const;
  // As in a sentence, such as "SHA-512/256".
  std::string_view title() const;
  // The length of a digest, in bytes and in hex digits.
  size_t size() const;
  size_t digits() const { return 2 * size(); }
  // The digest of no bytes.
  Digest OfEmptyBlob() const;

  // Hex digits in either case, and nothing else.
  std::optional<Digest> FromHex(std::string_view hex) const;
  // Hex digits, with an optional label such as "sha256:". The error names the cause.
  StatusOr<Digest> Parse(std::string_view text) const;
  // Requires that there are size() bytes.
  Digest FromBytes(std::string_view bytes) const;

  std::string_view Bytes(const Digest& digest) const {
    return AsText(digest.bytes).substr(0, size());
  }
  std::string Hex(const Digest& digest) const { return ToHex(AsBytes(Bytes(digest))); }
  std::string Text(const Digest& digest) const { return Cat(name(), ":", Hex(digest)); }

  // Digests end to end, at their own length. Unpack ignores a tail that is shorter than one.
  std::string Pack(std::span<const Digest> digests) const;
  std::vector<Digest> Unpack(std::string_view packed) const;

  // The errors for a digest that has another label, or another number of bytes.
  Status RefuseLabel(std::string_view label) const;
  Status RefuseSize(size_t bytes) const;

  friend bool operator==(Algorithm, Algorithm) = default;

 private:
  Id id_ = Id::kSha256;
};

inline constexpr Algorithm kSha256;

// For what is always SHA-256, such as a Docker registry's digests.
inline StatusOr<Digest> ParseDigestText(std::string_view text) { return kSha256.Parse(text); }

}  // namespace artifact_bloom
