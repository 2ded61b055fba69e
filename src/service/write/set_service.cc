#include "src/service/write/set_service.h"

#include "absl/container/flat_hash_map.h"

namespace artifact_bloom {

// One call of Change. The database is given only the last step for each digest. What each step
// would have changed follows from whether the digest was present before the write.
class SetService::Call : public std::enable_shared_from_this<Call> {
 public:
  Call(SetService& service, Caller caller, SetChanges changes, Callback done)
      : service_(service),
        caller_(std::move(caller)),
        changes_(std::move(changes)),
        done_(std::move(done)) {}

  void Start() {
    if (const Status permitted = caller_.Permit(changes_.catalog, Role::kWrite); !permitted.ok())
      return done_(permitted);
    service_.registry_.Discover(changes_.catalog, [self = shared_from_this()](const auto& catalog) {
      const Status begun = catalog.ok() ? self->Write(**catalog) : catalog.status();
      if (!begun.ok()) self->done_(begun);
    });
  }

 private:
  struct Entry {
    bool is_added_last = false;
    bool is_present = false;
  };

  Status Write(const Coordinator& catalog) {
    AB_RETURN_IF_ERROR(changes_.subjects.Resolve(catalog.algorithm(), catalog.normalization()));
    for (const SetChanges::Step& step : changes_.steps) {
      for (const Digest& digest : changes_.subjects.digests().subspan(step.first, step.count))
        entries_[digest].is_added_last = step.adds;
    }
    std::string to_add;
    std::string to_remove;
    for (const auto& [digest, entry] : entries_)
      (entry.is_added_last ? to_add : to_remove) += AsText(digest.bytes);
    UpdateCommand update{.catalog = changes_.catalog,
                         .limits = changes_.limits,
                         .catalog_identity = catalog.identity()};
    AB_ASSIGN_OR_RETURN(update.add, Subjects::FromDigests(std::move(to_add), catalog.algorithm()));
    AB_ASSIGN_OR_RETURN(update.remove,
                        Subjects::FromDigests(std::move(to_remove), catalog.algorithm()));
    service_.writes_.Update(caller_, std::move(update),
                            [self = shared_from_this()](const StatusOr<WriteResult>& result) {
                              result.ok() ? self->OnWritten(*result) : self->done_(result.status());
                            });
    return OkStatus();
  }

  void OnWritten(const WriteResult& result) {
    for (auto& [digest, entry] : entries_) entry.is_present = entry.is_added_last;
    for (const Digest& digest : result.added_digests) entries_[digest].is_present = false;
    for (const Digest& digest : result.removed_digests) entries_[digest].is_present = true;
    std::vector<uint8_t> changed(changes_.subjects.size());
    for (const SetChanges::Step& step : changes_.steps) {
      for (size_t i = step.first; i < step.first + step.count; ++i) {
        bool& is_present = entries_[changes_.subjects.digests()[i]].is_present;
        changed[i] = std::exchange(is_present, step.adds) != step.adds ? 1 : 0;
      }
    }
    done_(std::move(changed));
  }

  SetService& service_;
  const Caller caller_;
  SetChanges changes_;
  const Callback done_;
  absl::flat_hash_map<Digest, Entry> entries_;
};

void SetService::Change(const Caller& caller, SetChanges changes, Callback done) {
  std::make_shared<Call>(*this, caller, std::move(changes), std::move(done))->Start();
}

}  // namespace artifact_bloom
