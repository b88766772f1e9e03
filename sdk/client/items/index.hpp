#pragma once

#include "sdk/client/session.hpp"

#include <st5800/results.hpp>

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

namespace st5800::detail::client {

/// What a hive's index says of items. Each function asks about many at once.
class ItemIndex {
 public:
  struct Member {
    ObjectId id{};
    Place place{};
    bool is_withdrawal = false;
  };

  /// A record, by as much of its place as nearly always tells whether it is current.
  struct Claim {
    ObjectId id{};
    ObjectId item{};
    std::optional<std::int64_t> version{};  ///< Unset if it has no links to an item.
  };

  /// Unless it may `accept_partial`, it throws `incomplete` where the hive may lack rows.
  ItemIndex(std::shared_ptr<Session> session, Context context, bool accept_partial)
      : session_{std::move(session)},
        options_{.accept_partial = accept_partial, .context = std::move(context)} {}

  /// The records of each of `items` that has any, in the order of their places.
  std::map<ObjectId, std::vector<Member>> members(const std::set<ObjectId>& items);

  std::vector<bool> are_current(std::span<const Claim> claims);

  /// The lowest that any answer has given, and 0 after one that lacked a cell.
  std::optional<std::int64_t> integrity_time() const { return integrity_time_; }

 private:
  void each_row(const Query& query, const std::function<void(const Row&)>& visit);

  std::shared_ptr<Session> session_;
  QueryOptions options_;
  std::optional<std::int64_t> integrity_time_;
};

}  // namespace st5800::detail::client
