#include "sdk/bulk/catalogue/catalogue.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/run/run.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <array>

namespace st5800::bulk {
namespace {

constexpr std::size_t most_waiting_writes = 4000;
constexpr std::chrono::seconds longest_wait_to_write{1};
// A run trains the first dictionary as soon as it has plenty to go by, or else at its end.
constexpr std::int64_t plenty_of_entries = 2000;
constexpr std::int64_t enough_entries = 100;

Bytes bytes_or(const std::optional<ObjectId>& id, Bytes otherwise) {
  return id ? Bytes{id->bytes().begin(), id->bytes().end()} : std::move(otherwise);
}

/// A SHA-256 is kept with a digest of its own. One that has decayed counts as unknown, or it would
/// make sound data corrupt.
Bytes sealed_sha256(std::span<const std::uint8_t> digest) {
  Bytes sealed = short_digest(detail::as_chars(digest));
  sealed.insert(sealed.begin(), digest.begin(), digest.end());
  return sealed;
}

std::string sha256_in(std::span<const std::uint8_t> sealed) {
  const auto digest = sealed.first(std::min<std::size_t>(sealed.size(), 32));
  return !sealed.empty() && std::ranges::equal(sealed, sealed_sha256(digest))
             ? detail::to_hex(digest)
             : "";
}

std::vector<Catalogued> read_page(const CatalogueFile::Rows& rows) {
  std::vector<Catalogued> page;
  while (rows->step()) {
    const auto text = [&](int column) { return std::string{rows->text(column)}; };
    page.push_back({rows->integer(0), id_in(*rows, 1), static_cast<std::uint64_t>(rows->integer(2)),
                    std::nullopt, time_in(*rows, 4), sha256_in(rows->blob(5)), text(6)});
    Catalogued& known = page.back();
    if (!rows->is_null(3)) known.fate = static_cast<Fate>(rows->integer(3));
    if (rows->is_null(7)) continue;
    known.last_check = {static_cast<Verdict>(rows->integer(7)),
                        time_in(*rows, 8),
                        rows->integer(9),
                        text(10),
                        text(11),
                        text(12),
                        rows->integer(13)};
  }
  return page;
}

}  // namespace

std::string_view to_string(Fate fate) {
  constexpr std::array<std::string_view, 5> names{"lost", "accepted", "removed", "withdrawn",
                                                  "moved"};
  return names.at(static_cast<std::size_t>(fate));
}

std::optional<Catalogued> Catalogue::find(const ObjectId& id) const {
  std::vector<Catalogued> page =
      read_page(file_.select("SELECT * FROM catalogued WHERE id = ?", id.bytes()));
  return page.empty() ? std::nullopt : std::optional{std::move(page.front())};
}

void Catalogue::each(const IdRange& range,
                     const std::function<void(const Catalogued&)>& visit) const {
  for (std::optional<ObjectId> after = range.after;;) {
    const std::vector<Catalogued> page = read_page(
        file_.select("SELECT * FROM catalogued WHERE id > ? AND id <= ? ORDER BY id LIMIT 1000",
                     bytes_or(after, {}), bytes_or(range.through, {0xff})));
    if (page.empty()) return;
    for (const Catalogued& known : page) visit(known);
    after = page.back().id;
  }
}

void Catalogue::each_lost(const std::function<void(const Catalogued&)>& visit) const {
  for (std::int64_t after = 0;;) {
    const std::vector<Catalogued> page = read_page(file_.select(
        "SELECT * FROM catalogued WHERE fate = ? AND number > ? ORDER BY number LIMIT 1000",
        static_cast<int>(Fate::lost), after));
    if (page.empty()) return;
    for (const Catalogued& known : page) visit(known);
    after = page.back().number;
  }
}

std::optional<AnyRecord> Catalogue::record_of(const Catalogued& known) const try {
  return entries_.read(known.number);
} catch (const Error& error) {
  if (error.code() != ErrorCode::integrity) throw;
  return std::nullopt;
}

/// False if the record is known.
bool Catalogue::insert(const AnyRecord& record, std::int64_t time) const {
  const SystemRecord& system = record.system;
  if (file_.change(
          "INSERT OR IGNORE INTO records (id, size, created, appeared) VALUES (?, ?, ?, ?)",
          system.id.bytes(), system.size, to_column(system.created), time) == 0) {
    return false;
  }
  const std::int64_t number = sqlite3_last_insert_rowid(file_.database().handle());
  entries_.write(number, record);
  file_.change("INSERT INTO changes (record, time) VALUES (?, ?)", number, time);
  return true;
}

void Catalogue::enter(const AnyRecord& record) {
  later([this, record, time = to_column(now())] {
    file_.change("DELETE FROM unread WHERE id = ?", record.system.id.bytes());
    if (insert(record, time)) return;
    const Catalogued known = find(record.system.id).value();
    if (const auto entry = record_of(known); entry && is_placeholder(*entry))
      entries_.write(known.number, record);
    if (!known.fate) return;
    file_.change("UPDATE records SET went = NULL, fate = NULL, successor = NULL WHERE number = ?",
                 known.number);
    file_.change("INSERT INTO changes (record, time) VALUES (?, ?)", known.number, time);
  });
}

void Catalogue::enter_placeholder(const SystemRecord& record) {
  leave_unread(record.id);
  later([this, record, time = to_column(now())] {
    insert({{record}, Unreadable{.fault = "it could not be fetched"}}, time);
  });
}

void Catalogue::leave_unread(const ObjectId& id) {
  later([this, id] { file_.change("INSERT OR IGNORE INTO unread VALUES (?)", id.bytes()); });
}

void Catalogue::rewrite(const Catalogued& known, const AnyRecord& record) {
  later([this, number = known.number, record] { entries_.write(number, record); });
}

void Catalogue::close(const ObjectId& id, Fate fate, std::optional<ObjectId> successor) {
  later([this, id, fate = static_cast<int>(fate), successor, time = to_column(now())] {
    file_.change("DELETE FROM unread WHERE id = ?", id.bytes());
    file_.change(
        "INSERT INTO changes (record, time, fate) SELECT number, ?1, ?2 FROM records "
        "WHERE id = ?3 AND (fate IS NULL OR (fate = ?4 AND ?2 <> ?4))",
        time, fate, id.bytes(), static_cast<int>(Fate::lost));
    file_.change(
        "UPDATE records SET went = coalesce(went, ?), fate = ?, successor = nullif(?, x'') "
        "WHERE id = ? AND (fate IS NULL OR fate = ?)",
        time, fate, bytes_or(successor, {}), id.bytes(), static_cast<int>(Fate::lost));
  });
}

void Catalogue::set_sha256(const ObjectId& id, const std::string& sha256) {
  if (sha256.empty()) return;
  later([this, id, digest = detail::from_hex(sha256).value()] {
    const std::optional<Catalogued> known = find(id);
    if (!known || !known->sha256.empty()) return;
    file_.change("UPDATE records SET sha256 = ? WHERE number = ?", sealed_sha256(digest),
                 known->number);
  });
}

void Catalogue::add_check(const ObjectId& id, Fixity check) {
  later([this, id, check = std::move(check)] {
    const std::int64_t record = file_.number("SELECT number FROM records WHERE id = ?", id.bytes());
    if (record == 0) return;
    const int verdict = static_cast<int>(check.verdict);
    std::int64_t row = file_.number(
        "SELECT last_check FROM records JOIN checks ON checks.number = last_check "
        "WHERE records.number = ? AND verdict = ?",
        record, verdict);
    if (row == 0) {
      file_.change("INSERT INTO checks (record, verdict, first, times) VALUES (?, ?, ?, 0)", record,
                   verdict, to_column(check.time));
      row = sqlite3_last_insert_rowid(file_.database().handle());
    }
    file_.change(
        "UPDATE checks SET last = ?, times = times + 1, run = ?, detail = ?, sums = ?, variant = ? "
        "WHERE number = ?",
        to_column(check.time), check.run, check.detail, check.sums, check.variant, row);
    file_.change("UPDATE records SET last_check = ? WHERE number = ?", row, record);
  });
}

void Catalogue::set(std::string name, std::string value) {
  later([this, name = std::move(name), value = std::move(value)] { file_.set(name, value); });
}

void Catalogue::later(std::function<void()> write) {
  waiting_.push_back(std::move(write));
  if (waiting_.size() < most_waiting_writes &&
      std::chrono::steady_clock::now() < flushed_at_ + longest_wait_to_write) {
    return;
  }
  flush();
  train_first_dictionary(plenty_of_entries);
}

void Catalogue::flush() {
  if (waiting_.empty()) return;
  file_.at_once([&] {
    for (const auto& write : std::exchange(waiting_, {})) write();
  });
  flushed_at_ = std::chrono::steady_clock::now();
}

void Catalogue::finish() {
  flush();
  train_first_dictionary(enough_entries);
}

void Catalogue::train_first_dictionary(std::int64_t least_entries) {
  if (has_trained_ || entries_.size() < least_entries || entries_.has_dictionary()) return;
  has_trained_ = true;
  if (entries_.train()) entries_.recompress([](const Entries::Visit& /*entry*/) {});
}

}  // namespace st5800::bulk
