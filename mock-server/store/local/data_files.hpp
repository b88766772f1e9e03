#pragma once

#include <st5800/object_id.hpp>

#include "mock-server/store/content.hpp"
#include "sdk/support/files/file.hpp"

#include <filesystem>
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

  /// It stays readable if its object is deleted. Throws io unless it has this size.
  Content open(const ObjectId& data, std::uint64_t size) const;

  void mark_in_doubt(const ObjectId& data) const;
  std::vector<ObjectId> in_doubt() const;
  void resolve(const ObjectId& data, bool keep) const noexcept;

 private:
  std::filesystem::path mark(const ObjectId& data) const;

  std::filesystem::path directory_;
  bool durable_;
};

}  // namespace st5800::mock
