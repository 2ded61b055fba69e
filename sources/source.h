#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include "sources/store/layouts.h"
#include "src/digest/digest.h"
#include "src/digest/key.h"

namespace artifact_bloom {

// How to read a source: the options of --from.
struct SourceOptions {
  // "auto", or one of ListingFormats().
  std::string format = "auto";
  // A table's column by name or by number from 1, or a JSON key. Empty: the only one with digests.
  std::string column;
  // They have the algorithm. If there are templates, only the paths that match one are read.
  Layouts layouts;
  bool skip_invalid = false;
  // Hash the files' contents instead of reading digests from them or their paths.
  bool hash = false;
  KeyNormalization normalization = KeyNormalization::kNone;
  // The rest is for folders and buckets. Without an order, a folder of any size takes bounded
  // memory.
  bool is_unordered = false;
  // For listing a bucket. More than one gives up the order.
  size_t connections = 1;
  std::stop_token stop;
};

// One digest that a source names.
struct SourceEntry {
  Digest digest;
  // The line or path that it came from, and the character that ends such lines.
  std::string_view original;
  char terminator = '\n';
};

// How many things that look like digests were left alone, by reason.
using PassedOver = std::map<std::string_view, uint64_t>;
// "passed over 3 (file name), 1 (action key)", or empty.
std::string Describe(const PassedOver& passed_over);

// The callbacks that get what is read from a source. They are called one at a time.
struct SourceSink {
  // An error ends the reading, and is passed on as it is.
  std::function<Status(const SourceEntry&)> on_entry;
  // For each line that `skip_invalid` passes over.
  std::function<void(const Status&)> on_skipped = [](const Status&) {};
  // The share of the source that has been read, if its size is known.
  std::function<void(double)> on_progress = [](double) {};
  // Once, at the end.
  std::function<void(const PassedOver&)> on_passed_over = [](const PassedOver&) {};
  std::function<void(const UnmatchedFiles&)> on_unmatched = [](const UnmatchedFiles&) {};
};

// Streams the digests of a file, "-" (standard input), a folder or s3://BUCKET/PREFIX, in order and
// in bounded memory. The sink must not act on them for good before this has returned OK.
Status ReadSource(const std::string& source, const SourceOptions& options, const SourceSink& sink);

}  // namespace artifact_bloom
