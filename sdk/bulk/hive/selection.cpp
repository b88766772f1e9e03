#include "sdk/bulk/hive/selection.hpp"

#include "sdk/bulk/files/json.hpp"

#include <fmt/ranges.h>

#include <set>

namespace st5800::bulk {

Selection selection_of(const std::string& where, const std::optional<Query>& query) {
  if (!query) return {where};
  if (!where.empty()) refuse("both a where clause and a query are given; give one");
  const WhereClause clause = query->where();
  Json details{
      {"parameters", Json::array()},
      {"required", std::set<std::string>{query->required().begin(), query->required().end()}},
      {"verbatim", clause.verbatim},
      {"cell_join", clause.cell_join}};
  for (const Value& value : clause.parameters) details["parameters"].push_back(write_value(value));
  return {clause.text, details.dump()};
}

Query to_query(const Selection& selection) {
  const std::string& where = selection.where;
  if (selection.details.empty()) return where.empty() ? Query{} : Query{where};
  return parse(selection.details, [&](const Json& details) {
    std::vector<Value> values;
    for (const Json& value : details.at("parameters")) values.push_back(read_value(value));
    Query query =
        details.at("verbatim").get<bool>() ? Query::verbatim(where, values) : Query{where, values};
    if (details.at("cell_join").get<bool>()) query = query.with_cell_join();
    return query.require(details.at("required").get<std::vector<std::string>>());
  });
}

bool is_same(const Selection& left, const Selection& right) {
  if (left.where == right.where && left.details == right.details) return true;
  const auto canonical = [](const Selection& given) {
    const Selection full = given.details.empty() ? selection_of("", to_query(given)) : given;
    return std::pair{full.where, full.details};
  };
  return canonical(left) == canonical(right);
}

std::string in_words(const Selection& selection) {
  const auto& [where, details] = selection;
  if (where.empty()) return "every object";
  if (details.empty()) return "the objects where " + where;
  std::vector<std::string> values;
  const WhereClause clause = to_query(selection).where();
  values.reserve(clause.parameters.size());
  for (const Value& value : clause.parameters) values.push_back(to_string(value));
  return fmt::format("the objects that a program chose by {:.200} with [{:.400}]", where,
                     fmt::to_string(fmt::join(values, ", ")));
}

}  // namespace st5800::bulk
