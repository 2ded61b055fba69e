#pragma once

#include <functional>
#include <span>
#include <string>

#include "src/util/status.h"

namespace artifact_bloom {

// Fills the start of a buffer, and returns how much. Zero is the end.
using ByteStream = std::function<StatusOr<size_t>(std::span<char>)>;

// The first `size` bytes, or as many as there are. The stream gives them again.
StatusOr<std::string> Peek(ByteStream& stream, size_t size);

// Undoes gzip, bzip2, xz or zstd. Anything else passes as it is.
StatusOr<ByteStream> Decompress(ByteStream bytes);

}  // namespace artifact_bloom
