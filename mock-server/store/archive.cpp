#include "mock-server/store/archive.hpp"

#include "mock-server/store/ids.hpp"
#include "mock-server/store/shared_database.hpp"
#include "sdk/support/bytes.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/wire/values.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <limits>
#include <mutex>

namespace st5800::mock {
namespace {

using detail::sqlite::Statement;

// Ids are scattered, so the tables that they order are kept narrow. Whatever is bulky is
// appended to `blobs`: each record's document, and data that is small. Other data has a file.
constexpr const char* record_tables = R"(
  CREATE TABLE IF NOT EXISTS blobs (number INTEGER PRIMARY KEY, bytes BLOB);
  CREATE TABLE IF NOT EXISTS data (
    id BLOB PRIMARY KEY, size INTEGER, sha1 BLOB, records INTEGER, blob INTEGER) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS records (
    id BLOB PRIMARY KEY, data BLOB, created INTEGER, blob INTEGER) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS unindexed (id BLOB PRIMARY KEY, created INTEGER) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS unindexed_by_age ON unindexed (created);
)";

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

struct DataRow {
  ObjectId id;
  std::uint64_t size = 0;
  Sha1 sha1{};
  std::int64_t records = 0;
  std::int64_t blob = 0;  ///< 0 if it has a file.
};

struct RecordRow {
  SystemRecord system;
  DataRow data;
  std::int64_t blob = 0;
};

ObjectId id_in(const Statement& row, int column) {
  return ObjectId::from_bytes(row.blob(column)).value();
}

Timestamp time_in(const Statement& row, int column) {
  return Timestamp{std::chrono::milliseconds{row.integer(column)}};
}

/// `read` of the first row, if there is one.
template <typename Read>
auto first_row(Statement& statement, Read read) -> std::optional<decltype(read(statement))> {
  if (!statement.step()) return std::nullopt;
  auto result = read(statement);
  statement.reset();
  return result;
}

/// The one number that `statement` gives. NULL is 0.
std::int64_t number_from(Statement statement) {
  return statement.step() ? statement.integer(0) : 0;
}

std::vector<ObjectId> all_ids(Statement statement) {
  std::vector<ObjectId> ids;
  while (statement.step()) ids.push_back(id_in(statement, 0));
  return ids;
}

template <typename Row>
Row required(std::optional<Row> row, const ObjectId& id) {
  if (!row) throw Error{ErrorCode::not_found, fmt::format("Oid [{}] not found", internal_hex(id))};
  return *std::move(row);
}

}  // namespace

bool is_disk_full(const Error& error) {
  const int cause = error.detail().os_error;
  return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

/// Its functions are for use inside database.read() and database.write().
struct Archive::Impl {
  Impl(CellId id, const std::filesystem::path& directory, const Options& given, Calendar& dates)
      : cell{id},
        options{given},
        calendar{dates},
        files{directory, !given.data.empty()},
        database{directory / "cell.db", !given.data.empty(), record_tables},
        run{number_from(database.connection().prepare("PRAGMA user_version"))},
        ids{id, given.seed, run},
        capacity{given.capacity.value_or(unlimited)} {}

  /// Prepared once. `text` must be a literal.
  template <typename... Values>
  Statement& sql(const char* text, const Values&... values) {
    auto found = statements.find(text);
    if (found == statements.end()) {
      found = statements.emplace(text, database.connection().prepare(text)).first;
    }
    return found->second.with(values...);
  }

  std::int64_t add_blob(std::string_view bytes) {
    sql("INSERT INTO blobs (bytes) VALUES (?)", detail::as_bytes(bytes)).step();
    return sqlite3_last_insert_rowid(database.connection().handle());
  }

  std::string blob(std::int64_t number) {
    return first_row(sql("SELECT bytes FROM blobs WHERE number = ?", number),
                     [](const Statement& row) { return std::string{row.text(0)}; })
        .value();
  }

  void replace_blob(std::int64_t number, std::string_view bytes) {
    sql("UPDATE blobs SET bytes = ? WHERE number = ?", detail::as_bytes(bytes), number).step();
  }

  void remove_blob(std::int64_t number) {
    sql("DELETE FROM blobs WHERE number = ?", number).step();
  }

  std::optional<DataRow> find_data(const ObjectId& id) {
    return first_row(sql("SELECT size, sha1, records, blob FROM data WHERE id = ?", id.bytes()),
                     [&](const Statement& row) {
                       DataRow data{.id = id,
                                    .size = static_cast<std::uint64_t>(row.integer(0)),
                                    .records = row.integer(2),
                                    .blob = row.integer(3)};
                       row.text(1).copy(reinterpret_cast<char*>(data.sha1.data()),
                                        data.sha1.size());
                       return data;
                     });
  }

  RecordRow record(const ObjectId& id) {
    const auto read = [&](const Statement& row) {
      const DataRow data = find_data(id_in(row, 0)).value();
      return RecordRow{{id, data.size, data.sha1, time_in(row, 1)}, data, row.integer(2)};
    };
    return required(
        first_row(sql("SELECT data, created, blob FROM records WHERE id = ?", id.bytes()), read),
        id);
  }

  DataRow data_behind(const ObjectId& id) {
    return id.is_record() ? record(id).data : required(find_data(id), id);
  }

  /// The caller counts the record in the data's row.
  detail::wire::Receipt add_record(const ObjectId& id, const DataRow& data,
                                   const Metadata& metadata, std::string_view document,
                                   bool to_index) {
    const SystemRecord system{id, data.size, data.sha1, calendar.stamp()};
    const std::int64_t created = system.created.time_since_epoch().count();
    sql("INSERT INTO records VALUES (?, ?, ?, ?)", id.bytes(), data.id.bytes(), created,
        add_blob(document))
        .step();
    const bool at_once = to_index && options.index_lag.count() == 0;
    if (at_once) {
      index->add(system, metadata);
    } else {
      sql("INSERT INTO unindexed VALUES (?, ?)", id.bytes(), created).step();
      if (to_index) lagging.emplace_back(options.clock->now() + options.index_lag, id);
    }
    return {system, data.id, at_once};
  }

  /// False if it was not listed.
  bool strike_from_unindexed(const ObjectId& id) {
    sql("DELETE FROM unindexed WHERE id = ?", id.bytes()).step();
    return sqlite3_changes(database.connection().handle()) > 0;
  }

  void index_late(const ObjectId& id) {
    if (!strike_from_unindexed(id)) return;
    const RecordRow row = record(id);
    const std::string document = blob(row.blob);
    std::string_view text = document;
    Metadata metadata;
    for (const auto& [name, value] : detail::wire::take_metadata(text).attributes) {
      metadata.emplace(detail::wire::decode_base64(name), detail::wire::decode_value(value));
    }
    index->add(row.system, metadata);
  }

  /// With a seed, each run that keeps an id is counted, so that the next does not draw it again.
  void count_run() const {
    if (options.seed)
      database.connection().execute(fmt::format("PRAGMA user_version = {}", run + 1));
  }

  void require_room(std::uint64_t size, std::uint64_t taken) const {
    const std::uint64_t limit = capacity;
    if (taken >= limit || size > limit - taken) {
      throw Error{ErrorCode::full, "capacity limit reached, cannot store object"};
    }
  }

  const CellId cell;
  const Options& options;
  Calendar& calendar;
  const DataFiles files;
  SharedDatabase database;
  const std::int64_t run;
  IdSource ids;
  std::map<const char*, Statement> statements;
  std::optional<Index> index;
  std::deque<std::pair<Clock::TimePoint, ObjectId>> lagging;  // With the time when each is due.
  std::mutex catching_up;  // Held by the one thread that may take records out of `lagging`.
  std::atomic<std::uint64_t> capacity;
  std::atomic<std::uint64_t> used = 0;  // With the stores that are being committed.
};

Archive::Archive(CellId cell, const std::filesystem::path& directory, const SchemaDesign& design,
                 const Options& options, Calendar& calendar)
    : impl_{std::make_unique<Impl>(cell, directory, options, calendar)} {
  const auto& connection = impl_->database.connection();
  impl_->database.write([&] { impl_->index.emplace(connection, design, cell); });
  for (const ObjectId& id : impl_->files.in_doubt()) {
    impl_->files.settle(id, impl_->find_data(id).has_value());
  }
  impl_->used = number_from(connection.prepare("SELECT sum(size) FROM data"));
  if (!calendar.is_real()) {
    const std::int64_t newest = number_from(connection.prepare("SELECT max(created) FROM records"));
    calendar.pass(Timestamp{std::chrono::milliseconds{newest}});
  }
  for (const ObjectId& id : all_ids(connection.prepare("SELECT id FROM unindexed"))) {
    impl_->lagging.emplace_back(Clock::TimePoint::min(), id);
  }
  catch_up();
}

Archive::~Archive() = default;

void Archive::extend(const SchemaDesign& design) {
  impl_->database.write([&] { impl_->index->extend(design); });
}

Archive::Usage Archive::usage() const {
  const std::uint64_t capacity = impl_->capacity;
  return {impl_->used, capacity == unlimited ? std::nullopt : std::optional{capacity}};
}

void Archive::set_capacity(std::uint64_t bytes) { impl_->capacity = bytes; }

void Archive::require_room(std::uint64_t size) const { impl_->require_room(size, impl_->used); }

Upload Archive::begin_upload() const { return {impl_->files, impl_->ids.for_data()}; }

detail::wire::Receipt Archive::store(Upload& upload, const std::optional<Metadata>& metadata,
                                     bool index) {
  DataRow data{upload.id_, upload.size(), upload.finish(), metadata ? 1 : 0};
  const ObjectId id = impl_->ids.for_record(data.id);
  const std::string document = metadata ? detail::wire::write_metadata(*metadata) : "";

  std::uint64_t taken = impl_->used;
  do {
    impl_->require_room(data.size, taken);
  } while (!impl_->used.compare_exchange_weak(taken, taken + data.size));

  detail::wire::Receipt receipt{{data.id, data.size, data.sha1, impl_->calendar.now()},
                                null_id(impl_->cell)};
  try {
    impl_->database.write([&] {
      impl_->count_run();
      if (!upload.file_) data.blob = impl_->add_blob(upload.buffer_);
      impl_
          ->sql("INSERT INTO data VALUES (?, ?, ?, ?, ?)", data.id.bytes(), data.size,
                std::span<const std::uint8_t>{data.sha1}, data.records, data.blob)
          .step();
      if (metadata) receipt = impl_->add_record(id, data, *metadata, document, index);
    });
  } catch (const std::exception&) {
    impl_->used -= data.size;
    throw;
  }
  upload.stored_ = true;
  return receipt;
}

detail::wire::Receipt Archive::link(const ObjectId& id, const Metadata& metadata, bool index) {
  const std::string document = detail::wire::write_metadata(metadata);
  detail::wire::Receipt receipt;
  impl_->database.write([&] {
    const DataRow data = impl_->data_behind(id);
    impl_->count_run();
    impl_->sql("UPDATE data SET records = records + 1 WHERE id = ?", data.id.bytes()).step();
    receipt = impl_->add_record(impl_->ids.for_record(data.id), data, metadata, document, index);
  });
  return receipt;
}

void Archive::remove(const ObjectId& id) {
  DataRow data;
  impl_->database.write([&] {
    data = impl_->data_behind(id);
    if (id.is_record()) {
      impl_->index->remove(id);
      impl_->strike_from_unindexed(id);
      impl_->remove_blob(impl_->record(id).blob);
      impl_->sql("DELETE FROM records WHERE id = ?", id.bytes()).step();
      impl_->sql("UPDATE data SET records = ? WHERE id = ?", --data.records, data.id.bytes())
          .step();
    } else if (data.records > 0) {
      throw Error{ErrorCode::rejected, "Cannot delete data that records link to; delete those"};
    }
    if (data.records > 0) return;
    if (data.blob == 0) impl_->files.doubt(data.id);
    impl_->remove_blob(data.blob);
    impl_->sql("DELETE FROM data WHERE id = ?", data.id.bytes()).step();
  });
  if (data.records > 0) return;
  impl_->used -= data.size;
  if (data.blob == 0) impl_->files.settle(data.id, false);
}

Content Archive::open(const ObjectId& id) {
  return impl_->database.read([&] {
    const DataRow data = impl_->data_behind(id);
    if (data.blob != 0) return Content{impl_->blob(data.blob)};
    Content content{detail::File{impl_->files.path(data.id), O_RDONLY}};
    if (content.size() != data.size) {
      throw Error{ErrorCode::io, impl_->files.path(data.id).string() + " has changed its size"};
    }
    return content;
  });
}

std::string Archive::describe(const ObjectId& id) {
  const auto [document, system] = impl_->database.read([&] {
    const RecordRow row = impl_->record(id);
    return std::pair{impl_->blob(row.blob), row.system};
  });
  return document + detail::wire::write_system_record(system);
}

void Archive::corrupt(const ObjectId& id, std::uint64_t offset) {
  impl_->database.write([&] {
    const DataRow data = impl_->data_behind(id);
    if (offset >= data.size) {
      detail::refuse("cannot corrupt byte {} of {}: it has {} bytes", offset, to_string(id),
                     data.size);
    }
    if (data.blob != 0) {
      std::string bytes = impl_->blob(data.blob);
      bytes[offset] ^= 1;
      return impl_->replace_blob(data.blob, bytes);
    }
    const detail::File file{impl_->files.path(data.id), O_RDWR};
    char byte = 0;
    file.read_at(offset, {&byte, 1});
    byte ^= 1;
    if (::pwrite(file.descriptor(), &byte, 1, static_cast<off_t>(offset)) != 1) {
      detail::throw_errno("write", file.path());
    }
  });
}

void Archive::rewrite_record(const ObjectId& id, std::string_view document) {
  impl_->database.write([&] {
    // Late indexing reads the document, which may not be readable after this.
    impl_->index_late(id);
    impl_->replace_blob(impl_->record(id).blob, document);
  });
}

std::vector<ObjectId> Archive::records() {
  return impl_->database.read([&] {
    return all_ids(impl_->database.connection().prepare("SELECT id FROM records ORDER BY id"));
  });
}

void Archive::catch_up() {
  auto& lagging = impl_->lagging;
  const Clock::TimePoint now = impl_->options.clock->now();
  const auto is_due = [&](const auto& entry) { return entry.first <= now; };
  if (!impl_->database.read([&] { return !lagging.empty() && is_due(lagging.front()); })) return;
  std::ptrdiff_t done = 0;
  const std::scoped_lock alone{impl_->catching_up};
  try {
    impl_->database.write([&] {
      for (; done < std::ssize(lagging) && is_due(lagging[done]); ++done) {
        impl_->index_late(lagging[done].second);
      }
    });
  } catch (const Error& error) {
    if (is_disk_full(error)) return;
    throw;
  }
  impl_->database.read([&] { lagging.erase(lagging.begin(), lagging.begin() + done); });
}

bool Archive::is_indexed(const ObjectId& id) {
  catch_up();
  return impl_->database.read([&] { return impl_->index->contains(impl_->record(id).system.id); });
}

void Archive::index(const ObjectId& id) {
  impl_->database.write([&] { impl_->index_late(id); });
}

Archive::Found Archive::search(const detail::wire::Statement& statement,
                               const SearchOptions& options) {
  catch_up();
  return impl_->database.read([&] {
    const auto oldest =
        first_row(impl_->sql("SELECT created FROM unindexed ORDER BY created LIMIT 1"),
                  [](const Statement& row) { return time_in(row, 0); });
    return Found{impl_->index->search(statement, options), oldest.value_or(impl_->calendar.now())};
  });
}

}  // namespace st5800::mock
