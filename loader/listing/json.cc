#include <istream>
#include <nlohmann/json.hpp>

#include "loader/listing/forms.h"

// JSON and JSON Lines. An object is a record, and a key stands for a column at whatever depth.

namespace artifact_bloom {
namespace {

// So that Latin-1 in a name does no harm.
std::string AsAscii(std::string_view text) {
  std::string ascii(text);
  for (char& c : ascii) c = (c & 0x80) == 0 ? c : '?';
  return ascii;
}

// Feeds the parser, and ends the text where one token would take too much memory.
struct JsonText final : std::streambuf {
  explicit JsonText(std::function<std::string_view()> next) : next_piece(std::move(next)) {}
  bool is_too_long() const { return bytes_since_token > 2 * kMaxLineBytes; }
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
  JsonCutter(std::function<std::string_view()> next_piece, Ledger& out)
      : text_(std::move(next_piece)), out_(out) {
    if (!requested_.empty()) out.columns().PlaceOf(requested_, "");
  }

  // Reads values until the text ends. `original` is the line of JSON Lines, or empty.
  Status Read(std::string_view original) {
    original_ = original;
    open_.clear();
    open_.emplace_back();
    depth_ = 0;
    stream_.clear();
    while (!(stream_ >> std::ws).eof() && nlohmann::json::sax_parse(stream_, this, {}, false)) {
    }
    stream_.ignore(static_cast<std::streamsize>(text_.in_avail()));
    if (text_.is_too_long()) return OutOfRange("a JSON value is longer than 1 MiB");
    if (syntax_.ok()) Flush(open_.back());
    return std::exchange(syntax_, {});
  }

  bool null() override { return Scalar("null"); }
  bool boolean(bool value) override { return Scalar(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return Scalar(Cat(value)); }
  bool number_unsigned(number_unsigned_t value) override { return Scalar(Cat(value)); }
  bool number_float(number_float_t, const string_t& text) override { return Scalar(text); }
  bool string(string_t& text) override { return Scalar(Clean(text)); }
  bool binary(binary_t&) override { return true; }
  bool start_array(size_t) override { return ++open_.back().arrays, GoOn(1); }
  bool end_array() override { return --open_.back().arrays, GoOn(-1); }
  bool key(string_t& name) override {
    constexpr size_t kLongestKey = 256;
    Object& object = open_.back();
    object.key = ToLower(std::string_view(name).substr(0, kLongestKey));
    if (!requested_.empty() && Cat(object.path, ".", object.key).ends_with("." + requested_)) {
      object.key = requested_;
    }
    out_.collector().PassOver("file name", CountDigestLike(name));
    return GoOn(0);
  }
  bool start_object(size_t) override {
    Object& parent = open_.back();
    // Digests keep their order, but a path waits for its size, which may follow an owner.
    const bool goes_first =
        std::ranges::count(parent.record.cells, Place::kDigest, &Cell::place) > 0;
    goes_first ? Flush(parent) : NoteAlgorithm(parent);
    open_.push_back({.path = Cat(parent.path, ".", parent.key),
                     .algorithm = parent.algorithm,
                     .number = ++objects_,
                     .line = out_.collector().line(),
                     .found_before = out_.collector().found()});
    return GoOn(1);
  }
  bool end_object() override {
    Object& object = open_.back();
    Object& parent = open_[open_.size() - 2];
    // As in SPDX: "checksums": [{"algorithm": ..., "checksumValue": ...}, ...]
    if (parent.arrays > 0 && object.scalars == 2 && LabelsDigest(parent.key)) {
      object.record.subject = object.record.Keep(Cat(parent.number));
    }
    Flush(object);
    parent.has_column = parent.has_column || object.has_column;
    if (parent.arrays > 0 || depth_ == 1) CompareWithSiblings(object);
    open_.pop_back();
    return GoOn(-1);
  }
  bool parse_error(size_t, const std::string& token, const nlohmann::detail::exception&) override {
    syntax_ = DataLoss("the JSON is malformed or cut short, near ", Quoted(token));
    return false;
  }

 private:
  struct Object {
    // The keys that lead to it, each after a dot.
    std::string path;
    // Another algorithm that it or an object around it has named.
    std::string algorithm;
    uint64_t number = 0;
    uint64_t line = 0;
    uint64_t found_before = 0;
    Record record;
    // The key being read, and the arrays that are open under it.
    std::string key;
    size_t arrays = 0;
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
    Record& record = object.record;
    const Place place = out_.columns().PlaceOf(object.key, text);
    object.has_column = object.has_column || IsForContent(place);
    ++object.scalars;
    if (place != Place::kBeside || text == "0" || IsOtherAlgorithm(text) ||
        CountDigestLike(text) > 0) {
      record.cells.push_back(
          {place, record.Keep(text), record.Keep(object.key), out_.collector().line()});
    }
    if (record.kept_bytes > kMostBytesWaiting) Flush(object);
    return GoOn(0);
  }

  // A record is settled at its end, unless that would change the order or take too much memory.
  // What was taken by then cannot be taken back.
  void NoteAlgorithm(Object& object) {
    const Cell* named = object.algorithm.empty() ? FindAlgorithm(object.record) : nullptr;
    if (named == nullptr || !IsOtherAlgorithm(named->text)) return;
    object.algorithm = named->text;
    const bool is_late = out_.collector().found() > object.found_before;
    if (is_late && !NamesSha256(out_.columns().chosen()->name))
      out_.Refuse(WrongAlgorithm(named->text));
  }

  void Flush(Object& object) {
    NoteAlgorithm(object);
    Record record = std::exchange(object.record, {});
    if (!object.algorithm.empty()) record.cells.push_back({Place::kBeside, object.algorithm});
    record.original = original_;
    out_.Settle(record);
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
  Ledger& out_;
  const std::string requested_ = ToLower(out_.collector().options().column);
  std::string_view original_;
  // From the outside in. The first stands for what is in no object.
  std::vector<Object> open_;
  int depth_ = 0;
  uint64_t objects_ = 0;
  absl::flat_hash_map<std::string, Siblings> siblings_;
  Status syntax_;
};

}  // namespace

bool IsJson(const Preview& preview) { return Has<R"(^[[{]\s*(["{}[\]n]|$))">(Clean(preview.text)); }

bool IsEmptyJson(std::string_view text) {
  return Has<R"(^([][{},\s]|null|"prefix"\s*:\s*"[^"]*"|"[^"]*"\s*:)++$)">(text) &&
         nlohmann::json::accept(AsAscii(text));
}

void CutJson(LineReader& in, Ledger& out) {
  const Column* key = out.columns().chosen();
  if (key != nullptr && key->place == Place::kDigest && !out.columns().is_certain() &&
      !key->name.empty() && !LabelsDigest(key->name)) {
    return out.Refuse(
        InvalidArgument("only the key ", Quoted(key->name),
                        " has values like digests; if that is right, name it with --column"));
  }
  std::vector<std::string> lines = in.preview().lines;
  std::erase_if(lines, [](std::string_view line) { return Clean(line).empty(); });
  if (lines.size() < 2 || !nlohmann::json::accept(AsAscii(lines[0]))) {
    return out.Refuse(JsonCutter([&] { return in.NextPiece(); }, out).Read(""));
  }
  std::string_view line;
  JsonCutter cutter([&] { return std::exchange(line, {}); }, out);
  while (in.Next()) {
    line = in.line();
    if (const Status syntax = cutter.Read(in.original()); !syntax.ok()) out.Reject(syntax);
  }
}

}  // namespace artifact_bloom
