#include "cli/support/input.h"

#include "absl/strings/str_join.h"
#include "cli/support/options.h"
#include "sources/listing/listing.h"

namespace artifact_bloom {

void Input::Declare(CLI::App& app) {
  app.add_option("digests", digests_, "Hex digits each, with an optional label such as sha256:")
      ->type_name("DIGEST");
  // The raw results, since CLI11 gives parts such as [a,b], {} or an empty one meanings of its own.
  const auto add_key = [this, &app](const CLI::results_t&) {
    keys_.push_back(app.get_option("--key")->results());
    return true;
  };
  app.add_option("--key", add_key, "A text key of one or more parts; repeat it for more keys")
      ->type_name("PART")
      ->expected(1, 64)
      ->trigger_on_parse();
  app.add_option("--from", sources_,
                 "A listing, - for standard input, a folder, or s3://BUCKET/PREFIX")
      ->type_name("SOURCE")
      ->allow_extra_args(false);
  AddChoice(app, "--format", options_.format, ListingFormats(), "The listing's format");
  AddText(app, "--column", "NAME|N", options_.column,
          "The column or JSON key that holds the digests");
  AddRepeated(app, "--layout", "TEMPLATE",
              "Where the store keeps its blobs, such as data/{hex:0:2}/{hex}; repeatable",
              [this](const std::string& text) { return options_.layouts.Add(text); });
  app.add_flag("--hash", options_.hash, "Hash the contents of the files that --from names");
  app.add_flag("--skip-invalid", options_.skip_invalid,
               "Report bad lines, instead of refusing the input");
}

Status Input::Validate() const {
  if (digests_.empty() && keys_.empty() && sources_.empty()) {
    return InvalidArgument("give digests as arguments, or use --from or --key");
  }
  if (sources_.empty() &&
      (options_.hash || options_.format != "auto" || !options_.column.empty())) {
    return InvalidArgument("--hash, --format and --column need --from");
  }
  if (sources_.empty() && !options_.layouts.empty())
    return InvalidArgument("--layout needs --from");
  return OkStatus();
}

Status Input::Prepare(Algorithm algorithm, KeyNormalization normalization) {
  options_.normalization = normalization;
  if (has_keys()) AB_RETURN_IF_ERROR(CheckTakesKeys(algorithm));
  for (const std::string& text : digests_) AB_RETURN_IF_ERROR(algorithm.Parse(text).status());
  return options_.layouts.SetAlgorithm(algorithm);
}

StatusOr<InputCounts> Input::Read(Progress& progress,
                                  const std::function<Status(const SourceEntry&)>& take) const {
  constexpr uint64_t kMostSkipsShown = 20;
  InputCounts counts;
  const SourceSink sink{.on_entry =
                            [&](const SourceEntry& entry) {
                              progress.SetCount(++counts.read);
                              return take(entry);
                            },
                        .on_skipped =
                            [&](const Status& cause) {
                              if (++counts.skipped <= kMostSkipsShown)
                                progress.Note(Cat("skipped ", cause));
                            },
                        .on_progress = [&](double fraction) { progress.SetFraction(fraction); },
                        .on_passed_over =
                            [&](const PassedOver& more) {
                              for (const auto& [reason, count] : more)
                                counts.passed_over[reason] += count;
                            },
                        .on_unmatched =
                            [&](const UnmatchedFiles& files) {
                              counts.unmatched += files.count();
                              if (files.count() > 0) progress.Note(files.Describe());
                            }};
  for (const std::string& text : digests_) {
    AB_ASSIGN_OR_RETURN(const Digest digest, algorithm().Parse(text));
    AB_RETURN_IF_ERROR(sink.on_entry({digest, text}));
  }
  for (const Key& key : keys_) {
    AB_ASSIGN_OR_RETURN(const Digest digest, DigestOfKey(key, options_.normalization));
    AB_RETURN_IF_ERROR(sink.on_entry({digest, absl::StrJoin(key, "\t")}));
  }
  for (const std::string& source : sources_) AB_RETURN_IF_ERROR(ReadSource(source, options_, sink));
  if (counts.skipped > kMostSkipsShown)
    progress.Note(Cat("skipped ", counts.skipped, " entries in all"));
  if (!counts.passed_over.empty()) progress.Note(Describe(counts.passed_over));
  return counts;
}

}  // namespace artifact_bloom
