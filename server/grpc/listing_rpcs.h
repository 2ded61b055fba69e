#pragma once

#include "server/grpc/dispatcher.h"
#include "src/service/listing_service.h"

namespace artifact_bloom {

// Export and Watch.
void AddListingRpcs(Dispatcher& dispatcher, ListingService& service);

}  // namespace artifact_bloom
