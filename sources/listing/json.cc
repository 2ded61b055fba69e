#include <forward_list>
#include <istream>
#include <nlohmann/json.hpp>

#include "sources/listing/formats.h"

// JSON and JSON Lines. An object is a record, and a key stands for a column at whatever depth.

namespace artifact_bloom {
namespace {

// Bytes outside ASCII are replaced, so that Latin-1 in a name does not stop the parser.
std::string AsAscii(std::string_view text) {
  std::string ascii(text);
  const auto is_wide = [](char c) { return !absl::ascii_isascii(c); };
  std::ranges::replace_if(ascii, is_wide, '?');
  return ascii;
}

// Feeds the parser, and ends the text where one token would take too much memory.
struct JsonText final : std::streambuf {
  explicit JsonText(std::function<std::string_view()> next) : next_piece(std::move(next)) {}
  bool is_too_long() const { return bytes_since_token > 2 * kMaxLineBytes; }
  void DropPiece() { setg(eback(), egptr(), egptr()); }
  int_type underflow() override {
    bytes_since_token += piece.size();
    piece = AsAscii(is_too_long() ? "" : next_piece());
    setg(piece.data(), piece.data(), piece.data() + piece.size());
    return piece.empty() ? traits_type::eof() : piece[0];
  }

  std::function<std::string_view()> next_piece;
  std::string piece;
  size_t bytes_since_token = 0;
};

class JsonCutter final : public nlohmann::json::json_sax_t {
 public:
  JsonCutter(std::function<std::string_view()> next_piece, DigestExtractor& out)
      : text_(std::move(next_piece)), out_(out) {
    if (!requested_.empty()) out.columns().RoleOf(requested_, "");
  }

  // Reads values until the text ends. `original` is the line of JSON Lines, or empty.
  Status Read(std::string_view original) {
    original_ = original;
    open_.clear();
    open_.emplace_back();
    depth_ = 0;
    text_.bytes_since_token = 0;
    stream_.clear();
    while (!(stream_ >> std::ws).eof() && nlohmann::json::sax_parse(stream_, this, {}, false)) {
    }
    text_.DropPiece();
    if (text_.is_too_long()) return OutOfRange("a JSON value is longer than 1 MiB");
    if (syntax_.ok()) Flush(open_.back());
    return std::exchange(syntax_, {});
  }

  Status CheckWhole() const { return pages_.CheckWhole(); }

  bool null() override { return Scalar("null"); }
  bool boolean(bool value) override { return Scalar(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return Scalar(Cat(value)); }
  bool number_unsigned(number_unsigned_t value) override { return Scalar(Cat(value)); }
  bool number_float(number_float_t, const string_t& text) override { return Scalar(text); }
  bool string(string_t& text) override { return Scalar(Clean(text)); }
  bool binary(binary_t&) override { return true; }
  bool start_array(size_t) override { return GoOn(1); }
  bool end_array() override { return GoOn(-1); }
  bool key(string_t& name) override {
    constexpr size_t kLongestKey = 256;
    Object& object = open_.back();
    spelled_key_ = std::string_view(name).substr(0, kLongestKey);
    object.key = ToLower(spelled_key_);
    if (!requested_.empty() && Cat(object.path, ".", object.key).ends_with("." + requested_)) {
      object.key = requested_;
    }
    out_.PassOver(CellRole::kFileName, name);
    return GoOn(0);
  }
  bool start_object(size_t) override {
    Object& parent = open_.back();
    if (open_.size() == 1) pages_.BeginPage();
    const bool is_record = parent.is_in_record || (open_.size() > 1 && depth_ > parent.depth);
    // Digests keep their order, but a path waits for its size, which may follow an owner.
    NoteAlgorithm(parent);
    if (std::ranges::count(parent.record.cells, CellRole::kDigest, &Cell::role) > 0) Flush(parent);
    open_.push_back({.path = Cat(parent.path, ".", parent.key),
                     .algorithm = parent.algorithm,
                     .depth = depth_ + 1,
                     .number = ++objects_,
                     .line = out_.receiver().line(),
                     .found_before = out_.receiver().found(),
                     .is_in_record = is_record});
    return GoOn(1);
  }
  bool end_object() override {
    Object& object = open_.back();
    Object& parent = open_[open_.size() - 2];
    const bool is_in_array = object.depth > parent.depth + 1;
    // As in SPDX: "checksums": [{"algorithm": ..., "checksumValue": ...}, ...]
    if (is_in_array && object.scalars == 2 && LabelsDigest(parent.key, out_.algorithm())) {
      object.record.subject = object.Keep(Cat(parent.number));
    }
    if (parent.key == "deletemarkers") object.record.cells.push_back(kDeletedOrReplaced);
    Flush(object);
    parent.has_column = parent.has_column || object.has_column;
    if (is_in_array || depth_ == 1) CompareWithSiblings(object);
    open_.pop_back();
    return GoOn(-1);
  }
  bool parse_error(size_t, const std::string& token, const nlohmann::detail::exception&) override {
    syntax_ = DataLoss("the JSON is malformed or cut short, near ", Quoted(token));
    return false;
  }

 private:
  struct Object {
    std::string_view Keep(std::string_view text) {
      kept_bytes += text.size() + sizeof(Cell);
      return kept.emplace_front(text);
    }

    // The keys that lead to it, each after a dot.
    std::string path;
    // Another algorithm that it or an object around it has named.
    std::string algorithm;
    int depth = 0;  // In arrays and objects, itself included.
    uint64_t number = 0;
    uint64_t line = 0;
    uint64_t found_before = 0;
    // Whether it is in an array of an outermost object, at any depth.
    bool is_in_record = false;
    // The cells that have yet to be passed to the extractor, and the text that they point into.
    Record record;
    std::forward_list<std::string> kept;
    size_t kept_bytes = 0;
    std::string key;  // The one being read.
    size_t scalars = 0;
    bool has_column = false;  // At any depth.
  };
  struct Siblings {
    bool has_column = false;
    uint64_t first_line_without = 0;
  };

  bool GoOn(int levels_down) {
    text_.bytes_since_token = 0;
    depth_ += levels_down;
    if (depth_ > 200) syntax_ = DataLoss("the JSON is nested more than 200 deep");
    return syntax_.ok() && out_.status().ok();
  }

  bool Scalar(std::string_view text) {
    constexpr size_t kMostBytesWaiting = 256 << 10;
    Object& object = open_.back();
    const CellRole role = out_.columns().RoleOf(object.key, text);
    // rclone lists folders among the files, and they have no digest.
    const bool is_folder = text == "true" && object.key == "isdir";
    object.has_column = object.has_column || IsForContent(role) || is_folder;
    ++object.scalars;
    if (!object.is_in_record && !IsForContent(role)) pages_.Note(spelled_key_, text);
    // This is how `mc --json` and the APIs of Google and Azure report a failure.
    if (object.path == "..error" && object.key == "message" && !open_[1].has_column)
      out_.Refuse(ToolFailed(text));
    if (role != CellRole::kBeside || text == "0" || object.key.starts_with("is") ||
        object.key == kVersionNumber || IsOtherAlgorithm(text, out_.algorithm()) ||
        CountDigestLike(text) > 0) {
      object.record.cells.push_back(
          {role, object.Keep(text), object.Keep(object.key), out_.receiver().line()});
    }
    if (object.kept_bytes > kMostBytesWaiting) Flush(object);
    return GoOn(0);
  }

  // A record is passed to the extractor at its end, unless that would change the order or take too
  // much memory. If an object names another algorithm only after its digests were passed on, they
  // cannot be withdrawn.
  void NoteAlgorithm(Object& object) {
    const Cell* named =
        object.algorithm.empty() ? FindAlgorithm(object.record, out_.algorithm()) : nullptr;
    if (named == nullptr || !IsOtherAlgorithm(named->text, out_.algorithm())) return;
    object.algorithm = named->text;
    const bool is_late = out_.receiver().found() > object.found_before;
    if (is_late && !NamesAlgorithm(out_.columns().chosen()->name, out_.algorithm()))
      out_.Refuse(WrongAlgorithm(named->text, out_.algorithm()));
  }

  void Flush(Object& object) {
    NoteAlgorithm(object);
    Record& record = object.record;
    if (!object.algorithm.empty()) record.cells.push_back({CellRole::kBeside, object.algorithm});
    record.original = original_;
    out_.Settle(record);
    record.cells.clear();
    record.subject = {};
    object.kept.clear();
    object.kept_bytes = 0;
  }

  // If any object in the arrays at one path has the chosen key, all must. So must each JSON line.
  void CompareWithSiblings(const Object& object) {
    constexpr size_t kMostPaths = 10'000;
    if (siblings_.size() > kMostPaths && !siblings_.contains(object.path)) return;
    auto& [has_column, first_line_without] = siblings_[object.path];
    has_column = has_column || object.has_column || (open_.size() == 2 && !original_.empty());
    if (!object.has_column && first_line_without == 0) first_line_without = object.line;
    if (has_column && first_line_without > 0)
      out_.RejectWithoutColumn(std::exchange(first_line_without, 0));
  }

  JsonText text_;
  std::istream stream_{&text_};
  DigestExtractor& out_;
  const std::string requested_ = ToLower(out_.receiver().options().column);
  std::string_view original_;
  // From the outside in. The first stands for what is in no object.
  std::vector<Object> open_;
  int depth_ = 0;
  uint64_t objects_ = 0;
  absl::flat_hash_map<std::string, Siblings> siblings_;
  std::string spelled_key_;  // The one being read, in its own case.
  PageMarks pages_;
  Status syntax_;
};

}  // namespace

// Also after a comment or Markdown's fence, so that the parser names what is wrong.
bool IsJson(const Preview& preview) {
  return Has<R"(^((//|```)[^\n]*\s*)?+[[{]\s*(["{}[\]n]|$))">(Clean(preview.text));
}

bool IsEmptyJson(std::string_view text) {
  constexpr Literal kNoValues = R"(^([][{},\s]|null|"prefix"\s*:\s*"[^"]*"|"[^"]*"\s*:)++$)";
  text = Clean(text);
  return text.empty() || (Has<kNoValues>(text) && nlohmann::json::accept(AsAscii(text)));
}

void CutJson(LineReader& in, DigestExtractor& out) {
  const Column* key = out.columns().chosen();
  if (key != nullptr && key->role == CellRole::kDigest && !out.columns().is_certain() &&
      !key->name.empty() && !LabelsDigest(key->name, out.algorithm())) {
    return out.Refuse(
        InvalidArgument("only the key ", Quoted(key->name),
                        " has values like digests; if that is right, name it with --column"));
  }
  std::vector<std::string> lines = in.preview().lines;
  std::erase_if(lines, [](std::string_view line) { return Clean(line).empty(); });
  if (lines.size() < 2 || !nlohmann::json::accept(AsAscii(lines[0]))) {
    JsonCutter cutter([&] { return in.NextPiece(); }, out);
    out.Refuse(cutter.Read(""));
    out.receiver().set_line(0);
    return out.Refuse(cutter.CheckWhole());
  }
  std::string_view line;
  JsonCutter cutter([&] { return std::exchange(line, {}); }, out);
  while (in.Next()) {
    line = in.line();
    out.Refuse(CheckToolWentOn(line));
    if (const Status syntax = cutter.Read(in.original()); !syntax.ok()) out.Reject(syntax);
  }
  out.receiver().set_line(0);
  out.Refuse(cutter.CheckWhole());
}

}  // namespace artifact_bloom
