// Export and verify with a Query.

#include "tests/support/collections.hpp"

#include <st5800/functions.hpp>

namespace st5800::test::selection_test {
namespace {

using namespace std::chrono_literals;
using bulk::Verdict;

class BulkQuery : public BulkTest {
 protected:
  BulkQuery() {
    archive.put("1", {{"dc.type", "map"}, {"dc.date", 1912y / 4 / 10}});
    archive.put("2", {{"dc.type", "map"}});
    archive.put("3", {{"dc.type", "it's a plan"}, {"file.sha256", Bytes(32, 7)}});
    archive.put("4", {{"file.path", "untyped"}});
  }

  static Query of_type(const std::string& type) { return Query{"dc.type = ?", {type}}; }

  /// How many objects a verify of the bag reads when it is given no query.
  std::uint64_t checked_against_bag() const {
    const bulk::Verification result = bulk::verify(archive.client, {.bag = bag});
    EXPECT_EQ(result.counts.at(Verdict::not_in_bag) + result.counts.at(Verdict::missing), 0);
    return result.counts.at(Verdict::good) + result.counts.at(Verdict::corrupt);
  }
};

TEST(WhereClause, IsTheSameForABuiltQueryAndAParsedOne) {
  for (const Query& query : {Query{field("dc.type") == "map" && field("doc.count") > 3},
                             Query{"(dc.type='map') and doc.count > ?", {3}}}) {
    const WhereClause clause = query.where();
    EXPECT_EQ(clause.text, "dc.type = ? AND doc.count > ?");
    EXPECT_EQ(clause.parameters, (std::vector<Value>{"map", 3}));
    EXPECT_FALSE(clause.verbatim || clause.cell_join);
  }
}

TEST_F(BulkQuery, IsWhatVerifyChecksABagBy) {
  const Query either{field("dc.type") == "map" || field("file.path") == "untyped"};
  const std::vector<Query> queries{
      Query{},
      of_type("map"),
      of_type("it's a plan"),
      of_type("map").require({"dc.date"}).select({"dc.title"}),
      field("dc.date") < 1913y / 1 / 1 && !(fn::upper(field("dc.type")) == "PLAN"),
      field("file.sha256") == Bytes(32, 7),
      field(fields::object_id).in({archive.cell.records().front()}),
      either,
      either.with_cell_join(),
      Query::verbatim("COALESCE(dc.type, dc.title) = ? OR dc.date IS NOT NULL", {"map"})};
  for (const Query& query : queries) {
    SCOPED_TRACE(query.where().text);
    std::filesystem::remove_all(bag);
    const std::uint64_t matches = std::ranges::distance(archive.client.query(query));
    EXPECT_EQ(export_bag(archive, {.query = query}).done, matches);
    EXPECT_EQ(export_bag(archive, {.query = query}).unchanged, matches);
    EXPECT_EQ(checked_against_bag(), matches);
  }
}

TEST_F(BulkQuery, MustBeTheSameOnARerunHoweverItIsGiven) {
  const auto expect_only_maps = [&] {
    for (const Query& other : {of_type("plan"), of_type("map").require({"dc.date"}), Query{}}) {
      expect_remedy(Remedy::as_before, "map", [&] { export_bag(archive, {.query = other}); });
    }
    expect_remedy(Remedy::as_before, "map", [&] { export_bag(archive); });
  };
  archive.cell.inject({.effect = mock::Effect::refuse, .operation = mock::Operation::retrieve});
  EXPECT_TRUE(export_bag(archive, {.query = of_type("map")}).stopped.has_value());
  archive.cell.clear_faults();
  expect_only_maps();
  EXPECT_EQ(export_bag(archive, {.where = "dc.type = 'map'"}).done, 2);
  expect_only_maps();
  EXPECT_EQ(export_bag(archive, {.query = field("dc.type") == "map"}).unchanged, 2);
  expect_only_maps();
}

TEST_F(BulkQuery, ResumesAVerifyOnlyWithTheSameValues) {
  const auto verify = [&](const std::string& pattern) {
    return bulk::verify(
        archive.client,
        {.restart = false, .run = {.jobs = 1}, .query = field("dc.type").like(pattern)});
  };
  archive.cell.inject(
      {.effect = mock::Effect::refuse, .operation = mock::Operation::retrieve, .skip = 1});
  EXPECT_TRUE(verify("m%").stopped.has_value());
  archive.cell.clear_faults();
  EXPECT_EQ(verify("ma%").unchanged, 0);
  const bulk::Verification resumed = verify("m%");
  EXPECT_EQ(resumed.unchanged, 2);  // Both have been found good since it began.
  EXPECT_TRUE(holds(read_file(resumed.report), R"("parameters":[{"type":"string","value":"m%"}])"));
}

TEST_F(BulkQuery, IsRefusedWhereItCouldGiveAWrongResult) {
  EXPECT_ERROR(invalid_argument, "give one",
               export_bag(archive, {.where = "dc.type = 'map'", .query = Query{}}));
  EXPECT_ERROR(invalid_argument, "give one",
               bulk::verify(archive.client, {.where = "dc.type = 'map'", .query = Query{}}));
  const Query huge = field("dc.title").in(std::vector<Value>(20'000, std::string(1000, 'x')));
  EXPECT_ERROR(invalid_argument, "too many values", export_bag(archive, {.query = huge}));
  EXPECT_FALSE(std::filesystem::exists(bag));
}

TEST_F(BulkQuery, IsReadBackFromABagThoughItHasAnEmptyList) {
  const Condition none = field("dc.type").in(std::vector<Value>{});
  const std::vector<std::pair<Condition, std::uint64_t>> cases{
      {none, 0}, {none || field("dc.type") == "map", 2}, {!none && field("dc.type") == "map", 2}};
  for (const auto& [condition, matches] : cases) {
    std::filesystem::remove_all(bag);
    EXPECT_EQ(export_bag(archive, {.query = condition}).done, matches);
    EXPECT_EQ(checked_against_bag(), matches);
  }
}

TEST_F(BulkQuery, ThatTheCellRefusedDoesNotBindTheDirectory) {
  archive.cell.inject({.operation = mock::Operation::query,
                       .count = mock::Fault::always,
                       .status = 400,
                       .message = "Syntax error"});
  EXPECT_THROW(export_bag(archive, {.query = of_type("plan")}), Error);
  archive.cell.clear_faults();
  EXPECT_EQ(export_bag(archive, {.query = of_type("map")}).done, 2);
}

}  // namespace
}  // namespace st5800::test::selection_test
