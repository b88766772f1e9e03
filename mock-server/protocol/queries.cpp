#include "mock-server/index/lenient.hpp"
#include "mock-server/protocol/cookie.hpp"
#include "mock-server/protocol/endpoints.hpp"
#include "mock-server/protocol/failure.hpp"
#include "sdk/support/bytes.hpp"
#include "sdk/support/text.hpp"
#include "sdk/wire/pages.hpp"
#include "sdk/wire/values.hpp"

namespace st5800::mock::endpoints {
namespace {

struct Question {
  detail::wire::Statement statement;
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
    const std::string_view name = list.substr(0, list.find(','));
    if (!name.empty()) names.emplace_back(name);
    list.remove_prefix(std::min(name.size() + 1, list.size()));
  }
  return names;
}

/// From whichever of the present and older forms the request uses, in the cell's order.
Question read_question(Call& call) {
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

  detail::wire::Statement statement;
  if (form == "xml-in-body") {
    try {
      statement = detail::wire::read_statement_with(body, decode_leniently);
    } catch (const detail::wire::Malformed&) {
      throw Crash{};
    }
  } else if (auto where =
                 first_given({java::from_latin1(request.header("where-clause").value_or("")),
                              java::from_latin1(body_as("where-in-body")),
                              request.parameter("where-clause")})) {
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

Archive::Found search(Call& call, const Question& question) {
  const Options& options = call.hive.options();
  try {
    Archive::Found found =
        call.cell.archive.search(question.statement, {.after = question.after,
                                                      .max_rows = call.visit.page_size,
                                                      .byte_limit = options.byte_limit,
                                                      .query_memory = options.query_memory,
                                                      .quirks = options.quirks,
                                                      .now = call.hive.calendar().now()});
    call.visit.budget = found.matches.budget;
    return found;
  } catch (const QueryFailure& failure) {
    if (failure.budget() > 0) call.visit.budget = failure.budget();
    throw Failure{failure.status(), "{}", failure.what()};
  }
}

/// Release 1.1 cannot place a legal hold, so the one command that clients send finds nothing.
Archive::Found search_system_cache(const Question& question) {
  const std::string& text = question.statement.where;
  const std::string command = text.substr(0, text.find(' '));
  if (command != "queryHold") throw Failure{400, "{}: Unknown query type [{}]", java::emd, command};
  return {};
}

Answer answer_query(Call& call, bool selects) {
  const bool system_cache = call.request.parameter("metadata-type") == "system";
  if (!system_cache) call.require_metadata_type();
  call.visit.page_size = page_size(call.request);
  Question question = read_question(call);
  call.visit.subject = question.statement.where;
  if (question.after && !call.visit.page_size) {
    throw Failure{400, "{}: Invalid argument : when using cookies, give the number of results",
                  java::emd};
  }
  std::vector<std::string>& select = question.statement.select;
  if (!selects) select.clear();
  if (selects && select.empty()) select.emplace_back(fields::object_id);

  auto [matches, integrity_time] =
      system_cache ? search_system_cache(question) : search(call, question);
  detail::wire::Page page{
      .ids = std::move(matches.ids), .values = std::move(matches.values), .cookie = {}};
  if (matches.full) page.cookie = write_cookie({page.ids.back(), question.statement});
  if (call.fire(Stage::index).empty())
    page.integrity_time = integrity_time.time_since_epoch().count();

  const std::string binary = call.request.parameter("binary").value_or("");
  if (detail::equal_ignoring_case(binary, "true") || detail::equal_ignoring_case(binary, "yes") ||
      binary == "1") {
    return {.content_type = octet_stream,
            .content = Content{detail::wire::write_binary_page(page, select)}};
  }
  return {.content_type = selects ? "text/plain" : "text/xml",
          .content = Content{detail::wire::write_xml_page(page, select)},
          .headers = selects ? "" : fmt::format("Result-Count: {}\r\n", page.ids.size())};
}

}  // namespace

Answer query(Call& call) { return answer_query(call, false); }

Answer query_select(Call& call) {
  call.require_current();
  return answer_query(call, true);
}

}  // namespace st5800::mock::endpoints
