#include "sdk/bulk/export/listing.hpp"

#include "sdk/bulk/bagit/bag_names.hpp"
#include "sdk/bulk/export/objects.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <algorithm>

namespace st5800::bulk {

Listing::Listing(const Client& archive, const Query& query, const ExportOptions& options)
    : archive_{archive},
      query_{query},
      context_{options.run.context},
      inventory_{archive, with_sizes(query), options.until, context_},
      withdrawals_{mapped(options.fields, "file.path")},
      listed_{scratch_database(
          "CREATE TABLE listed (id TEXT PRIMARY KEY, current INTEGER) WITHOUT ROWID")},
      find_{listed_.prepare("SELECT current FROM listed WHERE id = ?")},
      asks_current_{options.query || !options.where.empty()} {}

KnownHive Listing::read(const Journal& journal, const Schema& schema,
                        const std::filesystem::path& bag, Coverage& coverage) {
  const Database& database = journal.database();
  const KnownHive earlier = journal.hive("hive", "SELECT id FROM objects", "");
  HiveMemory& memory = inventory_.hive();
  memory.expect_if_it_may_be(earlier);

  Statement note = listed_.prepare("INSERT OR IGNORE INTO listed VALUES (?, 0)");
  const auto add = [&](const Row& row) { note.with(to_string(row.id())).step(); };
  KnownHive hive = inventory_.read(coverage, add);
  std::string shortfall = withdrawals_.read(archive_, schema, context_);

  bool is_new = true;
  bool met_again = false;
  for (Statement known = database.prepare("SELECT id FROM objects"); !met_again && known.step();) {
    is_new = false;
    met_again = has(ObjectId::parse(known.text(0)));
  }
  // Any object of the bag proves the hive, even one that has moved and lost the samples.
  if (met_again && memory.expect(earlier)) hive = inventory_.read(coverage, add);
  if (!is_new && !met_again && !memory.recognises(earlier) && !explains_loss(database, earlier)) {
    refuse("{} holds objects of another cell, or that are all gone; give a new directory",
           bag.string());
  }

  asks_current_ = asks_current_ && keeps_items(schema);
  if (asks_current_) shortfall = std::max(shortfall, read_current());
  if (coverage.index_complete && !shortfall.empty()) {
    coverage.index_complete = false;
    coverage.shortfall = shortfall;
  }
  whole_ = coverage.index_complete;

  journal.durably([&] {
    Statement insert = database.prepare("INSERT OR IGNORE INTO objects (id) VALUES (?)");
    for (Statement rows = listed_.prepare("SELECT id FROM listed"); rows.step();) {
      insert.with(rows.text(0)).step();
    }
    journal.set("hive", hive);
  });
  return hive;
}

std::string Listing::read_current() {
  // One that came after the list was read is added, since it supersedes one that is listed.
  Statement note = listed_.prepare("INSERT OR REPLACE INTO listed VALUES (?, 1)");
  Results rows =
      archive_.query(query_, {.accept_partial = true, .context = context_, .current = true});
  for (const Row& row : rows) note.with(to_string(row.id())).step();
  return rows.shortfall();
}

/// Whether withdrawals account for a hive that has nothing of the bag. A copy of the hive may have
/// the same withdrawals, so at another address they must cover every object.
bool Listing::explains_loss(const Database& journal, const KnownHive& earlier) const {
  std::uint64_t covered = 0;
  std::uint64_t others = 0;
  for (Statement rows = journal.prepare("SELECT id, record FROM objects"); rows.step();) {
    const AnyRecord record = record_in(rows.text(0), rows.text(1)).record;
    if (!withdrawal_of(record)) ++(withdrawals_.covering(record).empty() ? others : covered);
  }
  const bool same_address = earlier.first_address == inventory_.hive().first_address();
  return same_address ? covered != 0 || others == 0 : covered != 0 && others == 0;
}

bool Listing::has(const ObjectId& id) {
  return find_.with(to_string(id)).step() || withdrawals_.has(id);
}

Standing Listing::standing_of(const BagRecord& entry) {
  const bool listed = find_.with(to_string(entry.record.system.id)).step();
  const bool passed_over = asks_current_ && listed && find_.integer(0) == 0;
  if (whole_ && (listed || !asks_current_)) return {.gone = !listed, .superseded = passed_over};

  // The hive has not told all that bears on it, so what an earlier run found stands.
  if (entry.file.empty()) return {.superseded = passed_over};
  const bool was_marked = BagNames::is_marked(entry.file, place_of(entry.record).origin.id);
  return {.gone = !listed && (whole_ || was_marked),
          .superseded = was_marked && (asks_current_ || !listed)};
}

}  // namespace st5800::bulk
