#pragma once

#include "mock-server/admin/traffic.hpp"
#include "mock-server/hive/hive.hpp"
#include "mock-server/net/network.hpp"
#include "mock-server/webdav/webdav.hpp"

#include <atomic>
#include <chrono>

namespace st5800::mock {

/// That of archive_schema().
SchemaFile archive_schema_file();

/// A hive, and the way from each request to whatever answers it. It listens from construction to
/// destruction.
class Server {
 public:
  using OpenStorage = std::function<std::unique_ptr<Storage>(Options&, Service&)>;

  /// `open` runs once the options have been checked, and may still change them and the service.
  /// Throws invalid_argument for bad options, and for a hive that keeps data and is open to any
  /// network.
  Server(Options options, Service service, bool keeps_data, const OpenStorage& open);

  Hive& hive() noexcept { return hive_; }

  /// Takes no more work, and gives the requests that have begun this long to end.
  void drain(std::chrono::milliseconds limit);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  Hive make_hive(Options options, Service service, const OpenStorage& open);
  void route(Hive& hive, Member& cell, Connection& connection, Request& request);
  /// Why the request may not be served at all. Empty if it may.
  std::string objection(const Hive& hive, const Member& cell, const Endpoint& peer,
                        const Request& request) const;
  /// Why the node should be sent no requests. Empty if it is well.
  std::string_view ailment(Hive& hive) const;

  const std::vector<Network> networks_;
  WebDav webdav_;
  Traffic traffic_;
  std::atomic<bool> draining_ = false;
  std::atomic<Instant> last_health_check_ = Instant::min();
  Hive hive_;  // Last, since its threads use the rest.
};

}  // namespace st5800::mock
