// How verify compares fields, current versions and withdrawals with a bag.

#include <st5800/catalogue.hpp>

#include "tests/support/versions.hpp"

namespace st5800::test::verify_items_test {
namespace {

using namespace std::chrono_literals;
using bulk::Verdict;
using Faults = std::multimap<std::string, Verdict>;

const bulk::FieldMap without_items{{"st5800.*", ""}};

class VerifyItems : public BulkTest {
 protected:
  /// The verdicts other than `good`, by path.
  Faults compare(const Archive& with, const bulk::FieldMap& fields = {}, bool restart = true) {
    Faults faults;
    const auto keep = [&](const bulk::Finding& finding) {
      if (finding.verdict != Verdict::good) faults.emplace(finding.path, finding.verdict);
    };
    result = bulk::verify(with.client, {.bag = bag,
                                        .fields = fields,
                                        .restart = restart,
                                        .on_finding = keep,
                                        .run = listening(1)});
    EXPECT_EQ(result.whole(), faults.empty());
    return faults;
  }

  bulk::Verification result;
};

/// The parameter is whether the copy's schema keeps items.
class VerifyCopy : public VerifyItems, public ::testing::WithParamInterface<bool> {
 protected:
  Archive copy{GetParam() ? mock::Options{} : mock::Options{.schema = schema_without_items()}};
};

INSTANTIATE_TEST_SUITE_P(Schemas, VerifyCopy, ::testing::Bool());

TEST_P(VerifyCopy, NamesTheFieldsThatDiffer) {
  const ObjectId id = archive.put("1", at_path("a", {{"dc.title", "T"}, {"dc.type", "map"}}));
  export_bag(archive);
  copy_record(archive, id, copy, at_path("a", {{"dc.title", "U"}, {"dc.creator", "C"}}));
  EXPECT_EQ(compare(copy), (Faults{{"a", Verdict::differs}}));
  EXPECT_TRUE(holds(failures, "differs in dc.creator, dc.title, dc.type\n"));
  EXPECT_TRUE(holds(read_file(result.report), R"("differs":1)"));
}

TEST_P(VerifyCopy, ACopyWithNoFieldsDoesNotVerify) {
  const ObjectId id = archive.put("1", at_path("a", {{"dc.title", "T"}}));
  export_bag(archive);
  copy_record(archive, id, copy, Metadata{});
  EXPECT_FALSE(compare(copy).empty());
  EXPECT_EQ(compare(copy, {{"dc.*", ""}, {"file.*", ""}}), Faults{});
}

TEST_P(VerifyCopy, ComparesFieldsThroughTheMapOrWithoutIt) {
  const ObjectId id = archive.put("1", at_path("a", {{"dc.title", "T"}}));
  export_bag(archive);
  copy_record(archive, id, copy, Metadata{{"dc.creator", "T"}, {"dc.title", "a"}});
  const bulk::FieldMap map{{"dc.title", "dc.creator"}, {"file.path", "dc.title"}};
  EXPECT_EQ(compare(copy, map), Faults{});
  EXPECT_EQ(compare(archive, map), Faults{});
  expect_remedy(Remedy::fields, "dc.titel", [&] { compare(copy, {{"dc.titel", ""}}); });
  EXPECT_ERROR(invalid_argument, "dc.none", compare(copy, {{"dc.title", "dc.none"}}));
}

TEST_P(VerifyCopy, PairsRecordsThatAreAlikeOneToOne) {
  const auto record = [](int title, std::chrono::seconds mtime) {
    return Metadata{{"dc.title", std::to_string(title % 3)}, {"file.mtime", Timestamp{mtime}}};
  };
  for (int i = 0; i < 30; ++i) archive.put("", record(i, 1s));
  export_bag(archive);
  for (int i = 1; i < 30; ++i) copy.put("", record(i, i % 2 == 0 ? 1s : 2s));
  EXPECT_EQ(compare(copy), (Faults{{"", Verdict::missing}}));
  copy.put("", record(0, 1s));
  EXPECT_EQ(compare(copy), Faults{});
}

TEST_P(VerifyCopy, NoticesAnotherCurrentVersion) {
  put_after(archive, archive.put("draft", at_path("a")), "final", at_path("a"));
  // The first and the last are alike, and must be paired in their order.
  for (const Archive* hive : {&archive, &copy}) {
    const ObjectId second = put_after(*hive, hive->put("A", at_path("b")), "B", at_path("b"));
    put_after(*hive, second, "A", at_path("b"));
  }
  export_bag(archive);
  const ObjectId final = copy.put("final", at_path("a"));
  const ObjectId draft = put_after(copy, final, "draft", at_path("a"));
  EXPECT_EQ(compare(copy), (Faults{{"a", Verdict::differs}}));
  EXPECT_TRUE(holds(failures, "current version in the bag, and " + to_string(draft)));
  EXPECT_EQ(compare(copy, without_items), Faults{});

  bulk::remove_record(copy.client, final);
  put_after(copy, draft, "final", at_path("a"));
  EXPECT_EQ(compare(copy), Faults{});
}

TEST_P(VerifyCopy, NoticesVersionsThatAreNoLongerLinked) {
  next_version(archive, archive.put("1", at_path("old")), "2", at_path("new"));
  export_bag(archive);
  for (const auto& [data, fields] : archive.contents()) copy.put(data, fields);
  EXPECT_EQ(compare(copy), (Faults{{"old", Verdict::differs}}));
}

TEST_P(VerifyCopy, ComparesWhatAnEarlierRunFoundGood) {
  for (int i = 0; i < 6; ++i) {
    const Metadata path = at_path(std::to_string(i));
    copy_record(archive, archive.put("data", at_path(std::to_string(i), {{"dc.title", "T"}})), copy,
                path);
  }
  export_bag(archive);
  copy.cell.inject(
      {.effect = mock::Effect::refuse, .operation = mock::Operation::retrieve, .skip = 4});
  compare(copy);
  copy.cell.clear_faults();
  copy.cell.reset_counters();
  compare(copy, {}, false);
  EXPECT_EQ(result.counts.at(Verdict::differs), 6);
  EXPECT_EQ(copy.cell.counters().by_operation.at(mock::Operation::retrieve), 2);
}

TEST_F(VerifyItems, ATwinHasTheSameDataAndFields) {
  const StoreOptions same{.store_id = random_store_id()};
  archive.client.store(Source::memory("100"), {}, same);
  archive.client.store(Source::memory("999"), {}, same);
  archive.client.store(Source::memory("999"), {{"dc.title", "T"}}, same);
  EXPECT_EQ(bulk::verify(archive.client).duplicates, 0);
  archive.client.store(Source::memory("999"), {}, same);
  EXPECT_EQ(bulk::verify(archive.client).duplicates, 1);
}

TEST_F(VerifyItems, PairsWithdrawalsByOrigin) {
  const ObjectId id = archive.put("private", at_path("a"));
  export_bag(archive);
  const ObjectId withdrawal = archive.client.withdraw(id, "no").withdrawal.id;
  EXPECT_EQ(compare(archive), (Faults{{"a", Verdict::not_in_bag}}));
  EXPECT_TRUE(holds(failures, "the bag lacks this withdrawal"));
  export_bag(archive);
  EXPECT_EQ(compare(archive), Faults{});
  EXPECT_TRUE(holds(notices, "a was withdrawn, and only the bag still holds it"));

  const Archive copy;
  EXPECT_EQ(compare(copy), (Faults{{"a", Verdict::missing}}));
  EXPECT_EQ(compare(copy, without_items), Faults{});
  for (int twice = 0; twice < 2; ++twice) copy_record(archive, withdrawal, copy);
  EXPECT_EQ(compare(copy), Faults{});
}

TEST_F(VerifyItems, FindsTheWithdrawalsThatTheBagsQueryDoesNotMatch) {
  const bulk::ExportOptions maps{.where = "dc.type = 'map'"};
  const ObjectId id = archive.put("map", at_path("a", {{"dc.type", "map"}}));
  archive.client.withdraw(archive.put("other", at_path("b")), "no");
  export_bag(archive, maps);
  archive.client.withdraw(id, "no");
  EXPECT_EQ(compare(archive), (Faults{{"a", Verdict::not_in_bag}}));
  export_bag(archive, maps);
  EXPECT_EQ(compare(archive), Faults{});
}

}  // namespace
}  // namespace st5800::test::verify_items_test
