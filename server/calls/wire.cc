#include "server/calls/wire.h"

#include <algorithm>

namespace artifact_bloom {
namespace {

Key TakeKey(v1::Key& key) {
  auto& parts = *key.mutable_parts();
  return {std::make_move_iterator(parts.begin()), std::make_move_iterator(parts.end())};
}

StatusOr<Subjects> TakeSubject(v1::ExistsRequest& request) {
  if (request.has_key()) return Subjects::FromKeys({TakeKey(*request.mutable_key())});
  if (!request.has_digest() && !request.has_digest_text()) {
    return InvalidArgument("the request has no subject; set digest, digest_text or key");
  }
  if (request.has_digest_text()) return Subjects::FromTexts({request.digest_text()});
  if (request.digest().empty()) return InvalidArgument("invalid digest: it has 0 bytes");
  return Subjects::FromPacked(request.digest(), {std::nullopt, request.digest().size()});
}

template <typename Request>
StatusOr<ExistsQuery> QueryOf(const Request& request, StatusOr<Subjects> subjects) {
  AB_RETURN_IF_ERROR(subjects.status());
  ExistsQuery query{.catalog = request.catalog(),
                    .subjects = *std::move(subjects),
                    .confirm_store = request.confirm_store()};
  AB_ASSIGN_OR_RETURN(query.catalog_identity,
                      OptionalIdFromBytes("catalog_identity", request.catalog_identity()));
  if (request.has_consistency()) {
    AB_ASSIGN_OR_RETURN(query.consistency, ConsistencyOf(request.consistency()));
  }
  return query;
}

}  // namespace

StatusOr<Consistency> ConsistencyOf(const v1::Consistency& wire) {
  using Mode = Consistency::Mode;
  // A mode from a later release would otherwise be read as the weakest one.
  if (!v1::Consistency::GetReflection()->GetUnknownFields(wire).empty()) {
    return absl::UnimplementedError("this server does not know a field of the consistency");
  }
  Consistency consistency;
  if (wire.has_at_version()) consistency = {Mode::kAtVersion, wire.at_version()};
  if (wire.has_at_least_version()) consistency = {Mode::kAtLeastVersion, wire.at_least_version()};
  if (wire.latest()) consistency.mode = Mode::kLatest;
  consistency.is_leased = wire.leased();
  if (!wire.commit_id().empty()) {
    AB_ASSIGN_OR_RETURN(consistency.commit_id, CommitIdFromBytes(wire.commit_id()));
  }
  return consistency;
}

StatusOr<Subjects> TakeSubjects(v1::DigestList& list) {
  const int forms = (list.packed().empty() ? 0 : 1) + std::min(list.texts_size(), 1) +
                    std::min(list.keys_size(), 1);
  if (forms > 1) return InvalidArgument("the list mixes packed, texts and keys; use one of them");
  AB_RETURN_IF_ERROR(CheckBatchSize(list.texts_size() + list.keys_size()));
  if (auto& texts = *list.mutable_texts(); !texts.empty())
    return Subjects::FromTexts(
        {std::make_move_iterator(texts.begin()), std::make_move_iterator(texts.end())});
  if (list.keys_size() == 0) {
    Subjects::Packing packing{.digest_size = list.digest_size()};
    if (!list.algorithm().empty()) {
      AB_ASSIGN_OR_RETURN(packing.algorithm, Algorithm::Named(list.algorithm()));
    }
    return Subjects::FromPacked(std::move(*list.mutable_packed()), packing);
  }
  std::vector<Key> keys;
  for (v1::Key& key : *list.mutable_keys()) keys.push_back(TakeKey(key));
  return Subjects::FromKeys(std::move(keys));
}

StatusOr<ExistsQuery> TakeQuery(v1::ExistsRequest& request) {
  return QueryOf(request, TakeSubject(request));
}

StatusOr<ExistsQuery> TakeQuery(v1::BatchExistsRequest& request) {
  return QueryOf(request, TakeSubjects(*request.mutable_digests()));
}

void SetAnswers(const Answers& answers, v1::ExistsResponse& response) {
  response.set_exists(answers.exists.front() != 0);
  SetRevision(answers.revision, response);
}

void SetAnswers(const Answers& answers, v1::BatchExistsResponse& response) {
  response.mutable_exists()->Resize(static_cast<int>(answers.exists.size()), false);
  std::ranges::copy(answers.exists,
                    reinterpret_cast<uint8_t*>(response.mutable_exists()->mutable_data()));
  SetRevision(answers.revision, response);
}

}  // namespace artifact_bloom
