#include "mock-server/protocol/cookie.hpp"
#include "mock-server/protocol/endpoints.hpp"
#include "mock-server/protocol/failure.hpp"
#include "mock-server/protocol/lenient.hpp"
#include "mock-server/protocol/statement.hpp"
#include "sdk/query/binder.hpp"
#include "sdk/query/plan.hpp"
#include "sdk/support/ascii.hpp"
#include "sdk/support/bytes.hpp"
#include "sdk/support/text.hpp"
#include "sdk/support/unicode.hpp"
#include "sdk/wire/pages.hpp"

namespace st5800::mock::endpoints {
namespace {

struct PageRequest {
  wire::Statement statement;
  std::optional<ObjectId> after{};
};

std::optional<std::string> first_given(std::initializer_list<std::optional<std::string>> forms) {
  for (const auto& form : forms) {
    if (form && !form->empty()) return form;
  }
  return std::nullopt;
}

std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names;
  while (!list.empty()) {
    if (const auto name = detail::take_until(list, ','); !name.empty()) names.emplace_back(name);
  }
  return names;
}

/// From whichever of the present and older forms the request uses, in the cell's order.
PageRequest read_page_request(Call& call) {
  const Request& request = call.request;
  const auto form = request.header("query-body-content");
  std::string body;
  if (form) call.read_body([&](std::string_view piece) { Call::append(body, piece); });
  const auto body_as = [&](std::string_view name) { return form == name ? body : ""; };

  if (const auto hex = first_given({request.header("honeycomb-query-cookie"),
                                    body_as("cookie-in-body"), request.parameter("cookie")})) {
    Cookie cookie = read_cookie(*hex);
    return {std::move(cookie.statement), cookie.after};
  }

  wire::Statement statement;
  if (form == "xml-in-body") {
    try {
      statement = wire::read_statement(body, decode_leniently);
    } catch (const wire::Malformed&) {
      throw Crash{};
    }
  } else if (auto bytes = first_given({request.header("where-clause"), body_as("where-in-body")})) {
    // A cell reads these as Latin-1, and a URL as UTF-8.
    statement.where = detail::decode_as(*bytes, "ISO-8859-1").text;
  } else if (auto where = first_given({request.parameter("where-clause")})) {
    statement.where = *std::move(where);
  } else {
    throw Failure{400, "{}: Query cannot be null", java::emd};
  }
  if (statement.select.empty()) {
    statement.select = split_names(
        first_given({request.header("select-clause"), request.parameter("select-clause")})
            .value_or(""));
  }
  return {std::move(statement)};
}

/// Unset: every row.
std::optional<std::size_t> page_size(const Request& request) {
  const std::string text = request.parameter("maxresults").value_or("-1");
  const auto size = detail::parse_number<std::int32_t>(text);
  if (!size || *size < -1) throw Failure{400, "invalid maxResults: {}", text};
  return *size == -1 ? std::nullopt : std::optional<std::size_t>{*size};
}

/// How many rows the cell's memory holds. It is charged for those found, not those asked for.
std::size_t rows_in_memory(const Call& call, const std::vector<std::string>& select) {
  const Schema schema = call.hive.schema();
  std::size_t row_bytes = 1024;
  for (const std::string& name : select) row_bytes += schema.at(name).max_bytes();
  return call.hive.options().query_memory / row_bytes;
}

Archive::Found search(Call& call, const PageRequest& page_request) {
  const auto& [statement, after] = page_request;
  const Options& options = call.hive.options();
  const query::NodePtr condition = read_condition(statement, call.hive.schema(), call.cell.id);
  call.entry.budget = query::cost(*condition) + (after ? query::object_id_cost : 0);
  if (options.byte_limit && call.entry.budget > options.byte_limit) {
    throw database_failure(statement, Hadb::too_large, "Record too large");
  }
  if (options.byte_limit && statement.where.size() > query::max_text_bytes) {
    throw database_failure(statement, Hadb::too_large, "Statement too long");
  }

  const std::size_t too_many = rows_in_memory(call, statement.select) + 1;
  try {
    Archive::Found found = call.cell.archive.search(
        {.condition = condition,
         .select = statement.select,
         .after = after,
         .limit = std::min(call.entry.page_size.value_or(too_many), too_many),
         .quirks = options.quirks,
         .now = call.hive.wall_clock().now()});
    if (found.matches.counted == too_many) throw Failure{500, "{}", java::internal};
    return found;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::rejected) throw;
    throw database_failure(statement, Hadb::evaluation, error.what());
  }
}

/// Release 1.1 cannot place a legal hold, so the one command that clients send finds nothing.
Archive::Found search_system_cache(const PageRequest& page_request) {
  const std::string& text = page_request.statement.where;
  const std::string command = text.substr(0, text.find(' '));
  if (command != "queryHold") throw Failure{400, "{}: Unknown query type [{}]", java::emd, command};
  return {};
}

Answer answer_query(Call& call, bool selects) {
  const bool system_cache = call.request.parameter("metadata-type") == "system";
  if (!system_cache) call.require_metadata_type();
  call.entry.page_size = page_size(call.request);
  PageRequest page_request = read_page_request(call);
  call.entry.subject = page_request.statement.where;
  if (page_request.after && !call.entry.page_size) {
    throw Failure{400, "{}: Invalid argument : when using cookies, give the number of results",
                  java::emd};
  }
  std::vector<std::string>& select = page_request.statement.select;
  if (!selects) select.clear();
  if (selects && select.empty()) select.emplace_back(fields::object_id);

  auto [matches, integrity_time] =
      system_cache ? search_system_cache(page_request) : search(call, page_request);
  wire::Page page;
  page.ids = std::move(matches.ids);
  for (const Value& value : matches.values) page.values.push_back(value);
  if (!page.ids.empty() && page.ids.size() == call.entry.page_size) {
    page.cookie = write_cookie({page.ids.back(), page_request.statement});
  }
  if (call.fire(Stage::index).empty())
    page.integrity_time = integrity_time.time_since_epoch().count();

  const std::string binary = call.request.parameter("binary").value_or("");
  if (detail::equal_ignoring_case(binary, "true") || detail::equal_ignoring_case(binary, "yes") ||
      binary == "1") {
    return {.content_type = octet_stream,
            .content = Content{wire::write_binary_page(page, select)}};
  }
  return {.content_type = selects ? "text/plain" : "text/xml",
          .content = Content{wire::write_xml_page(page, select)},
          .headers = selects ? "" : fmt::format("Result-Count: {}\r\n", page.ids.size())};
}

}  // namespace

Answer query(Call& call) { return answer_query(call, false); }

Answer query_select(Call& call) {
  call.require_current();
  return answer_query(call, true);
}

}  // namespace st5800::mock::endpoints
