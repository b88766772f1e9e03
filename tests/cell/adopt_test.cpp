#include <st5800/bulk.hpp>
#include <st5800/mock.hpp>

#include "sdk/support/text/bytes.hpp"
#include "tests/support/assertions.hpp"
#include "tests/support/two_hives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

namespace st5800::test::adopt_test {

using Flags = std::vector<std::string>;
using namespace std::chrono_literals;

const std::string books = R"(<metadataConfig><schema><namespace name="book">
    <field name="title" type="string" length="40"/><field name="pages" type="long"/>
    <field name="notes" type="string" length="99" queryable="false"/></namespace></schema>
  <fsViews><fsView name="byTitle" filename="${book.pages}"><attribute name="book.title"/></fsView></fsViews>
  <tables><table name="book"><column name="book.title"/><column name="book.pages"/></table></tables>
</metadataConfig>)";

/// A data directory, or under `./dev test cluster` a database and a bucket.
Flags new_place(const TempDir& directory) {
  const char* const postgres = std::getenv("TEST_POSTGRES");
  const char* const s3 = std::getenv("TEST_S3");
  if (postgres == nullptr || s3 == nullptr) return {"--data", directory / "cell"};
  const std::string name = "adopt" + to_hex(random_store_id());
  run({"psql", "-d", std::string{postgres} + "archive", "-c", "CREATE DATABASE " + name});
  return {"--postgres", postgres + name, "--s3", s3 + name};
}

class Adopt : public ::testing::Test {
 protected:
  Adopt() { ::setenv("XDG_STATE_HOME", (directory / "state").c_str(), 1); }

  ObjectId put(const std::string& data, const Metadata& metadata = {}) const {
    return client.store(Source::memory(data), metadata).id;
  }

  /// Every second object has two records.
  void fill(int count) const {
    for (int i = 0; i < count; ++i) {
      const ObjectId id = put(pattern(97UL * i * i), {{"dc.title", fmt::format("Tïtle {} ", i)},
                                                      {"file.path", fmt::format("box/{}", i)}});
      if (i % 2 == 1)
        client.store_metadata(id, {{"dc.date", Value::parse(Type::date, "1912-04-10")}});
    }
  }

  Flags command(const std::string& from, const Flags& more = {}) const {
    return Flags{"adopt", "--from", from} + place + more;
  }
  Outcome adopt(const Flags& more = {}) const { return run_cell(command(old.address(), more)); }

  std::string export_bag() const {
    EXPECT_TRUE(bulk::export_bag(client, directory / "bag").whole());
    return directory / "bag";
  }

  void expect_the_same() const {
    const CellProcess cell{place};
    EXPECT_TRUE(contents_of(cell.address()) == contents_of(old.address()));
    EXPECT_EQ(data_bytes(cell.address()), data_bytes(old.address()));
  }

  TempDir directory;
  const Flags place = new_place(directory);
  mock::Cell old{{.cells = 3, .quirks = true}};
  Client client{old.address()};
};

TEST_F(Adopt, KeepsEveryRecordCellAndSharingOfAHive) {
  fill(40);
  put("twice");
  put("twice");
  put(pattern(20 << 20));
  EXPECT_TRUE(said(adopt(), 0, "adopted 63 records"));
  expect_the_same();

  const CellProcess cell{place};
  const Client moved{cell.address()};
  EXPECT_EQ(moved.cells().size(), 3U);
  EXPECT_TRUE(std::ranges::is_permutation(moved.schema().fields(), client.schema().fields()));
  const Query query{"dc.title LIKE 'Tïtle 1%' OR dc.date = {date '1912-04-10'}"};
  EXPECT_EQ(moved.count(query), 31U);
  EXPECT_TRUE(holds(page_of(cell.address(), "/webdav/"), "byCreator"));

  const ObjectId shared = moved.query(Query{"file.path = 'box/39'"}).next()->id();
  moved.remove(shared);
  EXPECT_EQ(data_bytes(cell.address()), data_bytes(old.address()));
  EXPECT_EQ(moved.store(Source::memory("new")).size, 3U);
}

TEST_F(Adopt, TakesABagAndThenCatchesUpFromItsHive) {
  fill(10);
  EXPECT_TRUE(said(run_cell(command(export_bag())), 0, "15 records the same"));
  expect_the_same();

  const ObjectId first = client.query(Query{"file.path = 'box/4'"}).next()->id();
  client.amend(first, {.set = {{"dc.title", "Corrected"}}});
  put("later");
  EXPECT_TRUE(said(adopt(), 0, "adopted 2 records with 5 bytes"));
  EXPECT_TRUE(said(adopt(), 0, "adopted 0 records"));
  EXPECT_TRUE(said(run_cell(command(directory / "bag")), 0, "adopted 0 records"));
  expect_the_same();
}

TEST_F(Adopt, GoesOnAfterAKillAndVouchesForNothingUntilThen) {
  fill(30);
  old.inject({.effect = mock::Effect::silence,
              .operation = mock::Operation::retrieve,
              .skip = 20,
              .count = mock::Fault::always});
  {
    Process killed{Flags{program("st5800-cell")} + command(old.address(), {"--jobs", "2"})};
    ASSERT_TRUE(eventually(
        [&] { return old.counters().by_operation.at(mock::Operation::retrieve) == 22; }));
    EXPECT_EQ(run_cell(command(old.address())).exit_code, 2);
    killed.signal(SIGKILL);
    killed.wait();
  }
  old.clear_faults();
  const ObjectId any = old.records().front();
  EXPECT_TRUE(
      bulk::export_bag(client, directory / "part", {.query = Query{"system.object_id = ?", {any}}})
          .whole());
  EXPECT_TRUE(
      said(run_cell(command(directory / "part")), 0, "an adopt from the live hive has not ended"));
  EXPECT_ERROR(incomplete, "", Client{CellProcess{place}.address()}.count());
  EXPECT_TRUE(said(adopt(), 0, "45 records the same"));
  expect_the_same();
}

TEST_F(Adopt, CanBeGivenUp) {
  fill(4);
  old.inject({.effect = mock::Effect::silence, .operation = mock::Operation::retrieve, .skip = 2});
  {
    const Process killed{Flags{program("st5800-cell")} + command(old.address(), {"--jobs", "1"})};
    ASSERT_TRUE(
        eventually([&] { return old.counters().by_operation.at(mock::Operation::retrieve) == 3; }));
  }
  EXPECT_TRUE(said(run_cell(Flags{"adopt", "--give-up"} + place), 0, "gave up"));
  EXPECT_TRUE(said(run_cell(Flags{"adopt", "--give-up"} + place), 2, "no unfinished adopt"));
  EXPECT_EQ(Client{CellProcess{place}.address()}.count(), 2U);
}

TEST_F(Adopt, NamesDamagedDataAndKeepsNoneOfIt) {
  fill(4);
  const ObjectId damaged = put(pattern(100'000));
  old.corrupt(damaged, 70'000);
  const Outcome outcome = adopt();
  EXPECT_TRUE(said(outcome, 6, to_string(damaged)));
  EXPECT_TRUE(holds(outcome.out, "6 records the same\n  1 failed"));
  EXPECT_ERROR(not_found, "", Client{CellProcess{place}.address()}.retrieve_metadata(damaged));

  old.corrupt(damaged, 70'000);
  EXPECT_TRUE(said(adopt(), 0, "adopted 1 record with"));
  expect_the_same();
}

TEST_F(Adopt, IsNotMisledByDamageOnTheWay) {
  put(pattern(100'000), {{"dc.title", std::string(100, 'x')}});
  old.inject(
      {.effect = mock::Effect::flip_reply, .operation = mock::Operation::retrieve, .offset = 9});
  old.inject({.effect = mock::Effect::flip_reply,
              .operation = mock::Operation::retrieve_metadata,
              .offset = 150});
  EXPECT_TRUE(said(adopt(), 0, "adopted 1 record"));
  expect_the_same();
}

TEST_F(Adopt, ChecksTheFilesOfABag) {
  fill(4);
  const std::filesystem::path bag = export_bag();
  write_file(bag / "data/box/2", std::string(388, 'x'));
  EXPECT_TRUE(said(run_cell(command(bag)), 6, "data/box/2: the bag's file has the"));
  EXPECT_EQ(Client{CellProcess{place}.address()}.count(), 5U);
  std::filesystem::remove(bag / "data/box/2");
  EXPECT_TRUE(said(run_cell(command(bag)), 6, "has no such file"));
  EXPECT_TRUE(said(run_cell(command(directory / "none")), 2, "none"));
}

TEST_F(Adopt, KeepsARecordThatCannotBeReadAndStillFindsIt) {
  const ObjectId id = put("data", {{"dc.title", "Smith & Sons"}});
  old.rewrite_record(id,
                     "<Metadata><attribute name=\"dc.title\" value=\"Smith & Sons\"/></Metadata>");
  EXPECT_TRUE(said(adopt(), 0, "adopted 1 record"));
  expect_the_same();
  EXPECT_EQ(Client{CellProcess{place}.address()}.count(Query{"dc.title = 'Smith & Sons'"}), 1U);
}

TEST_F(Adopt, DoesNotUndoWhatWasDoneInTheNewHive) {
  const ObjectId deleted = put("deleted");
  const ObjectId withdrawn = put("withdrawn", {{"file.path", "secret"}});
  EXPECT_EQ(adopt().exit_code, 0);
  {
    const CellProcess cell{place};
    const Client moved{cell.address()};
    moved.remove(deleted);
    moved.withdraw(withdrawn, "asked for");
  }
  client.amend(withdrawn, {.set = {{"dc.title", "A later version"}}});
  EXPECT_TRUE(said(adopt(), 0, "3 deleted or withdrawn in the new hive"));
  EXPECT_EQ(Client{CellProcess{place}.address()}.count(), 1U);

  EXPECT_TRUE(said(adopt({"--restore-deleted"}), 0, "adopted 1 record with 7 bytes"));
  EXPECT_EQ(Client{CellProcess{place}.address()}.retrieve_metadata(deleted).system.size, 7U);
}

TEST_F(Adopt, RestoresFromTheNewHivesOwnBagOnlyWhatIsNamed) {
  EXPECT_EQ(adopt().exit_code, 0);
  std::vector<ObjectId> ids;
  {
    const CellProcess cell{place};
    const Client moved{cell.address()};
    for (const char* data : {"one", "two"}) ids.push_back(moved.store(Source::memory(data)).id);
    EXPECT_TRUE(bulk::export_bag(moved, directory / "bag").whole());
    for (const ObjectId& id : ids) moved.remove(id);
  }
  EXPECT_TRUE(said(run_cell(command(directory / "bag")), 0, "2 deleted"));
  EXPECT_TRUE(
      said(run_cell(command(directory / "bag", {"--restore", to_string(ids[1])})), 0, "1 deleted"));
  EXPECT_TRUE(contents_of(CellProcess{place}.address()).contains(ids[1]));

  const std::string absent = to_string(put("not in the bag"));
  EXPECT_TRUE(said(run_cell(command(directory / "bag", {"--restore", absent})), 6,
                   absent + ": it cannot be restored"));
}

TEST_F(Adopt, DeletesOnlyWhatWasWithdrawnAndOnlyIfAsked) {
  fill(3);
  const ObjectId gone = put("gone");
  const ObjectId withdrawn = put("withdrawn");
  EXPECT_EQ(adopt().exit_code, 0);
  client.remove(gone);
  client.withdraw(withdrawn, "asked for");
  EXPECT_TRUE(said(adopt(), 6, to_string(withdrawn) + ": it has been withdrawn"));
  const Outcome outcome = adopt({"--remove-withdrawn"});
  EXPECT_TRUE(said(outcome, 6, to_string(gone) + ": the old hive does not have it"));
  EXPECT_TRUE(holds(outcome.out, "removed 1"));
  Client{CellProcess{place}.address()}.remove(gone);
  EXPECT_EQ(adopt().exit_code, 0);
  expect_the_same();
}

TEST_F(Adopt, LeavesOutWhatABagSaysWasWithdrawn) {
  fill(3);
  const ObjectId id = put("secret", {{"file.path", "secret"}});
  const std::string bag = export_bag();
  EXPECT_EQ(run_cell(command(bag)).exit_code, 0);
  client.withdraw(id, "asked for");
  static_cast<void>(bulk::export_bag(client, bag));
  EXPECT_TRUE(said(run_cell(command(bag)), 6, "--remove-withdrawn"));
  EXPECT_TRUE(said(run_cell(command(bag, {"--remove-withdrawn"})), 0, "removed 1"));
  expect_the_same();
}

TEST_F(Adopt, RemovesEvenTheVersionsThatAWithdrawalDoesNotList) {
  const ObjectId first = put("one", {{"file.path", "secret"}});
  const ObjectId second = client.replace(first, Source::memory("two")).id;
  const std::string bag = export_bag();
  EXPECT_EQ(run_cell(command(bag)).exit_code, 0);
  Client{CellProcess{place}.address()}.amend(second, {.set = {{"dc.title", "Made here"}}});
  client.remove(second);
  client.withdraw(first, "asked for");
  static_cast<void>(bulk::export_bag(client, bag));

  EXPECT_TRUE(said(run_cell(command(bag, {"--remove-withdrawn"})), 0, "removed 3"));
  expect_the_same();
  EXPECT_TRUE(said(run_cell({"adopt", "--from", bag, "--data", directory / "afresh"}), 0,
                   "adopted 1 record with 0 bytes"));
}

TEST_F(Adopt, NoticesAnotherHiveOrAMissingCell) {
  fill(30);
  EXPECT_EQ(adopt().exit_code, 0);
  const mock::Cell other{{.cells = 3}};
  EXPECT_TRUE(said(run_cell(command(other.address())), 2, "another hive"));

  mock::Cell starting{{.cells = 3}};
  starting.inject({.effect = mock::Effect::rebuild_index, .count = mock::Fault::always});
  EXPECT_TRUE(said(run_cell(command(starting.address())), 1, "lists none"));

  old.inject({.effect = mock::Effect::vanish, .cell = 2, .count = mock::Fault::always});
  const ProcessOptions elsewhere{.environment = {{"XDG_STATE_HOME", directory / "elsewhere"}}};
  EXPECT_TRUE(said(run_cell(command(old.address()), elsewhere), 6, "no longer lists cell 2"));
  EXPECT_TRUE(said(adopt(), 6, "no longer lists cell 2"));
  EXPECT_EQ(adopt({"--gone-cell", "2"}).exit_code, 0);
  old.clear_faults();
  expect_the_same();
}

TEST_F(Adopt, DoesNotTakeTheOldHiveToLackTheCellsOfTheNew) {
  fill(10);
  const Flags served = place + Flags{"--port", std::to_string(free_ports(4))};
  Client{CellProcess{served}.address()}.store(Source::memory("before"));
  EXPECT_TRUE(said(adopt(), 0, "its cells are now 0, 1, 2, 3"));
  EXPECT_EQ(bulk::export_bag(Client{CellProcess{served}.address()}, directory / "bag").done, 16U);
  EXPECT_TRUE(said(adopt(), 0, "1 stored in the new hive"));
}

TEST_F(Adopt, TakesFieldsFromTheHiveAndViewsFromItsFilesAtAnyTime) {
  const mock::Cell library{{.schema = SchemaDesign{}.with(books)}};
  Client{library.address()}.store(
      Source::memory("text"),
      {{"book.title", "Emma"}, {"book.pages", 474}, {"book.notes", "Foxed"}});
  const Query query{"book.title = 'Emma' AND book.pages > 400"};
  EXPECT_TRUE(said(run_cell(command(library.address())), 0, "3 of the old hive's fields"));
  EXPECT_TRUE(contents_of(CellProcess{place}.address(), query) == contents_of(library.address()));

  write_file(directory / "books.xml", books);
  EXPECT_EQ(run_cell(command(library.address(), {"--schema", directory / "books.xml"})).err, "");
  const CellProcess cell{place};
  EXPECT_TRUE(contents_of(cell.address(), query) == contents_of(library.address()));
  EXPECT_EQ(page_of(cell.address(), "/webdav/byTitle/Emma/474"), "text");
}

TEST_F(Adopt, KeepsItsViewsWhateverSchemaComesLater) {
  write_file(directory / "books.xml", books);
  std::string older = books;
  older.erase(older.find("<fsViews>"), older.find("<tables>") - older.find("<fsViews>"));
  write_file(directory / "older.xml", older);
  EXPECT_EQ(adopt({"--schema", directory / "books.xml"}).exit_code, 0);
  const Flags later{"--schema", directory / "older.xml"};
  EXPECT_TRUE(said(run_cell(place + later + Flags{"--read-only"}), 2, "can gain no schema file"));
  EXPECT_EQ(adopt(later).exit_code, 0);
  const std::string views = page_of(CellProcess{place + later}.address(), "/webdav/");
  EXPECT_TRUE(holds(views, "byTitle"));
  EXPECT_TRUE(holds(views, "byCreator"));
}

TEST_F(Adopt, RefusesASchemaThatCannotHoldTheOldValues) {
  const mock::Cell library{{.schema = SchemaDesign{}.with(books)}};
  std::string shorter = books;
  write_file(directory / "books.xml", shorter.replace(shorter.find("40"), 2, "20"));
  EXPECT_TRUE(said(run_cell(command(library.address(), {"--schema", directory / "books.xml"})), 2,
                   "book.title is string(40) in the old hive, and string(20)"));
  EXPECT_EQ(run_cell(command(library.address())).exit_code, 0);
}

TEST_F(Adopt, SaysHowFarALateIndexGoes) {
  fill(2);
  old.inject({.effect = mock::Effect::skip_index, .operation = mock::Operation::store});
  old.inject({.effect = mock::Effect::skip_index,
              .operation = mock::Operation::check_indexed,
              .count = 100});
  const ObjectId late = put("late");
  ASSERT_TRUE(
      eventually([&] { return client.date() > client.retrieve_metadata(late).system.created; }));
  EXPECT_TRUE(said(adopt(), 0, "complete only until"));
  const Flags until{"--until", to_string(client.date())};
  EXPECT_TRUE(said(adopt(until), 6, "and not until"));
  old.clear_faults();
  client.check_indexed(late);
  EXPECT_TRUE(said(adopt(until), 0, "adopted 1 record"));
}

TEST_F(Adopt, AnswersArithmeticOnTinyNumbersAsTheOldHiveDoes) {
  old.extend_schema(R"(<metadataConfig><schema><field name="x" type="double"/></schema>
      <tables><table name="x"><column name="x"/></table></tables></metadataConfig>)");
  for (const double number : {0.0, 5e-324, 1e-200, 2.0}) put("", {{"x", number}});
  EXPECT_EQ(adopt().exit_code, 0);
  const CellProcess cell{place};
  for (const auto& [where, rows] :
       {std::pair{"x / 2 > 0", 2U}, {"x * x = 0", 3U}, {"x / 1e300 = 0", 3U}}) {
    EXPECT_EQ(client.count(Query{where}), rows) << where;
    EXPECT_EQ(Client{cell.address()}.count(Query{where}), rows) << where;
  }
}

TEST_F(Adopt, RefusesBadUsage) {
  EXPECT_TRUE(said(run_cell({"adopt", "--from", old.address()}), 2, "give --data, or"));
  EXPECT_TRUE(said(run_cell(Flags{"adopt"} + place), 2, "--from"));
  EXPECT_TRUE(said(run_cell(command(old.address(), {"--port", "1"})), 2, "no flag --port"));
  EXPECT_TRUE(
      said(run_cell(Flags{"--read-only"} + command(old.address())), 2, "put the command first"));
}

}  // namespace st5800::test::adopt_test
