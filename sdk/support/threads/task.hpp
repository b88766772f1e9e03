#pragma once

#include <st5800/context.hpp>
#include <st5800/export.hpp>

#include <cstddef>
#include <functional>
#include <memory>

namespace st5800::detail {

/// A part of its owner's work, which may run beside the rest on the worker pool. If it gets no
/// thread, it runs in wait(). So the owner needs no second way for when threads are short.
///
/// Use it from one thread at a time. Declare it after all that its work uses.
class ST5800_API Task {
 public:
  using Work = std::function<void(const Context&)>;

  /// The context that `work` gets ends with `context`, or with the task.
  Task(const Context& context, Work work);
  /// Cancels the work, and waits for it to end.
  ~Task();
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  /// How many may be on threads in the whole process. Their requests take a quarter of its
  /// descriptors at most.
  static std::size_t most_at_once() noexcept;

  /// Call it once at most. False if the work is left for wait().
  bool start();
  /// For started work that nobody may ever wait for: the exit of the process cancels it.
  void give_up_at_exit();
  /// Whether wait() would return at once.
  bool has_ended() const noexcept;
  /// Whether this is a forked child, which lacks its thread, or the exit has given it up. What the
  /// work writes is then of no use.
  bool is_lost() const noexcept;
  /// Call it once at most. It throws what the work threw, and `cancelled` if the task is lost.
  void wait();

  /// From work on a thread, has `step` passed on by the owner's wait() or destructor, in order.
  /// Anywhere else, runs it now. So the application's callbacks stay on the application's thread.
  static void on_owner(std::function<void()> step);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace st5800::detail
