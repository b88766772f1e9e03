#pragma once

#include "sdk/bulk/journal/store_log.hpp"

#include <functional>
#include <optional>
#include <string>

namespace st5800::bulk {

/// How far a mirror has got in its source's change feed. Every record before that position has a
/// copy that the StoreLog names, or else is one of the exceptions that are kept here.
class Bookmark {
 public:
  enum class Exception {
    failed,  ///< Or it was not tried, or its copy is not indexed.
    open,    ///< It is dealt with for now: a withdrawal, or what is withdrawn or has no fields.
    gone,    ///< The StoreLog has it, and the source does not.
  };

  /// One that was made with other `settings` counts as none.
  Bookmark(const Journal& journal, StoreLog& stores, std::string settings);

  /// Empty if there is none.
  const std::string& position() const noexcept { return position_; }
  const KnownHive& source() const noexcept { return source_; }

  std::optional<Exception> exception_for(const ObjectId& original);
  void each(Exception kind, const std::function<void(const ObjectId&)>& visit) const;
  /// Each record that is no exception, with its copy if that needs nothing more.
  void each_copied(
      const std::function<void(const ObjectId&, const std::optional<ObjectId>&)>& visit);
  std::optional<ObjectId> settled_copy(const ObjectId& original);

  /// For a record that this run has dealt with. `copy` is unset if it has none.
  void note_done(const ObjectId& original, const std::optional<ObjectId>& copy);
  /// For one that it was to look at, and did not find in the source.
  void note_unlisted(const ObjectId& original, Exception kind);
  /// Moves to `position`. `looked_at` are the records of this run, and perhaps `are_all`.
  void move(const std::string& position, const KnownHive& source, const Holdings& looked_at,
            bool are_all);

 private:
  const Journal& journal_;
  StoreLog& stores_;
  std::string settings_;
  std::string position_;
  KnownHive source_;
  Statement find_;
  Database scratch_;
  Statement note_;
};

}  // namespace st5800::bulk
