#include "loader/listing/forms.h"

// The forms in which a digest follows a fixed word.

namespace artifact_bloom {
namespace {

// Takes the comment off `line`, into a new record.
Record WithComment(std::string_view original, std::string_view& line) {
  const std::string_view comment = line.substr(std::min(line.find(" #"), line.size()));
  line.remove_suffix(comment.size());
  return {original, {{Place::kComment, comment}}};
}

}  // namespace

void CutTomlLock(LineReader& in, Ledger& out) {
  // An inline table has several pairs on a line. A string in an array has no key.
  constexpr Literal kPair = R"re(^[{},\s]*+(?:("[^"]*+"|[^"={},]*+)\s*=)?\s*+"?([^{},"]*+)"?)re";
  // The first version of Cargo's format has: "checksum NAME VERSION (SOURCE)" = "hex"
  constexpr Literal kDigestKey = R"(^((checksum|hash|sha256)\s*$|"checksum ))";
  while (in.NextWithContent()) {
    std::string_view line = in.line();
    if (!Has<"checksum|hash|sha256">(line) && CountDigestLike(line) == 0) continue;
    Record record = WithComment(in.original(), line);
    for (std::string_view key, value; !line.empty() && Consume<kPair>(line, key, value);) {
      // Poetry's content-hash is of the project's own settings.
      const Place other = Has<"^content-hash">(key) ? Place::kOtherField : Place::kBeside;
      const bool is_digest = Has<kDigestKey>(key) && (!value.empty() || line.empty());
      record.cells.push_back(
          {Place::kOtherField, {key.begin(), key.empty() ? key.end() : value.begin()}});
      record.cells.push_back(
          {is_digest ? Place::kDigest : other, Trim(value), key.empty() ? "name" : Trim(key)});
    }
    out.Settle(record);
  }
}

void CutPipRequirements(LineReader& in, Ledger& out) {
  std::string requirement;
  while (in.NextWithContent()) {
    std::string_view line = in.line();
    if (!line.starts_with('-')) requirement = Cat(out.collector().line());
    Record record = WithComment(in.original(), line);
    record.subject = requirement;
    while (!line.empty()) {
      std::string_view word = TakeWord(line);
      const bool is_option = StartsWithIgnoringCase(word, "--hash");
      if (is_option) word = word.size() > 6 ? word.substr(std::strlen("--hash=")) : TakeWord(line);
      if (word.ends_with('\\') || word.ends_with(';')) word.remove_suffix(1);
      const bool is_digest = is_option || (word.contains('=') && Has<"sha256=">(word));
      record.cells.push_back(
          {is_digest ? Place::kDigest : Place::kBeside, word, "requirement name"});
    }
    out.Settle(record);
  }
}

void CutLfsPointers(LineReader& in, Ledger& out) {
  bool awaits_oid = false;
  while (in.Next()) {
    std::string_view value = in.line();
    const std::string name = ToLower(TakeWord(value));
    if (name == "version" && awaits_oid) out.Reject(LacksField("oid"));
    if (name == "version" || name == "oid") awaits_oid = name == "version";
    const Cell other{Place::kOtherField, in.line()};
    out.Settle({in.original(), {name == "oid" ? Cell{Place::kDigest, value} : other}});
  }
  if (awaits_oid) out.Reject(LacksField("oid"));
}

// "SHA256 hash of NAME:", in any language, names the algorithm of the next line.
void CutCertutil(LineReader& in, Ledger& out) {
  std::string algorithm;
  while (in.NextWithContent()) {
    const std::string_view line = in.line();
    if (std::string_view name; !algorithm.empty()) {
      out.Settle({in.original(),
                  {{Place::kAlgorithm, std::exchange(algorithm, "")}, {Place::kDigest, line}}});
    } else if (line.ends_with(':') &&
               Has<R"(\b(sha256|)", kOtherAlgorithm, R"(\w*)\b)">(line, name)) {
      algorithm = ToLower(name);
      out.Settle(Place::kFileName, line);
    } else if (Has<"^certutil: .*0x">(line)) {
      out.Reject(InvalidArgument("certutil failed to hash a file"));
    } else if (!Has<"^certutil: ">(line) && FindDigest(line)) {
      out.Reject(InvalidArgument("no line before this one names its algorithm"));
    } else {
      out.Settle(Place::kFileName, line);
    }
  }
  if (!algorithm.empty()) out.Reject(InvalidArgument("the digest is missing"));
}

// Packages, Sources, Release, InRelease, .dsc and .changes files.
void CutDebianControl(LineReader& in, Ledger& out) {
  std::string field;
  bool has_file = false;
  bool has_digest = false;
  const auto end_package = [&] {
    if (has_file && !has_digest)
      out.Reject(InvalidArgument("the package before has no SHA256 field"));
    has_file = has_digest = false;
  };
  while (in.NextWithContent()) {
    const std::string_view line = in.line();
    const bool goes_on = in.original()[0] == ' ' || in.original()[0] == '\t';
    std::string_view name;
    std::string_view value = line;
    if (!goes_on && Consume<R"(^([^\s:]++):(?!\S))">(value, name)) field = ToLower(name);
    if (!name.empty() && field == "package") end_package();
    has_file = has_file || field == "filename";
    if (field == "sha256" || field == "checksums-sha256") {
      has_digest = true;
      if (value.empty()) continue;
      out.Settle({in.original(), {{Place::kDigest, TakeWord(value)}, {Place::kFileName, value}}});
    } else if (name.empty() && !goes_on && LooksLikeDigest(line)) {
      out.Reject(InvalidArgument(Quoted(line), " is not a field"));
    } else if (CountDigestLike(line) > 0) {
      const bool is_other = field == "files" || NamesOtherAlgorithm(field);
      out.Settle(is_other ? Place::kOtherAlgorithm : Place::kOtherField, line);
    }
  }
  end_package();
}

}  // namespace artifact_bloom
