#include <deque>

#include "bench/service/peers.h"
#include "tests/harness/leases.h"

namespace artifact_bloom {
namespace {

class GrpcClient final : public Peer {
 public:
  GrpcClient(const std::shared_ptr<grpc::Channel>& channel, GrpcCall kind)
      : stub_(v1::ExistenceService::NewStub(channel)),
        writer_(v1::CatalogService::NewStub(channel)),
        kind_(kind),
        api_{channel} {
    if (kind == GrpcCall::kLeasedRead) {
      *batch_.mutable_consistency() = *single_.mutable_consistency() =
          lease_.emplace(TestLease::Open(api_, 3600)).consistency();
    }
    if (kind == GrpcCall::kLatestRead)
      *batch_.mutable_consistency() = *single_.mutable_consistency() = Latest();
  }

  ~GrpcClient() override {
    if (lease_) lease_->Close(api_).IgnoreError();
  }

  bool gives_answers() const override {
    return kind_ != GrpcCall::kReadOfEmptyServer && !IsWrite(kind_);
  }

  void Send(size_t slot, std::span<const Digest> digests) override {
    while (calls_.size() <= slot) calls_.emplace_back(calls_.size());
    Call& call = calls_[slot];
    call.context.emplace();
    call.is_single = digests.size() == 1;
    const std::string_view packed = AsPacked(digests);
    if (IsWrite(kind_)) {
      if (kind_ == GrpcCall::kUpdateWithId) update_.set_write_id(NewIdBytes());
      update_.mutable_add()->set_packed(packed.data(), packed.size());
      writer_->AsyncUpdate(&*call.context, update_, &queue_)
          ->Finish(&call.update, &call.status, &call);
    } else if (call.is_single) {
      single_.set_digest(packed.data(), packed.size());
      stub_->AsyncExists(&*call.context, single_, &queue_)
          ->Finish(&call.single, &call.status, &call);
    } else {
      batch_.mutable_digests()->set_packed(packed.data(), packed.size());
      stub_->AsyncBatchExists(&*call.context, batch_, &queue_)
          ->Finish(&call.batch, &call.status, &call);
    }
  }

  void Receive(const OnReply& on_reply) override {
    void* tag = nullptr;
    bool ok = false;
    queue_.Next(&tag, &ok);
    const Call& call = *static_cast<Call*>(tag);
    if (!call.status.ok()) throw std::runtime_error(call.status.error_message());
    if (IsWrite(kind_) && call.update.added() != 1)
      throw std::runtime_error("a write added nothing");
    const bool single = call.single.exists();
    const std::span exists =
        call.is_single ? std::span(&single, 1)
                       : std::span(call.batch.exists().data(), call.batch.exists().size());
    on_reply(call.slot, {reinterpret_cast<const uint8_t*>(exists.data()), exists.size()});
  }

 private:
  struct Call {
    size_t slot;
    bool is_single = false;
    std::optional<grpc::ClientContext> context;
    grpc::Status status;
    v1::ExistsResponse single;
    v1::BatchExistsResponse batch;
    v1::UpdateResponse update;
  };

  const std::unique_ptr<v1::ExistenceService::Stub> stub_;
  const std::unique_ptr<v1::CatalogService::Stub> writer_;
  const GrpcCall kind_;
  const Api api_;
  std::optional<TestLease> lease_;
  v1::UpdateRequest update_;
  grpc::CompletionQueue queue_;
  std::deque<Call> calls_;
  v1::ExistsRequest single_;
  v1::BatchExistsRequest batch_;
};

}  // namespace

std::unique_ptr<Peer> GrpcPeer(const std::string& address, GrpcCall call) {
  return std::make_unique<GrpcClient>(LoopbackChannel(address), call);
}

}  // namespace artifact_bloom
