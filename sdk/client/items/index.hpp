#pragma once

#include "sdk/client/call.hpp"
#include "sdk/client/items/cutoff.hpp"

#include <st5800/results.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace st5800::detail::client {

/// What a hive's index says of items. Each function asks about many at once.
class ItemIndex {
 public:
  /// So many items can be asked about together, under any byte limit.
  static constexpr std::size_t most_at_once = 5000;

  struct Member {
    ObjectId id{};
    Place place{};
    bool is_withdrawal = false;
    Timestamp created{};
  };

  /// A record, by as much of its place as nearly always tells whether it is current.
  struct Claim {
    ObjectId id{};
    ObjectId item{};
    std::optional<std::int64_t> version{};  ///< Unset if it has no links to an item.
    Timestamp created{};
  };

  /// Where the hive may lack rows, `call` fails as `incomplete`, unless it may `accept_partial`.
  /// The call must outlive the index.
  ItemIndex(std::shared_ptr<Session> session, const Call& call, bool accept_partial)
      : session_{std::move(session)}, call_{call}, accept_partial_{accept_partial} {}

  /// The records of each of `items` that has any, in the order of their places.
  std::map<ObjectId, std::vector<Member>> members(const std::set<ObjectId>& items);

  /// The same for one item, in far fewer requests. It may also give records of other items.
  std::vector<ObjectId> ids_in(const ObjectId& item);

  /// Nothing if the index lacks the record.
  std::optional<Member> find(const ObjectId& id);

  /// For this moment.
  Cutoff cutoff(Timestamp now);
  /// A withdrawal counts even if it is past the cutoff.
  std::vector<bool> are_current(std::span<const Claim> claims, const Cutoff& cutoff = {});

  /// The item that has or had a record with the origin `id`, or withdrew one with that OID.
  std::optional<ObjectId> item_that_knows(const ObjectId& id);

  /// Runs a query that is to show whether there are later versions.
  void each_row(const Query& query, const std::function<void(const Row&)>& visit);

  /// The lowest that any answer has given, and 0 after one that may lack rows.
  std::optional<std::int64_t> integrity_time() const { return integrity_time_; }
  /// Why an answer that was accepted may lack rows. Empty if none does.
  const std::string& shortfall() const { return shortfall_; }

 private:
  void each_member(const Condition& condition, const std::function<void(const Member&)>& visit);

  std::shared_ptr<Session> session_;
  const Call& call_;
  bool accept_partial_;
  std::optional<std::int64_t> integrity_time_;
  std::string shortfall_;
};

}  // namespace st5800::detail::client
