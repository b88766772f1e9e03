#pragma once

#include "sdk/bulk/journal/store_log.hpp"

#include <optional>

namespace st5800::bulk {

/// The records of a mirror's target that may be copies which its journal does not know of.
///
/// They are read once, for a target without `st5800.store_id`. A look before each store would read
/// every record of the same data each time: a hundred million reads for ten thousand empty files.
class Duplicates {
 public:
  /// A stage of `run`. `source` has a table `objects` of the ids and sizes that are to be mirrored,
  /// and gains others.
  Duplicates(const Client& target, const Database& source, const StoreLog& stores, Run& run);

  /// One with the data and fields of `record`. None is given twice.
  std::optional<ObjectId> take(const Record& record);

 private:
  const Database& source_;
};

}  // namespace st5800::bulk
