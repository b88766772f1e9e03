// verify against its baseline, its rolling checks, and what it writes for an auditor.

#include <st5800/files.hpp>

#include "sdk/support/digest.hpp"
#include "tests/support/catalogues.hpp"

#include <nlohmann/json.hpp>

#include <sstream>
#include <thread>

namespace st5800::test::fixity_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using bulk::Fate;
using bulk::Verdict;
using Json = nlohmann::json;
using Verdicts = std::map<ObjectId, Verdict>;

std::string sha1_of(std::string_view data) { return to_string(detail::Sha1Hasher::of(data)); }
std::string sha256_of(std::string_view data) {
  return detail::to_hex(detail::Sha256Hasher::of(data));
}

class Fixity : public CatalogueTest {
 protected:
  /// The faults.
  Verdicts verify(bulk::VerifyOptions options = {}) {
    Verdicts faults;
    good.clear();
    options.catalogue = file;
    options.run.on_failure = listening().on_failure;
    options.on_finding = [&](const bulk::Finding& finding) {
      const ObjectId id = finding.id.value_or(ObjectId{});
      if (finding.verdict == Verdict::good) {
        good.insert(id);
      } else {
        EXPECT_TRUE(faults.emplace(id, finding.verdict).second);
      }
    };
    options.report = directory / ("report" + std::to_string(++runs));
    result = bulk::verify(archive.client, options);
    EXPECT_EQ(result.whole(), faults.empty());
    return faults;
  }

  std::vector<Json> report() const {
    std::vector<Json> lines;
    std::istringstream text{read_file(result.report)};
    for (std::string line; std::getline(text, line);) lines.push_back(Json::parse(line));
    return lines;
  }

  void accept(const ObjectId& id) const {
    EXPECT_EQ(bulk::accept_losses(file, {.ids = {id}, .reason = "Known"}).done, 1);
  }

  bulk::Verification result;
  std::set<ObjectId> good;
  int runs = 0;
};

TEST_F(Fixity, ALossOfEverythingIsReportedUntilItIsAccepted) {
  const std::array ids{archive.put("1"), archive.put("2"), archive.put("3")};
  file.clear();
  verify();
  EXPECT_ERROR(invalid_argument, "nothing to accept",
               bulk::accept_losses(result.catalogue, {.ids = {ids[0]}}).done);
  for (const ObjectId& id : ids) archive.client.remove(id);
  EXPECT_EQ(verify().size(), 3);
  archive.put("4");
  EXPECT_EQ(verify({.where = "dc.type = 'map'"}).size(), 3);
  EXPECT_EQ(verify({.older_than = 24h}).size(), 3);

  file = result.catalogue;
  EXPECT_EQ(bulk::accept_losses(file, {.all = true, .dry_run = true}).done, 3);
  accept(ids[0]);
  EXPECT_EQ(verify(), (Verdicts{{ids[1], Verdict::missing}, {ids[2], Verdict::missing}}));
  EXPECT_EQ(bulk::accept_losses(file, {.all = true}).done, 2);
  EXPECT_EQ(verify(), Verdicts{});
  EXPECT_EQ(entries().at(ids[0]).fate, Fate::accepted);
  EXPECT_EQ(entries().at(ids[0]).reason, "Known");
}

TEST_F(Fixity, ARestoreEndsALoss) {
  const ObjectId id = archive.put("1", {{"file.path", "a"}});
  export_bag(archive);
  verify();
  archive.client.remove(id);
  EXPECT_EQ(verify({.bag = bag}), (Verdicts{{id, Verdict::missing}}));
  EXPECT_EQ(bulk::ingest(archive.client, bag).done, 1);
  EXPECT_EQ(verify({.bag = bag}), Verdicts{});
  EXPECT_EQ(entries().at(id).fate, Fate::moved);
}

TEST_F(Fixity, WhatIsWithdrawnOrRemovedIsNoLossEvenDuringTheRun) {
  for (int i = 0; i < 20; ++i) archive.put(std::to_string(i));
  const std::vector<ObjectId> ids = archive.cell.records();
  bool is_done = false;
  const auto delete_some = [&](const bulk::Status& /*status*/) {
    if (std::exchange(is_done, true)) return;
    bulk::remove_record(archive.client, ids[19]);
    archive.client.withdraw(ids[18], "Asked");
  };
  EXPECT_EQ(verify({.run = {.on_progress = delete_some}}), Verdicts{});
  EXPECT_EQ(good.size(), 18);
  bulk::remove_record(archive.client, ids[0]);
  archive.client.withdraw(ids[1], "Asked");
  EXPECT_EQ(verify(), Verdicts{});
  EXPECT_EQ(result.gone, (Fates{{Fate::removed, 1}, {Fate::withdrawn, 1}}));
}

TEST_F(Fixity, ARecordThatTheIndexLacksIsAskedForAndChecked) {
  const fs::path data = directory / "data";
  const auto verify_cell = [&](const mock::Cell& cell) {
    return bulk::verify(Client{cell.address()}, {.catalogue = file});
  };
  {
    const mock::Cell cell{{.data = data}};
    Client{cell.address()}.store(Source::memory("1"));
    EXPECT_EQ(verify_cell(cell).done, 1);
  }
  {
    const detail::sqlite::Database database{data / "cell-0/cell.db"};
    auto tables = database.prepare(
        "SELECT name FROM sqlite_master WHERE name GLOB 'index_t*' AND type = 'table'");
    while (tables.step()) database.execute("DELETE FROM " + std::string{tables.text(0)});
  }
  const mock::Cell cell{{.data = data}};
  EXPECT_EQ(Client{cell.address()}.count(), 0);
  result = verify_cell(cell);
  EXPECT_TRUE(result.whole());
  EXPECT_EQ(result.done, 1);
}

TEST_F(Fixity, OtherFieldsAreAFaultUntilTheyAreAcceptedAndTheFirstAreKept) {
  const ObjectId id = archive.put("1");
  archive.cell.rewrite_record(id, titled("First"));
  verify();
  archive.cell.rewrite_record(id, titled("Second"));
  EXPECT_EQ(verify(), (Verdicts{{id, Verdict::differs}}));
  EXPECT_TRUE(holds(failures, "differs from the catalogue's in dc.title"));
  accept(id);
  EXPECT_EQ(verify(), Verdicts{});
  archive.cell.rewrite_record(id, titled("Smith & Sons"));
  EXPECT_EQ(verify(), (Verdicts{{id, Verdict::differs}}));

  const bulk::CatalogueEntry entry = entries().at(id);
  EXPECT_EQ(entry.record.get<std::string>("dc.title"), "First");
  EXPECT_EQ(entry.checks.size(), 4);
}

TEST_F(Fixity, DataThatNoLongerHasTheCataloguesDigestIsCorrupt) {
  const ObjectId id = archive.put("1");
  verify();
  verify();
  EXPECT_EQ(entries().at(id).sha256, sha256_of("1"));
  EXPECT_EQ(entries().at(id).checks.at(0).times, 2);
  sql("UPDATE records SET sha256 = zeroblob(40)");  // As decay of the catalogue would leave it.
  EXPECT_EQ(entries().at(id).sha256, "");
  EXPECT_EQ(verify(), Verdicts{});
  EXPECT_EQ(entries().at(id).sha256, sha256_of("1"));
  sql("UPDATE records SET sha256 = x'" + std::string(64, '0') +
      sha256_of(std::string(32, 0)).substr(0, 16) + "'");
  EXPECT_EQ(verify(), (Verdicts{{id, Verdict::corrupt}}));
  EXPECT_TRUE(holds(failures, "the catalogue says 0000"));
}

TEST_F(Fixity, EachLineHasTheSizeAndTheDigestsExpectedAndSeen) {
  for (const std::size_t size : {1, 4096, 100'000}) {
    std::string data = pattern(size);
    const Json before{{"sha1", sha1_of(data)}, {"sha256", sha256_of(data)}};
    const ObjectId id = archive.put(data);
    verify();
    EXPECT_EQ(report().at(1).at("seen"), before);
    archive.cell.corrupt(id, size - 1);
    data.back() ^= 1;
    verify();
    const Json line = report().at(1);
    EXPECT_EQ(line.at("size"), size);
    EXPECT_EQ(line.at("algorithms"), Json::array({"sha1", "sha256"}));
    EXPECT_EQ(line.at("expected"), before);
    EXPECT_EQ(line.at("seen"), (Json{{"sha1", sha1_of(data)}, {"sha256", sha256_of(data)}}));
    bulk::remove_record(archive.client, id);
  }
  EXPECT_TRUE(report().at(0).at("version").get<std::string>().starts_with("1."));
  EXPECT_EQ(report().at(0).at("cells"), Json::array({0}));
}

TEST_F(Fixity, ARollingCheckTakesTheOldestFirstAndSaysWhatIsOverdue) {
  std::vector<ObjectId> ids;
  for (const char letter : std::string{"abcde"})
    ids.push_back(archive.put(std::string(10, letter)));
  verify({.max_bytes = 29});
  EXPECT_EQ(good, (std::set{ids[0], ids[1]}));
  EXPECT_EQ(result.overdue.bytes, 30);
  EXPECT_EQ(report().at(0).at("complete"), false);
  verify({.older_than = 24h, .max_bytes = 1});
  EXPECT_EQ(good, std::set{ids[2]});
  EXPECT_EQ(result.not_due.objects, 2);
  verify({.older_than = 24h, .max_time = 0ms});
  EXPECT_EQ(good, std::set{ids[3]});
  EXPECT_EQ(result.overdue.objects, 1);

  // The later a record was checked, the longer ago it now seems.
  sql("UPDATE checks SET last = last - number * 86400000");
  verify({.older_than = 60h, .max_bytes = 20});
  EXPECT_EQ(good, (std::set{ids[4], ids[3]}));
  EXPECT_EQ(result.overdue.objects, 1);
  EXPECT_EQ(result.not_due.objects, 2);
  EXPECT_ERROR(invalid_argument, "resume", verify({.restart = false, .max_bytes = 1}));
}

TEST_F(Fixity, AFaultStandsWhileALimitKeepsItFromBeingRead) {
  const ObjectId id = archive.put("1");
  archive.cell.corrupt(id);
  verify();
  const ObjectId added = archive.put("2");
  EXPECT_EQ(verify({.max_bytes = 1}), (Verdicts{{id, Verdict::corrupt}}));
  EXPECT_EQ(good, std::set{added});
  archive.cell.corrupt(id);  // Back again.
  EXPECT_EQ(verify({.older_than = 24h}), Verdicts{});
  EXPECT_EQ(good, std::set{id});
}

TEST_F(Fixity, ARollingCheckNoticesTheLossOfWhatItHasNotReadYet) {
  archive.put("1");
  const ObjectId unread = archive.put("2");
  verify({.max_bytes = 1});
  EXPECT_EQ(result.baseline, 0);
  archive.client.remove(unread);
  EXPECT_EQ(verify({.max_bytes = 1}), (Verdicts{{unread, Verdict::missing}}));
  EXPECT_EQ(report().at(0).at("baseline"), 2);
}

TEST_F(Fixity, WhatCouldNotBeCheckedKeepsItsTurnOnce) {
  const ObjectId first = archive.put("1");
  const ObjectId second = archive.put("2");
  archive.cell.inject({.operation = mock::Operation::retrieve, .count = mock::Fault::always});
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(verify({.max_bytes = 1}), (Verdicts{{first, Verdict::not_checked}}));
  }
  archive.cell.clear_faults();
  verify({.max_bytes = 1});
  EXPECT_EQ(good, std::set{second});
}

TEST_F(Fixity, AcceptedFieldsAreNoFaultThoughALimitKeepsThemFromBeingRead) {
  const ObjectId id = archive.put("1");
  verify();
  archive.cell.rewrite_record(id, titled("Other"));
  verify();
  accept(id);
  archive.put("2");
  EXPECT_EQ(verify({.max_bytes = 1}), Verdicts{});
}

TEST_F(Fixity, ADeleteThatFailedDoesNotExcuseALaterLoss) {
  const ObjectId id = archive.put("1");
  const ObjectId unanswered = archive.put("2");
  archive.cell.inject({.operation = mock::Operation::remove, .count = mock::Fault::always});
  EXPECT_ERROR(unavailable, "", bulk::remove_record(archive.client, id));
  std::this_thread::sleep_for(2ms);
  verify();
  EXPECT_ERROR(unavailable, "", bulk::remove_record(archive.client, unanswered));
  archive.cell.clear_faults();
  for (const ObjectId& each : {id, unanswered}) archive.client.remove(each);
  EXPECT_EQ(verify(), (Verdicts{{id, Verdict::missing}}));
}

TEST_F(Fixity, NoDeleteAccountsForARecordThatWasLostBeforeIt) {
  const ObjectId id = archive.put("1");
  verify();
  archive.client.remove(id);
  verify();
  archive.cell.inject({.operation = mock::Operation::remove, .count = mock::Fault::always});
  EXPECT_ERROR(unavailable, "", bulk::remove_record(archive.client, id));
  EXPECT_EQ(verify(), (Verdicts{{id, Verdict::missing}}));
}

TEST_F(Fixity, RecordsThatCannotBeFetchedCountOnceAndASyncFillsThemIn) {
  add_files(archive, 0, 60);
  archive.cell.inject(
      {.operation = mock::Operation::retrieve_metadata, .count = mock::Fault::always});
  EXPECT_EQ(verify({.run = {.jobs = 1}, .older_than = 24h}).size(), 60);
  EXPECT_EQ(result.failed + result.left, 60);
  const bulk::Synced failed =
      bulk::sync_catalogue(archive.client, {.catalogue = directory / "other"});
  EXPECT_EQ(failed.failed + failed.left, 60);
  archive.cell.clear_faults();
  EXPECT_TRUE(sync(archive).whole());
  for (const auto& [id, entry] : entries()) EXPECT_NE(entry.record.find("file.path"), nullptr);
}

TEST_F(Fixity, ADoubtThatCannotBeSettledIsALineOfTheReport) {
  const ObjectId id = archive.put("1");
  archive.put("2");
  verify();
  archive.client.remove(id);
  const auto fail_queries = [&](const bulk::Status& /*status*/) {
    archive.cell.clear_faults();
    archive.cell.inject({.operation = mock::Operation::query, .count = mock::Fault::always});
  };
  EXPECT_EQ(verify({.run = {.on_progress = fail_queries}}), (Verdicts{{id, Verdict::not_checked}}));
  EXPECT_TRUE(holds(failures, "cannot tell why"));
  EXPECT_EQ(report().at(0).at("complete"), false);
}

TEST_F(Fixity, Sha256sumChecksAFetchedTreeByTheList) {
  for (const std::string name : {"plain", "a\\b", "line\nbreak", "-", " blank", "caf\xe9", "d/e"}) {
    write_file(tree / name, name);
  }
  ingest(archive);
  write_file(tree / "plain", "its second version");
  ingest(archive);
  archive.put("no path");
  archive.put("a namesake", {{"file.path", "d/e"}});
  EXPECT_EQ(verify({.sums = directory / "sums"}), Verdicts{});
  EXPECT_EQ(bulk::get_files(archive.client, directory / "copy").done, 9);
  const auto check = [&] {
    return run({"sha256sum", "-c", "--strict", "../sums"}, {.directory = directory / "copy"});
  };
  EXPECT_EQ(check().exit_code, 0) << check().out << check().err;
  EXPECT_EQ(std::ranges::count(read_file(directory / "sums"), '\n'), 9);
  write_file(directory / "copy/plain", "plain");
  EXPECT_EQ(check().exit_code, 1);

  archive.put("1");
  archive.put("2");
  EXPECT_EQ(verify({.sums = directory / "fewer", .max_bytes = 1}).size(), 1);
  EXPECT_TRUE(holds(failures, "leaves out 1 files"));
}

TEST_F(Fixity, ThePageShowsUsersTextAsTextAndNeedsNoOtherFile) {
  archive.cell.corrupt(archive.put("1", {{"file.path", "<script src=x></script>"}}));
  verify({.where = "file.path <> '<img src=y>'", .html = directory / "page"});
  const std::string page = read_file(directory / "page");
  EXPECT_TRUE(holds(page, "faults were found"));
  EXPECT_TRUE(holds(page, "&#60;script src=x"));
  for (const char* outside : {"<script", "<img", "<link", "href", "url("}) {
    EXPECT_FALSE(holds(page, outside));
  }
  EXPECT_ERROR(invalid_argument, "exists", verify({.html = directory / "page"}));
  EXPECT_ERROR(invalid_argument, "two files",
               verify({.html = directory / "x", .sums = directory / "x"}));
}

}  // namespace
}  // namespace st5800::test::fixity_test
