#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "src/catalog/head.h"
#include "src/digest/digest.h"

struct pg_result;

namespace artifact_bloom {

// One parameter of a statement. The constructors are implicit, so that a call lists plain values.
class Param {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Param(std::nullopt_t) {}
  Param(std::string text) : value_(std::move(text)) {}
  Param(const char* text) : value_(text) {}
  Param(bool flag) : value_(flag ? "t" : "f") {}
  // Numbers above the range of bigint become its maximum, which no version reaches.
  Param(uint64_t number);
  // As an interval.
  Param(Duration duration) : value_(Cat(duration / 1ms, " milliseconds")) {}
  Param(const Digest& digest) : value_(AsText(digest.bytes)), is_binary_(true) {}
  Param(const RandomId& id) : value_(AsText(id)), is_binary_(true) {}
  // As bytea[].
  Param(std::span<const Digest> digests);
  // As bytea[] and text[], in which an empty element stands for NULL.
  static Param ByteArray(std::span<const std::string_view> elements);
  static Param TextArray(std::span<const std::string_view> elements);
  template <typename T>
  Param(const std::optional<T>& value) : Param(value ? Param(*value) : Param(std::nullopt)) {}
  // NOLINTEND(google-explicit-constructor)

  const char* data() const { return value_ ? value_->c_str() : nullptr; }
  int size() const { return value_ ? static_cast<int>(value_->size()) : 0; }
  bool is_binary() const { return is_binary_; }

 private:
  template <typename Elements, typename BytesOf>
  Param(uint32_t element_type, const Elements& elements, BytesOf bytes_of);

  std::optional<std::string> value_;
  bool is_binary_ = false;
};

// One row of a result, in binary. NULL reads as empty, zero or false.
class Row {
 public:
  Row(const pg_result* result, int index) : result_(result), index_(index) {}

  bool IsNull(const char* column) const;
  std::string_view Bytes(const char* column) const;
  uint64_t Number(const char* column) const;
  bool Flag(const char* column) const { return Number(column) != 0; }
  Duration Milliseconds(const char* column) const {
    return std::chrono::milliseconds(Number(column));
  }
  RandomId Id(const char* column) const;
  // From bytes that hold them end to end.
  std::vector<Digest> Digests(const char* column) const;
  // From the columns "version" and "commit_id".
  Revision ToRevision() const;
  // From those, "live_count" and "added_total".
  Totals ToTotals() const { return {ToRevision(), Number("live_count"), Number("added_total")}; }

 private:
  const pg_result* result_;
  int index_;
};

// Owns the result of one statement.
class Rows {
 public:
  // Takes ownership.
  explicit Rows(pg_result* result);

  int size() const;
  Row operator[](int index) const { return {result_.get(), index}; }
  const pg_result* get() const { return result_.get(); }

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

}  // namespace artifact_bloom
