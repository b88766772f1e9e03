#pragma once

#include "sdk/support/files/sqlite.hpp"

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace st5800::mock {

namespace sqlite = detail::sqlite;

/// One SQLite connection for many threads. Writes that arrive together share a transaction, and so
/// one sync.
class SharedDatabase {
 public:
  SharedDatabase(const std::filesystem::path& path, bool durable);

  /// For use inside read() and write(), or before there are other threads.
  const sqlite::Database& connection() const noexcept { return database_; }

  /// Runs `reader` alone. It sees only what is committed.
  auto read(const auto& reader) {
    const std::scoped_lock lock{database_mutex_};
    return reader();
  }

  /// Runs `writer` alone, perhaps on another thread, and returns once its work is committed. If
  /// this throws, none of that work is kept.
  void write(const std::function<void()>& writer);

 private:
  struct Job {
    const std::function<void()>& writer;
    std::exception_ptr failure{};
    bool done = false;
    std::condition_variable turn{};  ///< It is done, or is to commit the next batch.
  };

  void commit(const std::vector<Job*>& batch);
  void run(Job& job);

  std::mutex database_mutex_;
  const sqlite::Database database_;
  sqlite::Statement savepoint_;
  sqlite::Statement release_;

  std::mutex queue_mutex_;
  std::vector<Job*> queue_;
  bool committing_ = false;
};

}  // namespace st5800::mock
