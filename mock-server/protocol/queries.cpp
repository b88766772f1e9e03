#include "mock-server/protocol/cookie.hpp"
#include "mock-server/protocol/endpoints.hpp"
#include "mock-server/protocol/failure.hpp"
#include "mock-server/protocol/query_request.hpp"
#include "mock-server/protocol/statement.hpp"
#include "sdk/query/binder.hpp"
#include "sdk/wire/pages.hpp"

namespace st5800::mock::endpoints {
namespace {

struct PageRequest {
  wire::Statement statement;
  std::optional<ObjectId> after{};
};

PageRequest read_page_request(Call& call) {
  auto [hex, statement] = read_query_request(call);
  if (statement) return {*std::move(statement)};
  if (!hex) throw Failure{400, "{}: Query cannot be null", java::emd};
  Cookie cookie = read_cookie(*hex);
  return {std::move(cookie.statement), cookie.after};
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
  const query::NodePtr condition =
      condition_within_limits(call, statement, after ? query::object_id_cost : 0);
  const std::size_t too_many = rows_in_memory(call, statement.select) + 1;
  try {
    Archive::Found found = call.cell.archive->search(
        {.condition = condition,
         .select = statement.select,
         .after = after,
         .limit = std::min(call.entry.page_size.value_or(too_many), too_many),
         .quirks = options.quirks});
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
  if (page_request.after) require_page_size(call);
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

  if (wants_binary(call.request)) {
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
