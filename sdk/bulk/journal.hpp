#pragma once

#include "support/sqlite.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace st5800::bulk {

using support::sqlite::Database;
using support::sqlite::Statement;

/// The SQLite file in which a run keeps what the next must know. One run has it at a time.
/// Each write survives the death of the process; those in durably() survive a power cut too.
class Journal {
 public:
  /// Makes the file if there is none. Refuses one that is in use, or is not a journal of `command`.
  /// In a `rehearsal`, nothing that is written is kept.
  Journal(const std::filesystem::path& path, std::string_view command, bool rehearsal = false);

  const Database& database() const noexcept { return database_; }

  /// Makes `writes` as one, with one sync.
  void durably(const std::function<void()>& writes) const;

  std::optional<std::string> setting(std::string_view name) const;
  void set(std::string_view name, std::string_view value) const;

 private:
  void claim(const std::filesystem::path& path, std::string_view command) const;

  Database database_;
  bool rehearsal_;
};

/// `given`, or if that is empty the journal in state_directory() for `command` on `subject`.
std::filesystem::path journal_path(const std::filesystem::path& given, std::string_view command,
                                   std::string_view subject);

/// Makes the missing directories above `file`, for their owner alone.
void make_parents(const std::filesystem::path& file);

/// For lists that may not fit in memory. It goes with the process, however that ends.
Database scratch_database();

/// The first column of the first row, as a count.
std::uint64_t count(const Database& database, std::string_view sql);

}  // namespace st5800::bulk
