#pragma once

#include <functional>
#include <span>

#include "src/util/status.h"

namespace artifact_bloom {

// Fills the start of a buffer, and returns how much. Zero is the end.
using ByteStream = std::function<StatusOr<size_t>(std::span<char>)>;

// Undoes gzip, turns UTF-16 into UTF-8 and drops a byte-order mark. Other bytes pass as they are,
// since digests read the same in UTF-8 and Latin-1.
StatusOr<ByteStream> DecodeText(ByteStream bytes);

}  // namespace artifact_bloom
