#pragma once

#include "mock-server/cluster/postgres/session.hpp"

#include <condition_variable>
#include <mutex>
#include <vector>

namespace st5800::mock {

/// Connections to one database, which are made as they are needed. Thread-safe.
class PostgresPool {
 public:
  /// Gives the session back, with whatever is not committed undone.
  using Lease = std::unique_ptr<PostgresSession, std::function<void(PostgresSession*)>>;

  PostgresPool(std::string url, int most) : url_{std::move(url)}, free_{most} {}

  const std::string& url() const noexcept { return url_; }
  /// Waits for its turn. Throws unavailable.
  Lease lease();

 private:
  void give_back(std::unique_ptr<PostgresSession> session) noexcept;

  const std::string url_;
  std::mutex mutex_;
  std::condition_variable given_back_;
  int free_;
  std::vector<std::unique_ptr<PostgresSession>> idle_;
};

}  // namespace st5800::mock
