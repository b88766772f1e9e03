#pragma once

#include <st5800/mock.hpp>

#include "mock-server/hive/faults.hpp"
#include "mock-server/hive/load_balancer.hpp"
#include "mock-server/hive/monitor.hpp"
#include "mock-server/hive/service.hpp"
#include "mock-server/store/storage.hpp"
#include "sdk/wire/documents.hpp"

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace st5800::mock {

namespace wire = detail::wire;

/// One cell of a hive. It lives as long as the hive.
struct Member {
  CellId id;
  LoadBalancer balancer;
  const std::unique_ptr<Archive> archive;
  std::string address{};  ///< As the descriptor gives it.
};

/// `options`, with a clock. Throws invalid_argument if any is wrong.
Options checked(Options options);

/// The cells, and what they share: options, schema, descriptor, faults and counters. Thread-safe.
class Hive {
 public:
  using Serve = std::function<void(Hive&, Member&, Connection&)>;

  /// `serve` runs on each connection's own thread. `options` must be checked().
  Hive(Options options, Service service, std::unique_ptr<Storage> storage, Serve serve);
  ~Hive();

  const Options& options() const noexcept { return options_; }
  const Service& service() const noexcept { return service_; }
  Storage& storage() noexcept { return *storage_; }
  const WallClock& wall_clock() const noexcept { return wall_clock_; }
  Faults& faults() noexcept { return faults_; }
  Monitor& monitor() noexcept { return monitor_; }

  /// Takes up the fields and cells that other nodes have added. Call it for each request.
  void refresh();

  /// Tells Service::warn of an error that is the storage's, and not the client's.
  void report(const Error& error) const;

  /// In the order of their ports.
  std::vector<Member*> members() const;
  /// Null if there is no such cell.
  Member* find(CellId cell) const;
  /// The first, or the one named. Throws invalid_argument if there is no such cell.
  Member& member(std::optional<CellId> cell) const;

  /// Those of the schema files, and any others that the storage has had.
  std::vector<FieldSpec> fields() const;
  Schema schema() const;
  /// Of the schema files alone.
  SchemaDesign design() const;
  /// Nothing if `held` is up to date.
  std::optional<wire::Descriptor> descriptor_after(wire::Descriptor::Version held);

  // As in Cell.
  FaultId inject(const Fault& fault);
  void clear_faults();
  void set_node(int node, std::optional<CellId> cell, bool up) const;
  CellId add_cell();
  void set_capacity(CellId cell, std::uint64_t bytes);
  void set_clock_offset(CellId cell, std::chrono::milliseconds offset);
  void extend_schema(std::string_view xml);

  /// Closes or opens each port, as the faults now require.
  void update_ports() const;

 private:
  /// Needs growth_mutex_.
  void follow_manifest();
  void open_cell(CellId cell, const Manifest& manifest);
  void start(Member& member);
  void stop();
  std::vector<int> fullness() const;
  std::vector<CellId> vanished() const;

  const Options options_;
  const Service service_;
  const std::unique_ptr<Storage> storage_;
  const Serve serve_;
  WallClock wall_clock_;
  Faults faults_;
  Monitor monitor_;

  std::mutex growth_mutex_;  // Held while a cell or fields are added. Taken before mutex_.
  bool running_ = false;
  mutable std::mutex mutex_;
  SchemaDesign design_ = options_.schema;
  std::shared_ptr<const Manifest> manifest_;
  Schema schema_;
  std::vector<std::unique_ptr<Member>> members_;
  std::int64_t membership_changes_ = 0;  // Of vanished cells.
  std::int64_t minor_version_ = 0;
  std::vector<CellId> published_vanished_;
  std::vector<int> published_fullness_;
};

}  // namespace st5800::mock
