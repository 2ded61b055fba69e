#include <algorithm>
#include <map>

#include "loader/listing/column_choice.h"
#include "loader/listing/forms.h"
#include "loader/listing/json_strings.h"
#include "loader/listing/spelling.h"

// JSON and JSON Lines. A key stands for a column, at whatever depth it is.
namespace artifact_bloom {
namespace {

using ScalarVisitor = std::function<Status(const JsonScalar&)>;

Status VisitText(std::string_view text, const ScalarVisitor& visit) {
  return VisitJson([&] { return std::exchange(text, {}); }, visit);
}

bool IsWholeValue(std::string_view line) {
  return VisitText(line, [](const JsonScalar&) { return OkStatus(); }).ok();
}

bool IsJsonLines(const LineReader& input) {
  std::vector<std::string_view> lines = input.sample_lines();
  std::erase_if(lines, [](std::string_view line) { return Clean(line).empty(); });
  return lines.size() > 1 && IsWholeValue(lines.front());
}

StatusOr<std::string> DetectKey(const LineReader& input, bool is_lines) {
  std::map<std::string, bool> keys;
  const auto note = [&](const JsonScalar& value) {
    bool& holds_digests = keys[ToLower(value.key)];
    holds_digests = holds_digests || ParseSpelledDigest(value.text).ok();
    return OkStatus();
  };
  Status syntax = is_lines ? OkStatus() : VisitText(input.sample(), note);
  if (is_lines) {
    for (const std::string_view line : input.sample_lines()) VisitText(line, note).IgnoreError();
  }
  if (keys.empty() && !syntax.ok()) return syntax;
  std::vector<ColumnSample> columns;
  columns.reserve(keys.size());
  for (const auto& [name, holds_digests] : keys) columns.push_back({name, holds_digests});
  AB_ASSIGN_OR_RETURN(const size_t chosen, ChooseColumn(columns));
  const std::string& key = columns[chosen].name;
  if (key.empty() || NamesDigest(key)) return key;
  return InvalidArgument("only the key ", Quoted(key),
                         " has values like digests; if that is right, "
                         "name it with --column");
}

// Takes the values under one key, unless an "algorithm" before them names another.
class JsonPicker {
 public:
  JsonPicker(std::string_view key, Collector& out) : key_(ToLower(key)), out_(out) {}

  bool Matches(const JsonScalar& value) const {
    const std::string path = ToLower(value.path);
    return path == key_ || (!key_.empty() && path.ends_with("." + key_));
  }
  // Returns the digest that the value should be, if any.
  std::optional<StatusOr<Digest>> Pick(const JsonScalar& value) {
    if (PlainName(value.key) == "algorithm" || PlainName(value.key) == "alg")
      algorithm_ = value.text;
    if (!Matches(value) || value.is_null || IsNullMarker(value.text)) return std::nullopt;
    const std::string algorithm = std::exchange(algorithm_, {});
    return NamesOtherAlgorithm(algorithm) ? ParseLabelledDigest(algorithm, value.text)
                                          : ParseSpelledDigest(Clean(value.text));
  }

  Status ReadLine(std::string_view line) {
    if (Clean(line).empty()) return OkStatus();
    std::vector<StatusOr<Digest>> digests;
    bool has_key = false;
    const Status syntax = VisitText(Clean(line), [&](const JsonScalar& value) {
      has_key = has_key || Matches(value);
      if (auto digest = Pick(value)) digests.push_back(*std::move(digest));
      return OkStatus();
    });
    if (const std::string after = std::exchange(algorithm_, {}); NamesOtherAlgorithm(after)) {
      return out_.Take(ParseLabelledDigest(after, ""), line);
    }
    if (!syntax.ok()) return out_.Take(InvalidArgument("the JSON is malformed or cut short"), line);
    if (!has_key) return out_.Take(InvalidArgument("it has no ", Quoted(key_)), line);
    for (const StatusOr<Digest>& digest : digests) AB_RETURN_IF_ERROR(out_.Take(digest, line));
    return OkStatus();
  }

  Status ReadDocument(LineReader& input) {
    Status named;  // An error that already names its place.
    const auto next_piece = [&] {
      StatusOr<std::string_view> piece = input.NextPiece();
      named.Update(piece.status());
      return piece;
    };
    const Status read = VisitJson(next_piece, [&](const JsonScalar& value) {
      out_.set_line(value.line);
      if (const auto digest = Pick(value)) named.Update(out_.Take(*digest, value.text));
      return named;
    });
    AB_RETURN_IF_ERROR(named);
    out_.set_line(0);
    if (NamesOtherAlgorithm(algorithm_))
      return out_.Refuse(ParseLabelledDigest(algorithm_, "").status());
    return out_.Refuse(read);
  }

 private:
  const std::string key_;
  Collector& out_;
  std::string algorithm_;
};

}  // namespace

bool IsJson(const LineReader& input) {
  const std::string_view text = Clean(input.sample());
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  return text.size() == 1 || std::string_view("\"{[]}n").contains(Trim(text.substr(1)).front());
}

Status ReadJson(LineReader& input, Collector& out) {
  const bool is_lines = IsJsonLines(input);
  const StatusOr<std::string> key =
      out.options().column.empty() ? DetectKey(input, is_lines) : out.options().column;
  if (!key.ok()) return out.Refuse(key.status());
  JsonPicker picker(*key, out);
  if (!is_lines) return picker.ReadDocument(input);
  return input.ForEachLine([&](std::string_view line) { return picker.ReadLine(line); });
}

}  // namespace artifact_bloom
