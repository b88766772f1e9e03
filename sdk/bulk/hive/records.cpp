#include "sdk/bulk/hive/records.hpp"

namespace st5800::bulk {

std::string address_of(const Client& client, const Context& context) {
  return client.cells(context).at(0).address;
}

AnyRecord read_record(const Client& client, const ObjectId& id, const Context& context) {
  RawRecord raw = client.retrieve_raw_metadata(id, context);
  if (raw.fields) return {{raw.system, std::move(*raw.fields)}};
  return {{raw.system}, Unreadable{std::move(raw.document), std::move(raw.fault)}};
}

std::optional<AnyRecord> find_record(const Client& client, const ObjectId& id,
                                     const Context& context) {
  try {
    return read_record(client, id, context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return std::nullopt;
  }
}

}  // namespace st5800::bulk
