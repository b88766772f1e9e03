#include "sdk/client/transfer/digester.hpp"

#include "sdk/support/threads/task.hpp"

#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>

namespace st5800::detail::client {
namespace {

constexpr std::uint64_t worth_a_thread = std::uint64_t{8} << 20;
constexpr std::size_t block_size = std::size_t{256} << 10;
constexpr std::size_t block_count = 8;

}  // namespace

/// Hashes a ring of blocks, which the transfer's thread fills.
class Digester::Worker {
 public:
  explicit Worker(Sha1Hasher& hasher) : hasher_{hasher} {}

  bool start() { return task_.start(); }

  void add(std::string_view data) {
    while (!data.empty()) {
      std::string& block = ring_[filled_ % block_count];
      const std::string_view part = data.substr(0, block_size - block.size());
      block += part;
      data.remove_prefix(part.size());
      if (block.size() == block_size) hand_over();
    }
  }

  void finish() {
    hand_over();
    end();
    task_.wait();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void hand_over() {
    if (task_.is_lost()) task_.wait();  // It throws.
    std::unique_lock lock{mutex_};
    ++filled_;
    changed_.notify_one();
    // Waiting for half the ring, not for one block, saves most of the wake-ups.
    if (filled_ - hashed_ == block_count) changed_.wait(lock, [&] { return half_free(); });
  }

  bool half_free() const { return filled_ - hashed_ <= block_count / 2; }

  void end() {
    const std::lock_guard lock{mutex_};
    ended_ = true;
    changed_.notify_one();
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop{stop, [this] { end(); }};
    std::unique_lock lock{mutex_};
    while (true) {
      changed_.wait(lock, [&] { return ended_ || hashed_ != filled_; });
      if (hashed_ == filled_) return;
      std::string& block = ring_[hashed_ % block_count];
      lock.unlock();
      try {
        hasher_.add(block);
      } catch (...) {
        failure_ = std::current_exception();
      }
      block.clear();
      lock.lock();
      ++hashed_;
      if (half_free()) changed_.notify_one();
    }
  }

  Sha1Hasher& hasher_;
  std::array<std::string, block_count> ring_;
  std::mutex mutex_;
  std::condition_variable changed_;  // The two threads never wait at once.
  std::uint64_t filled_ = 0;
  std::uint64_t hashed_ = 0;
  bool ended_ = false;
  std::exception_ptr failure_;
  Task task_{{}, [this](const Context& context) { run(context.stop); }};
};

Digester::Digester(std::uint64_t size) {
  if (size < worth_a_thread) return;
  worker_ = std::make_unique<Worker>(hasher_);
  if (!worker_->start()) worker_.reset();  // The transfer's own thread does the hashing.
}

Digester::~Digester() = default;

void Digester::add(std::string_view data) { worker_ ? worker_->add(data) : hasher_.add(data); }

Sha1 Digester::finish() {
  if (worker_) worker_->finish();
  return hasher_.finish();
}

}  // namespace st5800::detail::client
