#pragma once

#include <st5800/clock.hpp>
#include <st5800/context.hpp>
#include <st5800/error.hpp>
#include <st5800/export.hpp>
#include <st5800/items.hpp>
#include <st5800/object_id.hpp>
#include <st5800/query.hpp>
#include <st5800/record.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace spdlog {
class logger;
}

namespace st5800 {

/// How long one attempt waits. An attempt that times out is retried like any other failure.
struct Timeouts {
  std::chrono::milliseconds connect = std::chrono::seconds{5};
  /// With no byte moving. Time spent in the application's source or sink does not count.
  std::chrono::milliseconds stall = std::chrono::seconds{20};
  /// For the answer to a store, delete or check-indexed. A store gets 1 s more for each 16 MiB.
  /// This wait and the next double, twice at most, when they run out within a call.
  std::chrono::milliseconds commit = std::chrono::seconds{40};
  /// For the first byte of a page of results.
  std::chrono::milliseconds query = std::chrono::seconds{40};
};

enum class LogLevel {
  debug,    ///< Each request. Only these lines can show metadata values.
  warning,  ///< Each retry.
};

/// One request to a cell, once it has ended. A call makes several if it retries, pages or splits.
struct AttemptReport {
  /// `schema`, `date`, `store`, `store_metadata`, `retrieve`, `retrieve_metadata`, `remove`,
  /// `check_indexed` or `query`. It is a literal, so it may be kept.
  std::string_view operation{};
  std::string address{};         ///< The URL of the cell.
  std::string node{};            ///< As the reply names it. Empty if none that can be trusted does.
  std::uint64_t bytes_sent = 0;  ///< These count the bodies.
  std::uint64_t bytes_received = 0;
  std::chrono::nanoseconds time_queued{};  ///< Spent waiting for the governor.
  /// From then to the end of the reply, with any time in a source or sink.
  std::chrono::nanoseconds latency{};
  /// Unset if the reply was whole and successful. Otherwise what the call throws if it stops here:
  /// `cancelled` also for a request that is no longer needed, and `io` if a source or sink threw,
  /// or the data was longer than its record says.
  std::optional<ErrorCode> error{};
  int http_status = 0;  ///< 0 if there was no reply.
};

struct ClientOptions {
  /// Nodes in each cell, which the protocol does not tell. Unset, it is the number of different
  /// nodes that have answered so far. Clients of one cell share the lowest figure that any gives.
  std::optional<int> nodes{};
  /// Requests and connections for each node, over all clients in the process: 1 to 25.
  int requests_per_node = 25;

  /// How long a call keeps trying after its first failure. Zero turns retries off.
  std::chrono::milliseconds retry_for = std::chrono::seconds{30};
  Timeouts timeouts{};

  /// Bytes of values in one query request, up to 8080.
  std::size_t byte_limit = default_byte_limit;
  /// The ceiling on QueryOptions::page_size. A live cell can run out of memory above 5000.
  std::size_t max_page_size = 5000;

  /// Where large sources of unknown size wait to be sent, and large sorts are done. Empty: $TMPDIR,
  /// or else /var/tmp.
  std::filesystem::path spool_directory{};

  /// For `https://` addresses, the authorities to trust instead of the system's.
  std::filesystem::path ca_file{};
  /// A proxy URL. Empty: none, whatever the environment says.
  std::string proxy{};
  /// In a hive, the address to use for each `HOST:PORT` that the cells give for themselves.
  std::map<std::string, std::string> address_map{};
  /// Cells that have left the hive for good, so that answers are whole without them.
  std::set<CellId> gone_cells{};

  /// Gets each line of `log_level` or above, on the thread of the call that it is about. With
  /// neither this nor `logger`, the library logs nothing. A std::exception from here is ignored.
  std::function<void(LogLevel level, std::string_view line)> log{};
  LogLevel log_level = LogLevel::warning;
  /// The same lines for an application that uses spdlog. The logger's own level chooses them.
  std::shared_ptr<spdlog::logger> logger{};
  /// Unset: Clock::steady().
  std::shared_ptr<Clock> clock{};
  /// Fixes the jitter of retries and the choice among cells, so that a test can be replayed.
  /// Requests that run at once draw from it in any order.
  std::optional<std::uint64_t> seed{};

  /// Gets each attempt, on the thread of the call that made it. A std::exception is ignored.
  std::function<void(const AttemptReport&)> on_attempt{};
};

/// Sets an option from text, as a flag or a file gives it. docs/configuration.md lists the names,
/// such as `nodes` and `connect_timeout`. Times are in seconds.
/// `address_map` and `gone_cells` take a list with commas, and add to what they hold.
/// Throws invalid_argument for an unknown name, or for a bad value, which it calls by any `label`.
ST5800_API void set_option(ClientOptions& options, std::string_view name, std::string_view text,
                           std::string_view label = {});

/// `options`, with set_option() for each variable such as `ST5800_NODES` that is set and not empty.
[[nodiscard]] ST5800_API ClientOptions with_environment(ClientOptions options = {});

/// Called as data moves. `done` falls back if a transfer has to start again.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

/// Tells one store from all others, in the field `st5800.store_id`.
using StoreId = std::array<std::uint8_t, 16>;
ST5800_API StoreId random_store_id();
/// The id for storing a copy of `original`, by which Client::resolve() finds that copy.
ST5800_API StoreId store_id_of_copy(const ObjectId& original);

struct StoreOptions {
  /// Store here, instead of in a cell chosen by free space.
  std::optional<CellId> cell{};

  /// For a caller with a journal: write a random_store_id() there, then pass it here. Use each for
  /// one store only. It has no effect where the schema lacks `st5800.store_id`.
  std::optional<StoreId> store_id{};
  /// An earlier run may have made this store, so look before sending. If its record is found by
  /// `store_id`, it is returned. Where the schema lacks that field, records with the same data and
  /// fields are listed as possible duplicates of the new one.
  bool resume = false;
  /// Where a lost reply cannot be settled by `st5800.store_id`, throw outcome_unknown instead of
  /// storing again.
  bool at_most_once = false;

  /// Throw `integrity`, and store nothing, unless the source has this digest.
  std::optional<Sha1> sha1{};
  /// Send fields that the schema calls read-only. The cell accepts them, so copies may need this.
  bool allow_read_only = false;

  Progress progress{};
  Context context{};

  /// A field to fill with the SHA-256 of the data, which is then read twice. If the metadata has a
  /// value for it, any other digest throws `integrity`.
  std::string sha256_field{};

  /// Makes the record a copy or a later version. What is left empty in it is the record's own. It
  /// has no effect unless the schema keeps_items().
  std::optional<Place> place{};

  /// The record is to be created later than this, by its cell's clock. One that is not is deleted
  /// and made again, or the store is `rejected` if the clock is more than 5 s behind.
  std::optional<Timestamp> after{};
};

/// For the calls that change an item.
struct ItemOptions {
  /// Where the cell keeps a file's path, the SHA-256 of its data, and the time of that data.
  std::string path_field = "file.path";
  std::string sha256_field = "file.sha256";
  std::string mtime_field = "file.mtime";

  /// The caller has just found the record to be current, so amend() and replace() do not ask,
  /// nor look for what an earlier call has made.
  bool known_current = false;

  /// They go on even if the hive cannot rule out a later version, and so may make a conflict.
  /// withdraw() never does.
  bool accept_partial = false;

  Progress progress{};
  Context context{};
};

/// Bytes `first` to `last` of an object, counted from 0, both included. A range is cut at the end
/// of the object, so one that starts past the end is empty.
struct Range {
  std::uint64_t first = 0;
  std::optional<std::uint64_t> last{};  ///< Unset: to the end.
};

struct RetrieveOptions {
  /// A part of an object is checked by its length only: the cell has no digest of it.
  Range range{};
  Progress progress{};
  Context context{};
};

/// The order of one field's values. Text is in order of its code points. Objects that lack the
/// field come last in either direction, and equal ones are in order of OID.
struct Sort {
  std::string field{};  ///< Empty: no sort.
  bool descending = false;
};

struct QueryOptions {
  /// Rows in a request, at most. Fewer are asked for when rows may be wide or a request fails.
  std::size_t page_size = 4098;
  /// Stop after this many rows. Unless they are sorted, fetching stops too.
  std::optional<std::uint64_t> limit{};
  /// End quietly even if rows may be missing. Results::complete() then tells.
  bool accept_partial = false;
  /// Go on after a Results::position() of the same query.
  std::string resume_from{};
  /// Applies to the whole life of the results.
  Context context{};
  /// Only records that are the current version of their item when the first row is asked for. The
  /// schema must keep items.
  /// If the hive cannot rule out a later version, `incomplete` comes before the rows it concerns.
  bool current = false;
  /// A cell cannot sort, so every match is read before the first row, and `incomplete` comes before
  /// it too. Rows within `limit` that do not fit in memory wait in ClientOptions::spool_directory.
  Sort sort{};
};

struct ChangeOptions {
  /// Results::position() of an earlier call with the same condition. Empty: every record is new.
  std::string since{};
  bool accept_partial = false;  ///< As in QueryOptions.
  /// Miss the position's cells if the hive lacks them. Turn it off if the position may be another
  /// hive's, or if you tell the client its cells yourself.
  bool expect_cells = true;
  Context context{};
};

struct CountOptions {
  bool current = false;  ///< As in QueryOptions.
  Context context{};
};

enum class CountOrder { commonest_first, ascending, descending };

struct CountByOptions {
  bool current = false;  ///< As in QueryOptions.
  /// The last two go by value, as a Sort does. So do equal counts in the first.
  CountOrder order = CountOrder::commonest_first;
  std::optional<std::uint64_t> limit{};  ///< Only the first so many values.
  Context context{};
};

}  // namespace st5800
