#pragma once

/// A local file with every record that a hive has been seen to hold. sync_catalogue() and verify()
/// keep it, and the other calls need no cell. Several may use it at once. Link st5800::bulk, and
/// see docs/catalogue.md.

#include <st5800/bulk.hpp>
#include <st5800/export.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace st5800::bulk {

struct SyncOptions {
  std::filesystem::path catalogue{};  ///< Empty: the hive's own, in state_directory().
  /// Look for every record. Otherwise the run looks for 50,000, from where the last left off, and
  /// for those that it knows to be withdrawn or removed.
  bool full = false;
  /// The run is not whole unless the cell vouches for all that was stored before this time.
  std::optional<Timestamp> until{};
  RunOptions run{};
};

/// `done` counts the records that were added.
struct Synced : Summary {
  std::filesystem::path catalogue{};
  std::map<Fate, std::uint64_t> gone{};  ///< What this run found to be gone.
  std::uint64_t lost = 0;                ///< All that are lost, whichever run found that.
  bool looked_for_all = false;
  bool is_new = false;  ///< The catalogue had no record before, so none could be found gone.
};

/// Adds what the hive has gained, and notes what it no longer has. A loss is no failure here.
[[nodiscard]] ST5800_API Synced sync_catalogue(const Client& archive,
                                               const SyncOptions& options = {});

/// The catalogues in state_directory(), with the address at which each last saw its hive.
ST5800_API std::map<std::filesystem::path, std::string> default_catalogues();
/// The one of those that is this hive's.
ST5800_API std::optional<std::filesystem::path> find_catalogue(const Client& archive,
                                                               const Context& context = {});

/// Checks in a row that had one verdict.
struct Checks {
  Verdict verdict = Verdict::not_checked;
  Timestamp first{};
  Timestamp last{};
  std::uint64_t times = 0;
  std::string detail{};  ///< Of the last.
};

/// Its times are by the clock of the machine that kept the catalogue.
struct CatalogueEntry {
  Record record{};           ///< As it was first read.
  std::string raw_record{};  ///< The record's bytes, if its fields cannot be read,
  std::string fault{};       ///< and why.
  std::string sha256{};      ///< Of its data, in hex. Empty until a check finds it good.
  Timestamp appeared{};
  std::optional<Timestamp> went{};
  std::optional<Fate> fate{};
  std::optional<ObjectId> successor{};  ///< Its copy if it has moved, or else its withdrawal.
  std::optional<Timestamp> accepted{};
  std::string reason{};          ///< For accepting it.
  std::vector<Checks> checks{};  ///< Oldest first.
};

/// One line, with its line break.
ST5800_API std::string to_json(const CatalogueEntry& entry);

/// Gives `visit` every entry, in order of OID and in flat memory. One that is damaged is a failure,
/// with the code `integrity`.
[[nodiscard]] ST5800_API Summary read_catalogue(
    const std::filesystem::path& catalogue, const std::function<void(const CatalogueEntry&)>& visit,
    const RunOptions& options = {});

struct Change {
  ObjectId id{};
  Timestamp time{};                     ///< When the catalogue noticed.
  std::optional<Fate> fate{};           ///< Unset if the record was added.
  std::optional<ObjectId> successor{};  ///< As in CatalogueEntry.
  std::uint64_t size = 0;
  std::string path{};  ///< Its `file.path`. Empty if it has none, or its entry is damaged.
};

struct TakeOptions {
  FieldMap fields{};  ///< The cell's name for `file.path`.
  std::function<void(const Change&)> on_change{};
  /// After the last. If either callback throws, the next call gives the same changes again.
  std::function<void()> on_end{};
  RunOptions run{};
};

/// Gives what the catalogue has noticed since the last call, oldest first.
[[nodiscard]] ST5800_API Summary take_changes(const std::filesystem::path& catalogue,
                                              const TakeOptions& options);

/// Give either `ids` or `all`.
struct AcceptOptions {
  std::vector<ObjectId> ids{};
  bool all = false;
  std::string reason{};
  bool dry_run = false;
  std::function<void(const ObjectId&)> on_record{};
  RunOptions run{};
};

/// Accepts that records are lost, or have the other fields that verify() last found, so that it
/// stops reporting them. Their entries stay. An OID that is neither refuses them all.
[[nodiscard]] ST5800_API Summary accept_losses(const std::filesystem::path& catalogue,
                                               const AcceptOptions& options);

/// `done` counts the entries that were compressed anew.
struct Compacted : Summary {
  bool trained = false;
  std::uint64_t dictionaries = 0;  ///< That are left.
  std::uint64_t dropped = 0;
  std::uint64_t json_bytes = 0;    ///< Of the records.
  std::uint64_t stored_bytes = 0;  ///< Of the same compressed, with their dictionaries.
};

/// Checks every entry, trains a dictionary if the records have drifted from the last, drops those
/// that no entry needs, and gives the room back.
[[nodiscard]] ST5800_API Compacted compact_catalogue(const std::filesystem::path& catalogue,
                                                     const RunOptions& options = {});

/// Client::remove(), with a note in state_directory() by which this machine's catalogues know that
/// it is no loss. Returns why there is no such note, or nothing if there is.
ST5800_API std::string remove_record(const Client& archive, const ObjectId& id,
                                     const Context& context = {});

}  // namespace st5800::bulk
