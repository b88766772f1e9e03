#pragma once

#include <st5800/client.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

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

/// The same for many at once. `visit` gets each answer in order, until it returns false.
void find_records(
    const Client& client, const std::vector<ObjectId>& ids, const Context& context,
    const std::function<bool(const ObjectId&, const std::optional<AnyRecord>&)>& visit);

}  // namespace st5800::bulk
