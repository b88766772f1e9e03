#pragma once

#include "sdk/policy/governor.hpp"
#include "sdk/transport/connection.hpp"

#include <chrono>
#include <memory>
#include <optional>
#include <string>

namespace st5800::detail::transport {

/// A cell's governor and its idle connections, shared by every client in the process.
class ConnectionPool;

/// One client's use of a cell's pool. The pool's ceiling follows the lowest limits of its handles,
/// and its connections close when the last one goes.
class PoolHandle {
 public:
  struct Limits {
    std::optional<int> nodes;  ///< Unset: as many as have answered.
    int requests_per_node;
  };

  PoolHandle(const std::string& authority, Limits limits);
  ~PoolHandle();
  PoolHandle(const PoolHandle&) = delete;
  PoolHandle& operator=(const PoolHandle&) = delete;

  int nodes_seen() const;
  int limit() const;

 private:
  friend class ConnectionPool;
  friend class Lease;

  Limits limits_;
  ConnectionPool* pool_ = nullptr;
};

/// A slot and a connection, for one request. The connection is closed unless keep() is called.
/// Connections are opened only under a lease, so there are never more of them than slots.
class Lease {
 public:
  /// Waits in turn for a slot. On a thread that already holds a lease it does not wait, since that
  /// could deadlock. If it gets none, the lease is false.
  Lease(const PoolHandle& handle, const Context& context);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  /// Whether this thread holds one.
  static bool is_held() noexcept;

  explicit operator bool() const noexcept { return slot_.has_value(); }
  std::chrono::nanoseconds time_queued() const noexcept { return time_queued_; }

  /// A kept connection that has been idle for less than `max_idle`, or else a new one.
  Connection& connect(const Settings& settings, std::chrono::milliseconds max_idle);

  void answered_by(const std::string& node);
  void keep() noexcept { outcome_ = policy::Governor::Outcome::served; }
  /// Lowers the limit, and closes the idle connections, each of which ties up a node's thread.
  void overloaded() noexcept { outcome_ = policy::Governor::Outcome::overloaded; }
  /// The process has run out of descriptors: lowers the limit, and closes every cell's idle
  /// connections.
  void starved() noexcept { outcome_ = policy::Governor::Outcome::starved; }
  /// Whether no other request to the cell could run when this one was let through.
  bool alone() const noexcept { return slot_->limit == 1; }

 private:
  ConnectionPool& pool_;
  std::optional<policy::Governor::Slot> slot_;
  std::chrono::nanoseconds time_queued_{};
  std::unique_ptr<Connection> connection_;
  policy::Governor::Outcome outcome_ = policy::Governor::Outcome::failed;
};

}  // namespace st5800::detail::transport
