#include "sdk/bulk/mirror/bookmark.hpp"

#include "sdk/bulk/copy/copier.hpp"

namespace st5800::bulk {
namespace {

constexpr int is_no_exception = -1;

Statement prepare_find(const Database& journal) {
  journal.execute(
      "CREATE TABLE IF NOT EXISTS exceptions ("
      "section INTEGER, original TEXT, kind INTEGER, PRIMARY KEY (section, original)) WITHOUT "
      "ROWID");
  return journal.prepare("SELECT kind FROM exceptions WHERE section = ? AND original = ?");
}

std::string bookmark_setting(const StoreLog& stores) {
  return fmt::format("bookmark {}", stores.section());
}

std::optional<ObjectId> if_settled(const Entry& entry) {
  return entry.indexed && entry.marks != no_fields ? entry.id : std::nullopt;
}

}  // namespace

Bookmark::Bookmark(const Journal& journal, StoreLog& stores, std::string settings)
    : journal_{journal},
      stores_{stores},
      settings_{std::move(settings)},
      find_{prepare_find(journal.database())},
      scratch_{
          scratch_database("CREATE TABLE noted (original TEXT PRIMARY KEY, kind) WITHOUT ROWID")},
      note_{scratch_.prepare("REPLACE INTO noted VALUES (?, ?)")} {
  const std::optional<std::string> kept = journal.setting(bookmark_setting(stores));
  if (!kept) return;
  parse(*kept, [&](const Json& json) {
    if (text(json, "settings") != settings_) return;
    position_ = text(json, "position");
    source_ = read_hive(json.at("source"));
  });
}

std::optional<Bookmark::Exception> Bookmark::exception_for(const ObjectId& original) {
  if (!find_.with(stores_.section(), to_string(original)).step()) return std::nullopt;
  const auto kind = static_cast<Exception>(find_.integer(0));
  find_.reset();
  return kind;
}

void Bookmark::each(Exception kind, const std::function<void(const ObjectId&)>& visit) const {
  Statement rows =
      journal_.database().prepare("SELECT original FROM exceptions WHERE section = ? AND kind = ?");
  for (rows.with(stores_.section(), static_cast<int>(kind)); rows.step();) {
    visit(ObjectId::parse(rows.text(0)));
  }
}

void Bookmark::each_copied(
    const std::function<void(const ObjectId&, const std::optional<ObjectId>&)>& visit) {
  stores_.each([&](std::string_view key, const Entry& entry) {
    const ObjectId original = ObjectId::parse(key);
    if (!exception_for(original)) visit(original, if_settled(entry));
  });
}

std::optional<ObjectId> Bookmark::settled_copy(const ObjectId& original) {
  return if_settled(stores_.find(to_string(original)));
}

void Bookmark::note_done(const ObjectId& original, const std::optional<ObjectId>& copy) {
  const Entry entry = copy ? stores_.find(to_string(original)) : Entry{};
  const Exception kind = entry.indexed ? Exception::open : Exception::failed;
  const bool is_settled = copy && if_settled(entry) == copy;
  note_.with(to_string(original), is_settled ? is_no_exception : static_cast<int>(kind)).step();
}

void Bookmark::note_unlisted(const ObjectId& original, Exception kind) {
  note_.with(to_string(original), static_cast<int>(kind)).step();
}

void Bookmark::move(const std::string& position, const KnownHive& source, const Holdings& looked_at,
                    bool are_all) {
  Statement otherwise = scratch_.prepare("INSERT OR IGNORE INTO noted VALUES (?, ?)");
  looked_at.each([&](const Held& held) {
    otherwise.with(to_string(held.id()), static_cast<int>(Exception::failed)).step();
  });
  if (are_all) {
    stores_.each([&](std::string_view key, const Entry& /*entry*/) {
      otherwise.with(key, static_cast<int>(Exception::gone)).step();
    });
  }

  const Database& database = journal_.database();
  const std::int64_t section = stores_.section();
  Statement put = database.prepare("REPLACE INTO exceptions VALUES (?, ?, ?)");
  Statement strike = database.prepare("DELETE FROM exceptions WHERE section = ? AND original = ?");
  journal_.durably([&] {
    if (are_all) database.prepare("DELETE FROM exceptions WHERE section = ?").with(section).step();
    for (Statement rows = scratch_.prepare("SELECT * FROM noted"); rows.step();) {
      if (rows.integer(1) != is_no_exception) {
        put.with(section, rows.text(0), rows.integer(1)).step();
      } else if (!are_all) {
        strike.with(section, rows.text(0)).step();
      }
    }
    journal_.set(
        bookmark_setting(stores_),
        line({{"settings", settings_}, {"position", position}, {"source", write_hive(source)}}));
  });
}

}  // namespace st5800::bulk
