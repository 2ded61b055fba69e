#include "sources/listing/listing.h"

#include "tests/fuzz/require.h"

namespace artifact_bloom {
namespace {

StatusOr<std::vector<Digest>> ReadInPieces(std::string_view text, const SourceOptions& options,
                                           size_t piece) {
  std::vector<Digest> digests;
  const SourceSink sink{[&](const SourceEntry& entry) {
                          digests.push_back(entry.digest);
                          return OkStatus();
                        },
                        RequireReadable};
  DigestReceiver receiver("input", options, sink);
  const auto read = [&] {
    std::string next(text.substr(0, piece));
    text.remove_prefix(next.size());
    return next;
  };
  AB_RETURN_IF_ERROR(ReadListing(read, receiver));
  return digests;
}

}  // namespace

// The length chooses the options, so that any listing is a seed as it stands.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<std::string> kFormats = ListingFormats();
  const SourceOptions options{
      .format = size % 2 == 0 ? "auto" : kFormats[size / 2 % kFormats.size()],
      .column = size % 7 == 0 ? "2" : "",
      .skip_invalid = size % 5 < 2};
  const auto whole = ReadInPieces(AsText({data, size}), options, size);
  const auto dripped = ReadInPieces(AsText({data, size}), options, 7);
  RequireReadable(whole.status());
  Require(whole.ok() == dripped.ok() && (!whole.ok() || *whole == *dripped));
  return 0;
}

}  // namespace artifact_bloom
