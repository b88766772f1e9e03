#pragma once

#include "sdk/bulk/copy/copy_map.hpp"
#include "sdk/bulk/copy/pairs.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace st5800::bulk {

/// What is to become of one record of a source.
struct CopyStep {
  Held original{};
  std::optional<Pairs::Pair> pair{};  ///< Set if the target has it.

  // At most one of these is set for a record that the target lacks. With none, it is copied.
  std::optional<Held> withdrawal{};  ///< Of its item, in the source or the target.
  std::optional<Error> refusal{};

  Place place{};  ///< Its copy's.
};

/// Items of the target that one withdrawal of the source is about.
struct Covered {
  std::vector<HeldItem> items{};
  /// Versions with its data in other items, which stay since they have more than that.
  std::vector<Held> strays{};
  std::vector<ObjectId> alike{};   ///< Records with its data, and no path to tell more by.
  std::optional<ObjectId> copy{};  ///< Of the withdrawal, under whichever item's name.
};

/// Works out where the records of a source belong in a target. It makes no request.
class CopyPlan {
 public:
  CopyPlan(const Holdings& source, const Holdings& target, Pairs& pairs, const CopyMap& map)
      : source_{source}, target_{target}, pairs_{pairs}, map_{map} {}

  /// Gives `visit` the versions of all items that share a path, or of one item that has none. They
  /// are in order of rank, so copying them in turn gives creation times the same order.
  void each_chain(const std::function<void(const std::vector<CopyStep>&)>& visit);

  /// A source may have one record twice, as where a bag has kept one that was deleted and restored.
  /// Only one of them is in a chain, and this gives that for the other.
  std::optional<Held> stand_in_for(const Held& record) const;

  /// Call it after each_chain(), which completes the pairs.
  Covered covered_by(const Held& withdrawal) const;

 private:
  std::vector<CopyStep> plan(const std::vector<ObjectId>& names);
  void pair(const std::vector<HeldItem>& items);
  void untangle(const Held& last, const Held& current);
  std::vector<Held> current_in_target(const std::string& path) const;
  void place(std::span<CopyStep> item) const;
  void settle_name(std::span<CopyStep> chain) const;
  std::optional<Held> withdrawal_in_target(std::span<const CopyStep> item) const;
  std::optional<Held> withdrawal_of_data(const Held& version) const;
  static void refuse_former_paths(std::span<CopyStep> item);
  void refuse_what_would_displace(std::span<CopyStep> chain) const;
  void refuse_if_out_of_order(std::span<CopyStep> chain) const;

  const Holdings& source_;
  const Holdings& target_;
  Pairs& pairs_;
  const CopyMap& map_;
};

}  // namespace st5800::bulk
