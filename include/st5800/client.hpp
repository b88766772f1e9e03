#pragma once

#include <st5800/error.hpp>
#include <st5800/export.hpp>
#include <st5800/io.hpp>
#include <st5800/items.hpp>
#include <st5800/options.hpp>
#include <st5800/query.hpp>
#include <st5800/record.hpp>
#include <st5800/results.hpp>
#include <st5800/schema.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace st5800 {

namespace detail::client {
class Session;
}

/// A new record. It is durable, and the cell's size and digest match what was sent.
struct Stored : SystemRecord {
  /// Whether queries find it yet. If not, call Client::check_indexed() later.
  bool indexed = true;
  /// The record was made by an earlier run, and found through StoreOptions::resume.
  bool found = false;
  /// Records that look like copies of this one, left by a lost reply. They were not deleted, since
  /// they may be another writer's.
  std::vector<ObjectId> possible_duplicates{};
  /// Attempts whose reply was lost and whose record was not found. Each may have stored nothing, or
  /// a copy that is not indexed yet.
  int unsettled_attempts = 0;
  /// One of those is the earlier run of a `resume`, which the hive could not rule out.
  bool earlier_run_unsettled = false;
};

enum class IndexState { already_indexed, indexed_now, not_indexed };

struct CellStatus {
  CellId id = 0;
  std::string address{};             ///< The URL at which this client reaches it.
  std::uint64_t used_capacity = 0;   ///< Only the ratio of these two has a meaning.
  std::uint64_t total_capacity = 0;  ///< 0 if the cell does not say.
  int nodes_seen = 0;                ///< Different nodes that have answered this process.
  int request_limit = 0;             ///< How many requests the governor now allows at once.
  std::string own_address{};         ///< As the cell gives it, which is a key for `address_map`.
};

/// What a client knows of its hive at one moment.
struct HiveStatus {
  std::optional<Schema> schema{};    ///< Unset if no call has needed it yet.
  std::vector<CellStatus> cells{};   ///< In order of id.
  std::set<CellId> missing_cells{};  ///< See Client::missing_cells().
};

/// How many objects have one value of a field.
struct Count {
  std::optional<Value> value{};  ///< Unset for those that lack the field.
  std::uint64_t count = 0;

  friend bool operator==(const Count&, const Count&) = default;
};

/// Totals for one Client and its copies.
struct Counters {
  std::uint64_t attempts = 0;  ///< Requests begun.
  std::uint64_t retries = 0;   ///< Failures after which a call tried again.
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::chrono::nanoseconds time_queued{};  ///< Spent waiting for the governor.
};

/// A connection to a cell, and through it to the cell's whole hive.
///
/// Every call returns the right and whole answer, or throws Error. Calls retry through a failover
/// and wait their turn when the cell has all the requests it should, so an application needs no
/// retry loop or thread limit of its own. A Client is thread-safe and cheap to copy.
class ST5800_API Client {
 public:
  /// `address` is `HOST`, `HOST:PORT` or a URL with `http://` or `https://`. The port defaults to
  /// 8080, or 443 for https. Nothing is sent yet. Throws invalid_argument for a bad address or
  /// option.
  explicit Client(std::string_view address, ClientOptions options = {});

  // A move is a copy, so that no Client is ever empty.
  Client(const Client&) = default;
  Client& operator=(const Client&) = default;

  /// Stores a new object. `metadata` is checked against the schema first: see Schema::fit().
  /// Its `st5800.store_id` and its links to an item are not sent, so another record's fields can be
  /// passed as they are.
  Stored store(Source source, Metadata metadata = {}, const StoreOptions& options = {}) const;

  /// Makes a new record for the data of `id`, with only these fields. The old record stays.
  Stored store_metadata(const ObjectId& id, Metadata metadata,
                        const StoreOptions& options = {}) const;

  /// Makes the next version of a record's item, with the same data. Throws `superseded` unless the
  /// record is current. If the amendment changes nothing, or an earlier call has made just this
  /// version, that record is returned as `found`. A new SHA-256 is checked against the data, and a
  /// wrong one throws `integrity`.
  ///
  /// Where the schema does not keep items, the new record is not linked, and a record is current
  /// unless a newer one has its path. A change of path is then refused.
  Stored amend(const ObjectId& id, const Amendment& amendment,
               const ItemOptions& options = {}) const;
  /// The same in one request fewer, for a caller that has the record from retrieve_metadata().
  Stored amend(const Record& record, const Amendment& amendment,
               const ItemOptions& options = {}) const;
  /// The same with other data. The SHA-256 is filled in anew, and the mtime is not kept. Where the
  /// schema does not keep items, a record with no path is refused.
  Stored replace(const ObjectId& id, Source source, const Amendment& amendment = {},
                 const ItemOptions& options = {}) const;

  /// The item of a record. `id` may also be an origin, or a version that was withdrawn.
  History history(const ObjectId& id, const Context& context = {}) const;

  /// Deletes every version of a record's item, and leaves a Withdrawal, which keeps the item from
  /// being stored or copied here again. If it is cut off, the same call finishes it.
  Withdrawn withdraw(const ObjectId& id, std::string_view reason,
                     const ItemOptions& options = {}) const;

  /// This hive's OID for each of `ids`, or nothing if it has no such record. Each is an OID of this
  /// hive, one that a record had before it was copied here, or the 56 hex digits that either had
  /// under Sun's release 1.0. For those the whole hive is listed, once, and a copy is found only if
  /// it has its origin. Throws `incomplete` unless all are found or the hive is whole.
  std::vector<std::optional<ObjectId>> resolve(const std::vector<std::string>& ids,
                                               const Context& context = {}) const;

  /// Sends an object's data to `sink`, checked against its size and digest, and returns those.
  SystemRecord retrieve(const ObjectId& id, Sink sink, const RetrieveOptions& options = {}) const;
  /// The same in one request fewer, for a caller that already has the system record.
  void retrieve(const SystemRecord& record, Sink sink, const RetrieveOptions& options = {}) const;

  /// Throws `protocol` if the record's fields cannot be read.
  Record retrieve_metadata(const ObjectId& id, const Context& context = {}) const;
  /// The same with the record's bytes, and also if its fields cannot be read.
  RawRecord retrieve_raw_metadata(const ObjectId& id, const Context& context = {}) const;

  /// Deletes a record. Its data goes with the last record that shares it.
  /// Throws not_found if there was no such record.
  void remove(const ObjectId& id, const Context& context = {}) const;

  /// Has the cell index a record, if it has not yet.
  IndexState check_indexed(const ObjectId& id, const Context& context = {}) const;

  /// Checks and costs the query now, and throws invalid_argument if it is wrong or cannot be made
  /// to fit the byte limit. Pages are fetched as the results are read.
  [[nodiscard]] Results query(const Query& query, const QueryOptions& options = {}) const;

  /// The matching records that the hive has gained since a position. Keep the results' position()
  /// for the next call once you have dealt with their rows, even if they end with `incomplete`.
  /// No record is missed, but one may come again in later calls: see docs/changes.md. Deletions do
  /// not show. A verbatim query is refused.
  [[nodiscard]] Results changes(const Query& query = {}, const ChangeOptions& options = {}) const;

  /// How many objects match. A cell cannot count, so this reads a row for each, and keeps none.
  /// Throws `incomplete` if rows may be missing.
  std::uint64_t count(const Query& query = {}, const CountOptions& options = {}) const;
  /// The same for each value of a field. Without a `limit` they add up to count().
  std::vector<Count> count_by(std::string_view name, const Query& query = {},
                              const CountByOptions& options = {}) const;
  /// The same in flat memory, for a field with very many values. `visit` gets only final counts.
  void count_by(std::string_view name, const Query& query, const CountByOptions& options,
                const std::function<void(const Count&)>& visit) const;

  /// The different values of a field among the matching objects, in ascending order.
  /// It reads a row for each object.
  std::vector<Value> distinct(std::string_view name, const Query& query = {},
                              const Context& context = {}) const;

  /// The OIDs that each cell's system cache gives for one of its own commands, which are not SQL.
  /// Sun's C API sends `queryHold TAG` this way.
  std::vector<ObjectId> query_system_cache(std::string_view command,
                                           const Context& context = {}) const;

  /// st5800::budget() with the cell's schema and this client's byte limit.
  Budget budget(const Query& query, const Context& context = {}) const;

  /// Fetches the schema as it is now. Other calls keep a copy, and renew it when it lacks a field.
  Schema schema(const Context& context = {}) const;

  /// The clock of the cell at the client's address.
  Timestamp date(const Context& context = {}) const;

  /// The hive's cells as they are now, in order of id.
  std::vector<CellStatus> cells(const Context& context = {}) const;

  /// Cells that this client has seen or expects, that the hive does not list now, and that are not
  /// among ClientOptions::gone_cells. A hive leaves out a cell that is disabled. While there are
  /// any, queries are `incomplete` and their objects `unavailable`.
  std::set<CellId> missing_cells(const Context& context = {}) const;
  /// The same and the schema with no request, unless the client has had no reply yet. The cells are
  /// as of the last reply, which need not tell of one that has come back.
  HiveStatus last_known(const Context& context = {}) const;
  /// Tells this client and its copies of cells that an earlier run saw.
  void expect_cells(const std::set<CellId>& cells) const;

  Counters counters() const;

 private:
  std::shared_ptr<detail::client::Session> session_;
};

}  // namespace st5800
