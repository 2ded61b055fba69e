#include "postgres/client/values.h"

#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace artifact_bloom {

Param::Param(uint64_t number)
    : value_(Cat(std::min<uint64_t>(number, std::numeric_limits<int64_t>::max()))) {}

Param::Param(std::span<const Digest> digests) : is_binary_(true) {
  std::string& array = value_.emplace();
  array.reserve(20 + (digests.size() * (4 + Digest::kSize)));
  const auto append = [&](uint32_t word) {
    array += AsText(std::bit_cast<std::array<uint8_t, 4>>(std::byteswap(word)));
  };
  constexpr uint32_t kByteaOid = 17;
  // Dimensions, has nulls, element type, length, lower bound.
  for (const uint32_t word : {1U, 0U, kByteaOid, static_cast<uint32_t>(digests.size()), 1U}) {
    append(word);
  }
  for (const Digest& digest : digests) {
    append(Digest::kSize);
    array += AsText(digest.bytes);
  }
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
