#pragma once

#include "sdk/bulk/files/folder.hpp"
#include "sdk/bulk/journal/journal.hpp"

#include <st5800/bulk.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace st5800::bulk {

/// Renames and deletes the files of a bag that may be their last copy, so a kill must lose none.
///
/// Files may swap names, or give theirs to a directory. So all of them first go to a folder in the
/// staging directory, under their ids. The journal then takes the new names, and each file goes on
/// to its own. Either half can be repeated.
class Moves {
 public:
  /// That folder. The staging directory must be kept while it is there.
  static constexpr std::string_view held = "held";

  Moves(const Folder& bag, const Folder& staging, const Journal& journal,
        const RunOptions& options);

  /// Moves each of the journal's objects that has a file to the name that `name_of` gives for its
  /// id. The file is deleted if that is empty.
  void make(const std::function<std::string(std::string_view id)>& name_of);
  /// Finishes what an earlier run began. Throws if something else has a name that is needed.
  void finish();

 private:
  void take_out();
  void put_back();
  void step();

  const Folder& bag_;
  const Folder& staging_;
  const Journal& journal_;
  const RunOptions& options_;
  Status status_{.stage = "renaming"};
};

}  // namespace st5800::bulk
