#include "sdk/bulk/items/holdings.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/support/text/bytes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace st5800::bulk {
namespace {

constexpr const char* holdings_tables = R"(
  CREATE TABLE records (
    id TEXT, size INTEGER, sha1 TEXT, created INTEGER, origin_time INTEGER, origin TEXT, item TEXT,
    version INTEGER, data_time INTEGER, path TEXT, sha256 TEXT, store_id TEXT, withdrawal INTEGER,
    UNIQUE (id));
  CREATE TABLE removed (word TEXT, withdrawal TEXT, PRIMARY KEY (word, withdrawal)) WITHOUT ROWID;
  CREATE INDEX removed_by ON removed (withdrawal))";

// Made for the first lookup, which is far quicker than keeping them up while a hive is listed.
constexpr const char* holdings_indexes = R"(
  CREATE INDEX items ON records (item);
  CREATE INDEX paths ON records (path, sha1);
  CREATE INDEX origins ON records (origin);
  CREATE INDEX store_ids ON records (store_id))";

Held read_held(const Statement& row) {
  const auto id = [&](int column) { return ObjectId::parse(row.text(column)); };
  return {.system = {id(0), static_cast<std::uint64_t>(row.integer(1)), parse_sha1(row.text(2)),
                     time_in(row, 3)},
          .place = {{time_in(row, 4), id(5)}, id(6), row.integer(7), time_in(row, 8)},
          .path = std::string{row.text(9)},
          .sha256 = std::string{row.text(10)},
          .store_id = std::string{row.text(11)},
          .is_withdrawal = row.integer(12) != 0};
}

/// In hex, if the field has `size` bytes, be it binary or text.
std::string digest_in(const Record& record, std::string_view name, std::size_t size) {
  const Value* const value = record.find(name);
  const auto bytes = detail::from_hex(value != nullptr ? to_string(*value) : "");
  return bytes && bytes->size() == size ? detail::to_hex(*bytes) : "";
}

bool fits(const Field& field, const std::string& text) {
  try {
    field.fit(text);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool can_select(const Schema& schema, std::string_view name) {
  const Field* const field = schema.find(name);
  return field != nullptr && field->queryable;
}

}  // namespace

bool Held::ranks_below(const Held& other) const {
  if (place.item == other.place.item) return place.is_before(other.place);
  return std::tie(place.data_time, place.origin) <
         std::tie(other.place.data_time, other.place.origin);
}

Holdings::Holdings(std::string path_field, std::string sha256_field)
    : path_field_{std::move(path_field)},
      sha256_field_{std::move(sha256_field)},
      database_{scratch_database(holdings_tables)},
      add_{
          database_.prepare("REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")},
      add_removed_{database_.prepare("REPLACE INTO removed VALUES (?, ?)")} {}

Query Holdings::with_columns(const Query& query, const Schema& schema) const {
  std::vector<std::string> names;
  for (const std::string_view name :
       {fields::object_size, fields::object_hash, std::string_view{path_field_},
        std::string_view{sha256_field_}, fields::store_id, fields::withdrawn, fields::removed}) {
    if (can_select(schema, name)) names.emplace_back(name);
  }
  return with_places(query, schema).select(names);
}

void Holdings::add(const Row& row, const Query& query) {
  Record record{system_record_in(row)};
  for (std::size_t i = 0; i < row.values().size(); ++i) {
    if (const auto& value = row.values()[i]) record.fields.emplace(query.columns()[i], *value);
  }
  add(record);
}

Held Holdings::add(const Record& record) {
  const std::optional<Withdrawal> withdrawal = withdrawal_of(record);
  Held held{.system = record.system,
            .place = place_of(record),
            .path = path_in(record.fields),
            .sha256 = digest_in(record, sha256_field_, 32),
            .store_id = digest_in(record, fields::store_id, StoreId{}.size()),
            .is_withdrawal = withdrawal.has_value()};
  add(held);
  if (!withdrawal) return held;
  const std::string id = to_string(held.id());
  const std::lock_guard lock{mutex_};
  for (const ObjectId& each : withdrawal->ids) add_removed_.with(to_string(each), id).step();
  for (const Sha1& each : withdrawal->digests) add_removed_.with(to_string(each), id).step();
  return held;
}

void Holdings::add(const Held& record) {
  const auto& [id, size, sha1, created] = record.system;
  const auto& [origin, item, version, data_time] = record.place;
  const std::lock_guard lock{mutex_};
  add_.with(to_string(id), size, to_string(sha1), to_column(created), to_column(origin.time),
            to_string(origin.id), to_string(item), version, to_column(data_time), record.path,
            record.sha256, record.store_id, record.is_withdrawal)
      .step();
}

std::string Holdings::read(const Client& client, const Query& query, const Context& context) {
  Results rows = client.query(query, {.accept_partial = true, .context = context});
  for (const Row& row : rows) add(row, query);
  const std::lock_guard lock{mutex_};
  integrity_time_ = std::min(integrity_time_, rows.integrity_time().value_or(Timestamp::max()));
  return rows.shortfall();
}

bool Holdings::is_vouched_until(Timestamp time) const {
  const std::lock_guard lock{mutex_};
  return integrity_time_ >= time;
}

std::string Holdings::read(const Client& client, const Schema& schema, const Context& context) {
  return read(client, with_columns({}, schema), context);
}

std::string Holdings::read(const Client& client, const Schema& schema,
                           const std::vector<std::string>& paths, const Context& context) {
  if (paths.size() > most_paths || !knows_paths(schema)) return read(client, schema, context);
  Condition wanted = at_paths(schema, paths);
  if (keeps_items(schema)) wanted = wanted || field(fields::withdrawn).is_not_null();
  const Query by_path = with_columns(wanted, schema);
  if (client.budget(by_path, context).requests == 0) return read(client, schema, context);
  std::string shortfall = read(client, by_path, context);

  // An item's other versions may have other paths.
  std::set<ObjectId> items;
  each([&](const Held& held) {
    if (!held.is_withdrawal) items.insert(held.place.item);
  });
  const std::string more = read_items(client, schema, items, context);
  return shortfall.empty() ? more : shortfall;
}

std::string Holdings::read_items(const Client& client, const Schema& schema,
                                 const std::set<ObjectId>& items, const Context& context) {
  if (items.empty() || !keeps_items(schema)) return "";
  std::set<ObjectId> lacking_first = items;
  std::erase_if(lacking_first, [&](const ObjectId& name) { return !with_origin(name).empty(); });
  return read_where(client, schema, linked_to(items) || originating_in(lacking_first), context);
}

std::string Holdings::read_where(const Client& client, const Schema& schema,
                                 const Condition& condition, const Context& context) {
  return read(client, with_columns(condition, schema), context);
}

Condition Holdings::at_paths(const Schema& schema, std::vector<std::string> paths) const {
  std::erase_if(paths,
                [&](const std::string& path) { return !fits(schema.at(path_field_), path); });
  return field(path_field_).in(paths);
}

bool Holdings::knows_paths(const Schema& schema) const {
  return can_select(schema, path_field_) && is_text(schema.at(path_field_).type);
}

std::string Holdings::path_in(const Metadata& fields) const {
  const auto found = fields.find(path_field_);
  std::string path = found != fields.end() ? to_string(found->second) : "";
  path.erase(path.find_last_not_of(' ') + 1);
  return path;
}

std::vector<Held> Holdings::select(std::string_view condition, std::string_view value,
                                   std::optional<std::string_view> second) const {
  const std::lock_guard lock{mutex_};
  if (selects_.empty()) database_.execute(holdings_indexes);
  if (!selects_.contains(condition)) {
    const std::string_view order = condition.find("ORDER BY") == std::string_view::npos
                                       ? "ORDER BY data_time, version, origin_time, origin, created"
                                       : "";
    selects_.emplace(condition, database_.prepare(fmt::format("SELECT * FROM records WHERE {} {}",
                                                              condition, order)));
  }
  std::vector<Held> found;
  Statement& rows = selects_.at(condition).with(value);
  if (second) rows.bind(2, *second);
  while (rows.step()) found.push_back(read_held(rows));
  return found;
}

std::uint64_t Holdings::size() const {
  const std::lock_guard lock{mutex_};
  return count(database_, "SELECT count(*) FROM records");
}

std::uint64_t Holdings::count_withdrawals() const {
  const std::lock_guard lock{mutex_};
  return count(database_, "SELECT count(*) FROM records WHERE withdrawal");
}

std::optional<Held> Holdings::get(const ObjectId& id) const {
  std::vector<Held> found = select("id = ?", to_string(id));
  return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

HeldItem Holdings::item(const ObjectId& name) const {
  HeldItem item;
  for (Held& held :
       select("item = ? ORDER BY version, origin_time, origin, created", to_string(name))) {
    (held.is_withdrawal ? item.withdrawals : item.versions).push_back(std::move(held));
  }
  return item;
}

std::vector<Held> Holdings::at_path(const std::string& path) const {
  return path.empty() ? std::vector<Held>{} : select("path = ?", path);
}

std::vector<Held> Holdings::with_data(const Sha1& data, const std::string& path) const {
  return select("path = ? AND sha1 = ? AND NOT withdrawal", path, to_string(data));
}

std::vector<Held> Holdings::with_origin(const ObjectId& origin) const {
  return select("origin = ?", to_string(origin));
}

std::vector<Held> Holdings::with_store_id(const StoreId& id) const {
  return select("store_id = ?", detail::to_hex(id));
}

std::vector<Held> Holdings::withdrawals_of(const ObjectId& id) const {
  return select("id IN (SELECT withdrawal FROM removed WHERE word = ?)", to_string(id));
}

std::vector<Held> Holdings::withdrawals_of(const Sha1& digest) const {
  return select("id IN (SELECT withdrawal FROM removed WHERE word = ?)", to_string(digest));
}

Withdrawal Holdings::withdrawal(const Held& record) const {
  Withdrawal withdrawal{.id = record.id(), .item = record.place.item};
  const std::lock_guard lock{mutex_};
  Statement words = database_.prepare("SELECT word FROM removed WHERE withdrawal = ?");
  for (words.with(to_string(record.id())); words.step();) {
    if (words.text(0).size() == 2 * ObjectId::size) {
      withdrawal.ids.insert(ObjectId::parse(words.text(0)));
    } else {
      withdrawal.digests.insert(parse_sha1(words.text(0)));
    }
  }
  return withdrawal;
}

void Holdings::each(const std::function<void(const Held&)>& visit) const {
  for (std::string after;;) {
    const std::vector<Held> some = select("id > ? ORDER BY id LIMIT 256", after);
    if (some.empty()) return;
    for (const Held& held : some) visit(held);
    after = to_string(some.back().id());
  }
}

}  // namespace st5800::bulk
