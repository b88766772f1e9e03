#include "mock-server/cluster/cluster_archive.hpp"

#include "mock-server/cluster/rows.hpp"
#include "sdk/support/errors.hpp"

#include <algorithm>

namespace st5800::mock {
namespace {

constexpr std::size_t least_part = std::size_t{8} << 20;
/// A slow client holds this much memory, and no connection to the store.
constexpr std::uint64_t window = std::uint64_t{4} << 20;

/// From the columns id, size, sha1 and created.
SystemRecord system_record_in(const SqlRow& row) {
  SystemRecord record{row.id(0), static_cast<std::uint64_t>(row.integer(1)), {}, row.time(3)};
  row.bytes(2).copy(reinterpret_cast<char*>(record.sha1.data()), record.sha1.size());
  return record;
}

constexpr std::string_view select_records =
    "SELECT r.id, size, sha1, created{} FROM records r JOIN data d ON d.id = r.data WHERE r.id {}";

std::optional<Archive::StoredRecord> find_record(SqlSession& session, const ObjectId& id) {
  return session.find(
      fmt::format(select_records, ", document", "= $1"), {id}, [](const SqlRow& row) {
        return Archive::StoredRecord{system_record_in(row), std::string{row.bytes(4)}};
      });
}

/// Throws not_found, for `id`, unless the data is there. It then stays until the transaction ends.
/// Returns whether it was stored bare.
bool lock_data(SqlSession& session, const ObjectId& data, const ObjectId& id) {
  const auto is_bare = session.number("SELECT bare FROM data WHERE id = $1 FOR UPDATE", {data});
  if (!is_bare) throw no_such_object(id);
  return *is_bare != 0;
}

}  // namespace

class ClusterArchive::BucketUpload final : public Upload {
 public:
  explicit BucketUpload(ClusterArchive& archive)
      : archive_{archive}, id_{archive.ids_.for_data()}, intent_{archive.collector_, id_} {}

  StoreResult commit(const std::optional<NewRecord>& record) override {
    archive_.require_room(size());
    return archive_.store(intent_, {id_, size(), finish_digest()}, id_, record, [&] {
      if (!parts_) return archive_.bucket_.put(data_key(id_), buffer_);
      archive_.bucket_.add_part(*parts_, buffer_);
      archive_.bucket_.finish(*parts_);
    });
  }

 private:
  void keep(std::string_view data) override {
    // An object can have 10,000 parts, so those of a huge one grow.
    const std::size_t part = std::max<std::size_t>(least_part, size() / 2000);
    if (!buffer_.empty() && buffer_.size() + data.size() > part) {
      if (!parts_) {
        intent_.begin();
        parts_ = archive_.bucket_.begin_parts(data_key(id_));
      }
      const std::size_t fits = part - std::min(part, buffer_.size());
      archive_.bucket_.add_part(*parts_, buffer_.append(data.substr(0, fits)));
      data.remove_prefix(fits);
      buffer_.clear();
    }
    if (buffer_.size() > least_part / 8 && buffer_.capacity() < part) buffer_.reserve(part);
    buffer_ += data;
  }

  ClusterArchive& archive_;
  const ObjectId id_;
  Collector::Intent intent_;
  std::string buffer_;
  std::optional<Bucket::Parts> parts_;
};

ClusterArchive::ClusterArchive(CellId cell, const Parts& parts, const Manifest& manifest,
                               const Options& options, WallClock& wall_clock)
    : Archive{options},
      cell_{cell},
      database_{parts.database},
      bucket_{parts.bucket},
      collector_{parts.collector},
      used_{parts.used},
      options_{options},
      wall_clock_{wall_clock} {
  ClusterArchive::follow(manifest);
}

void ClusterArchive::follow(const Manifest& manifest) {
  auto index = std::make_shared<Index>(*database_.lease(), index_prefix_of(cell_), manifest.fields);
  adopting_ = !manifest.adopting.empty();
  const std::scoped_lock lock{mutex_};
  index_ = std::move(index);
}

std::shared_ptr<const Index> ClusterArchive::current_index() const {
  const std::scoped_lock lock{mutex_};
  return index_;
}

std::optional<Timestamp> ClusterArchive::simulated_time() const {
  return wall_clock_.is_real() ? std::nullopt : std::optional{wall_clock_.now()};
}

Timestamp ClusterArchive::now() {
  const auto read = [](const SqlRow& row) { return row.time(0); };
  return database_.lease()
             ->find("SELECT coalesce($1, now_ms())", {simulated_time()}, read)
             .value() +
         clock_offset();
}

std::unique_ptr<Upload> ClusterArchive::begin_upload() {
  return std::make_unique<BucketUpload>(*this);
}

StoreResult ClusterArchive::store(Collector::Intent& intent, const SystemRecord& data,
                                  const ObjectId& relative, const std::optional<NewRecord>& record,
                                  const std::function<void()>& write_data) {
  RecordFile file{{data.id}, data};
  const bool is_adopted = record && record->adopted;
  if (record) {
    file.system.id = is_adopted ? record->adopted->id : ids_.for_record(relative);
    file.name = {data.id, file.system.id, is_adopted ? random_token() : 0};
    file.document = record->document;
    file.fields = record->fields;
  }
  Timestamp time = intent.name_record(file.name, simulated_time());
  if (!wall_clock_.is_real()) time = record ? wall_clock_.stamp() : wall_clock_.now();
  file.system.created = is_adopted ? record->adopted->created : time + clock_offset();
  if (write_data) write_data();
  bucket_.put(file_key(file.name), write_record_file(file));

  const bool at_once = is_adopted || (record && record->index && options_.index_lag.count() == 0);
  const auto session = database_.lease();
  session->begin();
  intent.fulfil(*session);
  if (!write_data) lock_data(*session, data.id, relative);
  if (record) add_record_row(*session, file);
  if (at_once) {
    current_index()->add(*session, file.system, file.fields);
  } else if (record) {
    const auto due = record->index ? std::optional{time + options_.index_lag} : std::nullopt;
    session->run("INSERT INTO unindexed VALUES ($1, $2, $3, $4)",
                 {file.system.id, cell_, file.system.created, due});
  }
  if (write_data) add_data_row(*session, file);
  try {
    session->commit();
  } catch (const Error& error) {
    throw Error{error.code(), error.what(), {.may_have_stored = true}};
  }
  intent.end();
  if (write_data) used_ += data.size;
  return {file.system, record ? data.id : null_id(cell_), at_once};
}

StoreResult ClusterArchive::link(const ObjectId& id, const NewRecord& record) {
  const SystemRecord data = data_behind(id);
  Collector::Intent intent{collector_, data.id};
  return store(intent, data, id, record, {});
}

// It is answered only once the bucket has lost the record too, or a rebuild would bring it back.
void ClusterArchive::remove(const ObjectId& id) {
  try {
    const SystemRecord data = data_behind(id);
    const auto session = database_.lease();
    session->begin();
    const bool is_bare = lock_data(*session, data.id, id);
    FileName name{data.id};
    if (id.is_record()) {
      const auto nonce = session->number("SELECT nonce FROM records WHERE id = $1", {id});
      if (!nonce) throw no_such_object(id);
      name = {data.id, id, *nonce};
      remove_record_row(*session, *current_index(), id);
    }
    const bool is_shared =
        session->number("SELECT 1 FROM records WHERE data = $1 LIMIT 1", {data.id}).has_value();
    if (is_shared && !id.is_record()) throw data_has_records();
    if (!is_shared) remove_data_row(*session, data.id);
    Collector::note_delete(*session, name, is_bare);
    session->commit();
    if (!is_shared) used_ -= std::min(data.size, used_.load());
  } catch (const Error& error) {
    // An earlier request may have deleted it, and then have failed.
    if (error.code() == ErrorCode::not_found) collector_.finish_delete(id);
    throw;
  }

  collector_.finish_delete(id);
}

SystemRecord ClusterArchive::data_behind(const ObjectId& id) {
  const auto data = database_.lease()->find(
      id.is_record() ? "SELECT d.id, size, sha1, 0 FROM records r JOIN data d ON d.id = r.data "
                       "WHERE r.id = $1"
                     : "SELECT id, size, sha1, 0 FROM data WHERE id = $1",
      {id}, system_record_in);
  if (!data || id.cell() != cell_) throw no_such_object(id);
  return *data;
}

std::string ClusterArchive::fetch(const ObjectId& id, const SystemRecord& data, ByteRange range) {
  if (range.first >= range.end) return "";
  std::optional<Bucket::Piece> piece = bucket_.get(data_key(data.id), range);
  if (piece && piece->object_size == data.size) return std::move(piece->bytes);
  data_behind(id);  // It may have been deleted meanwhile.
  throw detail::make_error(ErrorCode::integrity, "the bucket's {}, the data of {}, {}",
                           data_key(data.id), to_string(id),
                           piece ? "has changed its size" : "is missing");
}

Content ClusterArchive::open(const ObjectId& id, ByteRange wanted) {
  const SystemRecord data = data_behind(id);
  const std::uint64_t end = std::min(wanted.end, data.size);
  const auto fetch_from = [this, id, data, end](std::uint64_t first) {
    return fetch(id, data, {first, std::min(end, first + window)});
  };
  // The first window is read now, while a failure can still be told in a status line.
  std::uint64_t start = std::min(wanted.first, end);
  return {data.size, [fetch_from, start, held = fetch_from(start)](std::uint64_t offset,
                                                                   std::size_t count) mutable {
            if (offset + count > start + held.size()) held = fetch_from(start = offset);
            return held.substr(offset - start, count);
          }};
}

void ClusterArchive::corrupt(const ObjectId& id, std::uint64_t offset) {
  const SystemRecord data = data_behind(id);
  require_byte(id, offset, data.size);
  std::string bytes = fetch(id, data, {0, data.size});
  bytes[offset] ^= 1;
  bucket_.put(data_key(data.id), bytes);
}

Archive::StoredRecord ClusterArchive::record(const ObjectId& id) {
  auto found = find_record(*database_.lease(), id);
  if (!found || id.cell() != cell_) throw no_such_object(id);
  return *std::move(found);
}

// Like decay, it does not reach the record's other copy, in the bucket.
void ClusterArchive::rewrite_record(const ObjectId& id, std::string_view document) {
  index(id);  // Late indexing reads the document, which may not be readable after this.
  if (!database_.lease()->number("UPDATE records SET document = $1 WHERE id = $2 RETURNING 1",
                                 {document, id})) {
    throw no_such_object(id);
  }
}

std::vector<SystemRecord> ClusterArchive::records_after(const ObjectId& id) {
  const ObjectId first = std::max(id, ObjectId::parse(fmt::format("0200{:02x}{:054}", cell_, 0)));
  std::vector<SystemRecord> records;
  database_.lease()->run(fmt::format(select_records, "", "> $1 ORDER BY r.id LIMIT $2"),
                         {first, records_at_once}, [&](const SqlRow& row) {
                           if (row.id(0).cell() == cell_) records.push_back(system_record_in(row));
                         });
  return records;
}

bool ClusterArchive::is_in_ledger(const ObjectId& id) {
  return database_.lease()->number("SELECT 1 FROM ledger WHERE id = $1", {id}).has_value();
}

void ClusterArchive::catch_up() {
  std::vector<ObjectId> due;
  database_.lease()->run(
      "SELECT id FROM unindexed WHERE cell = $1 AND due <= coalesce($2, now_ms())",
      {cell_, simulated_time()}, [&](const SqlRow& row) { due.push_back(row.id(0)); });
  for (const ObjectId& id : due) index(id);
}

bool ClusterArchive::is_indexed(const ObjectId& id) {
  catch_up();
  const auto indexed = database_.lease()->number(
      "SELECT NOT EXISTS (SELECT FROM unindexed WHERE id = $1) FROM records WHERE id = $1", {id});
  if (!indexed || id.cell() != cell_) throw no_such_object(id);
  return *indexed != 0;
}

void ClusterArchive::index(const ObjectId& id) {
  const auto session = database_.lease();
  session->begin();
  const std::string take = "DELETE FROM unindexed WHERE id = $1 AND cell = $2 RETURNING 1";
  if (!session->number(take, {id, cell_})) return;
  const auto late = find_record(*session, id);
  if (late) current_index()->add(*session, late->system, read_document(late->document));
  session->commit();
}

// The time is vouched for before the rows are read, so they include all that it covers.
Archive::Found ClusterArchive::search(const Search& search) {
  catch_up();
  const auto session = database_.lease();
  Timestamp time;
  Timestamp vouched;
  session->run(R"(
    SELECT t, least(t, (SELECT min(since) FROM pending WHERE cell = $1) + $2,
                    (SELECT min(created) FROM unindexed WHERE cell = $1))
    FROM (SELECT coalesce($3, now_ms()) + $2 AS t) AS clock)",
               {cell_, clock_offset().count(), simulated_time()}, [&](const SqlRow& row) {
                 time = row.time(0);
                 vouched = adopting_ ? Timestamp{} : row.time(1);
               });
  return {current_index()->search(*session, search, time), vouched};
}

}  // namespace st5800::mock
