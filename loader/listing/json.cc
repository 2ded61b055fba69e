#include <map>

#include "loader/listing/column_choice.h"
#include "loader/listing/forms.h"
#include "loader/listing/json_events.h"
#include "loader/listing/spelling.h"

// JSON and JSON Lines. An object is a record, and a key stands for a column at whatever depth.

namespace artifact_bloom {
namespace {

using enum JsonEvent::Kind;

Status VisitText(std::string_view text, const std::function<Status(const JsonEvent&)>& visit) {
  return VisitJson([&] { return std::exchange(text, {}); }, visit);
}

bool IsJsonLines(const LineReader& input) {
  std::vector<std::string_view> lines = input.sample_lines();
  std::erase_if(lines, [](std::string_view line) { return Clean(line).empty(); });
  return lines.size() > 1 && VisitText(lines[0], [](const JsonEvent&) { return OkStatus(); }).ok();
}

bool IsUnderKey(std::string_view path, const std::string& key) {
  const std::string lower = ToLower(path);
  return lower == key || (!key.empty() && lower.ends_with("." + key));
}

StatusOr<ColumnSample> ChooseKey(const LineReader& input, bool is_lines, Ledger& ledger) {
  constexpr size_t kMostKeys = 1000;
  const std::string requested = ToLower(ledger.out().options().column);
  std::vector<ColumnSample> columns;
  if (!requested.empty()) columns.push_back({requested});
  const auto note = [&](const JsonEvent& event) {
    if (event.kind != kScalar && event.kind != kNull) return OkStatus();
    if (!requested.empty() && IsUnderKey(event.path, requested)) columns[0].Note(event.text);
    if (requested.empty() && (columns.size() < kMostKeys || NamesDigest(event.key))) {
      ColumnNamed(columns, ToLower(event.key)).Note(event.text);
    }
    return OkStatus();
  };
  const Status syntax = is_lines ? OkStatus() : VisitText(input.sample(), note);
  if (is_lines) {
    for (const std::string_view line : input.sample_lines()) VisitText(line, note).IgnoreError();
  }
  if (columns.empty()) AB_RETURN_IF_ERROR(syntax);
  if (!requested.empty()) {
    ledger.NoteColumnIsChosen();
    return columns[0];
  }
  AB_ASSIGN_OR_RETURN(const size_t index, ChooseColumn(columns, ledger));
  const ColumnSample& key = columns[index];
  if (key.name.empty() || NamesDigest(key.name) || key.place() == Place::kStorePath) return key;
  return InvalidArgument("only the key ", Quoted(key.name),
                         " has values like digests; if that is right, name it with --column");
}

class JsonCutter {
 public:
  JsonCutter(ColumnSample key, Ledger& ledger) : key_(std::move(key)), ledger_(ledger) {}

  // `original` is the line of JSON Lines, or empty.
  void Begin(std::string_view original) {
    original_ = original;
    open_.clear();
    open_.emplace_back();
  }
  Status End() { return Flush(open_.back()); }

  Status Read(const JsonEvent& event) {
    if (original_.empty()) ledger_.out().set_line(event.line);
    if (event.kind == kOpenObject) return Open();
    if (event.kind == kCloseObject) return Close(event);
    if (event.kind == kKey) return ledger_.Settle(Place::kFileName, event.text);
    Object& object = open_.back();
    const Place place = PlaceOf(event);
    const bool is_chosen = place == key_.place();
    object.has_key = object.has_key || is_chosen;
    ++object.scalars;
    if (event.kind == kNull) return OkStatus();
    object.is_waiting = object.is_waiting || is_chosen;
    Record& record = object.record;
    if (event.text == "0" && PlainName(event.key) == "size") record.is_empty_file = true;
    const std::string_view text = Clean(event.text);
    if (place == Place::kBeside && !IsOtherAlgorithm(text) && CountDigestLike(text) == 0) {
      return OkStatus();
    }
    record.cells.push_back({place, record.Keep(text),
                            is_chosen ? key_.name : record.Keep(event.key), ledger_.out().line()});
    constexpr size_t kCellBytes = 128;
    constexpr size_t kMostBytesWaiting = 256 << 10;
    object.bytes += text.size() + kCellBytes;
    return object.bytes > kMostBytesWaiting ? Flush(object) : OkStatus();
  }

 private:
  struct Object {
    Record record;
    // Another algorithm that it or an object around it has named.
    std::string algorithm;
    uint64_t number = 0;
    uint64_t line = 0;
    uint64_t found_before = 0;
    size_t scalars = 0;
    size_t bytes = 0;
    // Whether the chosen key is in it at any depth, and whether `record` has a value of that key.
    bool has_key = false;
    bool is_waiting = false;
  };
  // The objects in the arrays at one path: if any has the chosen key, all must.
  struct Siblings {
    bool has_key = false;
    uint64_t first_line_without = 0;
  };
  static constexpr size_t kMostPaths = 10'000;

  Place PlaceOf(const JsonEvent& event) {
    if (places_.size() > kMostPaths) places_.clear();
    if (const auto known = places_.find(event.path); known != places_.end()) return known->second;
    return places_[std::string(event.path)] =
               IsUnderKey(event.path, key_.name) ? key_.place() : PlaceByLabel(event.key);
  }

  // A record is settled at its end, unless that would change the order or take too much memory.
  // What was taken by then cannot be taken back.
  Status NoteAlgorithm(Object& object) {
    const Cell* named = FindAlgorithm(object.record);
    if (!object.algorithm.empty() || named == nullptr || !IsOtherAlgorithm(named->text)) {
      return OkStatus();
    }
    object.algorithm = named->text;
    const bool is_late = ledger_.out().found() > object.found_before && !NamesSha256(key_.name);
    return is_late ? ledger_.out().Refuse(WrongAlgorithm(named->text)) : OkStatus();
  }

  Status Flush(Object& object) {
    AB_RETURN_IF_ERROR(NoteAlgorithm(object));
    Record record = std::exchange(object.record, {});
    if (!object.algorithm.empty()) record.cells.push_back({Place::kBeside, object.algorithm});
    record.original = original_;
    object.bytes = 0;
    object.is_waiting = false;
    return ledger_.Settle(record);
  }

  Status Open() {
    Object& parent = open_.back();
    // A path waits for its size, which may follow an owner.
    const bool goes_first = parent.is_waiting && key_.place() == Place::kDigest;
    AB_RETURN_IF_ERROR(goes_first ? Flush(parent) : NoteAlgorithm(parent));
    open_.push_back({.algorithm = parent.algorithm,
                     .number = ++objects_,
                     .line = ledger_.out().line(),
                     .found_before = ledger_.out().found()});
    return OkStatus();
  }

  Status Close(const JsonEvent& event) {
    Object object = std::move(open_.back());
    open_.pop_back();
    // As in SPDX: "checksums": [{"algorithm": ..., "checksumValue": ...}, ...]
    if (event.is_element && object.scalars == 2 && NamesDigest(event.key)) {
      object.record.subject = object.record.Keep(Cat(open_.back().number));
    }
    AB_RETURN_IF_ERROR(Flush(object));
    open_.back().has_key = open_.back().has_key || object.has_key;
    if (!event.is_element || (siblings_.size() > kMostPaths && !siblings_.contains(event.path))) {
      return OkStatus();
    }
    Siblings& siblings = siblings_[std::string(event.path)];
    siblings.has_key = siblings.has_key || object.has_key;
    if (!object.has_key && siblings.first_line_without == 0) {
      siblings.first_line_without = object.line;
    }
    const bool must_have = siblings.has_key || (open_.size() == 1 && !original_.empty());
    if (!must_have || siblings.first_line_without == 0) return OkStatus();
    ledger_.out().set_line(std::exchange(siblings.first_line_without, 0));
    return ledger_.out().Take(LacksField(key_.name), original_);
  }

  const ColumnSample key_;
  Ledger& ledger_;
  std::string_view original_;
  // From the outside in. The first stands for what is in no object.
  std::vector<Object> open_;
  uint64_t objects_ = 0;
  std::map<std::string, Place, std::less<>> places_;
  std::map<std::string, Siblings, std::less<>> siblings_;
};

}  // namespace

bool IsJson(const LineReader& input) {
  const std::string_view text = Clean(input.sample());
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  return text.size() == 1 || std::string_view("\"{[]}n").contains(Trim(text.substr(1)).front());
}

bool IsEmptyJson(const LineReader& input) {
  const auto refuse_content = [](const JsonEvent& event) {
    const bool is_content =
        event.kind == kKey || (event.kind == kScalar && ToLower(event.key) != "prefix");
    return is_content ? InvalidArgument("it has content") : OkStatus();
  };
  return IsJson(input) && VisitText(input.sample(), refuse_content).ok();
}

Status CutJson(LineReader& input, Ledger& ledger) {
  Collector& out = ledger.out();
  const bool is_lines = IsJsonLines(input);
  const StatusOr<ColumnSample> key = ChooseKey(input, is_lines, ledger);
  if (!key.ok()) return out.Refuse(key.status());
  JsonCutter cutter(*key, ledger);
  Status named;  // An error that already names its place.
  const auto read = [&](const JsonEvent& event) { return named = cutter.Read(event); };
  if (is_lines) {
    return input.ForEachLine([&](std::string_view line) {
      cutter.Begin(line);
      const Status syntax = VisitText(Clean(line), read);
      AB_RETURN_IF_ERROR(named);
      return syntax.ok() ? cutter.End()
                         : out.Take(InvalidArgument("the JSON is malformed or cut short"), line);
    });
  }
  cutter.Begin("");
  const auto next_piece = [&] {
    StatusOr<std::string_view> piece = named.ok() ? input.NextPiece() : named;
    named.Update(piece.status());
    return piece;
  };
  const Status syntax = VisitJson(
      next_piece, [&](const JsonEvent& event) { return named.ok() ? read(event) : named; });
  AB_RETURN_IF_ERROR(named);
  out.set_line(0);
  return syntax.ok() ? cutter.End() : out.Refuse(syntax);
}

}  // namespace artifact_bloom
