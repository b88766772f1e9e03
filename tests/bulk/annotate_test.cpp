#include <st5800/corrections.hpp>

#include "tests/support/collections.hpp"

#include <tuple>

namespace st5800::test::annotate_test {
namespace {

using bulk::AnnotateOptions;
using mock::Effect;

const Amendment to_ships{.set = {{"dc.subject", "ships"}}};

class Annotate : public BulkTest {
 protected:
  bulk::Summary annotate(const Archive& hive, AnnotateOptions options) {
    made.clear();
    options.run = listening();
    options.on_record = [this](const bulk::Annotated& each) { made[each.old_id] = each.new_id; };
    return bulk::annotate(hive.client, options);
  }

  AnnotateOptions with_sheet(const std::string& text, Amendment amendment = {}) const {
    write_file(directory / "sheet.csv", text);
    return {.sheet = directory / "sheet.csv", .amendment = std::move(amendment)};
  }

  Record successor(const ObjectId& id) const {
    return archive.client.retrieve_metadata(made.at(id).value());
  }

  std::map<ObjectId, std::optional<ObjectId>> made;
};

enum class By { ids, query, id_sheet, path_sheet, ids_with_no_path };

class AnnotateMany : public Annotate, public ::testing::WithParamInterface<std::tuple<By, bool>> {};

TEST_P(AnnotateMany, TakesThreeRequestsARecordAtMostAndCanBeRunAgain) {
  constexpr std::size_t records = 260;
  const auto [by, linked] = GetParam();
  Archive hive{{.schema = linked ? mock::archive_schema() : schema_without_items(), .cells = 3}};
  AnnotateOptions options{.amendment = to_ships};
  std::string sheet = by == By::id_sheet ? "id,dc.title,dc.type\n" : "path,dc.title,dc.type\n";
  for (std::size_t i = 0; i < records; ++i) {
    const std::string path = "box/" + std::to_string(i) + ".tif";
    Metadata values{{"dc.type", "scan"}, {"file.path", path}};
    if (by == By::ids_with_no_path) values.erase("file.path");
    const ObjectId id = hive.put(std::to_string(i % 50), values);
    if (by == By::ids || by == By::ids_with_no_path) options.ids.push_back(id);
    sheet += (by == By::id_sheet ? to_string(id) : path) + ",Title,\n";
  }
  if (by == By::query) options.query = Query{"dc.type = 'scan'"};
  if (by == By::id_sheet || by == By::path_sheet) options = with_sheet(sheet);

  hive.cell.reset_counters();
  EXPECT_EQ(annotate(hive, options).done, records) << failures;
  EXPECT_LE(hive.cell.counters().requests, 3 * records);

  const bulk::Summary again = annotate(hive, options);
  EXPECT_TRUE(again.whole()) << failures;
  EXPECT_EQ(again.unchanged, records);
  EXPECT_EQ(hive.cell.records().size(), 2 * records);
}

INSTANTIATE_TEST_SUITE_P(, AnnotateMany,
                         ::testing::Combine(::testing::Values(By::ids, By::query, By::id_sheet,
                                                              By::path_sheet, By::ids_with_no_path),
                                            ::testing::Bool()));

TEST_F(Annotate, RefusesAnOldVersionAndCorrectsAnItemOnce) {
  const ObjectId first = archive.put("a", {{"dc.title", "One"}});
  const ObjectId second = archive.client.amend(first, {.set = {{"dc.title", "Two"}}}).id;
  EXPECT_EQ(annotate(archive, {.ids = {first}, .amendment = to_ships}).failed, 1);
  EXPECT_TRUE(holds(failures, "current version is " + to_string(second)));

  AnnotateOptions both{.ids = {first, second, second}, .amendment = {{{"dc.title", "Three"}}}};
  for (const bool dry_run : {true, false}) {
    both.dry_run = dry_run;
    const bulk::Summary summary = annotate(archive, both);
    EXPECT_EQ(std::tuple(summary.done, summary.unchanged, summary.failed), std::tuple(1, 1, 0));
    EXPECT_EQ(archive.cell.records().size(), dry_run ? 2 : 3);
  }
  EXPECT_EQ(made.at(first), made.at(second));

  const Query old_title{"dc.title = 'One'"};
  EXPECT_EQ(annotate(archive, {.query = old_title, .amendment = to_ships}).done, 0);
}

TEST_F(Annotate, ChangesNothingIfALaterVersionCannotBeRuledOut) {
  AnnotateOptions options{.ids = {archive.put("a")}, .amendment = to_ships};
  archive.cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  const Error error =
      expect_error(ErrorCode::incomplete, "later version", [&] { annotate(archive, options); });
  EXPECT_TRUE(error.detail().remedies.contains(Remedy::accept_partial));
  EXPECT_EQ(archive.cell.records().size(), 1);

  options.accept_partial = true;
  EXPECT_EQ(annotate(archive, options).done, 1);
  EXPECT_TRUE(holds(notices, "cannot be ruled out"));
}

TEST_F(Annotate, FindsARecordThatIsNotIndexed) {
  const auto fault =
      archive.cell.inject({.effect = Effect::skip_index, .count = mock::Fault::always});
  const ObjectId id = archive.put("a");
  const bulk::Summary summary = annotate(archive, {.ids = {id}, .amendment = to_ships});
  EXPECT_GT(archive.cell.fired(fault), 0);
  EXPECT_EQ(std::pair(summary.done, summary.unindexed),
            (std::pair<std::uint64_t, std::uint64_t>(1, 1)));
}

TEST_F(Annotate, WithoutLinksRefusesWhatItCouldNotTellAfterwards) {
  const Archive old{{.schema = schema_without_items(false)}};
  const ObjectId bare = old.put("a", {{"dc.type", "scan"}});
  const ObjectId filed = old.put("b", {{"dc.type", "scan"}, {"file.path", "b"}});
  const bulk::Summary summary = annotate(old, {.query = Query{}, .amendment = to_ships});
  EXPECT_EQ(summary.done, 1);
  EXPECT_TRUE(holds(failures, to_string(bare)));

  const ObjectId newest = made.at(filed).value();
  EXPECT_EQ(annotate(old, {.ids = {filed}, .amendment = {.unset = {"dc.type"}}}).failed, 1);
  EXPECT_TRUE(holds(failures, "newest record of its path is " + to_string(newest)));
  EXPECT_EQ(annotate(old, {.ids = {newest}, .amendment = {{{"file.path", "c"}}}}).failed, 1);
  EXPECT_EQ(old.cell.records().size(), 3);
}

TEST_F(Annotate, UsesAMappedPathField) {
  const Archive other{{.schema = other_schema()}};
  const ObjectId first = other.put("a", {{"doc.where", "a"}});
  const ObjectId second = other.put("b", {{"doc.where", "a"}});
  AnnotateOptions options = with_sheet("path,doc.count\na,7\n");
  expect_remedy(Remedy::fields, "keyed by path", [&] { annotate(other, options); });
  options.fields = {{"file.path", "doc.where"}};
  EXPECT_EQ(annotate(other, options).done, 1);
  EXPECT_TRUE(made.contains(second) && !made.contains(first));
}

TEST_F(Annotate, TakesEmptyCellsForNoChangeUnlessTheFieldIsUnset) {
  const Metadata values{{"dc.title", "Old"}, {"dc.creator", "Ann  "}, {"dc.type", "draft"}};
  const ObjectId one = archive.put("1", values);
  const ObjectId two = archive.put("2", values);
  const std::string sheet = "dc.title,ID,dc.creator,dc.type,dc.subject,system.object_size\n'=New," +
                            to_string(one) + ",Ann,,boats,1\n\"\"," + to_string(two) + ",,map,,1\n";
  EXPECT_EQ(annotate(archive, with_sheet(sheet, {to_ships.set, {"dc.type"}})).done, 2);
  const auto own = [&](const ObjectId& id) {
    Metadata kept = successor(id).fields;
    std::erase_if(kept, [](const auto& field) { return fields::is_automatic(field.first); });
    return kept;
  };
  EXPECT_EQ(own(one),
            (Metadata{{"dc.title", "=New"}, {"dc.creator", "Ann  "}, {"dc.subject", "boats"}}));
  EXPECT_EQ(own(two), (Metadata{{"dc.title", "Old"},
                                {"dc.creator", "Ann  "},
                                {"dc.type", "map"},
                                {"dc.subject", "ships"}}));
  EXPECT_TRUE(holds(notices, "is unset: 2\n"));
}

TEST_F(Annotate, ChecksTheWholeSheetFirst) {
  const std::string id = to_string(archive.put("a", {{"file.path", "a/b"}}));
  const ObjectId gone = archive.put("b", {{"file.path", "c"}});
  archive.put("d", {{"file.path", "d"}});
  archive.client.withdraw(gone, "Asked");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"id,dc.title\n" + id + ",x\n" + to_string(gone) + ",y\n", "was withdrawn"},
      {"id,dc.title\n" + id + ",x\n" + id + ",y\n", "also in row 2"},
      {"id,dc.title\n" + id + ",x\n2.00E+58,y\n", "row 3, column A"},
      {"id,dc.title\n" + id + ",x\n,y\n", "no OID"},
      {"id,path,dc.title\n" + id + ",d,x\n", "its record's path is 'a/b'"},
      {"id\n" + id + "\n", "nothing to correct"},
      {"name,dc.title\na,x\n", "'id' or 'path'"},
      {"path,dc.title\na/b,x\nc,y\n", "row 3: no current record"},
      {"path,dc.title\na/b,x\na\\b,y\n", "the record of row 2 too"},
      {"path,file.path\na/b,d\nd,a/b\n", "key of another row"}};
  for (const auto& [sheet, cause] : cases) {
    expect_error(ErrorCode::invalid_argument, cause,
                 [&, &text = sheet] { annotate(archive, with_sheet(text)); });
  }
  EXPECT_EQ(archive.cell.records().size(), 3);
}

TEST_F(Annotate, FindsPathsAsPeopleSpellThem) {
  for (const char* path :
       {"a/plain", "a/slash", "e\u0301", "\u00f6", "%F0%9F%98%80", "./odd//one"}) {
    archive.put(path, {{"file.path", path}});
  }
  const AnnotateOptions options = with_sheet(
      "file.path,dc.title\n./a/plain,x\na\\slash,x\n\u00e9,x\no\u0308,x\n\U0001f600,x\nodd/"
      "one,x\n");
  EXPECT_EQ(annotate(archive, options).done, 6) << failures;
}

TEST_F(Annotate, TakesASharedPathOnlyIfItsItemsHaveTheSameData) {
  archive.put("same", {{"file.path", "twice"}});
  const ObjectId later = archive.put("same", {{"file.path", "twice"}});
  const ObjectId rival = archive.put("one", {{"file.path", "clash"}});
  archive.put("other", {{"file.path", "clash"}});
  EXPECT_EQ(annotate(archive, with_sheet("path,dc.title\ntwice,x\nclash,x\n")).failed, 1);
  EXPECT_EQ(successor(later).at("dc.title"), "x");
  EXPECT_TRUE(holds(failures, to_string(rival)));
}

TEST_F(Annotate, MovesARecordByEitherKeyAndCanBeRunAgain) {
  const ObjectId one = archive.put("1", {{"file.path", "one"}});
  archive.put("2", {{"file.path", "two"}});
  for (const std::string& sheet : {"id,file.path\n" + to_string(one) + ",moved/one\n",
                                   std::string{"path,file.path\ntwo,moved/two\n"}}) {
    EXPECT_EQ(annotate(archive, with_sheet(sheet)).done, 1);
    EXPECT_TRUE(successor(made.begin()->first).get<std::string>("file.path").starts_with("moved/"));
    EXPECT_EQ(annotate(archive, with_sheet(sheet)).unchanged, 1);
  }
}

}  // namespace
}  // namespace st5800::test::annotate_test
