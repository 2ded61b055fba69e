#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

// Lock files in TOML, pip's requirements and Git LFS pointers: a digest follows a fixed word.

namespace artifact_bloom {
namespace {

bool AnyLineStartsWith(const LineReader& input, std::string_view prefix) {
  return std::ranges::any_of(input.sample_lines(), [&](std::string_view line) {
    return StartsWithIgnoringCase(Clean(line), prefix);
  });
}

// Takes the comment off `line`, into a new record.
Record WithComment(std::string_view original, std::string_view& line) {
  line = Clean(original);
  const size_t start = line.starts_with('#') ? 0 : std::min(line.find(" #"), line.size());
  Record record{original, {{Place::kComment, line.substr(start)}}};
  line = line.substr(0, start);
  return record;
}

bool IsTomlDigestKey(const std::string& key) {
  // The first version of Cargo's format has: "checksum NAME VERSION (SOURCE)" = "hex"
  return key == "checksum" || key == "hash" || key == "sha256" || key.starts_with("\"checksum ");
}

}  // namespace

bool IsTomlLock(const LineReader& input) {
  return AnyLineStartsWith(input, "[[package]]") || AnyLineStartsWith(input, "[[packages]]");
}

Status CutTomlLock(LineReader& input, Ledger& ledger) {
  return input.ForEachLine([&](std::string_view original) {
    std::string_view line;
    Record record = WithComment(original, line);
    // An inline table has several pairs.
    while (!line.empty()) {
      const size_t end = std::min(line.find_first_of("{},"), line.size());
      const std::string_view pair = line.substr(0, end);
      line.remove_prefix(std::min(end + 1, line.size()));
      const size_t equals = pair.rfind('=', pair.find('"', pair.find('=')));
      const std::string key =
          equals == std::string_view::npos ? "" : ToLower(Trim(pair.substr(0, equals)));
      std::string value(Trim(pair.substr(equals + 1)));
      std::erase(value, '"');
      // Poetry's content-hash is of the project's own settings.
      const Place other = key == "content-hash" ? Place::kOtherField : Place::kBeside;
      if (IsTomlDigestKey(key) && value.empty() && !line.empty()) continue;
      record.cells.push_back({Place::kOtherField, pair.substr(0, equals + 1)});
      record.cells.push_back({IsTomlDigestKey(key) ? Place::kDigest : other, record.Keep(value),
                              record.Keep(key.empty() ? "name" : key)});
    }
    return ledger.Settle(record);
  });
}

bool IsPipRequirements(const LineReader& input) {
  return std::ranges::any_of(input.sample_lines(), [](std::string_view original) {
    std::string_view line;
    WithComment(original, line);
    const std::string lower = ToLower(line);
    return lower.contains("--hash=") || lower.contains("--hash sha") ||
           (lower.contains(" @ ") && lower.contains("#sha256="));
  });
}

Status CutPipRequirements(LineReader& input, Ledger& ledger) {
  std::string requirement;
  return input.ForEachLine([&](std::string_view original) {
    std::string_view line;
    Record record = WithComment(original, line);
    if (!line.empty() && !line.starts_with('-')) requirement = Cat(ledger.out().line());
    record.subject = requirement;
    while (!line.empty()) {
      std::string_view word = TakeWord(line);
      const bool is_option = StartsWithIgnoringCase(word, "--hash");
      if (is_option) word = word.size() > 6 ? word.substr(7) : TakeWord(line);
      if (word.ends_with('\\') || word.ends_with(';')) word.remove_suffix(1);
      const bool is_digest = is_option || ToLower(word).contains("sha256=");
      record.cells.push_back(
          {is_digest ? Place::kDigest : Place::kBeside, word, "requirement name"});
    }
    return ledger.Settle(record);
  });
}

bool IsLfsPointer(const LineReader& input) {
  return AnyLineStartsWith(input, "version https://git-lfs") ||
         AnyLineStartsWith(input, "oid sha256:");
}

Status CutLfsPointers(LineReader& input, Ledger& ledger) {
  bool awaits_oid = false;
  const auto end_pointer = [&] {
    return awaits_oid ? ledger.out().Take(LacksField("oid"), "") : OkStatus();
  };
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view original) {
    std::string_view value = Clean(original);
    const std::string name = ToLower(TakeWord(value));
    if (name == "version") AB_RETURN_IF_ERROR(end_pointer());
    if (name == "version" || name == "oid") awaits_oid = name == "version";
    return name == "oid" ? ledger.Settle({original, {{Place::kDigest, value}}})
                         : ledger.Settle(Place::kOtherField, original);
  }));
  return end_pointer();
}

}  // namespace artifact_bloom
