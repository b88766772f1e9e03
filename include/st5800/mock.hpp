#pragma once

/// A stand-in for a live cell, for tests. Link st5800::mock.
///
///     st5800::mock::Cell cell;
///     st5800::Client archive{cell.address()};
///     archive.store(st5800::Source::memory("hello"));

#include <st5800/clock.hpp>
#include <st5800/export.hpp>
#include <st5800/object_id.hpp>
#include <st5800/schema_design.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::mock {

/// A clock on which sleeping takes no time, but moves the clock on. Give the same one to a Client
/// and a Cell.
class ST5800_API SimulatedClock final : public Clock {
 public:
  SimulatedClock();
  ~SimulatedClock() override;

  TimePoint now() const override;
  void sleep_for(Duration duration, const std::stop_token& stop) override;

 private:
  friend class Cell;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

enum class Operation {
  schema,
  date,
  store,
  store_metadata,
  retrieve,
  retrieve_metadata,
  remove,
  check_indexed,
  query,
};

enum class Effect {
  refuse,           ///< Nothing listens on the port, and open connections are reset.
  not_ready,        ///< The 404 of a node that is starting. Nothing is done.
  error,            ///< Answers `status` and `message`. Nothing is done.
  error_after,      ///< Does the work, then answers `status` and `message`.
  reset_upload,     ///< Resets the connection after `offset` bytes of the request's data.
  close_upload,     ///< Closes it in the ordinary way instead.
  flip_upload,      ///< Changes the byte at `offset` of the data being stored.
  lose_reply,       ///< Does the work, then resets the connection without answering.
  cut_reply,        ///< Resets the connection at byte `offset` of the reply's body.
  short_reply,      ///< Ends the body at `offset`, with the framing and trailer of a whole one.
  fail_in_trailer,  ///< Ends the body at `offset`, with `status` and `message` in the trailer.
  flip_reply,       ///< Changes the byte at `offset` of the body.
  stall_reply,      ///< Falls silent at `offset` of the body, until the client hangs up.
  silence,          ///< Reads the request and never answers. Nothing is done.
  delay,            ///< Waits `delay` of real time, then serves the request.
  skip_index,       ///< A store or check-indexed leaves the record unindexed, and says so.
  rebuild_index,    ///< A query reports that the index is incomplete.
  foreign_reply,    ///< A proxy answers `status`, with `message` as its page. Nothing is done.
  trickle_reply,    ///< From `offset` of the body on, one byte for each `delay` of real time.
  vanish,           ///< As `refuse`, and the other cells leave `cell` out of their descriptor.
};

/// The enumerator's own name.
ST5800_API std::string_view to_string(Operation operation);
ST5800_API std::string_view to_string(Effect effect);

/// A fault, as data. It applies to the requests that meet all its conditions.
struct Fault {
  Effect effect = Effect::error;
  std::optional<Operation> operation{};  ///< Unset: any that the effect can apply to.
  std::optional<CellId> cell{};
  std::optional<int> node{};  ///< From 0.

  int skip = 0;  ///< Matching requests to let through first.
  /// How often it fires. Unset: once, or without limit if it has a `duration` or `probability`.
  std::optional<int> count{};
  std::optional<std::chrono::milliseconds> duration{};  ///< From injection, on the cell's clock.
  std::optional<double> probability{};                  ///< For each matching request.

  /// For a retrieve it counts from the object's first byte, whatever range was asked for, and the
  /// fault fires only on a request that reaches that byte. A trickle also slows one that starts
  /// past it.
  std::uint64_t offset = 0;
  std::optional<int> status{};  ///< Unset: 500, or 200 for foreign_reply.
  /// Empty: a live cell's words for a passing fault with this status, or a maintenance page.
  std::string message{};
  std::chrono::milliseconds delay{};
  /// Sent as `Retry-After` by not_ready, error, error_after and foreign_reply.
  std::optional<std::chrono::seconds> retry_after{};

  /// For `count`.
  static constexpr int always = 2'000'000'000;
};

using FaultId = int;

/// Reads a fault as `st5800-cell --fault` takes it: `cut_reply,operation=retrieve,offset=1000`.
/// `message=` takes the rest of the text. Throws invalid_argument.
ST5800_API Fault parse_fault(std::string_view text);
/// Reads `500ms`, `20s`, `5min`, `1h` or `2d`. Throws invalid_argument.
ST5800_API std::chrono::milliseconds parse_duration(std::string_view text);

struct Counters {
  std::uint64_t requests = 0;
  std::map<Operation, std::uint64_t> by_operation{};  ///< Every operation has an entry.
  std::uint64_t connections = 0;                      ///< Accepted so far.
  int peak_requests = 0;                              ///< At once, on any one cell.
  int peak_connections = 0;                           ///< At once, on any one cell.
  std::size_t largest_page = 0;                       ///< Rows asked for in one request.
  std::size_t largest_budget = 0;                     ///< Bytes of values, with the cookie's.
};

/// The factory fields with `st5800.store_id`, `file.*` and Dublin Core `dc.*`.
ST5800_API SchemaDesign archive_schema();

struct Options {
  std::string host = "127.0.0.1";
  int port = 0;  ///< 0 picks a free one. Further cells follow a given port.
  /// Where objects are kept, durably. Empty: a temporary directory that goes with the Cell.
  std::filesystem::path data{};
  SchemaDesign schema = archive_schema();

  int nodes = 16;
  /// A single cell has id 0. The cells of a hive have ids from 1.
  int cells = 1;
  /// Sun's own bugs: a cut chunked upload is committed, a select can end early, and a reply can be
  /// reset under load.
  bool quirks = false;
  /// Connections that a node serves before it runs out of threads. A live node has 20.
  /// Unset: only the cell's limit of 25 x nodes applies.
  std::optional<int> threads_per_node{};

  /// Bytes of values in a query. Unset: no limit on values, or on the length of the text.
  std::optional<std::size_t> byte_limit = 8000;
  /// A page takes 1 KiB a row, plus the declared sizes of the selected fields.
  std::size_t query_memory = std::size_t{16} << 20;
  /// Bytes of data that each cell holds when it is full. Unset: no limit.
  std::optional<std::uint64_t> capacity{};
  /// How long a new record takes to reach the index by itself.
  std::chrono::milliseconds index_lag{};
  /// How long, in real time, a request past 25 x nodes waits for its turn before it is reset.
  std::chrono::milliseconds overload_timeout = std::chrono::seconds{30};

  /// Unset: Clock::steady(). The cell's date follows any other clock, and also moves on by a
  /// millisecond with each record. It starts at the present, or with a `seed` at 2008-01-01.
  std::shared_ptr<Clock> clock{};
  /// With the same seed and clock, the same requests in the same order get the same OIDs, times and
  /// faults. Unset: OIDs are random, and faults follow the seed 1.
  std::optional<std::uint64_t> seed{};

  /// Further names by which clients may ask for the cell, or `*` for any. A request for an unknown
  /// name is refused, since a web page can point a name of its own at this machine. Known are IP
  /// addresses, `localhost`, `host`, this machine's name and, unless `host` is a loopback address,
  /// any name without a dot, such as a container's.
  std::vector<std::string> allowed_hosts{};

  /// Bytes of bodies that a node moves in a second of real time, over all its connections and in
  /// both directions. Unset: no limit.
  std::optional<std::uint64_t> node_rate{};

  /// The only addresses that are served, such as `192.0.2.0/24`. Empty: any. A cell that has `data`
  /// and listens beyond loopback must have some.
  std::vector<std::string> allowed_networks{};
  /// Stores and deletes are refused.
  bool read_only = false;
};

/// A running cell, or a hive of them. It listens from construction to destruction. Thread-safe.
class ST5800_API Cell {
 public:
  explicit Cell(Options options = {});
  ~Cell();
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;

  /// `HOST:PORT` of the first cell, or of the one named.
  std::string address(std::optional<CellId> cell = {}) const;
  /// In order. A `data` directory brings back every cell that it has held.
  std::vector<CellId> cells() const;

  /// Throws invalid_argument for a fault that could never fire.
  FaultId inject(const Fault& fault);
  /// How often a fault has fired. `refuse` and `vanish` fire once, when the port closes.
  int fired(FaultId fault) const;
  /// Ends every fault.
  void clear_faults();

  /// Resets a node's connections and gives its share of new ones to the other nodes.
  void stop_node(int node, std::optional<CellId> cell = {});
  void start_node(int node, std::optional<CellId> cell = {});

  /// Grows the hive, and changes the descriptor.
  CellId add_cell();
  void set_capacity(CellId cell, std::uint64_t bytes);
  /// Sets one cell's clock ahead, or if negative behind: its date, its new records' creation times
  /// and its integrity time. It lasts until the mock stops.
  void set_clock_offset(CellId cell, std::chrono::milliseconds offset);
  /// Merges a schema file's text into the running schema.
  void extend_schema(std::string_view xml);

  /// Every record, indexed or not, in order.
  std::vector<ObjectId> records() const;
  /// Changes a byte of a record's data on disk, as decay would.
  void corrupt(const ObjectId& id, std::uint64_t offset = 0);
  /// Replaces a record's metadata document, which is then served byte for byte. Queries still find
  /// the record by the fields that it was stored with. Throws not_found.
  ///
  /// This is how to get a record as a 1.0 client left it: labelled 1.1, yet plain, unescaped and in
  /// the cell's charset.
  ///
  ///     cell.rewrite_record(id,
  ///         "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<relationalMD>\n"
  ///         "  <version value=\"1.1\"/>\n  <attributes>\n"
  ///         "    <attribute name=\"dc.title\" value=\"Smith & Sons, Z\xfcrich\"/>\n"
  ///         "  </attributes>\n</relationalMD>\n");
  void rewrite_record(const ObjectId& id, std::string_view document);

  Counters counters() const;
  void reset_counters();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace st5800::mock
