#include "server/http/list_body.h"

#include <nlohmann/json.hpp>

namespace artifact_bloom {
namespace {

// Stops at the first value that is out of place, so nothing unwanted is ever built.
class ListReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit ListReader(std::array<std::string_view, 2> names) : names_(names) {}

  StatusOr<std::map<std::string, Subjects>> Result() && {
    AB_RETURN_IF_ERROR(error_);
    return std::move(lists_);
  }

  bool start_object(size_t /*size*/) override { return ++depth_ == kInObject || Misplaced(); }
  bool end_object() override { return true; }

  bool key(std::string& name) override {
    field_ = name;
    if (std::ranges::count(names_, name) == 0) {
      return Accept(InvalidArgument("there is no field ", Quoted(name), "; use ", names_[0], " or ",
                                    names_[1]));
    }
    return !lists_.contains(name) || Accept(InvalidArgument("the body has ", name, " twice"));
  }

  bool start_array(size_t /*size*/) override {
    if (++depth_ == kInList) return true;
    if (depth_ != kInKey || !has_keys()) return Misplaced();
    keys_.emplace_back();
    return IsWithinLimit(keys_.size());
  }

  bool end_array() override {
    if (depth_-- != kInList) return true;
    StatusOr<Subjects> list = has_keys() ? Subjects::FromKeys(std::exchange(keys_, {}))
                                         : Subjects::FromTexts(std::exchange(texts_, {}));
    if (!list.ok()) return Accept(list.status());
    lists_[field_] = *std::move(list);
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ == kInKey) {
      keys_.back().push_back(text);
      return true;
    }
    if (depth_ != kInList || has_keys()) return Misplaced();
    texts_.push_back(text);
    return IsWithinLimit(texts_.size());
  }

  bool null() override { return Misplaced(); }
  bool boolean(bool /*value*/) override { return Misplaced(); }
  bool number_integer(int64_t /*value*/) override { return Misplaced(); }
  bool number_unsigned(uint64_t /*value*/) override { return Misplaced(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return Misplaced(); }
  bool binary(binary_t& /*value*/) override { return Misplaced(); }
  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return Accept(InvalidArgument("the body is not valid JSON in UTF-8, at byte ", position));
  }

 private:
  static constexpr int kInObject = 1;
  static constexpr int kInList = 2;
  static constexpr int kInKey = 3;

  bool has_keys() const { return field_ == "keys"; }

  bool Accept(Status outcome) {
    error_ = std::move(outcome);
    return error_.ok();
  }

  bool Misplaced() {
    if (field_.empty()) return Accept(InvalidArgument("the body must be a JSON object"));
    return Accept(
        InvalidArgument(field_, " must be a list of ", has_keys() ? "lists of " : "", "strings"));
  }

  bool IsWithinLimit(size_t size) { return size <= kMaxBatchSize || Accept(BatchIsTooLarge()); }

  const std::array<std::string_view, 2> names_;
  int depth_ = 0;
  std::string field_;
  std::vector<std::string> texts_;
  std::vector<Key> keys_;
  std::map<std::string, Subjects> lists_;
  Status error_;
};

}  // namespace

StatusOr<std::map<std::string, Subjects>> ParseListBody(std::string_view json,
                                                        std::array<std::string_view, 2> names) {
  // The parser would take it for the end, and pass over what follows.
  if (json.contains('\0'))
    return InvalidArgument("the body is not valid JSON in UTF-8: it has a NUL");
  ListReader reader(names);
  nlohmann::json::sax_parse(json, &reader);
  return std::move(reader).Result();
}

}  // namespace artifact_bloom
