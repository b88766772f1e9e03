#pragma once

/// Work on whole collections. Link st5800::bulk, and see docs/collections.md.
///
/// Each call first checks what it can, and throws Error if it cannot begin. It then works on many
/// items at once, goes on past one that fails, and returns a Summary. It may be stopped or killed
/// at any moment: the same call again goes on from there, though verify() does so only if asked.
/// Callbacks run on the calling thread.

#include <st5800/client.hpp>
#include <st5800/coverage.hpp>
#include <st5800/error.hpp>
#include <st5800/export.hpp>
#include <st5800/sheet.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// How far the present stage of a run has come.
struct Status {
  std::string_view stage{};  ///< Such as "storing". It is a literal, so it may be kept.
  std::uint64_t items_done = 0;
  std::uint64_t items = 0;
  std::uint64_t bytes_done = 0;
  std::uint64_t bytes = 0;  ///< 0 in a stage that moves no data.
};

struct RunOptions {
  static constexpr int max_jobs = 6400;

  /// The most items at once. Below it, a run finds its own number: see docs/concurrency.md.
  int jobs = max_jobs;
  std::function<void(const Status&)> on_progress{};
  /// For each item that fails. The message names it.
  std::function<void(const Error&)> on_failure{};
  /// For what is no failure but should be known, such as a skipped link or a possible duplicate.
  std::function<void(const std::string&)> on_notice{};
  Context context{};
};

struct Summary : Coverage {
  std::uint64_t done = 0;       ///< Items that this run stored, wrote or found good.
  std::uint64_t bytes = 0;      ///< Their size.
  std::uint64_t unchanged = 0;  ///< Items that an earlier run had done.
  std::uint64_t failed = 0;
  std::uint64_t left = 0;  ///< Items that were not tried: the run stopped, or their cell is out.

  std::uint64_t skipped = 0;     ///< Links and special files.
  std::uint64_t renamed = 0;     ///< Files that are in a bag under another name than their own.
  std::uint64_t duplicates = 0;  ///< Items that have, or may have, a second record.
  std::uint64_t unindexed = 0;   ///< Items that are stored, but that queries miss so far.
  /// Objects whose fields cannot be read. Their data is not held up, and their raw records are
  /// kept.
  std::uint64_t unreadable = 0;

  /// Why the run ended early: the cell stayed down, a disk filled up, or the context ended it.
  std::optional<Error> stopped{};
  /// The ways out that its notices spoke of, and `gone_cells` if a mirror's target lacks a cell.
  std::set<Remedy> remedies{};

  std::uint64_t corrected = 0;  ///< Of `done`, those that got other fields for the same data.
  /// Withdrawn items that were passed over, or that the copy still holds.
  std::uint64_t withdrawn = 0;
  std::uint64_t removed = 0;  ///< Withdrawn items that this run deleted from the copy.

  /// Whether everything was done that the cell vouches for: see complete_until().
  bool whole() const noexcept { return failed == 0 && left == 0 && shortfall.empty() && !stopped; }
};

/// The cell's name for a field, by its usual or former name: `{"file.path", "doc.where"}`. An empty
/// name leaves the field out, and `{"file.*", "doc.*"}` or `{"file.*", ""}` covers a namespace.
/// `{"st5800.*", ""}` lets a copy go without its origins, its order and its withdrawals.
using FieldMap = std::map<std::string, std::string>;

/// Where journals and reports go unless a place is given: `$XDG_STATE_HOME/st5800`, or
/// `~/.local/state/st5800`.
ST5800_API std::filesystem::path state_directory();

struct IngestedFile {
  /// Within the tree, or within a bag's payload. It is UTF-8, escaped as `file.path` is.
  std::string path{};
  std::optional<ObjectId> id{};  ///< Unset in a dry run, for a file that would be stored.
  bool unchanged = false;
  bool corrected = false;  ///< Its item gets other fields, for data that the cell has.
  bool withdrawn = false;  ///< It is passed over, and `id` is the withdrawal that says why.
  std::optional<ObjectId> old_id{};  ///< The OID that a bag from export_bag() gives for it.
};

struct IngestOptions {
  std::filesystem::path journal{};  ///< Outside the tree. Empty: one in state_directory().
  std::filesystem::path sheet{};    ///< A sheet of fields: see read_sheet().
  SheetOptions sheet_options{};
  FieldMap fields{};
  bool plain = false;    ///< Take a BagIt bag as any other tree, tag files and all.
  bool dry_run = false;  ///< Check and count, but change neither the cell nor the journal.
  std::function<void(const IngestedFile&)> on_file{};
  RunOptions run{};
  std::string prefix{};                ///< A folder to put before every path.
  std::vector<std::string> exclude{};  ///< Shell patterns for files and folders to leave out.
  Metadata metadata{};                 ///< For every file. A row of the sheet outranks it.
  /// Other data for a path is its next version, even if nothing shows that it is the same file.
  bool as_versions = false;
  bool remove_withdrawn = false;  ///< Delete from the cell what the bag says was withdrawn.
};

/// Stores each regular file under `tree` that the cell does not have. A file that has changed
/// becomes the next version of its item, and keeps its fields.
[[nodiscard]] ST5800_API Summary ingest(const Client& archive, const std::filesystem::path& tree,
                                        const IngestOptions& options = {});

struct ExportOptions {
  std::string where{};  ///< A where clause. Empty: every object.
  FieldMap fields{};    ///< Where the cell keeps `file.path` and `file.mtime`.
  RunOptions run{};
  /// The run is not whole unless the cell vouches for all that was stored before this time.
  std::optional<Timestamp> until{};
  std::optional<Query> query{};   ///< Instead of `where`. The bag records it, with its values.
  bool remove_withdrawn = false;  ///< Delete from the bag what has been withdrawn since.
};

/// Writes objects and their records as a BagIt bag. `bag` must be new, empty, or from an earlier
/// export of the same objects, which is then checked, repaired and added to. Either way, only
/// current versions end up with plain names.
[[nodiscard]] ST5800_API Summary export_bag(const Client& archive, const std::filesystem::path& bag,
                                            const ExportOptions& options = {});

/// An object `differs` if its data is good, but its fields are not as in the catalogue or the bag,
/// or it is the current version in only one of the cell and the bag.
enum class Verdict { good, corrupt, missing, not_checked, not_in_bag, differs };

using st5800::to_string;  // Or the next would hide the others.
/// Such as "not checked".
ST5800_API std::string_view to_string(Verdict verdict);

/// Why a record that a catalogue has is no longer in its hive.
enum class Fate {
  lost,       ///< Nothing accounts for it.
  accepted,   ///< It is lost, and the user has accepted that.
  removed,    ///< It was deleted on purpose from this machine: see remove_record().
  withdrawn,  ///< A withdrawal names it.
  moved,      ///< The hive has a copy with its origin and its data.
};

/// The enumerator's own name.
ST5800_API std::string_view to_string(Fate fate);

/// Digests in lower-case hex, by the names that BagIt gives algorithms, such as `sha256`.
using Sums = std::map<std::string, std::string, std::less<>>;

struct Finding {
  std::optional<ObjectId> id{};  ///< Unset for a file of the bag that no object matches.
  std::string path{};            ///< Escaped as `file.path` is. Empty if there is none.
  Verdict verdict = Verdict::not_checked;
  std::string detail{};
  Timestamp checked{};                ///< By this machine's clock.
  std::optional<ObjectId> twin_of{};  ///< An older record with its store id, data and fields.
  std::string raw_record{};           ///< The record's bytes, if its fields cannot be read.
  std::optional<std::uint64_t> size{};
  Sums expected{};  ///< By its record, the catalogue and the bag.
  Sums seen{};      ///< Empty if its data was not read.
};

struct VerifyOptions {
  std::string where{};          ///< Empty: what `bag` was exported with, or else every object.
  std::filesystem::path bag{};  ///< A bag that should hold just what the cell does.
  FieldMap fields{};            ///< The cell's names for the `file.*` fields, and the bag's.
  /// One that st5800 1.0 left unfinished. Any other file is taken as the `catalogue`.
  std::filesystem::path journal{};
  std::filesystem::path report{};  ///< A new file. Empty: a dated one in state_directory().
  /// Read everything. False resumes an unfinished run: what that found good is not read again, and
  /// counts as `unchanged` instead of among the verdicts.
  bool restart = true;
  /// For each line of the report, at the end of the run.
  std::function<void(const Finding&)> on_finding{};
  RunOptions run{};
  /// The run is not whole unless the cell vouches for all that was stored before this time.
  std::optional<Timestamp> until{};
  std::optional<Query> query{};  ///< Instead of `where`.

  std::filesystem::path
      catalogue{};               ///< The baseline. Empty: the hive's own, in state_directory().
  std::filesystem::path html{};  ///< A new file for a summary on one page.
  std::filesystem::path sums{};  ///< A new file for `sha256sum -c`, in what get_files() writes.

  // Any of these makes it a rolling check, which takes the objects that were checked longest ago
  // first. It reads at least one, and finishes those that it has begun.
  std::optional<std::chrono::milliseconds> older_than{};  ///< Leave what was found good since.
  std::optional<std::uint64_t> max_bytes{};
  std::optional<std::chrono::milliseconds> max_time{};
};

struct Amount {
  std::uint64_t objects = 0;
  std::uint64_t bytes = 0;
};

struct Verification : Summary {
  std::map<Verdict, std::uint64_t> counts{};  ///< Of this run. Every verdict has an entry.
  std::filesystem::path report{};
  std::filesystem::path catalogue{};
  std::map<Fate, std::uint64_t> gone{};  ///< The records that this run found to be gone.
  std::uint64_t baseline = 0;            ///< The records that the catalogue had before.
  Amount listed{};
  // What a rolling check did not read. Neither keeps it from being whole.
  Amount not_due{};
  Amount overdue{};
};

/// Reads objects back and checks them against their digests and the catalogue, which it adds to.
/// It changes nothing in the cell. Each verdict but `good` is a failure, unless the run did not get
/// to the object.
[[nodiscard]] ST5800_API Verification verify(const Client& archive,
                                             const VerifyOptions& options = {});

struct MirrorOptions {
  std::filesystem::path journal{};  ///< Empty: one in state_directory().
  FieldMap fields{};                ///< The target's names for the source's fields.
  /// For each object that has a copy, whichever run made it.
  std::function<void(const ObjectId& original, const ObjectId& copy)> on_copy{};
  RunOptions run{};
  /// The run is not whole unless the source vouches for all that was stored before this time.
  std::optional<Timestamp> until{};
  bool remove_withdrawn = false;  ///< Delete from the target what the source has withdrawn.
  bool dry_run = false;  ///< Check and count, but change neither the target nor the journal.
  /// List the whole source, as a first run does, and one with an `until`. Otherwise a run reads its
  /// change feed, and does not notice what was deleted there.
  bool full = false;
};

/// Copies each object of `source` that `target` does not have yet, with its fields, its origin and
/// its place in its item.
[[nodiscard]] ST5800_API Summary mirror(const Client& source, const Client& target,
                                        const MirrorOptions& options = {});

struct FollowOptions {
  std::chrono::milliseconds interval = std::chrono::seconds{10};  ///< Between passes.
  std::function<void(const Summary&)> on_pass{};
};

/// mirror(), and then pass after pass for what the source has gained, until the context ends. It
/// waits for a cell that is down, and throws what else stops a pass. Each message is given once.
ST5800_API void follow(const Client& source, const Client& target, const MirrorOptions& options,
                       const FollowOptions& following = {});

}  // namespace st5800::bulk
