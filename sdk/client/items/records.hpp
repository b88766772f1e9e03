#pragma once

#include <st5800/client.hpp>

namespace st5800::detail::client {

/// Nothing if the hive has no such record. One whose fields cannot be read has none.
inline std::optional<Record> find_record(const Client& client, const ObjectId& id,
                                         const Context& context) {
  try {
    RawRecord raw = client.retrieve_raw_metadata(id, context);
    return Record{raw.system, std::move(raw.fields).value_or(Metadata{})};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return std::nullopt;
  }
}

}  // namespace st5800::detail::client
