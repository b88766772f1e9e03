#pragma once

#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/database.hpp"

#include <st5800/object_id.hpp>

#include <string>
#include <string_view>

namespace st5800::bulk {

/// Gives each object a name of its own in a bag's payload.
///
/// Names that differ only in Unicode form count as one, since validators take them so.
class BagNames {
 public:
  explicit BagNames(NameRules rules);

  /// Takes a name that something else has. False if it was taken already.
  bool reserve(const std::string& name);
  /// Takes the free name that is nearest to `path`, or to the id if the path is of no use. A path
  /// that is taken, or `is_older`, gets a mark made from `origin`, and so the same in every hive.
  std::string choose(std::string_view path, const ObjectId& id, const ObjectId& origin,
                     bool is_older);

  static bool is_marked(std::string_view name, const ObjectId& origin);

 private:
  /// False if it is taken. A directory may be taken again, as a directory.
  bool take(const std::string& name, bool directory);

  NameRules rules_;
  Database database_;
  Statement take_;
};

}  // namespace st5800::bulk
