#pragma once

#include <st5800/context.hpp>

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>

namespace st5800::detail::policy {

/// Limits how many requests run at once on one cell. Callers beyond the limit wait in order.
/// The limit is a ceiling at first, falls when the cell shows overload, and climbs back.
class Governor {
 public:
  /// The right to make one request. Give it back with release().
  struct Slot {
    std::uint64_t round = 0;  ///< How often the limit had been lowered when it was granted.
    int limit = 0;            ///< At that time.
  };

  enum class Outcome {
    served,
    failed,
    overloaded,  ///< The cell has run out of threads.
    starved,     ///< This process has run out of descriptors.
  };

  explicit Governor(int ceiling) : ceiling_{ceiling} {}

  /// Nothing if there is no slot free now.
  std::optional<Slot> try_acquire();
  /// Nothing if `context` ends first.
  std::optional<Slot> acquire(const Context& context);
  void release(Slot slot, Outcome outcome);

  void set_ceiling(int ceiling);
  int limit() const;
  int waiting() const;

 private:
  struct Waiter;

  int limit_locked() const;
  std::optional<Slot> take_free_slot();
  void admit_waiters();

  mutable std::mutex mutex_;
  int ceiling_;
  std::optional<int> lowered_;
  std::uint64_t round_ = 0;
  int served_at_limit_ = 0;
  int in_use_ = 0;
  std::list<Waiter*> waiters_;
};

}  // namespace st5800::detail::policy
