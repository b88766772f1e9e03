#include "mock-server/webdav/webdav.hpp"

#include "mock-server/net/origin.hpp"
#include "mock-server/protocol/failure.hpp"
#include "mock-server/webdav/attributes.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <fmt/ranges.h>

namespace st5800::mock {
namespace {

constexpr std::string_view root = "/webdav";

std::string_view path_in(const Request& request) {
  return std::string_view{request.target()}.substr(0, request.target().find('?'));
}

/// A `+` is itself, as clients mean it.
std::string unescaped(std::string_view text) {
  std::string name{text.substr(0, text.find('%'))};
  for (text.remove_prefix(name.size()); !text.empty();) {
    const auto byte = detail::from_hex(text.substr(1, 2));
    if (!byte || byte->empty()) throw Refusal{"400 Bad Request", "a % in the path is no escape"};
    const std::string_view plain = text.substr(3, text.find('%', 3) - 3);
    name.append(detail::as_chars(*byte)).append(plain);
    text.remove_prefix(3 + plain.size());
  }
  return name;
}

Path read_path(const Request& request) {
  Path path;
  for (std::string_view rest = path_in(request).substr(root.size()); !rest.empty();) {
    if (const auto name = detail::take_until(rest, '/'); !name.empty())
      path.push_back(unescaped(name));
  }
  return path;
}

Refusal about(std::string_view status, const Path& path, std::string_view what) {
  return {status, fmt::format("/{} {}", fmt::join(path, "/"), what)};
}

/// The view that a request is to change.
const View& writable_view(const Exchange& exchange, const Path& path) {
  if (exchange.hive.options().read_only) throw Refusal{"403 Forbidden", "this cell is read-only"};
  const View* const view = exchange.tree.view_of(path);
  if (view == nullptr) throw Refusal{"403 Forbidden", "only a schema can add a view"};
  if (view->read_only) throw Refusal{"403 Forbidden", "the view " + view->name + " is read-only"};
  return *view;
}

std::string allowed_methods(const Exchange& exchange, const Resource& resource) {
  std::string header = "Allow: OPTIONS, PROPFIND, GET, HEAD";
  const View* const view = exchange.tree.view_of(resource.path);
  if (view != nullptr && !view->read_only && !exchange.hive.options().read_only) {
    const bool is_lowest = resource.path.size() > view->levels.size();
    if (resource.record) return header + ", DELETE\r\n";
    if (!is_lowest) header += ", MKCOL";
    if (is_lowest || !view->leaves_only) header += ", PUT";
  }
  return header + "\r\n";
}

bool is_from_rclone(const Request& request) {
  return request.header("User-Agent").value_or("").starts_with("rclone");
}

Refusal refusal_for(const Error& error) {
  if (error.code() == ErrorCode::unavailable) {
    return {"503 Service Unavailable", std::string{storage_is_down}, "Retry-After: 1\r\n"};
  }
  if (error.code() == ErrorCode::invalid_argument) return {"400 Bad Request", error.what()};
  if (error.code() == ErrorCode::not_found) return {"404 Not Found", error.what()};
  const bool is_full = error.code() == ErrorCode::full || is_disk_full(error);
  return {is_full ? "507 Insufficient Storage" : "500 Internal Server Error", error.what()};
}

void send_refusal(Exchange& exchange, const Refusal& refusal) {
  // Only the loss of the connection can tell that a reply which has begun is not whole.
  if (exchange.has_answered) exchange.connection.socket().reset();
  const std::string text = printable(refusal.what()) + '\n';
  exchange.answer(refusal.status(),
                  refusal.headers() + "Content-Type: text/plain; charset=UTF-8\r\n", text.size(),
                  [&](const Exchange::Write& write) { write(text); });
}

}  // namespace

void SparedFiles::note_refused_put(const Exchange& exchange, const ObjectId& id) {
  if (!is_from_rclone(exchange.request)) return;
  const std::scoped_lock lock{mutex_};
  const auto now = exchange.hive.options().clock->now();
  std::erase_if(until_, [&](const auto& entry) { return entry.second <= now; });
  until_[id] = now + std::chrono::minutes{1};
}

bool SparedFiles::must_spare(const Exchange& exchange, const ObjectId& id) {
  const std::scoped_lock lock{mutex_};
  const auto until = until_.find(id);
  return is_from_rclone(exchange.request) && until != until_.end() &&
         exchange.hive.options().clock->now() < until->second;
}

bool WebDav::serves(const Request& request) {
  const std::string_view path = path_in(request);
  return path.starts_with(root) && (path == root || path[root.size()] == '/');
}

void WebDav::serve(Hive& hive, Member& cell, Connection& connection, Request& request) {
  cell.balancer.arrive(connection);
  cell.balancer.admit(connection);
  request.note.operation = "webdav";
  std::optional<Exchange> exchange;
  // The views are as of the refresh, but a refusal can be sent without it.
  const auto begin = [&]() -> Exchange& {
    if (!exchange) exchange.emplace(Exchange{hive, cell, connection, request, {hive, made_}});
    return *exchange;
  };
  try {
    hive.refresh();
    dispatch(begin());
  } catch (const Refusal& refusal) {
    send_refusal(begin(), refusal);
  } catch (const Error& error) {
    hive.report(error);
    send_refusal(begin(), refusal_for(error));
  }
  cell.balancer.depart(connection);
}

void WebDav::dispatch(Exchange& exchange) {
  const std::string& method = exchange.request.method();
  const bool reads = method == "GET" || method == "HEAD";
  if (sent_by_web_page(exchange.request) && !(reads && follows_link(exchange.request))) {
    throw Refusal{"403 Forbidden", "a web page can link to a view, and do nothing else with it"};
  }
  if (reads && path_in(exchange.request) == root) {
    return exchange.answer("302 Found", "Location: /webdav/\r\n");
  }
  const Path path = read_path(exchange.request);
  if (method == "PUT") return put(exchange, path);
  if (method == "MKCOL") return make_folder(exchange, path);
  if (!reads && method != "PROPFIND" && method != "OPTIONS" && method != "DELETE") {
    throw Refusal{"501 Not Implemented", "a view has no " + method};
  }

  const std::optional<Resource> resource = exchange.tree.find(path);
  // Names are compared as values, but a client that deletes `A /a` does not mean `A/a`.
  if (!resource || (method == "DELETE" && resource->path != path))
    throw about("404 Not Found", path, "is no file or folder");
  if (reads) return (resource->record ? get_file : get_folder)(exchange, *resource);
  if (method == "PROPFIND") return propfind(exchange, *resource);
  if (method == "DELETE") return remove(exchange, *resource);
  exchange.answer("200 OK",
                  "DAV: 1\r\nMS-Author-Via: DAV\r\n" + allowed_methods(exchange, *resource));
}

void WebDav::put(Exchange& exchange, const Path& path) {
  const Request& request = exchange.request;
  const View& view = writable_view(exchange, path);
  const auto require_free_name = [&] {
    const std::optional<Resource> taken = exchange.tree.find(path);
    if (taken && taken->record) {
      exchange.request.finish();  // The minute counts from the end of the upload.
      spared_.note_refused_put(exchange, taken->record->system.id);
      check_conditions(request, *taken->record);
    }
    if (taken) throw about("409 Conflict", path, "is there, and nothing is ever overwritten");
  };
  require_free_name();
  const std::size_t depth = path.size() - 2;
  if (depth > view.levels.size()) throw about("404 Not Found", path, "is below the lowest folders");
  if (depth < view.levels.size() && view.leaves_only) {
    throw about("403 Forbidden", path, "is above the lowest folders, which alone have files");
  }
  if (request.header("Content-Range")) throw Refusal{"400 Bad Request", "a file is stored whole"};

  Metadata values = values_at(view, path);
  if (const auto type = request.header("Content-Type"))
    values.emplace("filesystem.mimetype", *type);
  const std::string document = wire::write_metadata(exchange.hive.schema().fit(std::move(values)));
  Archive& archive = *exchange.cell.archive;
  const std::unique_ptr<Upload> upload = archive.begin_upload();
  exchange.read_body([&](std::string_view piece) {
    archive.require_room(upload->size() + piece.size());
    upload->add(piece);
  });

  std::unique_lock lock{naming_};
  require_free_name();
  const Record stored{upload->commit(NewRecord{read_document(document), document}).system};
  archive.index(stored.system.id);  // Whatever the lag, since a client looks for its file at once.
  lock.unlock();
  exchange.answer("201 Created", fmt::format("ETag: {}\r\n", etag(stored)));
}

void WebDav::remove(Exchange& exchange, const Resource& resource) {
  writable_view(exchange, resource.path);
  if (!resource.record) throw about("501 Not Implemented", resource.path, "is a folder");
  check_conditions(exchange.request, *resource.record);
  const ObjectId& id = resource.record->system.id;
  if (spared_.must_spare(exchange, id)) {
    throw about("409 Conflict", resource.path,
                "is kept for a minute, since rclone failed to overwrite it");
  }
  exchange.hive.member(id.cell()).archive->remove(id);
  exchange.answer("200 OK", "");
}

void WebDav::make_folder(Exchange& exchange, const Path& path) {
  if (const std::optional<Resource> taken = exchange.tree.find(path)) {
    throw Refusal{"405 Method Not Allowed", "it is there already",
                  allowed_methods(exchange, *taken)};
  }
  const View& view = writable_view(exchange, path);
  const auto given = std::span{path}.subspan(1);
  if (given.size() > view.levels.size())
    throw about("404 Not Found", path, "is below the lowest folders");
  exchange.hive.schema().fit(view.values_of_folders(given));  // Refuses what a PUT there would.
  Path spelt = view.folder_names(given).value();
  spelt.insert(spelt.begin(), view.name);
  if (!made_.add(spelt))
    throw Refusal{"507 Insufficient Storage", "too many folders have been made"};
  exchange.answer("201 Created", "");
}

}  // namespace st5800::mock
