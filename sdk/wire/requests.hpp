#pragma once

#include "sdk/wire/documents.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace st5800::detail::wire {

/// What tells one request from another.
struct Request {
  std::string_view operation{};       ///< As AttemptReport names it.
  std::string target{};               ///< The path and its parameters.
  std::string header{};               ///< One more header line, or none.
  std::optional<std::string> body{};  ///< Set for a POST.
  bool bare_errors = false;           ///< The endpoint's errors come with no class name.
};

inline constexpr std::array common_headers{
    "Honeycomb-Version: 1",
    "Honeycomb-Minor-Version: 1",
    // With any agent but Sun's C client, a late failure is explained in a trailer.
    "User-Agent: st5800",
};

/// Tells the cell which descriptor the client holds, so that it sends any newer one.
std::string version_header(Descriptor::Version held);

Request schema_request();
Request date_request();
/// The object's data follows the body.
Request store_request(const Metadata& metadata);
Request store_metadata_request(const ObjectId& id, const Metadata& metadata);
Request retrieve_request(const ObjectId& id);
/// `last` is included.
Request range_request(const ObjectId& id, std::uint64_t first, std::uint64_t last);
Request retrieve_metadata_request(const ObjectId& id);
Request delete_request(const ObjectId& id);
Request check_indexed_request(const ObjectId& id);
/// Asks for the page that `cookie` names, or without one for the first page of `statement`.
Request page_request(const Statement& statement, std::string_view cookie, std::size_t rows,
                     std::string_view cache = "extended");

/// The replies that are one number. These throw Malformed.
Timestamp read_date(std::string_view bytes);
/// -1: it was indexed already. 1: it is now. 0: it still is not.
int read_index_state(std::string_view bytes);

}  // namespace st5800::detail::wire
