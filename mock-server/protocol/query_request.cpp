#include "mock-server/protocol/query_request.hpp"

#include "mock-server/protocol/lenient.hpp"
#include "mock-server/protocol/statement.hpp"
#include "sdk/query/binder.hpp"
#include "sdk/query/plan.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/unicode.hpp"

namespace st5800::mock {
namespace {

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

}  // namespace

QueryRequest read_query_request(Call& call) {
  const Request& request = call.request;
  const auto form = request.header("query-body-content");
  std::string body;
  if (form) call.read_body([&](std::string_view piece) { Call::append(body, piece); });
  const auto body_as = [&](std::string_view name) { return form == name ? body : ""; };

  if (const auto hex = first_given({request.header("honeycomb-query-cookie"),
                                    body_as("cookie-in-body"), request.parameter("cookie")})) {
    return {.cookie = hex};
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
    return {};
  }
  if (statement.select.empty()) {
    statement.select = split_names(
        first_given({request.header("select-clause"), request.parameter("select-clause")})
            .value_or(""));
  }
  return {.statement = std::move(statement)};
}

std::optional<std::size_t> page_size(const Request& request) {
  const std::string text = request.parameter("maxresults").value_or("-1");
  const auto size = detail::parse_number<std::int32_t>(text);
  if (!size || *size < -1) throw Failure{400, "invalid maxResults: {}", text};
  return *size == -1 ? std::nullopt : std::optional<std::size_t>{*size};
}

void require_page_size(const Call& call) {
  if (call.entry.page_size) return;
  throw Failure{400, "{}: Invalid argument : when using cookies, give the number of results",
                java::emd};
}

bool wants_binary(const Request& request) {
  const std::string binary = detail::lower_case(request.parameter("binary").value_or(""));
  return binary == "true" || binary == "yes" || binary == "1";
}

query::NodePtr condition_within_limits(Call& call, const wire::Statement& statement,
                                       std::size_t extra) {
  const Options& options = call.hive.options();
  query::NodePtr condition = read_condition(statement, call.hive.schema(), call.cell.id);
  call.entry.budget = query::cost(*condition) + extra;
  if (options.byte_limit && call.entry.budget > options.byte_limit) {
    throw database_failure(statement, Hadb::too_large, "Record too large");
  }
  if (options.byte_limit && statement.where.size() > query::max_text_bytes) {
    throw database_failure(statement, Hadb::too_large, "Statement too long");
  }
  return condition;
}

}  // namespace st5800::mock
