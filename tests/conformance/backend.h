#pragma once

#include <functional>
#include <memory>

#include "src/service/services.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {

// One implementation of the interfaces of src/catalog, with the catalogs "default" and "other",
// and with what lies outside those interfaces.
class ConformingBackend {
 public:
  virtual ~ConformingBackend() = default;

  virtual Storage storage() = 0;
  // Another transaction takes or frees the lock of "default".
  virtual void SetLocked(bool is_locked) = 0;
  // These are about "other", and a table that starts empty.
  virtual void Attach() = 0;
  // `count` is 1 or -1.
  virtual void ChangeRows(const Digest& digest, int count, bool fires_trigger) = 0;
  virtual void Truncate() = 0;
};

using BackendFactory = std::unique_ptr<ConformingBackend> (*)();

// What every implementation must do. Each instantiates this suite.
class Conformance : public testing::TestWithParam<BackendFactory> {
 public:
  Totals Write(const std::vector<Digest>& add, const std::vector<Digest>& remove = {}) const {
    return db.writer.Apply("default", {{{add, remove}}}, Timeouts::kLong, {}).value().end;
  }
  // The i below 10 for which Sample("a", i) is live, as digits; or else the error.
  std::string Live(const LookupPin& pin = {"default"}) const {
    const StatusOr<Answers> answers = db.lookup.Lookup(pin, Samples("a", 10), {});
    return answers.ok() ? DigitsOf(answers->exists) : answers.status().ToString();
  }
  ReplaceBase Base() const { return BaseAt(db.writer.ReadState("default").value().head); }
  StatusOr<WriteResult> Import(ImportPlan plan, const std::vector<Digest>& digests) {
    plan.catalog = "default";
    plan.id = ++imports;
    AB_RETURN_IF_ERROR(db.writer.Stage(plan, digests, {}));
    return db.writer.Commit(plan, {digests.size(), 1s}, {});
  }
  Attachment AttachmentOfOther() const {
    return db.writer.ReadState("other").value().attachment.value_or(Attachment());
  }

  const std::unique_ptr<ConformingBackend> backend = GetParam()();
  const Storage db = backend->storage();
  uint64_t imports = 0;
};

}  // namespace artifact_bloom
