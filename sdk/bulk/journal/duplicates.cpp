#include "sdk/bulk/journal/duplicates.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/hive/records.hpp"

namespace st5800::bulk {
namespace {

// `candidates` are the target's objects that the journal lacks, and that are as large as one that
// is still to be copied.
constexpr const char* duplicate_tables = R"(
  CREATE TABLE copies (original TEXT, id TEXT);
  CREATE TABLE candidates (id TEXT PRIMARY KEY, size INTEGER);
  CREATE TABLE contents (content TEXT, id TEXT, UNIQUE (content, id)))";

std::string content_of(const Record& record) {
  return to_string(record.system.sha1) + fingerprint_of(record.fields);
}

}  // namespace

Duplicates::Duplicates(const Client& target, const Database& source, const StoreLog& stores,
                       Run& run)
    : source_{source} {
  source.execute(duplicate_tables);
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

  Statement add = source.prepare("INSERT INTO contents VALUES (?, ?)");
  run.begin("reading the target", count(source, "SELECT count(*) FROM candidates"), 0);
  Statement candidates = source.prepare("SELECT id FROM candidates");
  while (!run.stopped() && candidates.step()) {
    const ObjectId id = ObjectId::parse(candidates.text(0));
    const auto work = [&add, target, id, context = run.context()](const Progress&) -> Run::Finish {
      return [&add, id, record = find_record(target, id, context)] {
        if (record) add.with(content_of(*record), to_string(id)).step();
      };
    };
    run.submit({.work = work});
  }
  run.wait();
}

std::optional<ObjectId> Duplicates::take(const Record& record) {
  Statement take = source_.prepare(
      "DELETE FROM contents WHERE rowid = (SELECT rowid FROM contents WHERE content = ?) "
      "RETURNING id");
  if (!take.with(content_of(record)).step()) return std::nullopt;
  return ObjectId::parse(take.text(0));
}

}  // namespace st5800::bulk
