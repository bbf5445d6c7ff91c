#include "cache/bundle.h"
#include "cache/export.h"
#include "tests/cache/fixture.h"

namespace perch::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

const SealKey key{hash("one secret")};
const SealKey other_key{hash("another")};

std::string bundle_of(const Cache& cache) {
  std::string bundle;
  must(export_cache(cache.scratch.path(), key, [&](std::string_view bytes) {
    bundle += bytes;
    return Result<>();
  }));
  return bundle;
}

Result<ImportCall> call_for(std::string_view bundle, const SealKey& with = key) {
  ImportCall call{.secret = std::string(with.secret.begin(), with.secret.end())};
  const auto take = [&](std::string sealed) {
    call.records.push_back(std::move(sealed));
    return Result<>();
  };
  return read_bundle(with, source_of(bundle), take).map([&] { return call; });
}

std::string key_file(const Scratch& scratch, const std::string& text) {
  return scratch.add("key", text);
}

TEST(Seals, OpenOnlyWithTheirKeyAndName) {
  const std::string sealed = seal(key, "name", "bytes");
  EXPECT_EQ(must(unseal(key, "name", sealed)), "bytes");
  EXPECT_FALSE(unseal(other_key, "name", sealed));
  EXPECT_FALSE(unseal(key, "nam", sealed));
  EXPECT_FALSE(unseal(key, "nam", sealed.substr(0, seal_bytes) + "ebytes"));
  EXPECT_FALSE(unseal(key, "name", sealed.substr(0, 31)));
}

TEST(Seals, AKeyFileIsReadHoweverItWasSavedButMustBePrivate) {
  const Scratch scratch;
  const std::string line(32, 'k');
  const SealKey plain = must(read_seal_key(key_file(scratch, line)));
  for (const std::string& saved : {line + "\n", line + "\r\n", "\xEF\xBB\xBF" + line + " \r\n\r\n"})
    EXPECT_EQ(must(read_seal_key(key_file(scratch, saved))), plain);
  EXPECT_NE(must(read_seal_key(key_file(scratch, line + "k"))), plain);
  EXPECT_THAT(error_of(read_seal_key(key_file(scratch, "short\n"))), HasSubstr("from 32"));
  for (const mode_t mode : {0604, 0640, 0620}) {
    chmod(key_file(scratch, line).c_str(), mode);
    EXPECT_THAT(error_of(read_seal_key(scratch / "key")), HasSubstr("not private"));
  }
  must(create_seal_key(scratch / "first"));
  must(create_seal_key(scratch / "second"));
  EXPECT_NE(must(read_seal_key(scratch / "first")), must(read_seal_key(scratch / "second")));
  EXPECT_THAT(error_of(create_seal_key(scratch / "first")), HasSubstr("exists"));
}

struct Bundles : testing::Test {
  Bundles() {
    must(from.writer->change_tunings({.store = {sample_tuning()}}));
    from.put("a");
    from.put("b");
  }

  CacheChange carry() { return must(to.writer->import(must(call_for(bundle_of(from))))); }

  Cache from;
  Cache to;
};

TEST_F(Bundles, EntriesAreHitsUnderOtherToolsAndTravelOn) {
  EXPECT_THAT(carry(), testing::FieldsAre("", 2, 0, 0, 1, 0, 0, ""));
  remove_tree(from.scratch / "worker");
  settle(*to.writer);
  EXPECT_EQ(to.read("a"), Cache::artifact_of("a"));
  EXPECT_EQ(to.find("b"), Lookup::Kind::hit);
  EXPECT_EQ(must(to.writer->source(Cache::key_of("a"))).value_or(Source()).request.module, "a");
  EXPECT_EQ(must(to.writer->tunings()), must(from.writer->tunings()));
  EXPECT_EQ(must(call_for(bundle_of(to))).records.size(), 3);
  EXPECT_EQ(must(call_for(bundle_of(from))).records.size(), 1); // Its own are stale now.
}

TEST_F(Bundles, WhatTheCacheHoldsAlreadyWins) {
  must(to.writer->change_tunings({.store = {sample_tuning("chunk=16")}}));
  to.put("a", 5);
  EXPECT_THAT(carry(), testing::FieldsAre("", 1, 1, 0, 0, 0, 0, ""));
  EXPECT_EQ(to.read("a"), Cache::artifact_of("a", 5));
  EXPECT_THAT(must(to.writer->tunings()), ElementsAre(Field(&Tuning::choices, "chunk=16")));
}

TEST_F(Bundles, ANewTuningRemovesWhatWasCompiledWithoutIt) {
  to.put("c");
  carry();
  EXPECT_FALSE(to.holds("c"));
  EXPECT_EQ(to.writer->usage().entries, 2);
}

TEST_F(Bundles, ASmallerCacheKeepsTheMostRecentlyUsed) {
  for (const char* name : {"c", "d", "e"})
    from.put(name, 400'000);
  from.put("huge", 2 << 20);
  EXPECT_EQ(from.find("c"), Lookup::Kind::hit);
  must(from.writer->fold_hits());
  to.restart({1 << 20});
  const CacheChange change = carry();
  EXPECT_EQ(change.too_large, 1);
  EXPECT_EQ(change.evicted, 3);
  EXPECT_TRUE(to.holds("c") && to.holds("e"));
}

TEST_F(Bundles, EveryCutAndEveryChangedByteIsRefused) {
  const std::string bundle = bundle_of(from);
  for (std::size_t at = 0; at < bundle.size(); ++at) {
    EXPECT_THAT(error_of(call_for(bundle.substr(0, at))), HasSubstr(at ? "truncated" : "empty")) << at;
    std::string changed = bundle;
    changed[at] ^= 1;
    EXPECT_FALSE(call_for(changed)) << at;
  }
  EXPECT_THAT(error_of(call_for(bundle + "\n")), HasSubstr("after its last seal"));
  EXPECT_THAT(error_of(call_for(bundle, other_key)), HasSubstr("another key"));
  EXPECT_THAT(error_of(call_for(std::string(bundle).replace(8, 1, "\2"))), HasSubstr("format 2"));
  EXPECT_THAT(error_of(call_for(bundle.substr(0, 28) + "\xff\xff\xff\xff")), HasSubstr("256 MiB"));
}

TEST_F(Bundles, RecordsCannotBeDroppedRepeatedOrReordered) {
  const std::string bundle = bundle_of(from);
  const std::vector<std::string> records = must(call_for(bundle)).records;
  const auto spliced = [&](std::initializer_list<int> order) {
    BundleEncoder encoder(key);
    std::string bytes = encoder.header();
    for (const int record : order)
      bytes += encoder.record(records[record]);
    return error_of(call_for(bytes + bundle.substr(bundle.size() - 68)));
  };
  EXPECT_EQ(spliced({0, 1, 2}), "succeeded");
  for (const std::string& refusal : {spliced({0, 1}), spliced({0, 1, 2, 2}), spliced({0, 2, 1})})
    EXPECT_THAT(refusal, HasSubstr("last seal"));
}

TEST_F(Bundles, TheDaemonChecksForItselfAndTakesAllOrNothing) {
  const ImportCall genuine = must(call_for(bundle_of(from)));
  ImportCall moved = genuine;
  moved.records[2].replace(moved.records[2].find(Cache::key_of("b")), 64, Cache::key_of("c"));
  EXPECT_THAT(error_of(to.writer->import(moved)), HasSubstr("seal does not match"));
  EXPECT_THAT(error_of(to.writer->import({genuine.records})), HasSubstr("no key"));
  to.restart({.key_file = key_file(to.scratch, std::string(32, 'k'))});
  EXPECT_THAT(error_of(to.writer->import(genuine)), HasSubstr("another key than perchd's"));
  EXPECT_FALSE(to.writer->import({genuine.records}));
  EXPECT_FALSE(to.holds("a") || to.holds("c"));
}

TEST(Records, MustHoldAnArtifactUnderAKey) {
  const auto refusal = [](Entry entry) {
    return error_of(open_record(key, seal_record(key, {.entry = std::move(entry)})));
  };
  EXPECT_THAT(refusal({"short", Cache::artifact_of("a")}), HasSubstr("malformed key"));
  EXPECT_THAT(refusal({Cache::key_of("a"), "code"}), HasSubstr("not a Perch artifact"));
}

} // namespace
} // namespace perch::test
