#pragma once

#include "mock-server/adopt/new_hive.hpp"
#include "mock-server/adopt/old_hive.hpp"
#include "sdk/support/files/sorter.hpp"

namespace st5800::mock {

/// Records that share their data, as far as anyone can tell without reading it: they have one cell,
/// silo location, size and SHA-1.
struct Family {
  std::vector<ObjectId> held{};       ///< The new hive has these.
  std::vector<ObjectId> lacking{};    ///< Only the old one lists these.
  std::vector<ObjectId> doubtful{};   ///< Adopted, but the old one lists them otherwise or not.
  std::vector<ObjectId> withdrawn{};  ///< Only the new one has these, and their item is withdrawn.
};

/// Which of the records that were deleted in the new hive are to be adopted all the same.
struct Restore {
  bool all = false;
  std::set<ObjectId> ids{};
};

/// The lists of both hives, compared in flat memory. It changes neither.
class Survey {
 public:
  struct Counts {
    std::uint64_t same = 0;
    std::uint64_t deleted = 0;  ///< They were deleted in the new hive.
    std::uint64_t own = 0;      ///< They were stored in the new hive.
    std::uint64_t lacking = 0;
    std::uint64_t doubtful = 0;
    std::uint64_t withdrawn = 0;
    std::uint64_t unlisted = 0;   ///< Those of the doubtful that the old hive does not list.
    std::uint64_t elsewhere = 0;  ///< They were adopted, into a cell that was not listed.
  };

  Survey(OldHive& old, const NewHive& hive, Restore restore, const Reporter& reporter);

  const bulk::Coverage& listing() const noexcept { return listing_; }
  const Counts& counts() const noexcept { return counts_; }
  /// Whether the new hive has a withdrawal that covers this record.
  bool is_withdrawn(const SystemRecord& system, const Metadata& fields) const;
  /// The next that has a record that needs a look.
  std::optional<Family> next();

 private:
  std::optional<Withdrawal> withdrawal_in(const ObjectId& id) const;
  void note(const std::vector<Withdrawal>& withdrawals);
  void compare(detail::Sorter& listed);
  void sort_into(Family& family, const ObjectId& id, bool is_old, bool is_new, bool is_same);
  void keep(const Family& family);

  const NewHive& hive_;
  const Restore restore_;
  bulk::Coverage listing_;
  Counts counts_;
  std::set<CellId> unlisted_cells_;  // With adopted records.
  std::set<ObjectId> withdrawn_;     // Items, and their versions.
  detail::Sorter families_{{}};
};

}  // namespace st5800::mock
