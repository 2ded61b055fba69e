#pragma once

#include <map>

#include "sources/listing/columns.h"
#include "sources/listing/object_versions.h"
#include "sources/store/store_path.h"

namespace artifact_bloom {

// The cell that says what algorithm a record's digests have, or null.
const Cell* FindAlgorithm(const Record& record, Algorithm wanted);

// Takes the digests out of the records of a listing. It accounts for every word that looks like a
// digest: that is taken, or passed over for a named reason, or makes its record invalid. It keeps
// the first error, and takes nothing after that. Not thread-safe.
class DigestExtractor {
 public:
  DigestExtractor(DigestReceiver& out, Columns& columns)
      : out_(out), columns_(columns), store_(out) {}

  DigestReceiver& receiver() { return out_; }
  Algorithm algorithm() const { return out_.algorithm(); }
  Columns& columns() { return columns_; }
  const Status& status() const { return status_; }

  void Settle(const Record& record);
  // Text that is outside any record, and so is not taken.
  void PassOver(CellRole role, std::string_view text);
  // A record that must have the chosen column.
  void SettleRow(const Record& record);
  void Take(const StatusOr<Digest>& digest, std::string_view original) {
    if (status_.ok()) status_ = out_.Take(digest, original);
  }
  // For an invalid record, which --skip-invalid passes over. Zero is the line being read.
  void Reject(const Status& cause, uint64_t line = 0);
  void RejectWithoutColumn(uint64_t line = 0);
  // For an error that --skip-invalid does not pass over.
  void Refuse(const Status& cause) { status_.Update(out_.Refuse(cause)); }
  void Finish();

 private:
  Status CheckFileIsBlob(const Record& record);
  Status SettleDigest(const Record& record, const Cell& cell, const Cell* algorithm);
  Status SettleOther(const Record& record, const Cell& cell, const Status& flaw);
  void RejectTheUnmatched();

  DigestReceiver& out_;
  Columns& columns_;
  StoreReader store_;
  ObjectVersions versions_;
  Status status_;
  // The last digests taken, which another cell may repeat.
  std::array<Digest, 64> recent_{};
  // By the hash of their subject: the first files with a digest and the last one, and the lines
  // and errors of those that have only had other algorithms so far.
  std::vector<size_t> matched_;
  std::multimap<size_t, std::pair<uint64_t, Status>> unmatched_;
};

}  // namespace artifact_bloom
