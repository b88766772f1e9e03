#include "sdk/bulk/journal/duplicates.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/run/inventory.hpp"
#include "sdk/bulk/run/objects.hpp"

namespace st5800::bulk {
namespace {

constexpr const char* likeness_table =
    "CREATE TABLE records (likeness TEXT, id TEXT, UNIQUE (likeness, id))";

std::string likeness_of(const Record& record) {
  return to_string(record.system.sha1) + fingerprint_of(record.fields);
}

/// Adds to `source` the table `strangers`: the objects of `target` that `ledger` does not have, and
/// that are as large as one that is still to be copied.
void list_strangers(const Client& target, const Database& source, const Ledger& ledger,
                    const Run& run) {
  source.execute(
      "CREATE TABLE strangers (id TEXT PRIMARY KEY, size INTEGER);"
      "CREATE TABLE copies (original TEXT, id TEXT)");
  Statement add_stranger = source.prepare("INSERT OR IGNORE INTO strangers VALUES (?, ?)");
  for (const Row& row :
       target.query(sized_objects(""), {.accept_partial = true, .context = run.context()})) {
    add_stranger.with(to_string(row.id()), size_in(row)).step();
  }
  Statement add_copy = source.prepare("INSERT INTO copies VALUES (?, ?)");
  ledger.each_record(
      [&](std::string_view original, std::string_view id) { add_copy.with(original, id).step(); });
  source.execute(
      "DELETE FROM strangers WHERE id IN (SELECT id FROM copies) OR size NOT IN "
      "(SELECT size FROM objects WHERE id NOT IN (SELECT original FROM copies))");
}

}  // namespace

LookAlikes::LookAlikes()
    : database_{scratch_database(likeness_table)},
      add_{database_.prepare("INSERT INTO records VALUES (?, ?)")},
      take_{database_.prepare("DELETE FROM records WHERE rowid = "
                              "(SELECT rowid FROM records WHERE likeness = ?) RETURNING id")} {}

void LookAlikes::survey(const Client& target, const Database& source, const Ledger& ledger,
                        Run& run) {
  list_strangers(target, source, ledger, run);
  run.begin("reading the target", count(source, "SELECT count(*) FROM strangers"), 0);
  Statement strangers = source.prepare("SELECT id FROM strangers");
  while (!run.stopped() && strangers.step()) {
    const ObjectId id = ObjectId::parse(strangers.text(0));
    const auto work = [this, target, id, context = run.context()](const Progress&) -> Run::Finish {
      return [this, id, record = find_record(target, id, context)] {
        if (record) add_.with(likeness_of(*record), to_string(id)).step();
      };
    };
    run.submit({.work = work});
  }
  run.wait();
}

std::optional<ObjectId> LookAlikes::take(const Record& record) {
  if (!take_.with(likeness_of(record)).step()) return std::nullopt;
  const ObjectId id = ObjectId::parse(take_.text(0));
  take_.reset();
  return id;
}

}  // namespace st5800::bulk
