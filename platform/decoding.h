#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "src/util/status.h"

namespace artifact_bloom {

// Gives the next piece of its bytes. An empty piece is the end.
using ByteStream = std::function<StatusOr<std::string>()>;

// At least the first `size` bytes, or as many as there are. The stream gives them again.
StatusOr<std::string> Peek(ByteStream& stream, size_t size);

// Undoes gzip, bzip2, xz or zstd, and turns UTF-16 and UTF-32 into UTF-8. Other bytes pass as they
// are, since digests read the same in UTF-8 and Latin-1, and a key in the latter must be refused.
StatusOr<ByteStream> DecodeText(ByteStream compressed);

// A file of settings, of up to 1 MiB: as UTF-8, if its byte order mark names another encoding, and
// without that mark.
StatusOr<std::string> ReadSmallText(const std::filesystem::path& path);

}  // namespace artifact_bloom
