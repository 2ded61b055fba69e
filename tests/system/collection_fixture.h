#pragma once

#include "tests/harness/leases.h"
#include "tests/system/attach_fixture.h"

namespace artifact_bloom {

// The i below 10 for which Sample("a", i) is among the digests, as digits.
inline std::string Digits(std::span<const Digest> digests) {
  std::vector<uint8_t> is_there;
  for (const Digest& digest : Samples("a", 10))
    is_there.push_back(std::ranges::count(digests, digest) > 0 ? 1 : 0);
  return DigitsOf(is_there);
}

// A catalog with the digests 0 to 4 of Pick, and a server.
class Collected : public Attached {
 public:
  // As if every retirement, deletion and run of a collector had been that much earlier.
  void LetPass(std::string_view time) const { db(SqlToLetPass(time)); }
  // "RETIRED/CLAIMED", from `status`.
  std::string Garbage() const {
    const v1::CollectionStatus status = api.GetStatus().value().collection();
    return Cat(status.retired_digests(), "/", status.claimed_digests());
  }
  Status AddInSql(std::string_view digits) const {
    return Sql(db.url())
        .Try(Cat("SELECT artifact_bloom.add('default', ", SqlArray(Pick(digits)), ")"))
        .status();
  }

  Server& server = (Add("a", 5), Serve());
  const Api& api = server.api();
};

}  // namespace artifact_bloom
