#pragma once

#include <st5800/object_id.hpp>
#include <st5800/record.hpp>

#include "sdk/support/digest.hpp"
#include "sdk/support/file.hpp"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace st5800::mock {

/// The files of objects too large for the database.
///
/// A file and its row cannot change in one step. So before either does, the id is marked as in
/// doubt; whoever resolves it, then or after a crash, keeps the file only if the row exists.
class DataFiles {
 public:
  DataFiles(std::filesystem::path directory, bool durable);

  std::filesystem::path path(const ObjectId& data) const;

  /// A new file, which is in doubt.
  detail::File create(const ObjectId& data) const;
  /// Makes what was written to such a file durable.
  void flush(const detail::File& file) const;

  void mark_in_doubt(const ObjectId& data) const;
  std::vector<ObjectId> in_doubt() const;
  void resolve(const ObjectId& data, bool keep) const noexcept;

 private:
  std::filesystem::path mark(const ObjectId& data) const;

  std::filesystem::path directory_;
  bool durable_;
};

/// Data on its way in. It is in memory while it is small. Until Archive::store() takes it, it
/// leaves nothing behind.
class Upload {
 public:
  Upload(const DataFiles& files, const ObjectId& id) : files_{files}, id_{id} {}
  ~Upload();
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;

  void add(std::string_view data);
  std::uint64_t size() const noexcept { return size_; }

 private:
  friend class Archive;

  /// Returns the digest. If there is then a file, it has all the data; otherwise the buffer has.
  Sha1 finish();

  const DataFiles& files_;
  ObjectId id_;
  std::uint64_t size_ = 0;
  detail::Sha1Hasher hasher_;
  std::string buffer_;
  std::optional<detail::File> file_;
  bool stored_ = false;
};

/// Bytes to read, from memory or from a file. They stay readable if their object is deleted.
class Content {
 public:
  explicit Content(std::string bytes = {}) : size_{bytes.size()}, bytes_{std::move(bytes)} {}
  explicit Content(detail::File file);

  std::uint64_t size() const noexcept { return size_; }
  /// The range must lie within size().
  std::string read(std::uint64_t offset, std::size_t count) const;

 private:
  std::uint64_t size_;
  std::string bytes_;
  std::optional<detail::File> file_;
};

}  // namespace st5800::mock
