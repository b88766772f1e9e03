#pragma once

// Makes versions and copies through the SDK alone, so that a test can choose how they go wrong.

#include "tests/support/collections.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace st5800::test {

inline Metadata at_path(const std::string& path, Metadata more = {}) {
  more.emplace("file.path", path);
  return more;
}

/// Stores a record that links to no other, and is created later than `earlier`.
inline ObjectId put_after(const Archive& archive, const ObjectId& earlier, std::string_view data,
                          Metadata fields) {
  const Timestamp after = archive.client.retrieve_metadata(earlier).system.created;
  return archive.client.store(Source::memory(data), std::move(fields), {.after = after}).id;
}

inline ObjectId next_version(const Archive& archive, const ObjectId& id, std::string_view data,
                             Metadata set = {}) {
  return archive.client.replace(id, Source::memory(data), {.set = std::move(set)}).id;
}

/// Copies a record with its origin and its place, and with other fields if they are given.
inline ObjectId copy_record(const Archive& from, const ObjectId& id, const Archive& to,
                            const std::optional<Metadata>& fields = {}) {
  const Record record = from.client.retrieve_metadata(id);
  std::string data;
  from.client.retrieve(id, Sink::memory(data));
  return to.client
      .store(Source::memory(data), fields.value_or(record.fields),
             {.allow_read_only = true, .place = place_of(record)})
      .id;
}

}  // namespace st5800::test
