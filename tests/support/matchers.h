#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>

#include "src/util/status.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline std::filesystem::path DataPath(std::string_view name) {
  return std::filesystem::path(SOURCE_DIR) / "tests/data" / name;
}

inline Status StatusFrom(const Status& status) { return status; }
template <typename T>
Status StatusFrom(const StatusOr<T>& result) {
  return result.status();
}

template <typename Result>
testing::AssertionResult IsOk(const Result& result) {
  return testing::AssertionResult(result.ok()) << StatusFrom(result);
}

// Whether the result has this code, and a message that holds `text`.
template <typename Result>
testing::AssertionResult FailsWith(const Result& result, StatusCode code,
                                   std::string_view text = "") {
  const Status status = StatusFrom(result);
  return testing::AssertionResult(status.code() == code && Cat(status).contains(text)) << status;
}

// Whether `hits` out of `trials` is within five standard deviations of `rate`.
inline testing::AssertionResult FitsRate(double hits, double trials, double rate) {
  const double expected = trials * rate;
  return testing::AssertionResult(std::abs(hits - expected) <= 5 * std::sqrt(expected * (1 - rate)))
         << hits << " hits, where " << expected << " were expected";
}

}  // namespace artifact_bloom
