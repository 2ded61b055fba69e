#include "sources/store/s3_page.h"

#include <pugixml.hpp>

#include "src/util/retry.h"

namespace artifact_bloom {
namespace {

StatusOr<S3Page> ParseS3Page(const HttpResponse& response, const S3Bucket& bucket,
                             const S3PageRequest& request) {
  if (response.status != 200) return S3Refusal(response, bucket);
  pugi::xml_document xml;
  const auto is_xml =
      static_cast<bool>(xml.load_buffer(response.body.data(), response.body.size()));
  const pugi::xml_node result = xml.child("ListBucketResult");
  if (!is_xml || result.child("IsTruncated").empty())
    return Unavailable("the answer is not a whole S3 listing");

  S3Page page;
  for (const pugi::xml_node object : result.children("Contents")) {
    const pugi::xml_text size = object.child("Size").text();
    page.objects.push_back({object.child_value("Key"),
                            size.empty() ? std::nullopt : std::optional<uint64_t>(size.as_ullong()),
                            object.child_value("ETag")});
  }
  if (!result.child("IsTruncated").text().as_bool()) return page;
  page.next_token = result.child_value("NextContinuationToken");
  if (page.next_token.empty() || page.next_token == request.token)
    return DataLoss("the listing is cut short, and S3 gave no way to go on");
  return page;
}

}  // namespace

Status S3Refusal(const HttpResponse& response, const S3Bucket& bucket) {
  pugi::xml_document xml;
  xml.load_buffer(response.body.data(), response.body.size());
  // Only the code: the rest of an error can repeat credentials.
  const std::string_view code = xml.child("Error").child_value("Code");
  const std::string cause =
      Cat("S3 answered ", response.status, code.empty() ? "" : " " + Quoted(code));
  if (response.may_pass() || code == "RequestTimeout") return Unavailable(cause);
  const std::string advice = bucket.RegionAdvice(response);
  const Status refusal = FailedPrecondition(
      cause, advice.empty()
                 ? "; check the bucket's name, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY "
                   "or the credentials file, AWS_REGION and AWS_ENDPOINT_URL"
                 : advice);
  return code == "NoSuchBucket" ? Because(Cause::kBlobsMissing, refusal) : refusal;
}

StatusOr<S3Page> FetchS3Page(const S3Bucket& bucket, const S3PageRequest& request,
                             HttpClient& client, const std::stop_token& stop) {
  constexpr int kAttempts = 6;
  // libcurl signs the query as it stands, so its parameters are in order.
  const std::string query = Cat(
      request.token.empty() ? "" : Cat("continuation-token=", PercentEncode(request.token), "&"),
      "list-type=2&prefix=", PercentEncode(request.prefix),
      request.start_after.empty() ? "" : "&start-after=" + PercentEncode(request.start_after));
  StatusOr<S3Page> page = Retry(kAttempts, {200ms, 5s}, stop, [&]() -> StatusOr<S3Page> {
    AB_ASSIGN_OR_RETURN(const HttpResponse response,
                        bucket.Send(HttpRequest::Method::kGet, "", query, client, stop));
    return ParseS3Page(response, bucket, request);
  });
  if (!absl::IsUnavailable(page.status())) return page;
  return WithContext(page.status(), "gave up after ", kAttempts, " attempts");
}

}  // namespace artifact_bloom
