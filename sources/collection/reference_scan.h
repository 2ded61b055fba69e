#pragma once

#include <functional>
#include <span>

#include "platform/decoding.h"
#include "src/digest/algorithm.h"

namespace artifact_bloom {

// What a scan has seen besides the digests.
struct ScannedText {
  // Whether it has anything but white space.
  bool has_content = false;
  // Whether it has the words of an OCI index, whose children name further blobs.
  bool is_index = false;
  // Why it may name more digests than the scan could see, or OK.
  Status doubt;
};

// Gives `take` every stretch of hex digits of a digest's length in the text, also each one within a
// longer run of them. No format is guessed: a reference too many costs space, and one too few costs
// a blob. The text may have any length, and lines of any length.
StatusOr<ScannedText> ScanForReferences(const ByteStream& text, Algorithm algorithm,
                                        const std::function<Status(std::span<const Digest>)>& take);

}  // namespace artifact_bloom
