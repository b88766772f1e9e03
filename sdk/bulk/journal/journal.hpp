#pragma once

#include "sdk/bulk/hive/hive_memory.hpp"
#include "sdk/bulk/run/database.hpp"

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
  /// One of an older format is upgraded, but neither that nor any write is kept until accept().
  Journal(const std::filesystem::path& path, std::string_view command, bool dry_run = false);

  /// Whether the file is a journal of any command.
  static bool is_one(const std::filesystem::path& path);

  /// Call it once the journal is known to be this run's. In a `dry_run` it keeps nothing.
  void accept() const;

  const Database& database() const noexcept { return database_; }
  bool is_dry_run() const noexcept { return dry_run_; }

  /// Makes `writes` as one, with one sync.
  void durably(const std::function<void()>& writes) const;

  std::optional<std::string> setting(std::string_view name) const;
  void set(std::string_view name, std::string_view value) const;
  void set(std::string_view name, const KnownHive& hive) const {
    set(name, line(write_hive(hive)));
  }

  /// The hive that is kept as the setting `name`. A journal of st5800 1.0 has none, so there it is
  /// made from the ids that the SQL `ids` selects, and from `first_address`.
  KnownHive hive(std::string_view name, std::string_view ids, std::string first_address) const;

 private:
  void initialise_or_check(const std::filesystem::path& path, std::string_view command) const;
  void upgrade_from_format_1() const;

  Database database_;
  bool dry_run_;
};

}  // namespace st5800::bulk
