#include "sdk/wire/requests.hpp"

#include "sdk/wire/values.hpp"

#include <fmt/format.h>

namespace st5800::detail::wire {

std::string version_header(Descriptor::Version held) {
  return fmt::format("Honeycomb-Multicell-Config-Version: {}.{}", held.major, held.minor);
}

Request schema_request() {
  return {.operation = "schema",
          .target = "/get-configuration?metadata-type=extended",
          .bare_errors = true};
}

Request date_request() { return {.operation = "date", .target = "/get-date"}; }

Request store_request(const Metadata& metadata) {
  Request request{.operation = "store", .body = write_metadata(metadata)};
  request.target =
      "/store-both?metadata-type=extended&metadata-length=" + std::to_string(request.body->size());
  return request;
}

Request store_metadata_request(const ObjectId& id, const Metadata& metadata) {
  return {.operation = "store_metadata",
          .target = "/store-metadata?metadata-type=extended&id=" + to_string(id),
          .body = write_metadata(metadata)};
}

Request retrieve_request(const ObjectId& id) {
  return {.operation = "retrieve", .target = "/retrieve?id=" + to_string(id)};
}

Request range_request(const ObjectId& id, std::uint64_t first, std::uint64_t last) {
  Request request = retrieve_request(id);
  request.header = fmt::format("Range: bytes={}-{}", first, last);
  return request;
}

Request retrieve_metadata_request(const ObjectId& id) {
  return {.operation = "retrieve_metadata", .target = "/retrieve-metadata?id=" + to_string(id)};
}

Request delete_request(const ObjectId& id) {
  return {.operation = "remove",
          .target = "/delete?id=" + to_string(id),
          .body = "",
          .bare_errors = true};
}

Request check_indexed_request(const ObjectId& id) {
  return {.operation = "check_indexed",
          .target = "/check-indexed?metadata-type=extended&id=" + to_string(id),
          .bare_errors = true};
}

Request page_request(const Statement& statement, std::string_view cookie, std::size_t rows,
                     std::string_view cache) {
  // Binary results, since their framing shows a cut.
  return {
      .operation = "query",
      .target = fmt::format("/{}?metadata-type={}&maxresults={}&binary=true",
                            statement.select.empty() ? "query" : "query-select", cache, rows),
      .header = fmt::format("query-body-content: {}-in-body", cookie.empty() ? "xml" : "cookie"),
      .body = cookie.empty() ? write_statement(statement) : std::string{cookie}};
}

Timestamp read_date(std::string_view bytes) {
  const std::chrono::milliseconds since_1970{take_i64(bytes)};
  if (!bytes.empty()) throw Malformed{"it is too long for a date"};
  return Timestamp{since_1970};
}

int read_index_state(std::string_view bytes) {
  const std::int32_t state = take_i32(bytes);
  if (!bytes.empty() || state < -1 || state > 1) throw Malformed{"it is not an index state"};
  return state;
}

}  // namespace st5800::detail::wire
