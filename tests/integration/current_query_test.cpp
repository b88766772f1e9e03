// QueryOptions::current.

#include "tests/support/item_rig.hpp"

#include <fmt/format.h>

#include <functional>
#include <random>
#include <set>
#include <utility>

namespace st5800::test::current_query_test {
namespace {

using mock::Effect;
using mock::Fault;

/// Items with up to four versions in any cells. Some are copies, and some are withdrawn.
struct Collection : ItemRig {
  explicit Collection(int items = 40, std::size_t byte_limit = default_byte_limit)
      : ItemRig{{.cells = 3, .byte_limit = byte_limit}, {.byte_limit = byte_limit}} {
    std::mt19937 random{14};
    for (int i = 0; i < items; ++i) {
      Place next;
      if (i % 3 == 0) next.origin = foreign_origin(i);
      ObjectId id;
      for (int versions = 1 + i % 4; versions > 0; --versions) {
        Metadata values{{"dc.title", std::to_string(random() % 10)}};
        if (random() % 2 == 0) values.emplace("file.name", std::to_string(random() % 10));
        id = put_at(next, values);
        next = place(id).replaced();
      }
      if (i % 13 == 5) {
        archive.withdraw(id, "why");
      } else {
        latest.insert(id);
      }
    }
  }

  Ids expected(const Query& query = {}) const {
    Ids ids = find(query);
    std::erase_if(ids, [&](const ObjectId& id) { return !latest.contains(id); });
    return ids;
  }

  std::set<ObjectId> latest;
};

TEST(CurrentQuery, GivesTheCurrentOnesOfThePlainQuerysRows) {
  std::vector<Value> many;
  for (int i = 5; i < 1500; ++i) many.emplace_back(std::to_string(i));
  const std::vector<Query> queries{
      {},
      Query{"dc.title < '5' OR file.name > '3'"},
      Query{"dc.title < '5' OR file.name > '3'"}.with_cell_join(),
      Query{"st5800.version > 1 AND st5800.item IS NOT NULL"},
      Query{"st5800.origin_id IS NOT NULL OR st5800.withdrawn IS NOT NULL"},
      Query{}.require({"file.name"}).select({"st5800.version"}),
      Query::verbatim("dc.title > ? OR dc.title = '1'", {"6"}),
      field("dc.title").in(many)};
  const Collection rig;
  for (const Query& query : queries) {
    SCOPED_TRACE(&query - queries.data());
    const Ids expected = rig.expected(query);
    EXPECT_FALSE(expected.empty());
    for (const std::size_t page_size : {1, 7, 4098}) {
      EXPECT_EQ(rig.current(query, {.page_size = page_size}), expected) << page_size;
    }
  }
}

TEST(CurrentQuery, RowsHaveOnlyTheColumnsThatWereAskedFor) {
  const Collection rig;
  const Query query =
      Query{}.require({"dc.title"}).select({"file.name", "st5800.version", "system.object_id"});
  std::size_t rows = 0;
  for (const Row& row : rig.archive.query(query, {.page_size = 9, .current = true})) {
    const Record record = rig.record(row.id());
    ASSERT_EQ(row.values().size(), 4);
    EXPECT_FALSE(row.has_column(fields::item));
    EXPECT_EQ(row.at("system.object_id"), row.id());
    for (const char* name : {"dc.title", "file.name", "st5800.version"}) {
      EXPECT_EQ(row.find(name) ? to_string(row.at(name)) : "",
                record.find(name) ? to_string(*record.find(name)) : "");
    }
    ++rows;
  }
  EXPECT_EQ(rows, rig.latest.size());
}

TEST(CurrentQuery, ALimitCountsCurrentRowsAndAPositionGoesOnFromThem) {
  const Collection rig;
  const Query query{"dc.title < '7' OR file.name > '3'"};
  Ids ids;
  std::string position;
  for (std::size_t asked = 0; ids.size() == asked; asked += 4) {
    Results rows = Client{rig.cell.address()}.query(
        query, {.page_size = 5, .limit = 4, .resume_from = position, .current = true});
    for (const Row& row : rows) ids.push_back(row.id());
    position = rows.position();
  }
  EXPECT_EQ(ids, rig.expected(query));
  EXPECT_ERROR(invalid_argument, "another query", rig.find(query, {.resume_from = position}));
  position = rig.archive.query(query).position();
  EXPECT_ERROR(invalid_argument, "another query", rig.current(query, {.resume_from = position}));
}

TEST(CurrentQuery, NearALimitOfTheCellItIsRightOrRefusedBeforeItRuns) {
  const Collection rig{12};
  const std::vector<std::function<Query(std::size_t)>> makers{
      [](std::size_t n) { return field("dc.title") != std::string(3950 + n, 'x'); },
      [](std::size_t n) {
        return Query::verbatim("dc.title <> 'x'" + std::string(7900 + 4 * n, ' '));
      }};
  for (const auto& make : makers) {
    int refused = 0;
    for (std::size_t n = 0; n < 40; ++n) {
      Results rows = rig.archive.query({});
      try {
        rows = rig.archive.query(make(n), {.page_size = 3, .current = true});
      } catch (const Error& error) {
        EXPECT_TRUE(holds(error.what(), "the limit is"));
        ++refused;
        continue;
      }
      Ids ids;
      for (const Row& row : rows) ids.push_back(row.id());
      EXPECT_EQ(ids, rig.expected());
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, 40);
  }
}

TEST(CurrentQuery, WorksWithManyTablesAndAFullRow) {
  ItemRig rig;
  std::string xml;
  Metadata values;
  std::vector<std::string> names;
  for (int i = 0; i < 60; ++i) {
    xml += fmt::format(R"(<field name="f{}" type="char" length="140"/>)", i);
    values.emplace(names.emplace_back(fmt::format("wide.f{}", i)), "x");
  }
  rig.cell.extend_schema(R"(<metadataConfig><schema><namespace name="wide">)" + xml +
                         "</namespace></schema></metadataConfig>");
  const Ids ids = rig.make_item(3, values);
  EXPECT_EQ(rig.current(Query{}.require(names)), Ids{ids.back()});
}

TEST(CurrentQuery, WorksUnderTheSmallestByteLimit) {
  const Collection rig{20, 128};
  const Query query =
      field("dc.title").in({"0", "1", "2", "3", "4", "5", "6", "a long one, never"});
  EXPECT_EQ(rig.current(), rig.expected());
  EXPECT_EQ(rig.current(query, {.page_size = 4}), rig.expected(query));
}

TEST(CurrentQuery, ReadingOnAfterAnyFailureGivesEachRowOnce) {
  Collection rig{6};
  const Ids expected = rig.expected();
  const Client impatient{rig.cell.address(), {.retry_for = {}, .clock = rig.clock}};
  for (const Client* client : {&std::as_const(rig.archive), &impatient}) {
    for (int skip = 0, fired = 1; fired > 0; ++skip) {
      Results rows = client->query({}, {.page_size = 4, .current = true});
      const auto fault = rig.cell.inject({.effect = Effect::not_ready, .skip = skip, .count = 2});
      Ids ids;
      for (bool ended = false; !ended;) {
        try {
          for (const Row& row : rows) ids.push_back(row.id());
          ended = true;
        } catch (const Error& error) {
          ASSERT_TRUE(client == &impatient && error.code() == ErrorCode::unavailable);
        }
      }
      ASSERT_EQ(ids, expected) << skip;
      fired = rig.cell.fired(fault);
      rig.cell.clear_faults();
    }
  }
}

TEST(CurrentQuery, NoRowIsGivenWhileALaterVersionMayBeHidden) {
  for (const Effect effect : {Effect::rebuild_index, Effect::vanish}) {
    ItemRig rig;
    const Ids ids = rig.make_item(3);
    const bool vanishes = effect == Effect::vanish;
    rig.cell.inject({.effect = effect, .cell = 3, .count = Fault::always});
    Results rows = rig.archive.query({}, {.current = true});
    EXPECT_ERROR(incomplete, "a later version cannot be ruled out", rows.next());

    Results partial = rig.archive.query({}, {.limit = 1, .accept_partial = true, .current = true});
    EXPECT_EQ(partial.next()->id(), ids[vanishes ? 1 : 2]);
    EXPECT_FALSE(partial.complete() || partial.integrity_time());
    EXPECT_EQ(bool{holds(partial.shortfall(), "cell 3")}, vanishes);
    EXPECT_EQ(bool{holds(partial.shortfall(), "does not vouch")}, !vanishes);

    rig.cell.clear_faults();
    EXPECT_EQ(rows.next()->id(), ids[2]);
    EXPECT_EQ(rows.next(), nullptr);
    EXPECT_ERROR(incomplete, "", rig.current({}, {.resume_from = partial.position()}));
  }
}

TEST(CurrentQuery, NoRowIsGivenIfTheIndexIsLostAfterItsFirstRequest) {
  ItemRig rig{{}};
  rig.make_item(2);
  rig.cell.inject({.effect = Effect::rebuild_index, .skip = 1, .count = Fault::always});
  Results rows = rig.archive.query({}, {.current = true});
  EXPECT_ERROR(incomplete, "a later version cannot be ruled out", rows.next());
}

TEST(CurrentQuery, AVersionThatIsDeletedMeanwhileDoesNotSeemToLackLinks) {
  const ItemRig rig{{}};
  const Ids ids = rig.make_item(3);
  bool deleted = false;
  int queries = 0;
  const auto log = [&](LogLevel /*level*/, std::string_view line) {
    if (line.find("/query") == std::string_view::npos || ++queries != 3) return;
    rig.archive.remove(ids[1]);
    deleted = true;
  };
  Ids current;
  const Client client{rig.cell.address(), {.log = log, .log_level = LogLevel::debug}};
  for (const Row& row : client.query({}, {.current = true})) current.push_back(row.id());
  EXPECT_TRUE(deleted);
  EXPECT_EQ(current, Ids{ids[2]});
}

TEST(CurrentQuery, ARecordMayBeDeletedMeanwhileEvenIfItsRowHasNoRoomForItsTime) {
  ItemRig rig{{}};
  rig.cell.extend_schema(R"(<metadataConfig><schema><namespace name="my">
    <field name="note" type="string" length="4000"/></namespace></schema></metadataConfig>)");
  const ObjectId stays = rig.put("", {{"my.note", "a"}}).id;
  const ObjectId goes = rig.put("", {{"my.note", "a"}}).id;
  int queries = 0;
  const auto interfere = [&](const AttemptReport& attempt) {
    if (attempt.operation == "query" && ++queries == 2) rig.archive.remove(goes);
  };
  const Client client{rig.cell.address(), {.on_attempt = interfere}};
  Ids ids;
  for (const Row& row : client.query(Query{}.require({"my.note"}), {.current = true}))
    ids.push_back(row.id());
  EXPECT_EQ(ids, Ids{stays});
}

TEST(CurrentQuery, GivesEachItemOnceWhileItemsGetNewVersions) {
  // The second kind starts below version 2, as one does that has got its earlier versions late.
  for (const bool has_links : {false, true}) {
    const ItemRig rig;
    Ids items;
    Ids latest;
    for (int i = 0; i < 12; ++i) {
      items.push_back(has_links ? foreign_id(i) : ObjectId{});
      latest.push_back(rig.put_at({.item = items.back()}));
      items.back() = rig.place(latest.back()).item;
    }
    std::size_t turn = 0;
    const auto interfere = [&](const AttemptReport& /*attempt*/) {
      if (++turn % 3 != 0) return;
      ObjectId& id = latest[turn / 3 % latest.size()];
      id = rig.put_at(rig.place(id).replaced());
    };
    for (const std::size_t page_size : {4098, 5, 4098}) {
      const Client client{rig.cell.address(), {.on_attempt = interfere}};
      Ids seen;
      for (const Row& row : client.query({}, {.page_size = page_size, .current = true})) {
        seen.push_back(rig.place(row.id()).item);
      }
      EXPECT_EQ(in_order(seen), in_order(items));
    }
    EXPECT_EQ(in_order(rig.current()), in_order(latest));
  }
}

TEST(CurrentQuery, RequestsGrowWithPagesAndNotWithRows) {
  const ItemRig rig{{}};
  std::vector<std::uint64_t> requests;
  for (const int items : {2, 200}) {
    for (int i = 0; i < items; ++i) rig.make_item(2);
    const std::uint64_t before = rig.cell.counters().requests;
    EXPECT_EQ(2 * rig.current().size(), rig.cell.records().size());
    requests.push_back(rig.cell.counters().requests - before);
  }
  EXPECT_EQ(requests[0], requests[1]);
}

}  // namespace
}  // namespace st5800::test::current_query_test
