#pragma once

#include <functional>
#include <memory>
#include <string>

#include "src/util/status.h"

struct mg_context;

namespace artifact_bloom {

// Serves /metrics, /healthz and /readyz. prometheus-cpp's own listener can serve only the first.
class HttpEndpoint {
 public:
  // Both are called on the endpoint's threads.
  struct Pages {
    std::function<std::string()> metrics;
    std::function<bool()> is_ready;
  };

  static StatusOr<std::unique_ptr<HttpEndpoint>> Start(const std::string& address, Pages pages);
  ~HttpEndpoint();

  // With the port that was chosen, if the one asked for was 0.
  const std::string& address() const { return address_; }

 private:
  explicit HttpEndpoint(Pages pages) : pages_(std::move(pages)) {}

  Pages pages_;
  std::string address_;
  mg_context* context_ = nullptr;
};

}  // namespace artifact_bloom
