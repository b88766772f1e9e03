#include "sdk/bulk/verify/pairing.hpp"

#include <fmt/format.h>

namespace st5800::bulk {
namespace {

// An object's keys go once it is paired, so no search passes over it again. Both sides are taken
// newest first, so that versions that are alike pair up in their order.
constexpr const char* pairing_tables = R"(
  CREATE TABLE sides (
    name TEXT, path TEXT, sums TEXT, record TEXT, is_file INTEGER, last INTEGER, age TEXT,
    paired INTEGER DEFAULT 0);
  CREATE TABLE keys (
    key TEXT, age TEXT, side INTEGER, PRIMARY KEY (key, age, side)) WITHOUT ROWID;
  CREATE INDEX keys_of_sides ON keys (side))";

constexpr std::string_view newest_with_key = R"(
  SELECT name, path, sums, record, side FROM keys CROSS JOIN sides ON sides.rowid = side
  WHERE key >= ?1 AND key < ?1 || '~' ORDER BY key DESC, keys.age DESC)";

Side read_side(const Statement& row) {
  Side side{std::string{row.text(0)}, std::string{row.text(1)}, std::string{row.text(2)}};
  if (!row.text(3).empty()) side.record = parse_record(row.text(3)).record;
  return side;
}

std::string record_json(const Side& side) {
  return side.record ? to_json(BagRecord{*side.record}) : "";
}

/// Text that sorts older versions first.
std::string age_of(const Side& side) {
  if (!side.record) return "";
  const auto [origin, item, version, data_time] = place_of(*side.record);
  const auto unsigned_form = [](std::int64_t number) {
    return static_cast<std::uint64_t>(number) ^ (std::uint64_t{1} << 63);
  };
  return fmt::format("{:016x}{:016x}{:016x}", unsigned_form(data_time.time_since_epoch().count()),
                     unsigned_form(version),
                     unsigned_form(origin.time.time_since_epoch().count())) +
         to_string(origin.id);
}

/// It is short, and of one length, so that none begins with another.
std::string pairing_key(Pairing::By by, std::string_view text) {
  return fingerprint(fmt::format("{} {}", static_cast<int>(by), text)).substr(0, 32);
}

}  // namespace

Pairing::Pairing(const FieldMatcher& fields, const Algorithms& algorithms)
    : fields_{fields},
      first_algorithm_{*algorithms.begin()},
      database_{scratch_database(pairing_tables)},
      add_{database_.prepare("INSERT INTO sides VALUES (?, ?, ?, ?, ?, ?, ?, 0)")},
      add_key_{database_.prepare("INSERT INTO keys VALUES (?, ?, ?)")},
      find_{database_.prepare(newest_with_key)},
      remove_keys_{database_.prepare("DELETE FROM keys WHERE side = ?")},
      mark_{database_.prepare("UPDATE sides SET paired = 1 WHERE rowid = ?")} {}

void Pairing::add_object(const Side& object) {
  const std::string age = age_of(object);
  add_.with(object.name, object.path, object.sums, record_json(object), false, false, age).step();
  const std::int64_t side = sqlite3_last_insert_rowid(database_.handle());
  for (const std::string& key : keys_of_object(object)) add_key_.with(key, age, side).step();
}

void Pairing::add_file(const Side& file, bool comes_last) {
  add_.with(file.name, file.path, file.sums, record_json(file), true, comes_last, age_of(file))
      .step();
}

std::string Pairing::content_of(const Record& record) const {
  return essence_of(record.system.sha1, fields_.without_mtime(record.fields));
}

std::vector<std::string> Pairing::keys_of_object(const Side& object) const {
  std::vector keys{pairing_key(By::id, object.name)};
  if (!object.record) return keys;
  const AnyRecord& record = *object.record;
  keys.push_back(pairing_key(By::origin, to_string(place_of(record).origin.id)));
  if (withdrawal_of(record)) return keys;  // It is no copy of an empty file.
  keys.push_back(pairing_key(By::fields, essence_of(record)));
  keys.push_back(pairing_key(By::fields_but_mtime, content_of(record)));
  if (!object.sums.empty()) keys.push_back(pairing_key(By::path, object.path) + object.sums);
  keys.push_back(pairing_key(By::data, to_string(record.system.sha1)) +
                 (record.unreadable ? "unreadable" : ""));
  return keys;
}

/// A key of an object matches if it begins with one of these.
std::vector<std::string> Pairing::keys_of_file(const Side& file, By by) const {
  if (by == By::path) {
    if (file.sums.empty()) return {};
    // Objects with one path are told apart by their first digest, where the file has that one.
    const std::string path = pairing_key(by, file.path);
    const Sums sums = unpack(file.sums);
    if (!sums.contains(first_algorithm_)) return {path};
    return {path + pack({*sums.begin()})};
  }
  if (!file.record) return {};
  const AnyRecord& record = *file.record;
  if (by == By::id) return {pairing_key(by, to_string(record.system.id))};
  if (by == By::origin) return {pairing_key(by, to_string(place_of(record).origin.id))};
  if (by == By::data) {
    return {pairing_key(by, to_string(record.system.sha1)) +
            (record.unreadable ? "" : "unreadable")};
  }
  std::vector<std::string> keys;
  for (Metadata& form : fields_.forms_of(record.fields)) {
    if (by == By::fields_but_mtime) form = fields_.without_mtime(std::move(form));
    keys.push_back(pairing_key(by, essence_of(record.system.sha1, form)));
  }
  return keys;
}

std::optional<Side> Pairing::take_object(const Side& file, By by) {
  for (const std::string& key : keys_of_file(file, by)) {
    for (find_.with(key); find_.step();) {
      if (by == By::path && !agree(unpack(find_.text(2)), unpack(file.sums))) continue;
      Side object = read_side(find_);
      const std::int64_t side = find_.integer(4);
      find_.reset();
      remove_keys_.with(side).step();
      mark_.with(side).step();
      return object;
    }
  }
  return std::nullopt;
}

void Pairing::pair(const std::function<void(const Side&, const Side&, By)>& visit) {
  Statement files = database_.prepare(
      "SELECT name, path, sums, record, rowid FROM sides WHERE is_file AND NOT paired "
      "ORDER BY last, age DESC, name");
  for (const By by : {By::id, By::origin, By::fields, By::fields_but_mtime, By::path, By::data}) {
    for (files.with(); files.step();) {
      const Side file = read_side(files);
      const std::optional<Side> object = take_object(file, by);
      if (!object) continue;
      mark_.with(files.integer(4)).step();
      visit(file, *object, by);
    }
  }
}

void Pairing::each_lone_file(const std::function<void(const Side&)>& visit) const {
  // An age ends with the origin, and two files with one origin are one record.
  Statement rows = database_.prepare(
      "SELECT * FROM sides WHERE is_file AND NOT paired AND substr(age, 33) NOT IN "
      "(SELECT substr(age, 33) FROM sides WHERE is_file AND paired AND age <> '')");
  while (rows.step()) visit(read_side(rows));
}

void Pairing::each_lone_object(const std::function<void(const Side&)>& visit) const {
  Statement rows = database_.prepare("SELECT * FROM sides WHERE NOT is_file AND NOT paired");
  while (rows.step()) visit(read_side(rows));
}

}  // namespace st5800::bulk
