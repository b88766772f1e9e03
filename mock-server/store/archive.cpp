#include "mock-server/store/archive.hpp"

#include "sdk/support/errors.hpp"

#include <limits>

namespace st5800::mock {
namespace {

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

}  // namespace

bool is_disk_full(const Error& error) {
  const int cause = error.detail().os_error;
  return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

Archive::Archive(CellId cell, const std::filesystem::path& directory,
                 std::span<const FieldSpec> specs, const Options& options, WallClock& wall_clock,
                 DocumentReader read_document)
    : cell_{cell},
      options_{options},
      wall_clock_{wall_clock},
      read_document_{read_document},
      files_{directory, !options.data.empty()},
      capacity_{options.capacity.value_or(unlimited)},
      database_{directory / "cell.db", !options.data.empty()} {
  set_fields(specs);
  for (const ObjectId& id : files_.in_doubt())
    files_.resolve(id, tables_.find_data(id).has_value());
  used_ = tables_.total_size();
  if (!wall_clock.is_real()) wall_clock.advance_past(tables_.newest_record());
  for (const ObjectId& id : tables_.unindexed()) lagging_.emplace_back(Clock::TimePoint::min(), id);
  catch_up();
}

void Archive::set_fields(std::span<const FieldSpec> specs) {
  database_.write([&] { create_layout(database_.connection(), specs); });
  database_.read([&] { index_ = std::make_unique<Index>(database_.connection(), specs); });
}

Archive::Usage Archive::usage() const {
  const std::uint64_t capacity = capacity_;
  return {used_, capacity == unlimited ? std::nullopt : std::optional{capacity}};
}

void Archive::require_room(std::uint64_t size, std::uint64_t taken) const {
  const std::uint64_t limit = capacity_;
  if (taken >= limit || size > limit - taken) {
    throw Error{ErrorCode::full, "capacity limit reached, cannot store object"};
  }
}

// With a seed, each run that keeps an id is counted, so that the next does not draw it again.
void Archive::count_run() const {
  if (options_.seed) tables_.set_runs(run_ + 1);
}

Archive::Stored Archive::add_record(const ObjectId& id, const DataRow& data,
                                    const NewRecord& record) {
  const SystemRecord system{id, data.size, data.sha1, wall_clock_.stamp() + clock_offset_.load()};
  tables_.add_record({system, data, tables_.add_blob(record.document)});
  const bool at_once = record.index && options_.index_lag.count() == 0;
  if (at_once) {
    index_->add(system, record.fields);
  } else {
    tables_.mark_unindexed(system);
    if (record.index) lagging_.emplace_back(options_.clock->now() + options_.index_lag, id);
  }
  return {system, data.id, at_once};
}

Archive::Stored Archive::store(Upload& upload, const std::optional<NewRecord>& record) {
  DataRow data{upload.id_, upload.size(), upload.finish(), record ? 1 : 0};
  const ObjectId id = ids_.for_record(data.id);

  std::uint64_t taken = used_;
  do {
    require_room(data.size, taken);
  } while (!used_.compare_exchange_weak(taken, taken + data.size));

  Stored stored{{data.id, data.size, data.sha1, now()}, null_id(cell_)};
  try {
    database_.write([&] {
      count_run();
      if (!upload.file_) data.blob = tables_.add_blob(upload.buffer_);
      tables_.put_data(data);
      if (record) stored = add_record(id, data, *record);
    });
  } catch (const std::exception&) {
    used_ -= data.size;
    throw;
  }
  upload.stored_ = true;
  return stored;
}

Archive::Stored Archive::link(const ObjectId& id, const NewRecord& record) {
  Stored stored;
  database_.write([&] {
    DataRow data = tables_.data_behind(id);
    count_run();
    ++data.records;
    tables_.put_data(data);
    stored = add_record(ids_.for_record(data.id), data, record);
  });
  return stored;
}

void Archive::remove(const ObjectId& id) {
  DataRow data;
  database_.write([&] {
    data = tables_.data_behind(id);
    if (id.is_record()) {
      index_->remove(id);
      tables_.remove_record(id);
      if (--data.records > 0) return tables_.put_data(data);
    } else if (data.records > 0) {
      throw Error{ErrorCode::rejected, "Cannot delete data that records link to; delete those"};
    }
    if (data.blob == 0) files_.mark_in_doubt(data.id);
    tables_.remove_data(data);
  });
  if (data.records > 0) return;
  used_ -= data.size;
  if (data.blob == 0) files_.resolve(data.id, false);
}

Content Archive::open(const ObjectId& id) {
  return database_.read([&] {
    const DataRow data = tables_.data_behind(id);
    if (data.blob != 0) return Content{tables_.blob(data.blob)};
    Content content{detail::File{files_.path(data.id), O_RDONLY}};
    if (content.size() != data.size) {
      throw Error{ErrorCode::io, files_.path(data.id).string() + " has changed its size"};
    }
    return content;
  });
}

void Archive::corrupt(const ObjectId& id, std::uint64_t offset) {
  database_.write([&] {
    const DataRow data = tables_.data_behind(id);
    if (offset >= data.size) {
      detail::refuse("cannot corrupt byte {} of {}: it has {} bytes", offset, to_string(id),
                     data.size);
    }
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

Archive::StoredRecord Archive::record(const ObjectId& id) {
  return database_.read([&] {
    const RecordRow row = tables_.record(id);
    return StoredRecord{row.system, tables_.blob(row.blob)};
  });
}

void Archive::rewrite_record(const ObjectId& id, std::string_view document) {
  database_.write([&] {
    // Late indexing reads the document, which may not be readable after this.
    index_late(id);
    tables_.replace_blob(tables_.record(id).blob, document);
  });
}

std::vector<ObjectId> Archive::records() {
  return database_.read([&] { return tables_.records(); });
}

void Archive::index_late(const ObjectId& id) {
  if (!tables_.is_unindexed(id)) return;
  const RecordRow row = tables_.record(id);
  index_->add(row.system, read_document_(tables_.blob(row.blob)));
  tables_.clear_unindexed(id);
}

void Archive::catch_up() {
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

bool Archive::is_indexed(const ObjectId& id) {
  catch_up();
  return database_.read([&] { return !tables_.is_unindexed(tables_.record(id).system.id); });
}

void Archive::index(const ObjectId& id) {
  database_.write([&] { index_late(id); });
}

Archive::Found Archive::search(const Search& search) {
  catch_up();
  return database_.read([&] {
    return Found{index_->search(search), tables_.oldest_unindexed().value_or(now())};
  });
}

// The first page is small, for a caller that wants only one match.
bool Archive::scan(Search search, const std::function<bool(const Matches&)>& visit) {
  constexpr std::size_t largest_page = 4096;
  for (search.limit = 16;; search.limit = std::min(4 * search.limit, largest_page)) {
    const Matches matches = this->search(search).matches;
    if (!visit(matches)) return false;
    if (matches.ids.size() < search.limit) return true;
    search.after = matches.ids.back();
  }
}

}  // namespace st5800::mock
