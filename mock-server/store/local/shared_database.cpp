#include "mock-server/store/local/shared_database.hpp"

#include <utility>

namespace st5800::mock {

SharedDatabase::SharedDatabase(const std::filesystem::path& path, bool durable)
    : database_{path},
      savepoint_{database_.prepare("SAVEPOINT job")},
      release_{database_.prepare("RELEASE job")} {
  database_.execute(
      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536");
  // A full disk may refuse even an empty file, so the log is kept for the next start.
  int keep_log = 1;
  sqlite3_file_control(database_.handle(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep_log);
  database_.execute(durable ? "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"
                            : "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
}

void SharedDatabase::write(const std::function<void()>& writer) {
  Job job{writer};
  std::unique_lock lock{queue_mutex_};
  queue_.push_back(&job);
  job.turn.wait(lock, [&] { return job.done || !committing_; });
  if (!job.done) {
    // This thread commits for all that have queued, while the next batch gathers.
    committing_ = true;
    const std::vector<Job*> batch = std::exchange(queue_, {});
    lock.unlock();
    commit(batch);
    lock.lock();
    for (Job* each : batch) {
      each->done = true;
      each->turn.notify_one();
    }
    committing_ = false;
    if (!queue_.empty()) queue_.front()->turn.notify_one();
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

void SharedDatabase::commit(const std::vector<Job*>& batch) {
  const std::scoped_lock lock{database_mutex_};
  try {
    sqlite::Transaction transaction{database_};
    for (Job* job : batch) run(*job);
    transaction.commit();
  } catch (const std::exception& error) {
    // An exception object of its own for each thread that will throw it.
    const auto* const known = dynamic_cast<const Error*>(&error);
    for (Job* job : batch) {
      job->failure = std::make_exception_ptr(
          Error{ErrorCode::io, error.what(), known != nullptr ? known->detail() : ErrorDetail{}});
    }
  }
}

void SharedDatabase::run(Job& job) {
  savepoint_.with().step();
  try {
    job.writer();
  } catch (const std::exception&) {
    // On a full disk SQLite may have rolled back the whole transaction.
    if (sqlite3_get_autocommit(database_.handle()) != 0) throw;
    job.failure = std::current_exception();
    database_.execute("ROLLBACK TO job");
  }
  release_.with().step();
}

}  // namespace st5800::mock
