#pragma once

#include "sdk/bulk/items/holdings.hpp"

#include <st5800/bulk.hpp>

#include <optional>
#include <span>
#include <string>

namespace st5800::bulk {

/// Which record of a target is the copy of which record of a source. None has two partners.
class Pairs {
 public:
  struct Pair {
    Held copy{};
    /// It was made from the original, or that from it. Otherwise they only have the same content.
    bool is_known = false;
    bool is_bare = false;  ///< It has no fields, since the original's could not be read.
    /// They have one content, and that has an mtime. So it is not a file that went back.
    bool has_same_mtime = false;
  };

  /// What a record holds, apart from its links.
  struct Content {
    std::string exact{};
    std::string without_mtime{};
    bool unreadable = false;
  };

  Pairs(const Holdings& source, const Holdings& target);

  std::optional<Pair> of(const Held& original) const;
  std::optional<Held> original_of(const Held& copy) const;

  /// Returns false if either has a partner, or their data differs. Nor is a record taken for a
  /// withdrawn one by its content, if the source has that withdrawal and has kept the record.
  bool add(const Held& original, const Held& copy, bool is_known, bool is_bare = false);
  void remove(const Held& original);

  /// Pairs those whose origins or store ids show them to be the same record.
  void add_by_identity();

  /// Counts the records without a partner whose data such a record of the other side has.
  /// add_by_content() needs the content of each.
  std::uint64_t find_candidates();
  void each_candidate(const std::function<void(const Held&, bool is_copy)>& visit);
  void set_content(const Held& record, bool is_copy, const Content& content);

  /// Pairs two whose contents are the same, if they have no partners.
  void add_if_equal(const Held& original, const Held& copy);
  /// Pairs what it can of the records of one path. Of several with one content, the first gets the
  /// oldest copy.
  void add_by_content(std::span<const Held> records);

 private:
  bool outlives(const Held& original, const Held& copy) const;

  const Holdings& source_;
  const Holdings& target_;
  Database database_;
  mutable Statement by_original_;
  mutable Statement by_copy_;
  Statement add_;
  Statement remove_;
  Statement mark_;
  Statement take_;
  Statement content_;
  Statement set_content_;
  Statement exact_;
  Statement loose_;
};

}  // namespace st5800::bulk
