#include "sdk/capi/search.hpp"

#include <exception>
#include <optional>

namespace st5800::detail::capi {
namespace {

/// Of the fields that bytes can be compared with, the last that `where` names before `mark`, or
/// failing that the first after it.
std::string_view field_meeting(std::string_view where, std::size_t mark, const Schema& schema) {
  std::string_view nearest;
  std::size_t least = std::string_view::npos;
  for (const Field& field : schema.fields()) {
    if (field.type != Type::binary && field.type != Type::object_id) continue;
    const std::size_t before = where.rfind(field.name, mark);
    // A position after the mark is greater than any distance before it.
    const std::size_t distance =
        before != where.npos ? mark - before : where.find(field.name, mark);
    if (distance >= least) continue;
    nearest = field.name;
    least = distance;
  }
  return nearest;
}

/// C can bind an OID only as bytes, which a cell never matches with system.object_id. A parsed
/// query has them converted by the SDK; in verbatim text the field is told by its position.
std::vector<Value> with_object_ids(const Search& search, const Schema& schema) {
  const std::string_view where = search.where;
  std::vector<Value> parameters = search.parameters;
  auto parameter = parameters.begin();
  bool in_literal = false;
  for (std::size_t i = 0; i < where.size() && parameter != parameters.end(); ++i) {
    if (where[i] == '\'') in_literal = !in_literal;
    if (where[i] != '?' || in_literal) continue;
    const auto* const bytes = parameter->get_if<Bytes>();
    const auto id = bytes ? ObjectId::from_bytes(*bytes) : std::nullopt;
    if (id && field_meeting(where, i, schema) == fields::object_id) *parameter = *id;
    ++parameter;
  }
  return parameters;
}

Started with_first_row(Results results) {
  const Row* const first = results.next();
  return {std::move(results), first};
}

}  // namespace

Started start(const Client& client, const Schema& schema, const Search& search) {
  const auto run = [&](const Query& query) {
    return with_first_row(client.query(query.require(search.selects),
                                       {.page_size = search.page_size, .accept_partial = true}));
  };
  // Why a query that was understood was refused. It names fields, where verbatim text has
  // positions.
  std::exception_ptr objection;
  std::optional<Query> parsed;
  try {
    // A program that was written for Sun's library may rely on the cell's join.
    return run(parsed.emplace(search.where, search.parameters).with_cell_join());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    if (parsed) objection = std::current_exception();
  }
  try {
    return run(Query::verbatim(search.where, with_object_ids(search, schema)));
  } catch (const Error& error) {
    if (objection && error.code() == ErrorCode::invalid_argument) std::rethrow_exception(objection);
    throw;
  }
}

}  // namespace st5800::detail::capi
