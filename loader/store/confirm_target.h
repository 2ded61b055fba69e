#pragma once

#include "loader/store/blob_probe.h"
#include "loader/store/url_template.h"

namespace artifact_bloom {

// Where one catalog's content can be asked for with HEAD.
struct ConfirmTarget {
  // An http, https or s3 URL with placeholders.
  static StatusOr<ConfirmTarget> Parse(std::string_view url);

  UrlTemplate place;
  BlobProbe probe;
};

}  // namespace artifact_bloom
