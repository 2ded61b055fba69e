#pragma once

#include <string_view>

#include "src/digest/digest.h"

// The words that listings are made of.
namespace artifact_bloom {

// Drops white space, no-break spaces and byte-order marks at both ends.
std::string_view Clean(std::string_view text);
// Takes the first word off `text`.
std::string_view TakeWord(std::string_view& text);

// Hex, bare or after "sha256:", \x or 0x, or in pairs between colons, dashes or spaces; SRI; Nix's
// base 32; or an image reference with a digest.
StatusOr<Digest> ParseSpelledDigest(std::string_view text);
// A value whose algorithm is named beside it. Base 64 is a spelling too.
StatusOr<Digest> ParseLabelledDigest(std::string_view algorithm, std::string_view value);

// Whether a text that is no digest was probably meant to be one, and so is not a title.
bool LooksLikeDigest(std::string_view text);
// \N, NULL and the like: the listing says that there is no digest.
bool IsNullMarker(std::string_view text);
// The borders and footers of a printed table.
bool IsDecoration(std::string_view line);

// A heading in lower case, with letters and digits alone: "SHA-256" becomes "sha256".
std::string PlainName(std::string_view heading);
bool NamesDigest(std::string_view heading);
bool NamesOtherAlgorithm(std::string_view heading);

}  // namespace artifact_bloom
