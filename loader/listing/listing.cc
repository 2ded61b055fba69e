#include "loader/listing/listing.h"

#include "absl/strings/str_split.h"
#include "loader/listing/forms.h"

namespace artifact_bloom {
namespace {

// One key a line, with tabs between its parts. Nothing is trimmed, since spaces count in a key.
void CutKeyList(LineReader& in, Ledger& out) {
  while (in.Next()) {
    const std::string_view line = in.original();
    if (line.empty()) continue;
    const Key key = absl::StrSplit(absl::string_view{line.data(), line.size()}, '\t');
    out.Take(DigestOfKey(key, out.collector().options().normalization), line);
  }
}

struct Form {
  std::string_view name;
  bool (*matches)(const Preview&);
  void (*cut)(LineReader&, Ledger&);
  bool has_columns = false;
};

// In the order in which they are tried.
constexpr auto kForms = std::to_array<Form>({
    {"cargo", AnyLineHas<R"(^\[\[packages?\]\])">, CutTomlLock},
    {"json", IsJson, CutJson, true},
    {"pip", AnyLineHas<R"(^([^#]*?(--hash=|--hash sha)|(?>[^#]*? @ )[^#\s]*#sha256=))">,
     CutPipRequirements},
    {"lfs", AnyLineHas<"^(version https://git-lfs|oid sha256:)">, CutLfsPointers},
    {"certutil",
     AnyLineHas<R"(^certutil: |^(?=.*:$).*?(sha256|)", kOtherAlgorithm, R"(\w{0,3}) hash of )">,
     CutCertutil},
    {"powershell", IsFieldList, CutFieldList, true},
    {"debian", AnyLineHas<R"(^package:(\s|$)|^((checksums-)?sha256|md5sum):$)">, CutDebianControl},
    {"paths", IsPathList, CutPathList},
    {"table", IsTable, CutTable, true},
    {"list", [](const Preview&) { return true; }, CutDigestList},
    {"keys", [](const Preview&) { return false; }, CutKeyList},
});

const Form* Recognise(const Preview& preview, const SourceOptions& options) {
  // A file's name in the output of sha256sum can look like any other form.
  const auto first =
      std::ranges::find_if(preview.lines, [](auto& line) { return !Clean(line).empty(); });
  const bool is_checksums = first != preview.lines.end() && IsChecksumLine(Clean(*first));
  return std::ranges::find_if(kForms, [&](const Form& form) {
    if (options.format != "auto") return form.name == options.format;
    if (!options.column.empty()) return form.name == (IsJson(preview) ? "json" : "table");
    return is_checksums ? form.name == "list" : form.matches(preview);
  });
}

// A sentence, such as an error, is no header, and nor is a row that was cut short.
bool IsHeader(std::string_view line, bool needs_several_names) {
  line = Clean(line);
  if (Has<R"([\da-f]{7})">(line)) return false;
  for (std::string_view cell, rest = line; !rest.empty();) {
    Consume<"^(.*?)(?:[,;\t]|  |$|", kBar, ")">(rest, cell);
    if (cell == line && (needs_several_names || cell.contains(' '))) break;
    if (LabelsDigest(cell) && !Has<"[:#/%]| .* ">(Clean(cell))) return true;
  }
  return false;
}

// A query's result without rows: a header alone, "(0 rows)", [], or the AWS command line's None.
bool IsEmptyResult(const Preview& preview) {
  if (!preview.is_whole || CountDigestLike(preview.text) > 0) return false;
  if (IsJson(preview))
    return IsEmptyJson(preview.text) || std::ranges::all_of(preview.lines, IsEmptyJson);
  if (Has<"^(|none|null)$">(Clean(preview.text)) || AnyLineHas<R"(^\(0.{1,45}\)$)">(preview))
    return true;
  std::vector<std::string> lines = preview.lines;
  std::erase_if(lines, [](std::string_view line) { return IsDecoration(Clean(line)); });
  // A spreadsheet may have two titles above its header.
  const auto header =
      std::ranges::find_if(lines, [&](auto& line) { return IsHeader(line, lines.size() > 1); });
  return lines.size() <= 3 && lines.end() - header == 1 && !IsFieldList(preview);
}

// Runs `cut` over the preview alone, and takes nothing.
Status Rehearse(const Preview& preview, const Collector& real, Columns& columns,
                const std::function<void(LineReader&, Ledger&)>& cut) {
  const SourceSink nowhere{[](const SourceEntry&) { return OkStatus(); }};
  Collector collector(real.name(), real.options(), nowhere);
  Ledger out(collector, columns);
  const auto read = [&, rest = preview.text]() mutable -> StatusOr<std::string> {
    if (rest.empty() && !preview.is_whole) return Cancelled("the preview ends");
    return std::exchange(rest, {});
  };
  LineReader in(read, preview, out);
  cut(in, out);
  return absl::IsCancelled(out.status()) ? OkStatus() : out.status();
}

Preview PreviewOf(std::string_view start, const Collector& collector, Columns& columns) {
  Preview preview{std::string(start.substr(0, kPreviewBytes)), start.size() <= kPreviewBytes};
  // A NUL after a line end is padding or damage, and no separator.
  if (Has<R"(^[^\0]++(?<!\n)\0)">(preview.text) &&
      (!preview.is_whole || start.ends_with('\0') || !start.contains('\n'))) {
    preview.terminator = '\0';
  }
  Rehearse(preview, collector, columns, [&](LineReader& in, Ledger&) {
    while (in.Next()) preview.lines.emplace_back(in.original());
  }).IgnoreError();
  if (preview.lines.empty()) preview.lines.push_back(preview.text);
  return preview;
}

}  // namespace

std::vector<std::string> ListingFormats() {
  std::vector<std::string> names = {"auto"};
  for (const Form& form : kForms) names.emplace_back(form.name);
  return names;
}

Status ReadListing(ByteStream bytes, Collector& collector) {
  const SourceOptions& options = collector.options();
  StatusOr<ByteStream> text = DecodeText(std::move(bytes));
  const StatusOr<std::string> start = text.ok() ? Peek(*text, kPreviewBytes + 1) : text.status();
  if (!start.ok()) return collector.Refuse(start.status());
  Columns columns;
  const Preview preview = PreviewOf(*start, collector, columns);
  collector.set_terminator(preview.terminator);

  const Form* form = Recognise(preview, options);
  if (form == kForms.end()) return InvalidArgument("unknown format ", Quoted(options.format));
  if (!options.column.empty() && !form->has_columns) {
    return InvalidArgument("--column is for the formats table and json");
  }
  if (form->name != "keys" && IsEmptyResult(preview)) return OkStatus();
  if (form->has_columns) AB_RETURN_IF_ERROR(Rehearse(preview, collector, columns, form->cut));
  if (form->has_columns) AB_RETURN_IF_ERROR(collector.Refuse(columns.Choose(options.column)));

  Ledger out(collector, columns);
  LineReader in(*std::move(text), preview, out);
  form->cut(in, out);
  out.Finish();
  if (!out.status().ok() || Clean(preview.text).empty() || collector.found() > 0)
    return out.status();
  const std::string passed_over = Describe(collector.passed_over());
  return collector.Refuse(InvalidArgument(
      "it holds text but no SHA-256 digest ",
      passed_over.empty() ? "" : Cat("in a place for one, and ", passed_over, " "), "(read as ",
      form->name,
      "); name its form with --format, or use --hash for the digest of the file itself"));
}

}  // namespace artifact_bloom
