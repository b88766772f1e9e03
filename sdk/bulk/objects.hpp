#pragma once

// Reading from a cell, as export, verify and mirror all do.

#include <st5800/bulk.hpp>

#include <functional>
#include <string>

namespace st5800::bulk {

/// The URL of the hive's first cell.
std::string address_of(const Client& client, const Context& context);

/// The objects that match a where clause, or all if it is empty.
class Inventory {
 public:
  /// Refuses a bad clause now.
  Inventory(const Client& client, const std::string& where, const Context& context);

  /// Gives each id and size to `visit`, and tells `summary` how far the list can be trusted.
  void read(Summary& summary, const std::function<void(const ObjectId&, std::uint64_t)>& visit);

 private:
  Results results_;
};

/// Nothing if the cell says that there is no such object. Any other failure throws.
std::optional<Record> find_record(const Client& client, const ObjectId& id, const Context& context);

/// Retrieves an object into the sink that `start` makes, and starts again if the data does not
/// match. So `integrity` means that the object is damaged, and not just one transfer of it.
void fetch(const Client& client, const SystemRecord& record, const std::function<Sink()>& start,
           const RetrieveOptions& options);

Timestamp now();

}  // namespace st5800::bulk
