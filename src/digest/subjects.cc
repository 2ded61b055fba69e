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

StatusOr<Subjects> Subjects::FromPacked(std::string packed) {
  if (const size_t tail = packed.size() % Digest::kSize; tail != 0) {
    return InvalidArgument("index ", packed.size() / Digest::kSize, ": invalid digest: it has ",
                           tail,
                           " bytes; packed holds 32 raw bytes for each digest, and hex goes "
                           "in texts");
  }
  AB_RETURN_IF_ERROR(CheckBatchSize(packed.size() / Digest::kSize));
  Subjects subjects;
  subjects.packed_ = std::move(packed);
  return subjects;
}

StatusOr<Subjects> Subjects::FromTexts(std::span<const std::string_view> texts) {
  AB_RETURN_IF_ERROR(CheckBatchSize(texts.size()));
  Subjects subjects;
  subjects.packed_.reserve(texts.size() * Digest::kSize);
  for (size_t i = 0; i < texts.size(); ++i) {
    const StatusOr<Digest> digest = ParseDigestText(texts[i]);
    if (!digest.ok()) return WithContext(digest.status(), "index ", i);
    subjects.packed_ += AsText(digest->bytes);
  }
  return subjects;
}

StatusOr<Subjects> Subjects::FromKeys(std::vector<Key> keys) {
  return FromPackedAndKeys("", std::move(keys));
}

StatusOr<Subjects> Subjects::FromPackedAndKeys(std::string packed, std::vector<Key> keys) {
  AB_ASSIGN_OR_RETURN(Subjects subjects, FromPacked(std::move(packed)));
  subjects.keys_ = std::move(keys);
  AB_RETURN_IF_ERROR(CheckBatchSize(subjects.size()));
  return subjects;
}

Subjects Subjects::Of(const Digest& digest) {
  Subjects subjects;
  subjects.packed_ = AsText(digest.bytes);
  return subjects;
}

Status Subjects::HashKeys(KeyNormalization normalization) {
  const std::vector<Key> keys = std::exchange(keys_, {});
  for (size_t i = 0; i < keys.size(); ++i) {
    const StatusOr<Digest> digest = DigestOfKey(keys[i], normalization);
    if (!digest.ok()) return WithContext(digest.status(), "index ", i);
    packed_ += AsText(digest->bytes);
  }
  return OkStatus();
}

size_t Subjects::weight() const {
  size_t weight = size();
  for (const Key& key : keys_) {
    for (const std::string& part : key) weight += 1 + (part.size() / Digest::kSize);
  }
  return weight;
}

}  // namespace artifact_bloom
