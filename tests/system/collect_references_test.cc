#include <absl/strings/escaping.h>

#include "tests/system/store_fixture.h"

// Each cause of a listing that leaves out references must be read or refused, even without a grace.

namespace artifact_bloom {
namespace {

// The first manifest refers to 0, 1 and 2. Whatever a test adds must keep 3.
class CollectReferences : public WithStore {
 public:
  std::string Compressed(const std::string& program, const std::string& text) const {
    return MustExecute({program, "-c"}, {.input = text});
  }
  // Stores a blob of its own content, and returns its digest as OCI spells it.
  std::string AddBlob(const std::string& content) const {
    const Digest digest = Sha256::Of(content);
    WriteFile(chunks + "/" + digest.Hex(), content);
    EXPECT_TRUE(IsOk(api.Update({&digest, 1})));
    return digest.Text();
  }

  const std::string needed = Sample("a", 3).Hex();
  const std::string known = Sample("a", 0).Hex();
  const std::string extra = manifests + "/extra";
};

TEST_F(CollectReferences, AreReadFromEveryFileInEverySpelling) {
  const std::string wide = MustExecute({"iconv", "-t", "UTF-16"}, {.input = needed + "\r\n"});
  const std::vector<std::pair<std::string, std::string>> files = {
      {".config", needed},
      {"deep/.hidden/.snapshot/list", needed},
      {"extra", absl::AsciiStrToUpper(needed)},
      {"extra", Cat("url=sha256%3A", needed, "abc")},
      // A line of sha256sum that was torn swallows the next.
      {"extra", Cat(known, "  caf", needed, "  name\n")},
      {"extra", known + needed},
      {"extra", Cat(std::string(65'500, ' '), needed)},
      {"extra", wide},
      {"extra", Compressed("gzip", known + "\n") + Compressed("gzip", needed)},
      {"extra", Compressed("bzip2", known + "\n") + Compressed("bzip2", needed)},
      {"extra", Compressed("zstd", needed)},
      {"extra", Cat("error: none\nnote: permission denied by me\n", needed)}};
  Refer("0124");
  for (const auto& [name, content] : files) {
    const std::string path = WriteFile(manifests + "/" + name, content);
    EXPECT_TRUE(Prints(CollectAtOnce(), "retired 0, revived 0, deleted 0")) << content;
    std::filesystem::remove(path);
  }
  WriteFile(extra, "\xef\xbb\xbf \r\n");
  EXPECT_TRUE(Prints(CollectAtOnce(), "deleted 1"));
}

TEST_F(CollectReferences, AFileThatMayHideSomeStopsTheRunUntilItIsIgnored) {
  const std::string pointer =
      Cat("version https://git-lfs.github.com/spec/v1\noid sha256:", known, "\nsize 3\n");
  const std::vector<std::pair<std::string, const char*>> files = {
      {absl::Base64Escape(std::string(AsText(Sample("a", 3).bytes))), "names no digest"},
      {Sample("unknown").Hex(), "names no digest"},
      {"<html><head><title>502 Bad Gateway</title></head></html>\n" + known, "502 Bad Gateway"},
      {"cat: a: Permission denied\n" + known, "Permission denied"},
      {pointer + "fatal: bad object HEAD\n", "fatal: bad object"},
      {Compressed("bzip2", known + "\n") + needed + "\n", "other data follows"},
      {Compressed("gzip", known + "\n") + needed + "\n", "damaged"},
      {Compressed("xz", HexLines(Pick("0123"))).substr(0, 100), "damaged"},
      {known + "\n" + Compressed("gzip", needed), "a part of it is compressed"}};
  for (const auto& [content, cause] : files) {
    WriteFile(extra, content);
    const Outcome stopped = CollectAtOnce({"--force"});
    EXPECT_TRUE(Refuses(stopped, cause));
    EXPECT_TRUE(Refuses(stopped, extra + ": "));
    EXPECT_TRUE(Refuses(stopped, "--ignore-references GLOB"));
  }
  std::filesystem::remove(extra);
  std::filesystem::create_symlink(folder / "unmounted", extra);
  EXPECT_TRUE(Refuses(CollectAtOnce(), "a link to nothing"));
  EXPECT_EQ(State(), "01234/01234");
  WriteFile(manifests + "/notes/README", "Do not touch.");
  EXPECT_TRUE(Prints(CollectAtOnce({"--ignore-references", "ext*", "--ignore-references", "notes"}),
                     "deleted 2"));
}

TEST_F(CollectReferences, AFileOrAFolderThatCannotBeReadStopsTheRun) {
  // Root can read anything, and the other user may be unable to reach the build folder.
  const std::string program = folder / "program";
  std::filesystem::copy_file(kProgram, program);
  Refer("3", "old/a");
  MakeUnprivileged(chunks);
  for (const std::string& path : {manifests + "/old/a", manifests + "/old"}) {
    const auto before = std::filesystem::status(path).permissions();
    std::filesystem::permissions(path, std::filesystem::perms::none);
    Strings command = Command({"--grace", "0"});
    command[0] = program;
    EXPECT_TRUE(Refuses(Execute(command, {.unprivileged = true}), "Permission denied"));
    std::filesystem::permissions(path, before);
  }
  EXPECT_EQ(State(), "01234/01234");
}

TEST_F(CollectReferences, OneOfSeveralSourcesMayNotBeEmpty) {
  std::filesystem::create_directory(folder / "unmounted");
  std::filesystem::create_directory(folder / "exports");
  WriteFile(folder / "exports/failed.txt", "");
  WriteFile(folder / "blank.txt", "\r\n");
  WriteFile(folder / "failed.gz", Compressed("gzip", ""));
  for (const char* name : {"unmounted", "exports", "exports/failed.txt", "blank.txt", "failed.gz"})
    EXPECT_TRUE(Refuses(CollectAtOnce({"--references", folder / name}), "names no digest")) << name;
  // Beside other manifests, an empty one is that of an empty backup.
  WriteFile(extra, "");
  const std::string single = WriteFile(folder / "one.txt", needed);
  EXPECT_TRUE(Prints(CollectAtOnce({"--references", single}), "deleted 1"));
}

TEST_F(CollectReferences, AnOciIndexIsFollowedDownToItsLayers) {
  const auto naming = [](const char* key, const std::string& digest) {
    return Cat(R"({"schemaVersion": 2, ")", key, R"(": [{"digest": ")", digest, "\"}]}");
  };
  const std::string image_text = naming("layers", "sha256:" + needed);
  const std::string image = AddBlob(image_text);
  const std::string index = AddBlob("\n" + naming("manifests", image));
  const Strings with_files = references;
  WriteFile(extra, naming("manifests", index));
  EXPECT_TRUE(Refuses(CollectAtOnce({"--opaque-blobs"}), "an OCI index"));
  EXPECT_TRUE(Prints(CollectAtOnce(), "retired 1, revived 0, deleted 1"));
  references = {"--referenced-command", Cat("cat ", manifests, "/backup; echo ", index)};
  EXPECT_TRUE(Prints(CollectAtOnce(), "retired 0"));

  WriteFile(chunks + "/" + image.substr(7), image_text.substr(0, 40));
  EXPECT_TRUE(Refuses(CollectAtOnce(), "does not have the digest of its name"));
  references = with_files;
  DeleteBy(remove, "ls " + chunks);
  EXPECT_TRUE(Refuses(CollectAtOnce(), "an OCI index"));
  EXPECT_EQ(State(), "0123/0123");
}

TEST_F(CollectReferences, WithoutAStoreAFileMustNameSomethingThatTheCatalogKnows) {
  DeleteBy(remove);
  WriteFile(extra, Sample("unknown").Hex());
  EXPECT_TRUE(Refuses(CollectAtOnce(), "names no digest"));
  WriteFile(extra, Sample("unknown").Hex() + "\n" + needed);
  EXPECT_TRUE(Prints(CollectAtOnce(), "deleted 1"));
}

TEST_F(CollectReferences, OfACommandAreOneOnEachLineAndNothingElse) {
  const std::string whole = Cat("cat ", manifests, "/backup");
  const std::vector<std::pair<std::string, std::string>> faults = {
      {whole + "; exit 3", "exited with 3"},
      {"(" + whole + "; exit 4) | sort", "exited with 4"},
      {whole + "; kill -9 $$", "exited with 137"},
      {"cat /none 2>/dev/null; " + whole, "exited with 1"},
      {"echo $(cat /none 2>/dev/null); " + whole, "exited with 1"},
      {"cat <(cat /none 2>/dev/null); " + whole, "exited with 1"},
      {Cat("find ", manifests, " -exec cat {} /none \\; 2>&1 >/dev/null | cat >&2; ", whole),
       "cat: "},
      {whole + " | head -c 150", "line 3"},
      {"echo '<h1>502 Bad Gateway</h1>'; " + whole, "line 1"},
      {"echo Permission denied; " + whole, "line 1"},
      {whole + "; echo 'fatal: bad object'", "line 4"},
      {Cat(whole, " | bzip2; echo ", needed), "line 1"},
      {Cat(whole, "; echo '", known, "  caf", needed, "  name'"), "line 4"},
      {"true", "is empty"},
      {whole + " | sed -n 1p", "more than 50%"}};
  for (const bool is_second : {false, true}) {
    for (const auto& [faulty, cause] : faults) {
      // The first listing of a run makes the folder, and the second finds it.
      const std::string seen = folder / "seen";
      std::filesystem::remove(seen);
      references = {"--referenced-command", is_second
                                                ? Cat("if mkdir ", seen, " 2>/dev/null; then cat ",
                                                      manifests, "/*; else ", faulty, "; fi")
                                                : faulty};
      // This takes back what the run before has retired, so that the first pass deletes nothing.
      ASSERT_TRUE(IsOk(api.Update(Pick("34"))));
      const Outcome refused = CollectAtOnce();
      EXPECT_TRUE(Refuses(refused, cause)) << faulty;
      EXPECT_THAT(refused.err, Not(testing::ContainsRegex("--(format|column|skip-invalid|hash)")));
      EXPECT_EQ(State(), is_second ? "012/01234" : "01234/01234");
    }
  }
  WriteFile(manifests + "/.config",
            Cat("\xef\xbb\xbfSHA256:", absl::AsciiStrToUpper(needed), "\r\n\r\n"));
  references = {"--referenced-command", Cat("echo listing >&2; cat ", manifests, "/*")};
  EXPECT_TRUE(Prints(CollectAtOnce(), "retired 0, revived 1, deleted 1"));
}

}  // namespace

}  // namespace artifact_bloom
