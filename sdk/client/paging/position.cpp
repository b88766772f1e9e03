#include "sdk/client/paging/position.hpp"

#include "sdk/support/digest.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/ranges.h>

namespace st5800::detail::client {
namespace {

// VERSION/FINISHED CELL,.../OID,.../INTEGRITY TIME/KNOWN CELL,.../DIGEST
// Version 1 has one OID at most, and no list of known cells.
constexpr std::string_view version = "st5800-position-2";
constexpr std::string_view version_1 = "st5800-position-1";
// VERSION/KEY AND OID/KNOWN CELL,.../DIGEST
constexpr std::string_view sorted_version = "st5800-sorted-position-1";
// VERSION/CELL,FROM,CELL TIME,LOCAL TIME,OID,.../.../DIGEST
constexpr std::string_view feed_version = "st5800-changes-1";

std::set<CellId> read_cells(std::string_view list) {
  std::set<CellId> cells;
  while (!list.empty()) {
    cells.insert(parse_number<int>(take_until(list, ',')).value_or(-1));
  }
  return cells;
}

std::string seal(std::string_view body, std::string_view query_identity) {
  Sha256Hasher hasher;
  hasher.add(body);
  hasher.add(query_identity);
  return fmt::format("{}{}", body, to_hex(hasher.finish()).substr(0, 16));
}

/// What follows the version. The identity tells a sorted query and a feed from any other.
std::string_view unseal(std::string_view text, std::string_view query_identity) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);  // As read back from a file.
  const std::string_view body = text.substr(0, text.rfind('/') + 1);
  std::string_view rest = body;
  if (const auto given = take_until(rest, '/');
      given != version && given != version_1 && given != sorted_version && given != feed_version) {
    refuse("{} is not a position that this version can read", quote(text));
  }
  if (text != seal(body, query_identity)) {
    refuse("the position belongs to another query, or is damaged");
  }
  return rest;
}

}  // namespace

std::string write_position(const Position& position, std::string_view query_identity) {
  std::string ids;
  for (const auto& [cell, id] : position.reached) ids += to_string(id) + ',';
  const auto& time = position.integrity_time;
  return seal(fmt::format("{}/{}/{}/{}/{}/", version, fmt::join(position.finished_cells, ","), ids,
                          time ? std::to_string(*time) : "", fmt::join(position.known_cells, ",")),
              query_identity);
}

Position read_position(std::string_view text, std::string_view query_identity) {
  std::string_view rest = unseal(text, query_identity);
  Position position;
  position.finished_cells = read_cells(take_until(rest, '/'));
  std::string_view ids = take_until(rest, '/');
  position.integrity_time = parse_number<std::int64_t>(take_until(rest, '/'));
  position.known_cells = read_cells(take_until(rest, '/'));
  while (!ids.empty()) {
    const ObjectId id = ObjectId::parse(take_until(ids, ','));
    position.reached.emplace(id.cell(), id);
    position.known_cells.insert(id.cell());
  }
  return position;
}

std::string write_position(const SortedPosition& position, std::string_view query_identity) {
  return seal(fmt::format("{}/{}/{}/", sorted_version, to_hex(as_bytes(position.last)),
                          fmt::join(position.known_cells, ",")),
              query_identity);
}

SortedPosition read_sorted_position(std::string_view text, std::string_view query_identity) {
  std::string_view rest = unseal(text, query_identity);
  const Bytes last = from_hex(take_until(rest, '/')).value_or(Bytes{});
  return {std::string{as_chars(last)}, read_cells(take_until(rest, '/'))};
}

std::string write_position(const std::map<CellId, Mark>& marks, std::string_view query_identity) {
  std::string body = fmt::format("{}/", feed_version);
  for (const auto& [cell, mark] : marks) {
    body += fmt::format("{},{},{},{}", cell, mark.from, mark.cell_time, mark.local_time);
    for (const ObjectId& id : mark.witnesses) body += ',' + to_string(id);
    body += '/';
  }
  return seal(body, query_identity);
}

std::map<CellId, Mark> read_marks(std::string_view text, std::string_view query_identity) {
  std::map<CellId, Mark> marks;
  for (std::string_view rest = unseal(text, query_identity); !rest.empty();) {
    std::string_view part = take_until(rest, '/');
    const auto next = [&] { return parse_number<std::int64_t>(take_until(part, ',')).value_or(0); };
    Mark& mark = marks[static_cast<CellId>(next())];
    mark = {next(), next(), next()};
    while (!part.empty()) mark.witnesses.push_back(ObjectId::parse(take_until(part, ',')));
  }
  return marks;
}

}  // namespace st5800::detail::client
