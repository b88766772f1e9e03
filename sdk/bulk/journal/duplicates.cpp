#include "sdk/bulk/journal/duplicates.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/hive/records.hpp"

namespace st5800::bulk {
namespace {

constexpr const char* fingerprint_table =
    "CREATE TABLE records (fingerprint TEXT, id TEXT, UNIQUE (fingerprint, id))";

std::string content_of(const Record& record) {
  return to_string(record.system.sha1) + fingerprint_of(record.fields);
}

/// Adds to `source` the table `candidates`: the objects of `target` that `stores` does not have,
/// and that are as large as one that is still to be copied.
void list_candidates(const Client& target, const Database& source, const StoreLog& stores,
                     const Run& run) {
  source.execute(
      "CREATE TABLE candidates (id TEXT PRIMARY KEY, size INTEGER);"
      "CREATE TABLE copies (original TEXT, id TEXT)");
  Statement add_candidate = source.prepare("INSERT OR IGNORE INTO candidates VALUES (?, ?)");
  for (const Row& row :
       target.query(with_sizes({}), {.accept_partial = true, .context = run.context()})) {
    add_candidate.with(to_string(row.id()), size_in(row)).step();
  }
  Statement add_copy = source.prepare("INSERT INTO copies VALUES (?, ?)");
  stores.each_record(
      [&](std::string_view original, std::string_view id) { add_copy.with(original, id).step(); });
  source.execute(
      "DELETE FROM candidates WHERE id IN (SELECT id FROM copies) OR size NOT IN "
      "(SELECT size FROM objects WHERE id NOT IN (SELECT original FROM copies))");
}

}  // namespace

Duplicates::Duplicates()
    : database_{scratch_database(fingerprint_table)},
      add_{database_.prepare("INSERT INTO records VALUES (?, ?)")},
      take_{database_.prepare("DELETE FROM records WHERE rowid = "
                              "(SELECT rowid FROM records WHERE fingerprint = ?) RETURNING id")} {}

void Duplicates::survey(const Client& target, const Database& source, const StoreLog& stores,
                        Run& run) {
  list_candidates(target, source, stores, run);
  run.begin("reading the target", count(source, "SELECT count(*) FROM candidates"), 0);
  Statement candidates = source.prepare("SELECT id FROM candidates");
  while (!run.stopped() && candidates.step()) {
    const ObjectId id = ObjectId::parse(candidates.text(0));
    const auto work = [this, target, id, context = run.context()](const Progress&) -> Run::Finish {
      return [this, id, record = find_record(target, id, context)] {
        if (record) add_.with(content_of(*record), to_string(id)).step();
      };
    };
    run.submit({.work = work});
  }
  run.wait();
}

std::optional<ObjectId> Duplicates::take(const Record& record) {
  if (!take_.with(content_of(record)).step()) return std::nullopt;
  const ObjectId id = ObjectId::parse(take_.text(0));
  take_.reset();
  return id;
}

}  // namespace st5800::bulk
