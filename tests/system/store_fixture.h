#pragma once

#include "tests/system/collection_fixture.h"

namespace artifact_bloom {

// A store in a folder. `chunks` has the blobs of the digests 0 to 4, which the catalog has too, and
// `manifests` has a file that refers to 0, 1 and 2.
class WithStore : public Collected {
 public:
  WithStore() {
    Put("01234");
    Refer("012");
  }

  // The content of Sample("a", i) is "a:i".
  void Put(std::string_view digits) const {
    for (const char digit : digits) WriteFile(BlobPath(digit), Cat("a:", digit));
  }
  std::string BlobPath(char digit) const {
    return Cat(chunks, "/", Sample("a", digit - '0').Hex());
  }
  void Refer(std::string_view digits, std::string_view name = "backup") const {
    WriteFile(Cat(manifests, "/", name), HexLines(Pick(digits)));
  }
  std::string Stored() const {
    std::string digits;
    for (char digit = '0'; digit <= '9'; ++digit) {
      if (std::filesystem::exists(BlobPath(digit))) digits += digit;
    }
    return digits;
  }
  // "PRESENT/STORED".
  std::string State() const { return Cat(LiveIn(api), "/", Stored()); }

  // Puts and adds the blobs under a lease, as an uploader does.
  void Upload(std::string_view digits) const {
    TestLease lease = TestLease::Open(api);
    Put(digits);
    EXPECT_EQ(lease.Add(api, Pick(digits)).value().added(), digits.size());
    EXPECT_TRUE(IsOk(lease.Close(api)));
  }

  Strings Command(const Strings& options = {}) const {
    return Strings{kProgram, "collect", "--server", server.address()} + store + references +
           options;
  }
  Outcome Collect(const Strings& options = {}) const { return Execute(Command(options)); }
  Outcome CollectAtOnce(const Strings& options = {}) const {
    return Collect(Strings{"--grace", "0"} + options);
  }

  // Makes the collector use commands in place of --store. The second may be empty.
  void DeleteBy(const std::string& command, const std::string& listing = "") {
    store = {"--delete-command", command};
    if (!listing.empty()) store = store + Strings{"--stored-command", listing};
  }

  const std::string chunks = folder / "chunks";
  const std::string manifests = folder / "manifests";
  const std::string marker = chunks + "/.artifact-bloom-store";
  const std::string remove = Cat("cd ", chunks, " && xargs rm -f");
  Strings store = {"--store", chunks, "--layout", "{hex}"};
  Strings references = {"--references", manifests};
};

}  // namespace artifact_bloom
