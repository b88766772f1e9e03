#pragma once

#include <string>

#include "sdk/wire/documents.hpp"
#include "sdk/wire/page_reader.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/raw_http.hpp"

namespace st5800::test {

inline wire::ValueList list_of(const std::vector<Value>& values) {
  wire::ValueList list;
  for (const Value& value : values) list.push_back(value);
  return list;
}

inline std::vector<Value> values_of(const wire::Page& page) {
  std::vector<Value> values;
  values.reserve(page.values.size());
  for (std::size_t i = 0; i < page.values.size(); ++i) values.push_back(page.values[i]);
  return values;
}

struct QueryReply {
  int status = 0;
  std::string message{};
  wire::Page page{};  ///< Empty unless the status is 200.
};

/// Sends a statement as it is, with none of the SDK's checks. A `cookie` asks for a later page.
inline QueryReply send_statement(const std::string& address, const wire::Statement& statement,
                                 int max_rows = -1, const std::string& cookie = {}) {
  const std::string target =
      std::string{statement.select.empty() ? "/query" : "/query-select"} +
      "?metadata-type=extended&binary=true&maxresults=" + std::to_string(max_rows);
  const HttpMessage reply =
      ask(address, cookie.empty()
                       ? http_request(target, wire::write_statement(statement),
                                      "query-body-content: xml-in-body\r\n")
                       : http_request(target, cookie, "query-body-content: cookie-in-body\r\n"));
  if (reply.status() != 200) return {reply.status(), reply.reason()};
  return {200, "", wire::read_binary_page(reply.content(), statement.select)};
}

}  // namespace st5800::test
