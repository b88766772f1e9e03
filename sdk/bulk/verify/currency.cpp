#include "sdk/bulk/verify/currency.hpp"

namespace st5800::bulk {
namespace {

constexpr const char* places_table = R"(
  CREATE TABLE places (
    in_bag INTEGER, id TEXT, content TEXT, path TEXT, item TEXT, version INTEGER,
    origin_time INTEGER, origin TEXT, data_time INTEGER, UNIQUE (id, in_bag)))";

// A record's `top` is the current version of its item. Its `winner` is the top that has the path
// of that one, in the orders of Place::is_before() and Held::ranks_below().
constexpr const char* find_winners = R"(
  CREATE TABLE tops AS SELECT *, first_value(id) OVER (
    PARTITION BY in_bag, item ORDER BY version DESC, origin_time DESC, origin DESC, id) AS top
  FROM places;
  CREATE TABLE holders AS SELECT in_bag, id, first_value(id) OVER (
    PARTITION BY in_bag, path, CASE path WHEN '' THEN id END
    ORDER BY data_time DESC, origin_time DESC, origin DESC, id) AS winner
  FROM tops WHERE id = top;
  CREATE INDEX holder_ids ON holders (id, in_bag);
  CREATE TABLE winners AS
    SELECT t.in_bag, t.id, winner, w.content = t.content AS current FROM tops AS t
    JOIN holders AS h ON h.id = t.top AND h.in_bag = t.in_bag
    JOIN places AS w ON w.id = winner AND w.in_bag = t.in_bag;
  CREATE INDEX winner_ids ON winners (id, in_bag))";

constexpr std::string_view disputes = R"(
  SELECT bag.id, CASE WHEN bag.current THEN cell.winner ELSE bag.winner END, bag.current
  FROM winners AS bag JOIN winners AS cell ON cell.id = bag.id AND cell.in_bag = 0
  WHERE bag.in_bag AND bag.current <> cell.current AND (
    bag.current OR (SELECT current FROM winners WHERE id = bag.winner AND in_bag = 0)))";

}  // namespace

Currency::Currency()
    : database_{scratch_database(places_table)},
      add_{database_.prepare("INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")} {}

void Currency::add(std::string_view id, std::string_view content, std::string_view path,
                   const Place& in_bag, const Place& in_cell) {
  for (const bool is_bag : {true, false}) {
    const auto& [origin, item, version, data_time] = is_bag ? in_bag : in_cell;
    add_.with(is_bag, id, content, path, to_string(item), version, to_column(origin.time),
              to_string(origin.id), to_column(data_time))
        .step();
  }
}

void Currency::each_dispute(
    const std::function<void(const std::string&, const std::string&, bool)>& visit) const {
  database_.execute(find_winners);
  for (Statement rows = database_.prepare(disputes); rows.step();) {
    visit(std::string{rows.text(0)}, std::string{rows.text(1)}, rows.integer(2) != 0);
  }
}

}  // namespace st5800::bulk
