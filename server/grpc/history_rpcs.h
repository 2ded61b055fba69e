#pragma once

#include "server/grpc/dispatcher.h"
#include "src/service/history/history_service.h"

namespace artifact_bloom {

// Adds the methods that read a catalog's contents and history.
void AddHistoryRpcs(Dispatcher& dispatcher, HistoryService& service);

}  // namespace artifact_bloom
