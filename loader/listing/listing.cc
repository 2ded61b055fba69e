#include "loader/listing/listing.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

struct Form {
  std::string_view name;
  bool (*matches)(const LineReader&);
  Status (*cut)(LineReader&, Ledger&);
};

// In the order in which they are tried.
constexpr std::array<Form, 11> kForms = {{
    {"cargo", IsTomlLock, CutTomlLock},
    {"json", IsJson, CutJson},
    {"pip", IsPipRequirements, CutPipRequirements},
    {"lfs", IsLfsPointer, CutLfsPointers},
    {"certutil", IsCertutil, CutCertutil},
    {"powershell", IsFieldList, CutFieldList},
    {"debian", IsDebianControl, CutDebianControl},
    {"paths", IsPathList, CutPathList},
    {"table", IsTable, CutTable},
    {"list", [](const LineReader&) { return true; }, CutDigestList},
    {"keys", [](const LineReader&) { return false; }, ReadKeyList},
}};

bool TakesColumn(const Form& form) { return form.name == "json" || form.name == "table"; }

// A query's result without rows: a header alone, "(0 rows)" or [].
bool IsEmptyResult(const LineReader& input) {
  if (!input.is_short() || CountDigestLike(input.sample()) > 0) return false;
  std::vector<std::string_view> lines;
  for (const std::string_view original : input.sample_lines()) {
    const std::string_view line = Clean(original);
    if (line.starts_with("(0") && IsDecoration(line)) return true;
    if (!IsDecoration(line)) lines.push_back(line);
  }
  if (lines.empty() || IsJson(input)) return IsEmptyJson(input);
  // A sentence about digests, such as an error, is no header.
  const std::string header = absl::StrReplaceAll(WithAsciiBorders(lines.back()), {{"  ", ","}});
  const std::vector<std::string> cells = absl::StrSplit(header, absl::ByAnyChar(",;|\t"));
  // A spreadsheet may have titles above its header.
  if (lines.size() > 1 && (cells.size() == 1 || lines.size() > 3 || NamesDigest(lines[0])))
    return false;
  return std::ranges::any_of(cells, [](const std::string& cell) {
    const std::string_view name = Clean(cell);
    return NamesDigest(name) && std::ranges::count(name, ' ') <= 1 && !name.contains(':') &&
           !name.contains('#');
  });
}

const Form* Recognise(const LineReader& input, const SourceOptions& options) {
  // A file's name in the output of sha256sum can look like any other form.
  const auto& lines = input.sample_lines();
  const auto first = std::ranges::find_if(lines, [](auto line) { return !Clean(line).empty(); });
  const bool is_checksums = first != lines.end() && IsChecksumLine(Clean(*first));
  return std::ranges::find_if(kForms, [&](const Form& form) {
    if (options.format != "auto") return form.name == options.format;
    if (!options.column.empty())
      return form.name == "table" || (TakesColumn(form) && form.matches(input));
    return is_checksums ? form.name == "list" : form.matches(input);
  });
}

}  // namespace

std::vector<std::string> ListingFormats() {
  std::vector<std::string> names = {"auto"};
  for (const Form& form : kForms) names.emplace_back(form.name);
  return names;
}

Status ReadListing(ByteStream bytes, Collector& collector) {
  StatusOr<ByteStream> text = DecodeText(std::move(bytes));
  if (!text.ok()) return collector.Refuse(text.status());
  bool has_text = false;
  LineReader input(
      [&](std::span<char> buffer) {
        StatusOr<size_t> size = (*text)(buffer);
        has_text = has_text || !Clean({buffer.data(), size.value_or(0)}).empty();
        return size;
      },
      collector);
  AB_RETURN_IF_ERROR(input.ReadSample());

  const SourceOptions& options = collector.options();
  const Form* form = Recognise(input, options);
  if (form == kForms.end()) return InvalidArgument("unknown format ", Quoted(options.format));
  if (!options.column.empty() && !TakesColumn(*form)) {
    return InvalidArgument("--column is for the formats table and json");
  }
  if (form->name != "keys" && IsEmptyResult(input)) return OkStatus();
  Ledger ledger(collector);
  AB_RETURN_IF_ERROR(form->cut(input, ledger));
  AB_RETURN_IF_ERROR(ledger.Finish());
  if (!has_text || collector.found() > 0) return OkStatus();
  const std::string passed_over = Describe(collector.passed_over());
  return collector.Refuse(InvalidArgument(
      "it holds text but no SHA-256 digest ",
      passed_over.empty() ? "" : Cat("in a place for one, and ", passed_over, " "), "(read as ",
      form->name,
      "); name its form with --format, or use --hash for the digest of the file itself"));
}

}  // namespace artifact_bloom
