#pragma once

#include <st5800/condition.hpp>

#include "mock-server/hive/hive.hpp"

#include <functional>
#include <string>
#include <vector>

namespace st5800::mock {

/// Some records of a whole hive, as far as its indexes know them.
struct RecordSearch {
  Condition condition;
  std::vector<std::string> required{};
  std::vector<std::string> optional{};  ///< Those that the schema cannot give are left out.
  /// Lets a record be passed over while it has only its required fields, which costs far less.
  std::function<bool(const Record&)> is_wanted = [](const Record& /*record*/) { return true; };
};

/// Gives `visit` each match that is the current version of its item, until it returns false. They
/// are in order of OID, but for versions that are stored meanwhile. A record has its size and time,
/// but no digest.
void each_current(Hive& hive, const RecordSearch& search,
                  const std::function<bool(const Record&)>& visit);

}  // namespace st5800::mock
