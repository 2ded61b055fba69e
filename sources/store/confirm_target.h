#pragma once

#include "sources/store/blob_probe.h"
#include "sources/store/digest_template.h"

namespace artifact_bloom {

// Where one catalog's content can be asked for with HEAD.
struct ConfirmTarget {
  // An http, https, s3 or file URL with placeholders.
  static StatusOr<ConfirmTarget> Parse(std::string_view url);

  DigestTemplate address;
  BlobProbe probe;
};

}  // namespace artifact_bloom
