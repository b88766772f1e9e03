#include "sdk/bulk/export/naming.hpp"

#include "sdk/bulk/bagit/bag_names.hpp"
#include "sdk/bulk/run/errors.hpp"

namespace st5800::bulk {
namespace {

constexpr const char* naming_tables = R"(
  CREATE TABLE claims (
    id TEXT, path TEXT, origin TEXT, origin_time INTEGER, item TEXT, version INTEGER,
    data_time INTEGER, gone INTEGER, superseded INTEGER);
  CREATE TABLE paths (path TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE names (id TEXT PRIMARY KEY, file TEXT, older INTEGER) WITHOUT ROWID;
  CREATE INDEX files ON names (file);
  CREATE TABLE avoided (file TEXT))";

// The two orders are those of Place::is_before() and Held::ranks_below().
constexpr std::string_view best_claim_first = R"(
  SELECT id, path, origin, superseded OR 1 < rank() OVER (
    PARTITION BY item ORDER BY gone, version DESC, origin_time DESC, origin DESC) AS old
  FROM claims ORDER BY old, gone, data_time DESC, origin_time DESC, origin DESC, id)";

}  // namespace

Naming::Naming()
    : database_{scratch_database(naming_tables)},
      add_{database_.prepare("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")},
      find_{database_.prepare("SELECT file, older FROM names WHERE id = ?")},
      find_below_{database_.prepare(
          "SELECT 1 FROM names WHERE file > ?1 || '/' AND file < ?1 || '0' LIMIT 1")} {}

void Naming::add(const BagRecord& entry, Standing standing) {
  const auto [origin, item, version, data_time] = place_of(entry.record);
  add_.with(to_string(entry.record.system.id), entry.path, to_string(origin.id),
            to_column(origin.time), to_string(item), version, to_column(data_time), standing.gone,
            standing.superseded)
      .step();
}

void Naming::avoid(std::string_view file) {
  database_.prepare("INSERT INTO avoided VALUES (?)").with(file).step();
}

void Naming::decide(const NameRules& rules, const Context& context) {
  find_.reset();
  database_.execute("DELETE FROM paths; DELETE FROM names");
  BagNames names{rules};
  for (Statement avoided = database_.prepare("SELECT file FROM avoided"); avoided.step();) {
    names.reserve(std::string{avoided.text(0)});
  }
  Statement take_path = database_.prepare("INSERT OR IGNORE INTO paths VALUES (?)");
  Statement insert = database_.prepare("INSERT INTO names VALUES (?, ?, ?)");
  for (Statement claims = database_.prepare(best_claim_first); claims.step();) {
    throw_if_ended(context);
    const bool is_old = claims.integer(3) != 0;
    take_path.with(claims.text(1)).step();
    const bool is_older = is_old || sqlite3_changes(database_.handle()) == 0;
    const std::string file = names.choose(claims.text(1), ObjectId::parse(claims.text(0)),
                                          ObjectId::parse(claims.text(2)), is_older);
    insert.with(claims.text(0), file, is_older).step();
  }
}

std::optional<Naming::Name> Naming::of(std::string_view id) {
  if (!find_.with(id).step()) return std::nullopt;
  return Name{std::string{find_.text(0)}, find_.integer(1) != 0};
}

bool Naming::uses_directory(std::string_view name) { return find_below_.with(name).step(); }

}  // namespace st5800::bulk
