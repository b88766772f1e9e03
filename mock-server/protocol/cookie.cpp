#include "mock-server/protocol/cookie.hpp"

#include "mock-server/protocol/failure.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"

namespace st5800::mock {
namespace {

constexpr char cookie_version = 1;
constexpr char values_cookie_version = 2;

// The statement document would take several times the room, and a page has 65,535 characters for
// its cookie.
std::string pack(const wire::Statement& statement) {
  std::string bytes;
  wire::append_i32(bytes, static_cast<std::int32_t>(statement.where.size()));
  bytes += statement.where;
  for (const auto& value : statement.parameters) {
    bytes += (value ? wire::encode_value(*value) : "N") + ' ';
  }
  bytes += ' ';
  for (const std::string& name : statement.select) bytes += wire::encode_base64(name) + ' ';
  return bytes + ' ';
}

wire::Statement unpack(std::string_view bytes) {
  const auto take_word = [&] {
    const std::string_view word = wire::take_bytes(bytes, bytes.find(' '));
    bytes.remove_prefix(1);
    return word;
  };
  wire::Statement statement;
  statement.where = wire::take_bytes(bytes, static_cast<std::uint32_t>(wire::take_i32(bytes)));
  for (auto word = take_word(); !word.empty(); word = take_word()) {
    statement.parameters.push_back(word == "N" ? std::nullopt
                                               : std::optional{wire::decode_value(word)});
  }
  for (auto word = take_word(); !word.empty(); word = take_word()) {
    statement.select.push_back(wire::decode_base64(word));
  }
  return statement;
}

/// `read` gets what follows the version, and throws wire::Malformed if that is wrong.
auto read_versioned(std::string_view hex, char version, const auto& read) {
  const auto invalid = [&] { return Failure{400, "invalid cookie: {}", hex.substr(0, 0xffff)}; };
  const auto decoded = detail::from_hex(hex);
  if (!decoded) throw invalid();
  try {
    std::string_view bytes = detail::as_chars(*decoded);
    const char given = wire::take_bytes(bytes, 1).front();
    auto cookie = read(bytes);
    if (given != version) throw invalid();
    return cookie;
  } catch (const wire::Truncated&) {
    throw Failure{500, "{}: java.io.EOFException", java::internal};
  } catch (const wire::Malformed&) {
    throw invalid();
  }
}

}  // namespace

std::string write_cookie(const Cookie& cookie) {
  std::string bytes{cookie_version};
  bytes += detail::as_chars(cookie.after.bytes());
  bytes += pack(cookie.statement);
  return detail::to_hex(detail::as_bytes(bytes));
}

Cookie read_cookie(std::string_view hex) {
  return read_versioned(hex, cookie_version, [](std::string_view bytes) -> Cookie {
    const auto after =
        ObjectId::from_bytes(detail::as_bytes(wire::take_bytes(bytes, ObjectId::size)));
    if (!after) throw wire::Malformed{"it has no OID"};
    return {*after, unpack(bytes)};
  });
}

std::string write_values_cookie(const ValuesCookie& cookie) {
  return values_cookie_version + pack({cookie.where, {cookie.last}, {cookie.key}});
}

ValuesCookie read_values_cookie(std::string_view hex) {
  return read_versioned(hex, values_cookie_version, [](std::string_view bytes) -> ValuesCookie {
    const wire::Statement packed = unpack(bytes);
    if (packed.parameters.size() != 1 || packed.select.size() != 1) {
      throw wire::Malformed{"it has no field or no value"};
    }
    return {packed.where, packed.select.front(), packed.parameters.front()};
  });
}

}  // namespace st5800::mock
