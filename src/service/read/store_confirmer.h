#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "src/digest/algorithm.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Asks the store itself whether it has digests that the catalog lists, for --confirm-url.
// Thread-safe.
class StoreConfirmer {
 public:
  // Gets 1 or 0 for each digest, in order.
  using Callback = std::function<void(const StatusOr<std::vector<uint8_t>>&)>;

  virtual ~StoreConfirmer() = default;
  virtual bool Confirms(const std::string& catalog) const = 0;
  // Never blocks. `digests` is not empty.
  virtual void ConfirmAsync(const std::string& catalog, Algorithm algorithm,
                            std::vector<Digest> digests, const CallLimits& limits,
                            Callback done) = 0;
};

}  // namespace artifact_bloom
