#pragma once

#include "sdk/policy/governor.hpp"
#include "sdk/transport/connection.hpp"

#include <chrono>
#include <memory>
#include <optional>
#include <string>

namespace st5800::client {

/// A cell's governor and its idle connections, shared by every client in the process.
class Gate;

/// One client's use of a cell's gate. The gate's ceiling follows the most cautious of its claims,
/// and its connections close when the last one goes.
class Claim {
 public:
  Claim(const std::string& authority, const ClientOptions& options);
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  int nodes_seen() const;
  int limit() const;

 private:
  friend class Gate;
  friend class Lease;

  std::optional<int> nodes_;
  int requests_per_node_;
  Gate* gate_ = nullptr;
};

/// A slot and a connection, for one request. The connection is closed unless keep() is called.
/// Connections are opened only under a lease, so there are never more of them than slots.
class Lease {
 public:
  /// Waits in turn for a slot. On a thread that already holds a lease it does not wait, since that
  /// could deadlock. If it gets none, the lease is false.
  Lease(const Claim& claim, const Context& context);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  explicit operator bool() const noexcept { return slot_.has_value(); }
  std::chrono::nanoseconds time_queued() const noexcept { return time_queued_; }

  /// A kept connection that has been idle for less than `max_idle`, or else a new one.
  transport::Connection& connect(const transport::Settings& settings,
                                 std::chrono::milliseconds max_idle);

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
  Gate& gate_;
  std::optional<policy::Governor::Slot> slot_;
  std::chrono::nanoseconds time_queued_{};
  std::unique_ptr<transport::Connection> connection_;
  policy::Governor::Outcome outcome_ = policy::Governor::Outcome::failed;
};

}  // namespace st5800::client
