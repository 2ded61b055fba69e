#pragma once

#include "sources/listing/labels.h"

// The words that listings are made of.

namespace artifact_bloom {

// Drops white space, no-break spaces and byte-order marks at both ends.
std::string_view Clean(std::string_view text);
// Takes the first word off `text`.
std::string_view TakeWord(std::string_view& text);

// Hex, bare or after its label, \x or 0x, or in pairs between colons, dashes or spaces; SRI; Nix's
// base 32; an image reference or URL with a digest; a store's path; or, if the label names the
// algorithm, base 64.
StatusOr<Digest> ReadDigest(std::string_view text, Algorithm wanted, std::string_view label = "");
// The same without a label, and quick for most text that is no digest.
std::optional<Digest> FindDigest(std::string_view text, Algorithm wanted);
// Whether its length or its prefix shows it to be a complete digest of another algorithm.
bool SpellsOtherAlgorithm(std::string_view text, Algorithm wanted);
Status WrongAlgorithm(std::string_view name, Algorithm wanted);

// How many digests of any algorithm and spelling the text seems to hold, damaged ones too.
size_t CountDigestLike(std::string_view text);
// Whether a text that is no digest was probably meant to be one, and so is not a title.
bool LooksLikeDigest(std::string_view text);
// \N, NULL and the like: the listing says that there is no digest.
bool IsNullMarker(std::string_view text);
// The borders and footers of a printed table, in any language.
bool IsDecoration(std::string_view line);

}  // namespace artifact_bloom
