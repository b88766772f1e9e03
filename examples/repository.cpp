// A small repository service on loopback. It has no login.
//
//     repository CELL [PORT]
//     curl --data-binary @harbour.tif 'localhost:8000/items?title=Harbour&creator=Wilse'
//     curl 'localhost:8000/items?title=Harb&creator=Wilse'    # then &after=NEXT for 20 more
//     curl -L -r 0-1023 localhost:8000/items/OID

#include <st5800/st5800.hpp>

#include <httplib.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>
#include <utility>

namespace {

using httplib::Request;
using httplib::Response;
using nlohmann::json;
using st5800::field;

constexpr std::size_t page_size = 20;

void reply(Response& response, int status, const json& body) {
  response.status = status;
  response.set_content(body.dump(-1, ' ', false, json::error_handler_t::replace),
                       "application/json");
}

json text_of(const std::optional<st5800::Value>& value) {
  return value ? json(to_string(*value)) : json();
}

/// The library would apply a range to any reply, and without a check. So it is never left one.
httplib::Ranges take_ranges(const Request& request) {
  return std::exchange(const_cast<Request&>(request).ranges, {});
}

void deposit(const st5800::Client& archive, const Request& request, Response& response,
             const httplib::ContentReader& read_body) {
  take_ranges(request);
  st5800::Metadata fields;
  for (const auto& [name, value] : request.params) fields.emplace("dc." + name, value);
  // The library takes a body that is cut off for whole, unless it is plain and has a length.
  const bool is_plain = request.has_header("Content-Length") && !request.is_multipart_form_data() &&
                        !request.has_header("Transfer-Encoding") &&
                        !request.has_header("Content-Encoding");
  const auto body = [&](const auto& write) {
    const bool whole = is_plain && read_body([&](const char* data, std::size_t size) {
                         write({data, size});
                         return true;
                       });
    if (!whole)
      throw st5800::Error{st5800::ErrorCode::invalid_argument,
                          "send the whole file, with its length"};
  };
  const std::string id = to_string(archive.store(st5800::Source::producer(body), fields).id);
  response.set_header("Location", "/items/" + id);
  reply(response, 201, {{"id", id}});
}

void search(const st5800::Client& archive, const Request& request, Response& response) {
  take_ranges(request);
  st5800::Condition wanted = field("system.object_id").is_not_null();
  if (request.has_param("title"))
    wanted = field("dc.title").contains(request.get_param_value("title"));
  if (request.has_param("creator"))
    wanted = wanted && field("dc.creator") == request.get_param_value("creator");
  const auto query = st5800::Query{wanted}.select({"dc.title", "dc.creator"});

  json page{{"count", archive.count(query, {.current = true})},
            {"creators", json::array()},
            {"items", json::array()}};
  for (const auto& [creator, count] :
       archive.count_by("dc.creator", query, {.current = true, .limit = 10})) {
    page["creators"].push_back({{"creator", text_of(creator)}, {"count", count}});
  }
  // One row more than a page tells whether there is a next.
  auto rows = archive.query(query, {.limit = page_size + 1,
                                    .resume_from = request.get_param_value("after"),
                                    .current = true,
                                    .sort = {"dc.title"}});
  for (const st5800::Row& row : rows) {
    page["items"].push_back({{"id", to_string(row.id())},
                             {"title", text_of(row.values()[0])},
                             {"creator", text_of(row.values()[1])}});
    if (page["items"].size() == page_size) break;
  }
  if (rows.begin() != st5800::Results::end()) page["next"] = rows.position();
  reply(response, 200, page);
}

void fetch(const st5800::Client& archive, const Request& request, Response& response) {
  const httplib::Ranges ranges = take_ranges(request);
  const std::string asked = request.matches[1];
  const std::optional<st5800::ObjectId> id = archive.resolve({asked}).front();
  if (!id) return reply(response, 404, {{"error", "there is no such item"}});
  if (to_string(*id) != asked) return response.set_redirect("/items/" + to_string(*id), 301);
  // A mirror keeps the data of a withdrawn item, unless it is told to delete it.
  if (!archive.history(*id).withdrawals.empty())
    return reply(response, 410, {{"error", "withdrawn"}});

  const st5800::SystemRecord record = archive.retrieve_metadata(*id).system;
  const std::string etag = '"' + st5800::to_string(record.sha1) + '"';
  response.set_header("ETag", etag);
  response.set_header("Accept-Ranges", "bytes");
  response.status = request.get_header_value("If-None-Match") == etag ? 304 : 200;
  if (response.status == 304) return;

  const auto size = static_cast<ssize_t>(record.size);
  ssize_t first = 0;
  ssize_t last = size - 1;
  if (ranges.size() == 1 &&
      (!request.has_header("If-Range") || request.get_header_value("If-Range") == etag)) {
    const auto [from, to] = ranges.front();  // -1 for an end that is left out.
    first = from >= 0 ? from : std::max<ssize_t>(size - std::max<ssize_t>(to, 0), 0);
    if (from >= 0 && to >= 0) last = std::min(to, last);
    const std::string part =
        first > last ? "*" : std::to_string(first) + '-' + std::to_string(last);
    response.set_header("Content-Range", "bytes " + part + '/' + std::to_string(size));
    response.status = first > last ? 416 : 206;
  }
  if (first > last) return;

  const st5800::Range range{static_cast<std::uint64_t>(first), last};
  const auto send = [archive, record, range](std::size_t, std::size_t, httplib::DataSink& client) {
    const auto write = [&](std::string_view data) {
      if (!client.write(data.data(), data.size())) throw std::runtime_error{"the client has gone"};
    };
    try {
      archive.retrieve(record, st5800::Sink::callback(write), {.range = range});
      return true;
    } catch (const std::exception&) {
      return false;  // It is too late for a status, so the reply ends short.
    }
  };
  response.set_content_provider(last - first + 1, "application/octet-stream", send);
}

void report(const Request& /*request*/, Response& response, const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const st5800::Error& error) {
    const bool is_bad = error.code() == st5800::ErrorCode::invalid_argument;
    reply(response, is_bad ? 400 : 503, {{"error", error.what()}});
  } catch (const std::exception& error) {
    reply(response, 500, {{"error", error.what()}});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || *argv[1] == '-') throw std::runtime_error{"usage: repository CELL [PORT]"};
  const st5800::Client archive{argv[1], st5800::with_environment()};
  httplib::Server server;
  server.Post("/items",
              httplib::Server::HandlerWithContentReader{std::bind_front(deposit, archive)});
  server.Get("/items", std::bind_front(search, archive));
  server.Get("/items/([0-9a-fA-F]{60})", std::bind_front(fetch, archive));
  server.set_exception_handler(report);
  server.set_keep_alive_max_count(
      1);  // Or the body of a refused deposit would be read as requests.

  int port = argc > 2 ? std::stoi(argv[2]) : 8000;  // 0 picks a free one.
  const bool is_bound = port == 0 ? (port = server.bind_to_any_port("127.0.0.1")) > 0
                                  : server.bind_to_port("127.0.0.1", port);
  if (!is_bound) throw std::runtime_error{"cannot listen on that port"};
  std::cout << "listening on 127.0.0.1:" << port << std::endl;
  return server.listen_after_bind() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "repository: " << error.what() << '\n';
  return 1;
}
