#pragma once

// Reading from a cell, as export, verify and mirror all do.

#include <st5800/bulk.hpp>

#include <functional>
#include <string>

namespace st5800::bulk {

/// The URL of the hive's first cell.
std::string address_of(const Client& client, const Context& context);

/// A record whose fields cannot be read, as a 1.0 client may have left it.
struct Unreadable {
  std::string document{};  ///< Its bytes.
  std::string fault{};
};

/// A record, which has no fields if they are unreadable.
struct AnyRecord : Record {
  std::optional<Unreadable> unreadable{};
};

AnyRecord read_record(const Client& client, const ObjectId& id, const Context& context);

/// Nothing if the cell says that there is no such object. Any other failure throws.
std::optional<AnyRecord> find_record(const Client& client, const ObjectId& id,
                                     const Context& context);

/// Retrieves an object into the sink that `start` makes, and starts again if the data does not
/// match. So `integrity` means that the object is damaged, and not just one transfer of it.
void fetch(const Client& client, const SystemRecord& record, const std::function<Sink()>& start,
           const RetrieveOptions& options);

Timestamp now();

}  // namespace st5800::bulk
