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

  /// Nothing happens if either has a partner, or their data differs.
  void add(const Held& original, const Held& copy, bool is_known, bool is_bare = false);

  /// Pairs those whose origins or store ids show them to be the same record.
  void add_by_identity();

  /// Counts the records without a partner whose data such a record of the other side has.
  /// add_by_content() needs the content of each.
  std::uint64_t find_candidates();
  void each_candidate(const std::function<void(const Held&, bool is_copy)>& visit);
  void set_content(const Held& record, bool is_copy, const Content& content);

  /// Pairs what it can of the records of one path, which come in order of rank. It leaves one that
  /// would fall behind an older one, as where a file went back to its earlier data.
  void add_by_content(std::span<const Held> records, bool target_keeps_items);

 private:
  bool keeps_order(std::span<const Held> older, const Held& original, const Held& copy,
                   bool is_exact, bool target_keeps_items) const;

  const Holdings& source_;
  const Holdings& target_;
  Database database_;
  mutable Statement by_original_;
  mutable Statement by_copy_;
  Statement add_;
  Statement take_;
  Statement content_;
  Statement set_content_;
  Statement exact_;
  Statement loose_;
};

}  // namespace st5800::bulk
