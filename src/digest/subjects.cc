#include "src/digest/subjects.h"

namespace artifact_bloom {

Status CheckBatchSize(size_t size) {
  if (size <= kMaxBatchSize) return OkStatus();
  return Because(Cause::kTooLarge,
                 InvalidArgument("the batch has ", size, " digests and the limit is ",
                                 kMaxBatchSize, "; split it"));
}

Status BatchIsTooLarge() {
  return Because(Cause::kTooLarge, InvalidArgument("the batch has more digests than the limit of ",
                                                   kMaxBatchSize, "; split it"));
}

StatusOr<Subjects> Subjects::FromPacked(std::string packed, Packing packing) {
  Subjects subjects;
  subjects.packed_ = std::move(packed);
  subjects.packing_ = packing;
  AB_RETURN_IF_ERROR(CheckBatchSize(subjects.size()));
  return subjects;
}

StatusOr<Subjects> Subjects::FromTexts(std::vector<std::string> texts) {
  AB_RETURN_IF_ERROR(CheckBatchSize(texts.size()));
  Subjects subjects;
  subjects.texts_ = std::move(texts);
  return subjects;
}

StatusOr<Subjects> Subjects::FromKeys(std::vector<Key> keys) {
  AB_RETURN_IF_ERROR(CheckBatchSize(keys.size()));
  Subjects subjects;
  subjects.keys_ = std::move(keys);
  return subjects;
}

StatusOr<Subjects> Subjects::FromDigests(std::string packed, Algorithm algorithm,
                                         std::vector<Key> keys) {
  Subjects subjects;
  if (!packed.empty()) subjects.packing_.algorithm = algorithm;
  subjects.digests_ = std::move(packed);
  subjects.keys_ = std::move(keys);
  AB_RETURN_IF_ERROR(CheckBatchSize(subjects.size()));
  return subjects;
}

Status Subjects::Resolve(Algorithm algorithm, KeyNormalization normalization) {
  if (packing_.algorithm && *packing_.algorithm != algorithm)
    return algorithm.RefuseLabel(packing_.algorithm->name());
  if (!packed_.empty()) AB_RETURN_IF_ERROR(ResolvePacked(algorithm));
  if (has_keys()) AB_RETURN_IF_ERROR(CheckTakesKeys(algorithm));
  const std::vector<std::string> texts = std::exchange(texts_, {});
  const std::vector<Key> keys = std::exchange(keys_, {});
  digests_.reserve(digests_.size() + ((texts.size() + keys.size()) * Digest::kSize));
  for (size_t i = 0; i < texts.size() + keys.size(); ++i) {
    const StatusOr<Digest> digest =
        keys.empty() ? algorithm.Parse(texts[i]) : DigestOfKey(keys[i], normalization);
    if (!digest.ok()) return WithContext(digest.status(), "index ", i);
    digests_ += AsText(digest->bytes);
  }
  // The call may move on to a later catalog of the same name.
  if (!digests_.empty()) packing_.algorithm = algorithm;
  return OkStatus();
}

Status Subjects::ResolvePacked(Algorithm algorithm) {
  const size_t each = algorithm.size();
  if (packing_.digest_size != 0 && packing_.digest_size != each)
    return algorithm.RefuseSize(packing_.digest_size);
  if (const size_t tail = packed_.size() % each; tail != 0) {
    return InvalidArgument("index ", packed_.size() / each, ": invalid digest: it has ", tail,
                           " bytes; packed holds ", each, " raw bytes for each digest of ",
                           algorithm.name(), ", and hex goes in texts");
  }
  AB_RETURN_IF_ERROR(CheckBatchSize(size(algorithm)));
  digests_ = std::exchange(packed_, {});
  if (each != Digest::kSize) digests_ = AsPacked(algorithm.Unpack(digests_));
  return OkStatus();
}

size_t Subjects::size(Algorithm algorithm) const {
  return digests().size() + (packed_.size() / algorithm.size()) + texts_.size() + keys_.size();
}

size_t Subjects::weight() const {
  size_t weight = size();
  for (const std::string& text : texts_) weight += text.size() / Digest::kSize;
  for (const Key& key : keys_) {
    for (const std::string& part : key) weight += 1 + (part.size() / Digest::kSize);
  }
  return weight;
}

}  // namespace artifact_bloom
