#pragma once

#include "platform/decompress.h"

namespace artifact_bloom {

// Decompresses, and turns UTF-16 and UTF-32 into UTF-8. Other bytes pass as they are, since digests
// read the same in UTF-8 and Latin-1, and a key in the latter must be refused.
StatusOr<ByteStream> DecodeText(ByteStream compressed);

}  // namespace artifact_bloom
