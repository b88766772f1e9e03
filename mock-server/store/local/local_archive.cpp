#include "mock-server/store/local/local_archive.hpp"

namespace st5800::mock {
namespace {

constexpr std::string_view index_prefix = "index";
constexpr std::size_t largest_in_memory = std::size_t{64} << 10;

}  // namespace

/// It is in memory while it is small.
class LocalArchive::FileUpload final : public Upload {
 public:
  explicit FileUpload(LocalArchive& archive) : archive_{archive}, id_{archive.ids_.for_data()} {}
  ~FileUpload() override {
    if (size() > largest_in_memory) archive_.files_.resolve(id_, stored_);
  }

  StoreResult commit(const std::optional<NewRecord>& record) override {
    if (file_) {
      file_->write(buffer_);
      archive_.files_.flush(*file_);
    }
    const StoreResult result =
        archive_.store({id_, size(), finish_digest(), record ? 1 : 0},
                       file_ ? std::nullopt : std::optional<std::string_view>{buffer_}, record);
    stored_ = true;
    return result;
  }

 private:
  void keep(std::string_view data) override {
    buffer_ += data;
    if (buffer_.size() <= largest_in_memory) return;
    if (!file_) file_ = archive_.files_.create(id_);
    file_->write(buffer_);
    buffer_.clear();
  }

  LocalArchive& archive_;
  const ObjectId id_;
  std::string buffer_;
  std::optional<detail::File> file_;
  bool stored_ = false;
};

LocalArchive::LocalArchive(CellId cell, const std::filesystem::path& directory, bool durable,
                           const Manifest& manifest, const Options& options, WallClock& wall_clock)
    : Archive{options},
      cell_{cell},
      options_{options},
      wall_clock_{wall_clock},
      files_{directory, durable},
      database_{directory / "cell.db", durable} {
  LocalArchive::follow(manifest);
  for (const ObjectId& id : files_.in_doubt())
    files_.resolve(id, tables_.find_data(id).has_value());
  used_ = tables_.total_size();
  if (!wall_clock.is_real()) wall_clock.advance_past(tables_.newest_record());
  for (const ObjectId& id : tables_.unindexed()) lagging_.emplace_back(Clock::TimePoint::min(), id);
  catch_up();
}

void LocalArchive::follow(const Manifest& manifest) {
  database_.write([&] {
    create_layout(session_, index_prefix, manifest.fields);
    if (manifest.schema_files) tables_.keep_ledger();
  });
  database_.read([&] {
    index_ = std::make_unique<Index>(session_, index_prefix, manifest.fields);
    adopting_ = !manifest.adopting.empty();
    has_ledger_ = manifest.schema_files.has_value();
  });
}

// With a seed, each run that keeps an id is counted, so that the next does not draw it again.
void LocalArchive::count_run() const {
  if (options_.seed) tables_.set_runs(run_ + 1);
}

StoreResult LocalArchive::add_record(const ObjectId& id, const DataRow& data,
                                     const NewRecord& record) {
  const SystemRecord system =
      record.adopted ? *record.adopted
                     : SystemRecord{id, data.size, data.sha1, wall_clock_.stamp() + clock_offset()};
  if (record.adopted) tables_.add_to_ledger(system.id);
  tables_.add_record({system, data, tables_.add_blob(record.document)});
  const bool at_once = record.adopted || (record.index && options_.index_lag.count() == 0);
  if (at_once) {
    index_->add(session_, system, record.fields);
  } else {
    tables_.mark_unindexed(system);
    if (record.index) lagging_.emplace_back(options_.clock->now() + options_.index_lag, id);
  }
  return {system, data.id, at_once};
}

std::unique_ptr<Upload> LocalArchive::begin_upload() { return std::make_unique<FileUpload>(*this); }

StoreResult LocalArchive::store(DataRow data, std::optional<std::string_view> bytes,
                                const std::optional<NewRecord>& record) {
  const ObjectId id = ids_.for_record(data.id);

  std::uint64_t taken = used_;
  do {
    require_room(data.size, taken);
  } while (!used_.compare_exchange_weak(taken, taken + data.size));

  StoreResult stored{{data.id, data.size, data.sha1, now()}, null_id(cell_)};
  try {
    database_.write([&] {
      count_run();
      if (bytes) data.blob = tables_.add_blob(*bytes);
      tables_.put_data(data);
      if (record) stored = add_record(id, data, *record);
    });
  } catch (const std::exception&) {
    used_ -= data.size;
    throw;
  }
  return stored;
}

StoreResult LocalArchive::link(const ObjectId& id, const NewRecord& record) {
  StoreResult stored;
  database_.write([&] {
    DataRow data = tables_.data_behind(id);
    count_run();
    ++data.records;
    tables_.put_data(data);
    stored = add_record(ids_.for_record(id), data, record);
  });
  return stored;
}

void LocalArchive::remove(const ObjectId& id) {
  DataRow data;
  database_.write([&] {
    data = tables_.data_behind(id);
    if (id.is_record()) {
      index_->remove(session_, id);
      tables_.remove_record(id);
      if (has_ledger_) tables_.add_to_ledger(id);
      if (--data.records > 0) return tables_.put_data(data);
    } else if (data.records > 0) {
      throw data_has_records();
    }
    if (data.blob == 0) files_.mark_in_doubt(data.id);
    tables_.remove_data(data);
  });
  if (data.records > 0) return;
  used_ -= data.size;
  if (data.blob == 0) files_.resolve(data.id, false);
}

Content LocalArchive::open(const ObjectId& id, ByteRange /*wanted*/) {
  return database_.read([&] {
    const DataRow data = tables_.data_behind(id);
    return data.blob != 0 ? Content{tables_.blob(data.blob)} : files_.open(data.id, data.size);
  });
}

void LocalArchive::corrupt(const ObjectId& id, std::uint64_t offset) {
  database_.write([&] {
    const DataRow data = tables_.data_behind(id);
    require_byte(id, offset, data.size);
    if (data.blob != 0) {
      std::string bytes = tables_.blob(data.blob);
      bytes[offset] ^= 1;
      return tables_.replace_blob(data.blob, bytes);
    }
    const detail::File file{files_.path(data.id), O_RDWR};
    char byte = 0;
    file.read_at(offset, {&byte, 1});
    byte ^= 1;
    if (::pwrite(file.descriptor(), &byte, 1, static_cast<off_t>(offset)) != 1) {
      detail::throw_errno("write", file.path());
    }
  });
}

Archive::StoredRecord LocalArchive::record(const ObjectId& id) {
  return database_.read([&] {
    const RecordRow row = tables_.record(id);
    return StoredRecord{row.system, tables_.blob(row.blob)};
  });
}

void LocalArchive::rewrite_record(const ObjectId& id, std::string_view document) {
  database_.write([&] {
    // Late indexing reads the document, which may not be readable after this.
    index_late(id);
    tables_.replace_blob(tables_.record(id).blob, document);
  });
}

std::vector<SystemRecord> LocalArchive::records_after(const ObjectId& id) {
  return database_.read([&] { return tables_.records_after(id, records_at_once); });
}

bool LocalArchive::is_in_ledger(const ObjectId& id) {
  return database_.read([&] { return tables_.is_in_ledger(id); });
}

void LocalArchive::index_late(const ObjectId& id) {
  if (!tables_.is_unindexed(id)) return;
  const RecordRow row = tables_.record(id);
  index_->add(session_, row.system, read_document(tables_.blob(row.blob)));
  tables_.clear_unindexed(id);
}

void LocalArchive::catch_up() {
  const Clock::TimePoint time = options_.clock->now();
  const auto is_due = [&](const auto& entry) { return entry.first <= time; };
  if (!database_.read([&] { return !lagging_.empty() && is_due(lagging_.front()); })) return;
  std::ptrdiff_t done = 0;
  const std::scoped_lock alone{catching_up_};
  try {
    database_.write([&] {
      for (; done < std::ssize(lagging_) && is_due(lagging_[done]); ++done) {
        index_late(lagging_[done].second);
      }
    });
  } catch (const Error& error) {
    if (is_disk_full(error)) return;
    throw;
  }
  database_.read([&] { lagging_.erase(lagging_.begin(), lagging_.begin() + done); });
}

bool LocalArchive::is_indexed(const ObjectId& id) {
  catch_up();
  return database_.read([&] { return !tables_.is_unindexed(tables_.record(id).system.id); });
}

void LocalArchive::index(const ObjectId& id) {
  database_.write([&] { index_late(id); });
}

Archive::Found LocalArchive::search(const Search& search) {
  catch_up();
  return database_.read([&] {
    const Timestamp time = now();
    return Found{index_->search(session_, search, time),
                 adopting_ ? Timestamp{} : tables_.oldest_unindexed().value_or(time)};
  });
}

}  // namespace st5800::mock
