#include "loader/store/s3_listing.h"

#include <pugixml.hpp>

#include "loader/store/s3_config.h"
#include "loader/store/store_path.h"
#include "platform/http_client.h"

namespace artifact_bloom {
namespace {

Status FetchPage(HttpClient& client, const HttpRequest& request, pugi::xml_document& page) {
  AB_ASSIGN_OR_RETURN(const HttpResponse response, client.Send(request, {}));
  const bool is_xml =
      static_cast<bool>(page.load_buffer(response.body.data(), response.body.size()));
  if (response.status == 200) {
    const bool is_whole = is_xml && !page.child("ListBucketResult").child("IsTruncated").empty();
    return is_whole ? OkStatus() : Unavailable("the answer is not a whole S3 listing");
  }
  // Only the code: the rest of an error can repeat credentials.
  const std::string_view code = page.child("Error").child_value("Code");
  const std::string cause =
      Cat("S3 answered ", response.status, code.empty() ? "" : " " + Quoted(code));
  if (response.status >= 500 || response.status == 429 || code == "RequestTimeout") {
    return Unavailable(cause);
  }
  if (const std::string advice = RegionAdvice(response, *request.s3); !advice.empty()) {
    return FailedPrecondition(cause, advice);
  }
  return FailedPrecondition(cause,
                            "; check the bucket's name, AWS_ACCESS_KEY_ID, "
                            "AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL");
}

Status FetchPageWithRetries(HttpClient& client, const HttpRequest& request,
                            pugi::xml_document& page) {
  constexpr int kAttempts = 6;
  Backoff backoff(200ms, 5s);
  for (int attempt = 1;; ++attempt) {
    Status fetched = FetchPage(client, request, page);
    if (!absl::IsUnavailable(fetched)) return fetched;
    if (attempt == kAttempts) return WithContext(fetched, "gave up after ", kAttempts, " attempts");
    SleepFor(backoff.Next(), {});
  }
}

}  // namespace

Status ReadS3(const std::string& url, Collector& collector) {
  AB_ASSIGN_OR_RETURN(const S3Config config, S3Config::FromEnvironment());
  AB_ASSIGN_OR_RETURN(S3Location location, S3Location::Parse(url));
  // "cache" must not take in "cache-old/".
  if (!location.key.empty() && !location.key.ends_with('/')) location.key += '/';
  HttpClient client;
  StoreReader store(collector);
  std::string token;
  do {
    // libcurl signs the query as it stands, so its parameters are in order.
    const HttpRequest request{
        .url = Cat(config.BucketUrl(location.bucket), "/?",
                   token.empty() ? "" : Cat("continuation-token=", PercentEncode(token), "&"),
                   "list-type=2&prefix=", PercentEncode(location.key)),
        .s3 = &config};
    pugi::xml_document page;
    AB_RETURN_IF_ERROR(collector.Refuse(FetchPageWithRetries(client, request, page)));
    const pugi::xml_node result = page.child("ListBucketResult");
    for (const pugi::xml_node object : result.children("Contents")) {
      const std::string key = object.child_value("Key");
      if (key.ends_with('/')) continue;
      const bool is_empty = object.child_value("Size") == std::string_view("0");
      AB_RETURN_IF_ERROR(store.Read(key, is_empty ? EmptyFile() : OkStatus(),
                                    Cat("s3://", location.bucket, "/", key)));
    }
    const bool has_more = result.child("IsTruncated").text().as_bool();
    const std::string next = has_more ? result.child_value("NextContinuationToken") : "";
    if (has_more && (next.empty() || next == token)) {
      return collector.Refuse(DataLoss("the listing is cut short, and S3 gave no way to go on"));
    }
    token = next;
  } while (!token.empty());
  AB_RETURN_IF_ERROR(store.Finish());
  if (!collector.passed_over().empty() && collector.found() == 0) {
    return collector.Refuse(InvalidArgument(
        "no key gives a digest as in an OCI layout, a registry, a Bazel cache, Git LFS or Pulp"));
  }
  return OkStatus();
}

}  // namespace artifact_bloom
