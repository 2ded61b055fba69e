#include "postgres/client/values.h"

#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>

namespace artifact_bloom {
namespace {

constexpr uint32_t kByteaOid = 17;
constexpr uint32_t kTextOid = 25;

}  // namespace

Param::Param(uint64_t number)
    : value_(Cat(std::min<uint64_t>(number, std::numeric_limits<int64_t>::max()))) {}

template <typename Elements, typename BytesOf>
Param::Param(uint32_t element_type, const Elements& elements, BytesOf bytes_of) : is_binary_(true) {
  std::string& array = value_.emplace();
  array.reserve(20 + (elements.size() * (4 + Digest::kSize)));
  const auto append = [&](uint32_t word) {
    array += AsText(std::bit_cast<std::array<uint8_t, 4>>(std::byteswap(word)));
  };
  // Dimensions, flags, element type, length, lower bound.
  for (const uint32_t word : {1U, 0U, element_type, static_cast<uint32_t>(elements.size()), 1U})
    append(word);
  for (const auto& element : elements) {
    constexpr uint32_t kNull = std::numeric_limits<uint32_t>::max();
    const std::string_view bytes = bytes_of(element);
    append(bytes.empty() ? kNull : bytes.size());
    array += bytes;
  }
}

Param::Param(std::span<const Digest> digests)
    : Param(kByteaOid, digests, [](const Digest& digest) { return AsText(digest.bytes); }) {}

Param Param::ByteArray(std::span<const std::string_view> elements) {
  return {kByteaOid, elements, std::identity()};
}

Param Param::TextArray(std::span<const std::string_view> elements) {
  return {kTextOid, elements, std::identity()};
}

bool Row::IsNull(const char* column) const {
  return PQgetisnull(result_, index_, PQfnumber(result_, column)) != 0;
}

std::string_view Row::Bytes(const char* column) const {
  const int number = PQfnumber(result_, column);
  return {PQgetvalue(result_, index_, number),
          static_cast<size_t>(PQgetlength(result_, index_, number))};
}

uint64_t Row::Number(const char* column) const {
  uint64_t number = 0;
  for (const uint8_t byte : AsBytes(Bytes(column))) number = (number << 8) | byte;
  return number;
}

std::vector<Digest> Row::Digests(const char* column) const {
  const std::span<const Digest> digests = AsDigests(Bytes(column));
  return {digests.begin(), digests.end()};
}

RandomId Row::Id(const char* column) const {
  return IdFromBytes(column, Bytes(column)).value_or(RandomId{});
}

Revision Row::ToRevision() const { return {Number("version"), Id("commit_id")}; }

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(result_.get()); }

}  // namespace artifact_bloom
