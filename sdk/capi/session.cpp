#include "sdk/capi/session.hpp"

#include "sdk/capi/process.hpp"
#include "sdk/capi/values.hpp"
#include "sdk/support/threads/fork_guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <unordered_set>

namespace st5800::detail::capi {
namespace {

struct SchemaHandle : Handle {
  explicit SchemaHandle(const Schema& its_schema) : Handle{Kind::schema}, schema{its_schema} {}
  Schema schema;
};

std::string address_of(std::string_view host, int port) {
  const bool bare_ipv6 = std::ranges::count(host, ':') > 1 && host.find('[') == host.npos;
  return bare_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

struct Session : Handle {
  Session(std::string_view its_host, int its_port)
      : Handle{Kind::session},
        host{its_host},
        port{its_port},
        connection{std::make_shared<Connection>(address_of(host, port))},
        schema{connection->schema()} {}

  std::string host;
  int port;
  std::shared_ptr<Connection> connection;
  SchemaHandle schema;
};

/// Programs ask a session for its status after freeing it, and Sun's library usually gave an error.
struct LiveSessions {
  ForkSafeMutex mutex;
  std::unordered_set<const void*> handles;
};

LiveSessions& live_sessions() {
  const ForkGuard first_use;
  static auto* const instance = new LiveSessions;  // Still there for a program's exit handlers.
  return *instance;
}

Session& session_of(hc_session_t* handle) {
  require(handle != nullptr, HCERR_NULL_SESSION);
  const std::lock_guard lock{live_sessions().mutex};
  require(live_sessions().handles.contains(handle), HCERR_INVALID_SESSION);
  return *static_cast<Session*>(handle);
}

const Schema& schema_of(hc_schema_t* handle) {
  return open<SchemaHandle>(handle, Kind::schema, HCERR_INVALID_SCHEMA).schema;
}

Owned<Session> connect(std::string_view host, int port) {
  try {
    return create<Session>(host, port);
  } catch (const Error& error) {
    log_failure(error.what());
    // Nothing but the address can be at fault, and a name that cannot be one is not resolved.
    require(error.code() != ErrorCode::invalid_argument, HCERR_CONNECTION_FAILED);
    throw;
  }
}

}  // namespace

Connection::Connection(std::string address)
    : address_{std::move(address)}, options_{options_from_environment()} {
  schema_ = client().schema();
}

const Client& Connection::client() {
  const auto time = low_speed_time();
  if (client_ && time == low_speed_time_) return *client_;
  if (time) options_.timeouts.stall = options_.timeouts.commit = options_.timeouts.query = *time;
  client_ = Client{address_, options_};
  low_speed_time_ = time;
  return *client_;
}

hcerr_t Connection::run(const std::function<void(const Client&)>& call) noexcept {
  const CancelShield shield;
  try {
    call(Client{client()});  // A copy, since a callback may use the session too.
    status_ = {};
  } catch (...) {
    status_ = current_status();
    log_failure(status_.text.data());
  }
  return status_.code;
}

Type Connection::type_of(std::string_view name) {
  if (const Field* field = schema_.find(name)) return field->type;
  schema_ = client().schema();
  return schema_.at(name).type;
}

const std::shared_ptr<Connection>& connection_of(hc_session_t* session) {
  return session_of(session).connection;
}

}  // namespace st5800::detail::capi

using namespace st5800::detail::capi;

hcerr_t hc_session_create_ez(const char* host, int port, hc_session_t** sessionp) {
  clear(sessionp);
  const CancelShield shield;
  return guarded([&] {
    hc_session_t*& out = at(sessionp);
    Owned<Session> session = connect(text_of(host), port == -1 ? 8080 : port);
    const std::lock_guard lock{live_sessions().mutex};
    live_sessions().handles.insert(session.get());
    out = session.release();
  });
}

hcerr_t hc_session_free(hc_session_t* session) {
  const CancelShield shield;
  return guarded([&] {
    const Owned<Session> freed{&session_of(session)};
    const std::lock_guard lock{live_sessions().mutex};
    live_sessions().handles.erase(session);
  });
}

hcerr_t hc_session_get_schema(hc_session_t* session, hc_schema_t** schemap) {
  clear(schemap);
  return guarded([&] { at(schemap) = &session_of(session).schema; });
}

hcerr_t hc_session_get_status(hc_session_t* session, int32_t* responsep, char** errstrp) {
  return guarded([&] {
    Status& status = connection_of(session)->status();
    at(responsep) = status.http_status;
    at(errstrp) = status.text.data();
  });
}

hcerr_t hc_session_get_host(hc_session_t* session, char** hostp, int* portp) {
  return guarded([&] {
    Session& opened = session_of(session);
    at(hostp) = opened.host.data();
    at(portp) = opened.port;
  });
}

hcerr_t hc_session_get_archive(hc_session_t* session, hc_archive_t** archivep) {
  clear(archivep);
  return guarded([&] { at(archivep) = connection_of(session).get(); });
}

hcerr_t hc_session_get_platform_result(hc_session_t* session, int32_t* connect_errnop,
                                       int32_t* platform_resultp) {
  return guarded([&] {
    const Status& status = connection_of(session)->status();
    at(connect_errnop) = status.os_error;
    at(platform_resultp) = status.transport_error;
  });
}

hcerr_t hc_schema_get_count(hc_schema_t* schema, hc_long_t* countp) {
  return guarded([&] { at(countp) = std::ssize(schema_of(schema).fields()); });
}

hcerr_t hc_schema_get_type_at_index(hc_schema_t* schema, hc_long_t index, char** namep,
                                    hc_type_t* typep) {
  return guarded([&] {
    const auto fields = schema_of(schema).fields();
    require(index >= 0 && index < std::ssize(fields));
    at(namep) = const_cast<char*>(fields[index].name.c_str());
    at(typep) = c_type(fields[index].type);
  });
}

hcerr_t hc_schema_get_type(hc_schema_t* schema, const char* name, hc_type_t* typep) {
  return guarded([&] { at(typep) = c_type(field_of(schema_of(schema), name).type); });
}

hcerr_t hc_schema_get_length(hc_schema_t* schema, const char* name, int* lengthp) {
  return guarded([&] {
    const std::size_t length = field_of(schema_of(schema), name).length;
    at(lengthp) = length == 0 ? -1 : static_cast<int>(length);
  });
}
