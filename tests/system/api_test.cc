#include <absl/strings/ascii.h>
#include <grpc/health/v1/health.grpc.pb.h>

#include "grpc/reflection/v1alpha/reflection.grpc.pb.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using Rpcs = System;

TEST_F(Rpcs, AnEmptyCatalogIsValid) {
  const Server& server = Serve();
  const Answers answers = server->Ask(Samples("a", 3), Latest()).value();
  EXPECT_THAT(answers.exists, ElementsAre(0, 0, 0));
  EXPECT_EQ(answers.revision.version, 0);
  EXPECT_NE(answers.revision.commit_id, CommitId{});
}

TEST_F(Rpcs, AnswerEverySpellingInOrderWithRepeats) {
  const Server& server = Serve();
  const Digest here = Sample("here");
  const Revision written = server->Update({&here, 1}).value();
  const Answers answers = server->Ask(std::vector{here, Sample("gone"), here}).value();
  EXPECT_THAT(answers.exists, ElementsAre(1, 0, 1));
  EXPECT_EQ(answers.revision, written);

  v1::ExistsRequest single;
  single.set_digest(std::string(AsText(here.bytes)));
  EXPECT_TRUE(server->Ask(single).value().exists());
  single.set_digest_text("sha256:" + absl::AsciiStrToUpper(here.Hex()));
  EXPECT_TRUE(server->Ask(single).value().exists());
  v1::BatchExistsRequest batch;
  batch.mutable_digests()->add_texts(Sample("gone").Hex());
  batch.mutable_digests()->add_texts(here.Text());
  EXPECT_THAT(server->Ask(batch).value().exists(), ElementsAre(false, true));
}

TEST_F(Rpcs, RefuseWhatIsNotADigest) {
  const Server& server = Serve();
  v1::ExistsRequest single;
  EXPECT_TRUE(FailsWith(server->Ask(single), StatusCode::kInvalidArgument, "no subject"));
  for (const size_t size : {0, 16, 31, 33, 64}) {
    single.set_digest(std::string(size, 'x'));
    EXPECT_TRUE(FailsWith(server->Ask(single), StatusCode::kInvalidArgument, Cat(size, " bytes")));
  }
  single.set_digest(std::string(48, 'x'));
  EXPECT_TRUE(FailsWith(server->Ask(single), StatusCode::kInvalidArgument, "digest_text"));

  v1::BatchExistsRequest batch;
  batch.mutable_digests()->add_texts(Sample("a").Hex());
  batch.mutable_digests()->add_texts("abc");
  EXPECT_TRUE(FailsWith(server->Ask(batch), StatusCode::kInvalidArgument, "index 1"));
  batch.mutable_digests()->set_packed(std::string(33, 'x'));
  EXPECT_TRUE(FailsWith(server->Ask(batch), StatusCode::kInvalidArgument, "mixes"));
  batch.mutable_digests()->clear_texts();
  EXPECT_TRUE(FailsWith(server->Ask(batch), StatusCode::kInvalidArgument, "index 1"));
}

TEST_F(Rpcs, NeverIgnoreAConsistencyThatTheyDoNotKnow) {
  const Server& server = Serve();
  v1::Consistency later;
  ASSERT_TRUE(later.ParseFromString("\x48\x01"));
  EXPECT_TRUE(FailsWith(server->Ask(Samples("a", 1), later), StatusCode::kUnimplemented));
  v1::Consistency unnamed = Latest();
  unnamed.set_commit_id(std::string(16, 'x'));
  EXPECT_TRUE(
      FailsWith(server->Ask(Samples("a", 1), unnamed), StatusCode::kInvalidArgument, "commit_id"));
}

TEST_F(Rpcs, TakeBatchesUpToTheLimit) {
  Add("a", 50'000);
  const Server& server = Serve();
  const std::vector<Digest> digests = Samples("a", 100'001);
  EXPECT_EQ(server->Ask(std::span(digests).first(0)).value().revision.version, 1);
  for (const size_t size : {80'650, 100'000}) {
    EXPECT_EQ(server->CountPresent(std::span(digests).first(size)), 50'000);
    v1::BatchExistsRequest texts;
    for (const Digest& digest : std::span(digests).first(size))
      texts.mutable_digests()->add_texts(digest.Text());
    EXPECT_EQ(std::ranges::count(server->Ask(texts).value().exists(), true), 50'000);
  }
  EXPECT_TRUE(FailsWith(server->Ask(digests), StatusCode::kInvalidArgument, "100"));
  EXPECT_TRUE(FailsWith(server->Update(digests), StatusCode::kInvalidArgument, "100"));
  EXPECT_TRUE(FailsWith(server->Ask(std::vector<Digest>(600'000)), StatusCode::kResourceExhausted));
}

TEST_F(Rpcs, UpdateMakesAVersionOnlyForAChange) {
  const Server& server = ServeWithoutPolling();
  const Revision first = server->Update(Samples("a", 3)).value();
  EXPECT_EQ(server->CountPresent(Samples("a", 3)), 3);
  EXPECT_EQ(server->Update(Samples("a", 2), Samples("never", 1)).value(), first);
  EXPECT_TRUE(FailsWith(server->Update(Samples("a", 5), Samples("a", 1)),
                        StatusCode::kInvalidArgument, "both"));

  v1::UpdateRequest request;
  request.mutable_add()->set_packed(std::string(AsPacked(Samples("a", 3, 2))));
  request.mutable_remove()->add_texts(Sample("a").Hex());
  const v1::UpdateResponse response = server->Update(request).value();
  EXPECT_EQ(std::tuple(response.catalog_version(), response.added(), response.removed()),
            std::tuple(2, 2, 1));
  EXPECT_THAT(server->Ask(Samples("a", 6)).value().exists, ElementsAre(0, 1, 1, 1, 1, 0));
}

TEST_F(Rpcs, CatalogsAreSeparateAndAppearWithoutARestart) {
  const Server& server = ServeWithoutPolling();
  const Api other = ApiFor(server, "other");
  EXPECT_TRUE(FailsWith(other.Ask(Samples("a", 1)), StatusCode::kNotFound, "init"));
  EXPECT_TRUE(FailsWith(other.Update(Samples("a", 1)), StatusCode::kNotFound));
  EXPECT_TRUE(FailsWith(ApiFor(server, "x'; --\n").Ask(Samples("a", 1)), StatusCode::kNotFound));
  EXPECT_THAT(server.Get("/metrics").body, Not(HasSubstr("catalog=\"other\"")));

  ASSERT_TRUE(Prints(Admin({"init", "--catalog", "other"})));
  ASSERT_TRUE(IsOk(other.Update(Samples("a", 1))));
  EXPECT_TRUE(other.Has(Sample("a")));
  EXPECT_FALSE(server->Has(Sample("a"), Latest()));
}

TEST_F(Rpcs, HealthFollowsTheDatabaseAndTheDrain) {
  using grpc::health::v1::HealthCheckResponse;
  Server& server = Serve({"--max-staleness", "500ms", "--drain-timeout", "1h"});
  EXPECT_TRUE(Prints(Program({"health", "--metrics-listen", server.metrics_address()}), "ready"));
  const auto stub = grpc::health::v1::Health::NewStub(server->channel);
  grpc::health::v1::HealthCheckRequest request;
  HealthCheckResponse response;
  request.set_service("other");
  EXPECT_TRUE(FailsWith(FromGrpc(stub->Check(server->NewContext().get(), request, &response)),
                        StatusCode::kNotFound));
  request.set_service("artifact_bloom.v1.ExistenceService");
  EXPECT_TRUE(IsOk(FromGrpc(stub->Check(server->NewContext().get(), request, &response))));
  EXPECT_EQ(response.status(), HealthCheckResponse::SERVING);

  const auto impatient = server->NewContext();
  EXPECT_TRUE(stub->Watch(impatient.get(), request)->Read(&response));
  impatient->TryCancel();
  const auto context = server->NewContext();
  const auto watch = stub->Watch(context.get(), request);
  const auto next = [&] {
    return watch->Read(&response) ? response.status() : HealthCheckResponse::UNKNOWN;
  };
  EXPECT_EQ(next(), HealthCheckResponse::SERVING);
  db.Stop();
  EXPECT_EQ(next(), HealthCheckResponse::NOT_SERVING);
  db.Start();
  EXPECT_EQ(next(), HealthCheckResponse::SERVING);
  server.Stop();
  EXPECT_EQ(next(), HealthCheckResponse::NOT_SERVING);
}

TEST_F(Rpcs, AnswerForEveryDebianPackageAndTheCountersAddUp) {
  const std::string index = WriteFile(folder / "Packages", MustExecute({"apt-cache", "dumpavail"}));
  std::vector<Digest> packages;
  std::istringstream lines(ReadFile(index));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("SHA256: ")) packages.push_back(ParseDigestText(line.substr(8)).value());
  }
  ASSERT_GT(packages.size(), 10'000) << "run apt-get update";

  const Server& server = Serve();
  ASSERT_TRUE(Prints(server.Cli({"add", "--from", index}), Cat("read ", packages.size(), ",")));
  ASSERT_TRUE(IsOk(server->Rebuild()));
  for (size_t first = 0; first < packages.size(); first += 10'000) {
    const auto part =
        std::span(packages).subspan(first, std::min<size_t>(10'000, packages.size() - first));
    EXPECT_EQ(server->CountPresent(part), part.size());
  }
  for (uint64_t first = 0; first < 1'000'000; first += 100'000) {
    EXPECT_EQ(server->CountPresent(Samples("other", 100'000, first)), 0);
  }
  const double false_positives = server.Metric("false_positive_count_total");
  EXPECT_EQ(server.Metric("negative_count_total") + false_positives, 1'000'000);
  EXPECT_EQ(server.Metric("maybe_count_total") - false_positives, packages.size());
  EXPECT_EQ(server.Metric("unfiltered_count_total"), 0);
  EXPECT_TRUE(FitsRate(false_positives, 1'000'000, server.Metric("estimated_fpp")));
}

TEST_F(Rpcs, ReflectionTakesCompressedRequests) {
  namespace reflection = grpc::reflection::v1alpha;
  const Server& server = Serve();
  const auto context = server->NewContext();
  context->set_compression_algorithm(GRPC_COMPRESS_GZIP);
  const auto stream =
      reflection::ServerReflection::NewStub(server->channel)->ServerReflectionInfo(context.get());
  reflection::ServerReflectionRequest request;
  request.set_host(std::string(1000, 'h'));  // gRPC sends as it is what would not shrink.
  reflection::ServerReflectionResponse response;
  const auto ask = [&] { return stream->Write(request) && stream->Read(&response); };

  request.set_list_services("");
  ASSERT_TRUE(ask());
  EXPECT_THAT(response.list_services_response().DebugString(),
              HasSubstr("artifact_bloom.v1.CatalogService"));
  request.set_file_containing_symbol("artifact_bloom.v1.CatalogService.Watch");
  ASSERT_TRUE(ask());
  EXPECT_EQ(response.file_descriptor_response().file_descriptor_proto_size(), 2);
  request.set_file_by_filename("nothing.proto");
  ASSERT_TRUE(ask());
  EXPECT_EQ(response.error_response().error_code(), grpc::StatusCode::NOT_FOUND);
  stream->WritesDone();
  EXPECT_TRUE(stream->Finish().ok());
}

}  // namespace

}  // namespace artifact_bloom
