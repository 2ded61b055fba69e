#include "tests/conformance/backend.h"
#include "tests/support/fake_database.h"

namespace artifact_bloom {
namespace {

class FakeBackend final : public ConformingBackend {
 public:
  FakeBackend() { db_.Create("other"); }

  Storage storage() override { return db_.AsStorage(); }
  void SetLocked(bool is_locked) override { db_.SetLocked("default", is_locked); }
  void Attach() override { db_.Attach("other"); }
  void ChangeRows(const Digest& digest, int count, bool fires_trigger) override {
    db_.ChangeRows("other", digest, count, fires_trigger);
  }
  void Truncate() override { db_.Truncate("other"); }

 private:
  FakeDatabase db_;
};

std::unique_ptr<ConformingBackend> NewFakeBackend() { return std::make_unique<FakeBackend>(); }

INSTANTIATE_TEST_SUITE_P(Fake, Conformance, testing::Values(NewFakeBackend));

}  // namespace

}  // namespace artifact_bloom
