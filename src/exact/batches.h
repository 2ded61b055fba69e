#pragma once

#include <functional>
#include <span>

#include "src/digest/digest.h"

namespace artifact_bloom {

// Receives all digests of a set in ascending order, a batch at a time. No batch is empty, and an
// error ends the visit.
using BatchVisitor = std::function<Status(std::span<const Digest>)>;

}  // namespace artifact_bloom
