#pragma once

#include <st5800/corrections.hpp>

#include <functional>
#include <string>

namespace st5800::bulk {

/// Looks for a few records that are left after a delete, and asks no more once it has enough.
class RemainsSearch {
 public:
  using Filter = std::function<bool(const Outline&)>;

  RemainsSearch(const Client& client, const Schema& schema, std::string path_field,
                Context context);

  /// Adds the matches of `condition` that `wanted` takes. Withdrawals are never added.
  void add(const Condition& condition, const Filter& wanted);

  const Remains& found() const noexcept { return found_; }

 private:
  const Client& client_;
  Schema schema_;
  std::string path_field_;
  Context context_;
  Remains found_;
};

}  // namespace st5800::bulk
