#pragma once

#include "sdk/bulk/mirror/bookmark.hpp"
#include "sdk/bulk/mirror/pass.hpp"
#include "sdk/bulk/mirror/related.hpp"

#include <set>

namespace st5800::bulk {

/// The records of a source that one pass of a mirror has to look at, if it goes by the changes.
class Backlog {
 public:
  /// It begins with the exceptions that the pass is for.
  Backlog(Bookmark& bookmark, Pass pass);

  /// For each row of the feed, which repeats many.
  void add_change(const ObjectId& original);
  /// Lists the target's OIDs, and adds the records whose copies are not among them.
  void add_lost_copies(const Client& target, const Context& context);

  bool has(const ObjectId& original) const { return originals_.contains(original); }

  /// Lists them with all that is related. False if that is too much.
  bool list(HiveList& source, HiveList& target, const Context& context);

 private:
  void add(const ObjectId& original);

  Bookmark& bookmark_;
  Pass pass_;
  std::set<ObjectId> originals_;  // At most one more than `most_related`.
};

}  // namespace st5800::bulk
