#pragma once

#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace st5800::detail {

/// Gives `work` all that `next` returns, until that is nothing, on `threads` threads of its own.
/// One thread at a time calls `next`. After an exception no more work starts, and this throws it.
template <typename Next, typename Work>
void work_through(int threads, Next next, Work work) {
  std::mutex mutex;
  std::exception_ptr failure;
  const auto take = [&] {
    const std::scoped_lock lock{mutex};
    return failure ? decltype(next()){} : next();
  };
  const auto run = [&] {
    try {
      while (auto item = take()) work(*item);
    } catch (...) {
      const std::scoped_lock lock{mutex};
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (int i = 0; i < threads; ++i) running.emplace_back(run);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace st5800::detail
