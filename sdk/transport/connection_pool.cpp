#include "sdk/transport/connection_pool.hpp"

#include "sdk/support/threads/fork_guard.hpp"
#include "sdk/support/threads/workers.hpp"

#include <pthread.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

namespace st5800::detail::transport {
namespace {

using policy::Governor;
using std::chrono::steady_clock;

// Well before the 30 s at which a node closes an idle connection itself.
constexpr std::chrono::seconds longest_idle{10};
// Bounds what a peer that invents names can make us remember.
constexpr std::size_t most_nodes = 64;

thread_local int leases_held = 0;

}  // namespace

/// What belongs to this process alone, and starts afresh in a forked child.
struct Traffic {
  struct Idle {
    std::unique_ptr<Connection> connection;
    steady_clock::time_point since;
  };

  Governor governor{1};
  ForkSafeMutex mutex;
  std::deque<Idle> idle;  ///< Oldest first.
  int leased = 0;
  std::set<std::string> nodes;
};

class ConnectionPool {
 public:
  /// Every pool in the process. Its mutex also guards each pool's handles.
  struct Registry {
    ForkSafeMutex mutex;
    std::map<std::string, ConnectionPool> pools;
  };

  /// Never destroyed, since a Client may outlive main().
  static Registry& registry() {
    const ForkGuard first_use;
    static auto* const all = new Registry;
    return *all;
  }

  static void start_all_afresh() {
    for (auto& [authority, pool] : registry().pools) pool.start_afresh();
  }

  static void close_all_idle() {
    const std::lock_guard lock{registry().mutex};
    for (auto& [authority, pool] : registry().pools) {
      const std::lock_guard traffic_lock{pool.traffic->mutex};
      pool.traffic->idle.clear();
    }
  }

  /// Before a connection is opened. As requests move from cell to cell, each would otherwise be
  /// left with as many idle connections as were ever in use, and the application with no files.
  static void close_one_if_many_idle() {
    const std::lock_guard lock{registry().mutex};
    std::size_t total = 0;
    std::pair<std::size_t, Traffic*> most{};
    for (auto& [authority, pool] : registry().pools) {
      const std::lock_guard traffic_lock{pool.traffic->mutex};
      total += pool.traffic->idle.size();
      if (pool.traffic->idle.size() > most.first)
        most = {pool.traffic->idle.size(), pool.traffic.get()};
    }
    if (total <= workers::most_idle_connections()) return;
    const std::lock_guard traffic_lock{most.second->mutex};
    if (!most.second->idle.empty()) most.second->idle.pop_front();
  }

  /// Needs the registry's mutex.
  void update_ceiling() {
    std::optional<int> nodes;
    int per_node = handles.front()->limits_.requests_per_node;
    for (const PoolHandle* handle : handles) {
      if (handle->limits_.nodes)
        nodes = std::min(*handle->limits_.nodes, nodes.value_or(*handle->limits_.nodes));
      per_node = std::min(per_node, handle->limits_.requests_per_node);
    }
    const std::lock_guard lock{traffic->mutex};
    const int seen = std::max(1, static_cast<int>(traffic->nodes.size()));
    traffic->governor.set_ceiling(per_node * nodes.value_or(seen));
    close_surplus();
  }

  /// Needs the traffic's mutex. Connections are closed under it, so that no other thread opens a
  /// replacement first.
  void close_surplus() {
    auto& idle = traffic->idle;
    const int room = std::max(0, traffic->governor.limit() - traffic->leased);
    const auto stale = steady_clock::now() - longest_idle;
    while (!idle.empty() && (std::ssize(idle) > room || idle.front().since < stale)) {
      idle.pop_front();
    }
  }

  std::vector<const PoolHandle*> handles;
  std::unique_ptr<Traffic> traffic = std::make_unique<Traffic>();

 private:
  /// The parent's slots belong to threads that the child lacks, and closing the parent's TLS
  /// sessions would end them for the parent too. So they are left as they are.
  void start_afresh() {
    static auto* const abandoned = new std::vector<std::unique_ptr<Traffic>>;
    abandoned->push_back(std::exchange(traffic, std::make_unique<Traffic>()));
    update_ceiling();
  }
};

[[maybe_unused]] static const int afresh_in_child =
    ::pthread_atfork(nullptr, nullptr, ConnectionPool::start_all_afresh);

PoolHandle::PoolHandle(const std::string& authority, Limits limits) : limits_{limits} {
  const std::lock_guard lock{ConnectionPool::registry().mutex};
  pool_ = &ConnectionPool::registry().pools[authority];
  pool_->handles.push_back(this);
  pool_->update_ceiling();
}

PoolHandle::~PoolHandle() {
  const std::lock_guard lock{ConnectionPool::registry().mutex};
  std::erase(pool_->handles, this);
  if (pool_->handles.empty()) {
    std::erase_if(ConnectionPool::registry().pools,
                  [&](const auto& entry) { return &entry.second == pool_; });
  } else {
    pool_->update_ceiling();
  }
}

int PoolHandle::nodes_seen() const {
  const std::lock_guard lock{pool_->traffic->mutex};
  return static_cast<int>(pool_->traffic->nodes.size());
}

int PoolHandle::limit() const { return pool_->traffic->governor.limit(); }

Lease::Lease(const PoolHandle& handle, const Context& context)
    : pool_{*handle.pool_}, slot_{pool_.traffic->governor.try_acquire()} {
  if (!slot_ && leases_held == 0) {
    const auto start = steady_clock::now();
    slot_ = pool_.traffic->governor.acquire(context);
    time_queued_ = steady_clock::now() - start;
  }
  if (slot_) ++leases_held;
}

Lease::~Lease() {
  if (!slot_) return;
  Traffic& traffic = *pool_.traffic;
  if (connection_) {
    const std::lock_guard lock{traffic.mutex};
    --traffic.leased;
    if (outcome_ == Governor::Outcome::served) {
      traffic.idle.push_back({std::move(connection_), steady_clock::now()});
    } else if (outcome_ == Governor::Outcome::overloaded) {
      traffic.idle.clear();
    }
    connection_.reset();
    pool_.close_surplus();
  }
  if (outcome_ == Governor::Outcome::starved) ConnectionPool::close_all_idle();
  traffic.governor.release(*slot_, outcome_);
  --leases_held;
}

bool Lease::is_held() noexcept { return leases_held != 0; }

Connection& Lease::connect(const Settings& settings, std::chrono::milliseconds max_idle) {
  Traffic& traffic = *pool_.traffic;
  std::unique_lock lock{traffic.mutex};
  const bool has_none = traffic.idle.empty();
  if (auto& idle = traffic.idle; !idle.empty()) {
    const auto idle_for = steady_clock::now() - idle.back().since;
    if (idle_for < max_idle && idle_for < longest_idle &&
        idle.back().connection->settings() == settings) {
      connection_ = std::move(idle.back().connection);
      idle.pop_back();
    } else {
      idle.pop_front();  // Makes room for the new one.
    }
  }
  if (!connection_) connection_ = std::make_unique<Connection>(settings);
  ++traffic.leased;
  lock.unlock();
  if (has_none) ConnectionPool::close_one_if_many_idle();
  return *connection_;
}

void Lease::answered_by(const std::string& node) {
  {
    Traffic& traffic = *pool_.traffic;
    const std::lock_guard lock{traffic.mutex};
    if (node.empty() || traffic.nodes.size() == most_nodes) return;
    if (!traffic.nodes.insert(node).second) return;
  }
  const std::lock_guard lock{ConnectionPool::registry().mutex};
  pool_.update_ceiling();
}

}  // namespace st5800::detail::transport
