// Stores, retrieves and deletes.

#include "sdk/capi/records.hpp"
#include "sdk/capi/session.hpp"
#include "sdk/support/text/bytes.hpp"

#include <array>
#include <cstring>

namespace st5800::detail::capi {
namespace {

constexpr std::size_t largest_piece = 16 << 10;  // Writers count on it.
constexpr CellId highest_cell = 127;

/// Runs a call on a session, whose status then tells how it ended.
template <typename Call>
hcerr_t run(hc_session_t* session, const Call& call) {
  return guarded([&] {
    const std::shared_ptr<Connection> connection = connection_of(session);
    const hcerr_t code = connection->run(std::cref(call));
    require(code == HCERR_OK, code);
  });
}

ObjectId id_of(hc_oid* oid) {
  require(oid != nullptr, HCERR_INVALID_OID);
  const auto bytes = from_hex({*oid, ::strnlen(*oid, 2 * ObjectId::size)});
  const auto id = bytes ? ObjectId::from_bytes(*bytes) : std::nullopt;
  require(id.has_value(), HCERR_INVALID_OID);
  return *id;
}

hc_system_record_t c_record(const Stored& stored) {
  hc_system_record_t record{};
  to_string(stored.id).copy(record.oid, sizeof record.oid - 1);
  std::string_view{"sha1"}.copy(record.digest_algo, sizeof record.digest_algo - 1);
  to_string(stored.sha1).copy(record.data_digest, sizeof record.data_digest - 1);
  record.size = static_cast<hc_long_t>(stored.size);
  record.creation_time = stored.created.time_since_epoch().count();
  record.is_indexed = stored.indexed ? 1 : 0;
  return record;
}

Metadata metadata_or_none(hc_nvr_t* nvr) {
  return nvr == nullptr ? Metadata{} : metadata_of(nvr_of(nvr));
}

Source source_of(read_from_data_source reader, void* cookie) {
  require(reader != nullptr);
  return Source::callback([=](std::span<char> buffer) {
    const long count = reader(cookie, buffer.data(), std::ssize(buffer));
    require(count >= 0 && count <= std::ssize(buffer), HCERR_ABORTED_BY_CALLBACK);
    return static_cast<std::size_t>(count);
  });
}

Sink sink_of(write_to_data_destination writer, void* cookie) {
  require(writer != nullptr);
  return Sink::callback([=](std::string_view data) {
    std::array<char, largest_piece> piece;  // A copy, since the writer is free to change it.
    while (!data.empty()) {
      const auto length = static_cast<long>(data.copy(piece.data(), piece.size()));
      require(writer(cookie, piece.data(), length) == length, HCERR_CLIENT_GAVE_UP);
      data.remove_prefix(length);
    }
  });
}

hcerr_t store(hc_session_t* session, std::optional<CellId> cell, read_from_data_source reader,
              void* cookie, hc_nvr_t* nvr, hc_system_record_t* record) {
  return run(session, [&](const Client& client) {
    require(record != nullptr && (!cell || (*cell >= 0 && *cell <= highest_cell)));
    *record = c_record(client.store(source_of(reader, cookie), metadata_or_none(nvr),
                                    {.cell = cell, .allow_read_only = true}));
  });
}

Owned<Nvr> c_metadata(Connection& connection, const Record& record) {
  Owned<Nvr> nvr = create<Nvr>(connection.schema());
  for (const auto& [name, value] : record.fields) {
    // The program did not add the store id, and would not expect it back.
    if (name == fields::store_id || fields::is_system(name)) continue;
    nvr->append(name, to_c(value, connection.type_of(name)));
  }
  const SystemRecord& system = record.system;
  const auto append = [&](std::string_view name, const Value& value) {
    nvr->append(name, to_c(value, value.type()));
  };
  append(fields::object_layout_map, system.id.layout_map());
  append(fields::object_ctime, system.created.time_since_epoch().count());
  append(fields::object_size, system.size);
  append(fields::object_hash, Bytes(system.sha1.begin(), system.sha1.end()));
  append(fields::object_hash_alg, "sha1");
  nvr->schema = connection.schema();
  return nvr;
}

}  // namespace
}  // namespace st5800::detail::capi

using namespace st5800;
using namespace st5800::detail::capi;

hcerr_t hc_store_both_ez(hc_session_t* session, read_from_data_source reader, void* cookie,
                         hc_nvr_t* nvr, hc_system_record_t* record) {
  return store(session, std::nullopt, reader, cookie, nvr, record);
}

hcerr_t hc_store_both_cell_ez(hc_session_t* session, int cellid, read_from_data_source reader,
                              void* cookie, hc_nvr_t* nvr, hc_system_record_t* record) {
  return store(session, cellid, reader, cookie, nvr, record);
}

hcerr_t hc_store_metadata_ez(hc_session_t* session, hc_oid* oid, hc_nvr_t* nvr,
                             hc_system_record_t* record) {
  return run(session, [&](const Client& client) {
    const ObjectId id = id_of(oid);
    require(record != nullptr);
    *record = c_record(client.store_metadata(id, metadata_or_none(nvr), {.allow_read_only = true}));
  });
}

hcerr_t hc_check_indexed_ez(hc_session_t* session, hc_oid* oid, int* resultp) {
  return run(session, [&](const Client& client) {
    int& result = at(resultp);
    const IndexState found = client.check_indexed(id_of(oid));
    result = found == IndexState::already_indexed ? -1 : found == IndexState::indexed_now ? 1 : 0;
  });
}

hcerr_t hc_delete_ez(hc_session_t* session, hc_oid* oid) {
  return run(session, [&](const Client& client) { client.remove(id_of(oid)); });
}

hcerr_t hc_retrieve_ez(hc_session_t* session, write_to_data_destination writer, void* cookie,
                       hc_oid* oid) {
  return hc_range_retrieve_ez(session, writer, cookie, oid, 0, RANGE_RETRIEVE_UNKNOWN_SIZE);
}

hcerr_t hc_range_retrieve_ez(hc_session_t* session, write_to_data_destination writer, void* cookie,
                             hc_oid* oid, hc_long_t firstbyte, hc_long_t lastbyte) {
  return run(session, [&](const Client& client) {
    const ObjectId id = id_of(oid);
    const bool to_the_end = lastbyte == RANGE_RETRIEVE_UNKNOWN_SIZE;
    require(firstbyte >= 0 && (to_the_end || lastbyte >= firstbyte));
    Range range{.first = static_cast<std::uint64_t>(firstbyte)};
    if (!to_the_end) range.last = lastbyte;
    client.retrieve(id, sink_of(writer, cookie), {.range = range});
  });
}

hcerr_t hc_retrieve_metadata_ez(hc_session_t* session, hc_oid* oid, hc_nvr_t** nvrp) {
  clear(nvrp);
  return run(session, [&](const Client& client) {
    hc_nvr_t*& out = at(nvrp);
    out = c_metadata(*connection_of(session), client.retrieve_metadata(id_of(oid))).release();
  });
}
