// /get-values: the different values of one field.

#include "sdk/wire/values.hpp"
#include "mock-server/protocol/cookie.hpp"
#include "mock-server/protocol/endpoints.hpp"
#include "mock-server/protocol/query_request.hpp"
#include "mock-server/protocol/statement.hpp"
#include "sdk/query/binder.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/unicode.hpp"
#include "sdk/wire/pages.hpp"

#include <limits>
#include <set>

namespace st5800::mock::endpoints {
namespace {

ValuesCookie read_values_request(Call& call) {
  const auto [cookie, statement] = read_query_request(call);
  if (cookie) {
    require_page_size(call);
    return read_values_cookie(*cookie);
  }
  const bool names_key = statement && !statement->key.empty();
  return {.where = statement ? statement->where : fmt::format("{} IS NOT NULL", fields::object_id),
          .key = names_key ? statement->key : call.required_parameter("key")};
}

/// The lowest values that are past those of the page before.
std::set<Value> find_values(Call& call, const ValuesCookie& wanted) {
  const Schema schema = call.hive.schema();
  const Field* const key = schema.find(wanted.key);
  if (key == nullptr) throw Failure{400, "{}: Couldn't resolve field [{}]", java::emd, wanted.key};
  if (!key->queryable || key->name == fields::object_id) {
    throw Failure{500, "java.lang.NullPointerException"};
  }
  if (has_marks(wanted.where)) {
    throw Failure{400, "{}: Cannot use ? dynamic parameters without specifying literal values.",
                  java::emd};
  }
  const wire::Statement statement{wanted.where, {}, {}};
  const std::size_t extra = wanted.last ? query::cost(*wanted.last, key->type) : 0;
  const Search search{.condition = condition_within_limits(call, statement, extra),
                      .select = {wanted.key}};

  const std::size_t most = call.entry.page_size.value_or(std::numeric_limits<std::size_t>::max());
  std::set<Value> values;
  try {
    call.cell.archive->scan(search, [&](const Matches& matches) {
      for (const Value& value : matches.values) {
        if (!wanted.last || value > *wanted.last) values.insert(value);
        if (values.size() > most) values.erase(std::prev(values.end()));
      }
      return true;
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::rejected) throw;
    throw database_failure(statement, Hadb::evaluation, error.what());
  }
  return values;
}

std::string write_binary(const std::set<Value>& values, const std::string& cookie) {
  std::string bytes;
  wire::append_i32(bytes, static_cast<std::int32_t>(cookie.size()));
  bytes += cookie + '\1';
  wire::append_i32(bytes, static_cast<std::int32_t>(values.size()));
  for (const Value& value : values) wire::append_utf(bytes, to_string(value));
  return bytes;
}

/// It is ASCII, so other characters are lost.
std::string write_text(const std::set<Value>& values, const std::string& cookie) {
  std::string text = values.empty() ? "" : "cookie:" + detail::to_hex(detail::as_bytes(cookie));
  for (const Value& value : values) {
    text += '\n';
    detail::for_each_character(to_string(value), [&](UChar32 character, std::string_view bytes) {
      text += character >= 0 && character < 0x80 ? bytes.front() : '?';
    });
  }
  return text;
}

}  // namespace

Answer get_values(Call& call) {
  call.require_metadata_type();
  call.entry.page_size = page_size(call.request);
  ValuesCookie wanted = read_values_request(call);
  call.entry.subject = fmt::format("values of {} where {}", wanted.key, wanted.where);
  const std::set<Value> values = find_values(call, wanted);

  // Only an empty page has no cookie.
  if (!values.empty()) wanted.last = *values.rbegin();
  const std::string cookie = values.empty() ? "" : write_values_cookie(wanted);
  if (!wants_binary(call.request)) {
    return {.content_type = "text/plain", .content = Content{write_text(values, cookie)}};
  }
  return {.content_type = octet_stream, .content = Content{write_binary(values, cookie)}};
}

}  // namespace st5800::mock::endpoints
