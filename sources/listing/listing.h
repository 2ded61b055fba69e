#pragma once

#include "platform/decoding.h"
#include "sources/digest_receiver.h"

namespace artifact_bloom {

// The values of --format, "auto" first.
std::vector<std::string> ListingFormats();

// Recognises a listing's format, and takes each digest from where that format keeps it.
Status ReadListing(ByteStream bytes, DigestReceiver& receiver);

}  // namespace artifact_bloom
