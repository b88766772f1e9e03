#include "mock-server/cluster/postgres/pool.hpp"

#include <st5800/error.hpp>

namespace st5800::mock {

PostgresPool::Lease PostgresPool::lease() {
  std::unique_lock lock{mutex_};
  if (!given_back_.wait_for(lock, std::chrono::seconds{15}, [&] { return free_ > 0; })) {
    throw Error{ErrorCode::unavailable, "PostgreSQL: every connection has been busy for 15 s"};
  }
  --free_;
  std::unique_ptr<PostgresSession> session;
  while (!session && !idle_.empty()) {
    if (idle_.back()->is_alive()) session = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  try {
    if (!session) session = std::make_unique<PostgresSession>(url_);
  } catch (const std::exception&) {
    give_back(nullptr);
    throw;
  }
  return {session.release(),
          [this](PostgresSession* used) { give_back(std::unique_ptr<PostgresSession>{used}); }};
}

void PostgresPool::give_back(std::unique_ptr<PostgresSession> session) noexcept {
  const bool is_sound = session && session->reset();
  const std::scoped_lock lock{mutex_};
  if (is_sound) idle_.push_back(std::move(session));
  ++free_;
  given_back_.notify_one();
}

}  // namespace st5800::mock
