#pragma once

#include <string>

#include "sources/listing/record.h"
#include "src/util/status.h"

namespace artifact_bloom {

// Follows the output of `mc ls --versions`. Unlike S3, it does not say which version of an object
// is the current one: it numbers the versions, and lists the newest first.
class ObjectVersions {
 public:
  // Call it for every record with a path, in order. Returns whether the record is an earlier
  // version of an object that is deleted now. Fails if the order does not tell.
  StatusOr<bool> IsOfDeletedObject(const Record& record);
  // Call it after the last record.
  Status Finish() const;

 private:
  // These describe the record before.
  std::string path_;
  uint64_t number_ = 0;
  bool is_deleted_ = false;
};

}  // namespace artifact_bloom
