#pragma once

#include <nlohmann/json.hpp>

#include "tests/harness/http.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {

inline testing::AssertionResult Replies(const HttpReply& reply, int status,
                                        std::string_view text = "") {
  return testing::AssertionResult(reply.status == status && reply.body.contains(text) &&
                                  reply.head.contains("Cache-Control: no-store"))
         << reply.head << reply.body.substr(0, 1000);
}

inline Strings HttpOn(int port) { return {"--http-listen", LoopbackAddress(port)}; }

}  // namespace artifact_bloom
