#pragma once

#include "artifact_bloom/v1/existence.pb.h"
#include "src/catalog/lookup.h"
#include "src/catalog/writer.h"
#include "src/service/read/query.h"

// Translates between the messages of proto/ and the types of src/. A request's content is moved out
// of it, not copied.
namespace artifact_bloom {

StatusOr<Consistency> ConsistencyOf(const v1::Consistency& wire);
StatusOr<Subjects> TakeSubjects(v1::DigestList& list);
StatusOr<ExistsQuery> TakeQuery(v1::ExistsRequest& request);
StatusOr<ExistsQuery> TakeQuery(v1::BatchExistsRequest& request);

template <typename Message>
void SetRevision(const Revision& revision, Message& message) {
  message.set_catalog_version(revision.version);
  message.set_commit_id(revision.commit_id.data(), revision.commit_id.size());
}
// For a message that has packed digests.
template <typename Message>
void SetAlgorithm(Algorithm algorithm, Message& message) {
  message.set_algorithm(std::string(algorithm.name()));
  message.set_digest_size(algorithm.size());
}
template <typename Message>
void SetPacked(std::span<const Digest> digests, Algorithm algorithm, Message& message) {
  message.set_packed(algorithm.Pack(digests));
  SetAlgorithm(algorithm, message);
}
template <typename Response>
Response ResponseOf(const WriteResult& result, const std::string& write_id) {
  Response response;
  SetRevision(result.revision, response);
  response.set_added(result.added);
  response.set_removed(result.removed);
  response.set_write_id(write_id);
  return response;
}
void SetAnswers(const Answers& answers, v1::ExistsResponse& response);
void SetAnswers(const Answers& answers, v1::BatchExistsResponse& response);

}  // namespace artifact_bloom
