#include "loader/listing/json_events.h"

#include <istream>
#include <nlohmann/json.hpp>
#include <vector>

#include "loader/listing/line_reader.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

// Feeds the parser, and ends the text where one token would take too much memory.
class PieceBuffer final : public std::streambuf {
 public:
  explicit PieceBuffer(const std::function<StatusOr<std::string_view>()>& next) : next_(next) {}

  const Status& failure() const { return failure_; }
  uint64_t NoteToken() {
    bytes_since_token_ = 0;
    line_ += std::count(counted_, gptr(), '\n');
    counted_ = gptr();
    return line_;
  }

 private:
  int_type underflow() override {
    const size_t bytes = bytes_since_token_ + piece_.size();
    NoteToken();
    bytes_since_token_ = bytes;
    const StatusOr<std::string_view> piece = next_();
    failure_.Update(piece.status());
    if (bytes > 2 * kMaxLineBytes) failure_.Update(OutOfRange("a JSON value is longer than 1 MiB"));
    piece_ = failure_.ok() ? *piece : "";
    std::ranges::replace_if(piece_, [](char c) { return (c & 0x80) != 0; }, '?');
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    counted_ = gptr();
    return piece_.empty() ? traits_type::eof() : piece_[0];
  }

  const std::function<StatusOr<std::string_view>()>& next_;
  std::string piece_;
  char* counted_ = nullptr;
  uint64_t line_ = 1;
  size_t bytes_since_token_ = 0;
  Status failure_;
};

class EventFinder final : public nlohmann::json::json_sax_t {
 public:
  EventFinder(PieceBuffer& buffer, const std::function<Status(const JsonEvent&)>& visit)
      : buffer_(buffer), visit_(visit) {}

  const Status& failure() const { return failure_; }

  bool null() override { return Emit(JsonEvent::Kind::kNull, ""); }
  bool boolean(bool value) override { return Scalar(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return Scalar(Cat(value)); }
  bool number_unsigned(number_unsigned_t value) override { return Scalar(Cat(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return Scalar(text);
  }
  bool string(string_t& text) override { return Scalar(text); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override {
    return Emit(JsonEvent::Kind::kOpenObject, "") && Open(false);
  }
  bool start_array(size_t /*size*/) override { return Open(true); }
  bool end_object() override { return Close() && Emit(JsonEvent::Kind::kCloseObject, ""); }
  bool end_array() override { return Close(); }
  bool key(string_t& name) override {
    path_.resize(parents_.back().path_size);
    if (!path_.empty()) path_ += '.';
    key_start_ = path_.size();
    path_ += name.substr(0, 256);
    return CountDigestLike(name) == 0 || Emit(JsonEvent::Kind::kKey, name);
  }
  bool parse_error(size_t /*position*/, const std::string& token,
                   const nlohmann::detail::exception& /*error*/) override {
    failure_ = DataLoss("the JSON is malformed or cut short at line ", buffer_.NoteToken(),
                        ", near ", Quoted(token));
    return false;
  }

 private:
  struct Parent {
    size_t path_size;
    size_t key_start;
    bool is_array;
  };

  bool Scalar(std::string_view text) { return Emit(JsonEvent::Kind::kScalar, text); }
  bool Emit(JsonEvent::Kind kind, std::string_view text) {
    failure_ = visit_({kind, path_, std::string_view(path_).substr(key_start_), text,
                       parents_.empty() || parents_.back().is_array, buffer_.NoteToken()});
    return failure_.ok();
  }
  bool Open(bool is_array) {
    parents_.push_back({path_.size(), key_start_, is_array});
    if (parents_.size() > 200) failure_ = DataLoss("the JSON is nested more than 200 deep");
    return failure_.ok();
  }
  bool Close() {
    path_.resize(parents_.back().path_size);
    key_start_ = parents_.back().key_start;
    parents_.pop_back();
    return true;
  }

  PieceBuffer& buffer_;
  const std::function<Status(const JsonEvent&)>& visit_;
  std::vector<Parent> parents_;
  std::string path_;
  size_t key_start_ = 0;
  Status failure_;
};

}  // namespace

Status VisitJson(const std::function<StatusOr<std::string_view>()>& next_piece,
                 const std::function<Status(const JsonEvent&)>& visit) {
  PieceBuffer buffer(next_piece);
  std::istream stream(&buffer);
  EventFinder finder(buffer, visit);
  while (!(stream >> std::ws).eof() &&
         nlohmann::json::sax_parse(stream, &finder, nlohmann::json::input_format_t::json, false)) {
  }
  return buffer.failure().ok() ? finder.failure() : buffer.failure();
}

}  // namespace artifact_bloom
