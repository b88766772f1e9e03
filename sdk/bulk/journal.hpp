#pragma once

#include "sdk/bulk/database.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace st5800::bulk {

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

}  // namespace st5800::bulk
