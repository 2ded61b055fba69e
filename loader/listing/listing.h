#pragma once

#include "loader/collector.h"
#include "platform/decoding.h"

namespace artifact_bloom {

// The values of --format, "auto" first.
std::vector<std::string> ListingFormats();

// Recognises a listing's form, and takes each digest from its place in that form.
Status ReadListing(ByteStream bytes, Collector& collector);

}  // namespace artifact_bloom
