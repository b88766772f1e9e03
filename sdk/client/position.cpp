#include "sdk/client/position.hpp"

#include "sdk/model/errors.hpp"
#include "sdk/model/text.hpp"
#include "support/ascii.hpp"
#include "support/bytes.hpp"
#include "support/digest.hpp"

namespace st5800::client {
namespace {

// VERSION/CELL,CELL,/OID/INTEGRITY TIME/DIGEST
constexpr std::string_view version = "st5800-position-1";

std::string seal(std::string_view body, std::string_view query_identity) {
  support::Sha256Hasher hasher;
  hasher.add(body);
  hasher.add(query_identity);
  return fmt::format("{}{}", body, support::to_hex(hasher.finish()).substr(0, 16));
}

}  // namespace

std::string write_position(const Position& position, std::string_view query_identity) {
  std::string cells;
  for (const CellId cell : position.finished_cells) cells += fmt::format("{},", cell);
  return seal(
      fmt::format("{}/{}/{}/{}/", version, cells, position.last ? to_string(*position.last) : "",
                  position.integrity_time ? std::to_string(*position.integrity_time) : ""),
      query_identity);
}

Position read_position(std::string_view text, std::string_view query_identity) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);  // As read back from a file.
  std::string_view rest = text;
  if (support::take_until(rest, '/') != version) {
    model::refuse("{} is not a position that this version wrote", model::quoted(text));
  }
  if (text != seal(text.substr(0, text.rfind('/') + 1), query_identity)) {
    model::refuse("the position belongs to another query, or is damaged");
  }
  Position position;
  for (std::string_view cells = support::take_until(rest, '/'); !cells.empty();) {
    position.finished_cells.insert(
        support::parse_number<int>(support::take_until(cells, ',')).value_or(-1));
  }
  if (const auto last = support::take_until(rest, '/'); !last.empty())
    position.last = ObjectId::parse(last);
  position.integrity_time = support::parse_number<std::int64_t>(support::take_until(rest, '/'));
  return position;
}

}  // namespace st5800::client
