#include "mock-server/protocol/dispatch.hpp"

#include "mock-server/protocol/endpoints.hpp"
#include "mock-server/protocol/reply.hpp"

#include <algorithm>
#include <variant>

namespace st5800::mock {
namespace {

struct Route {
  std::string_view path;
  Operation operation;
  std::string_view handler;
  Answer (*work)(Call&);
};

constexpr std::array<Route, 12> routes{{
    {"/get-configuration", Operation::schema, "GetConfigurationHandler",
     endpoints::get_configuration},
    {"/get-date", Operation::date, "DateHandler", endpoints::get_date},
    {"/store", Operation::store, "StoreHandler", endpoints::store},
    {"/store-both", Operation::store, "StoreBothHandler", endpoints::store_both},
    {"/store-metadata", Operation::store_metadata, "StoreMetadataHandler",
     endpoints::store_metadata},
    {"/retrieve", Operation::retrieve, "RetrieveHandler", endpoints::retrieve},
    {"/retrieve-metadata", Operation::retrieve_metadata, "RetrieveMetadataHandler",
     endpoints::retrieve_metadata},
    {"/delete", Operation::remove, "DeleteHandler", endpoints::remove},
    {"/check-indexed", Operation::check_indexed, "CheckIndexedHandler", endpoints::check_indexed},
    {"/query", Operation::query, "QueryHandler", endpoints::query},
    {"/query-select", Operation::query, "QueryPlusHandler", endpoints::query_select},
    {"/get-values", Operation::query, "GetValuesHandler", endpoints::get_values},
}};

bool is_store(Operation operation) {
  return operation == Operation::store || operation == Operation::store_metadata;
}

/// An error of the Archive in the cell's words, which differ from one endpoint to the next.
Failure translate(const Error& error, Operation operation) {
  if (error.code() == ErrorCode::not_found) {
    if (operation == Operation::check_indexed) {
      return {400, "Failed to retrieve the metadata [{}]", error.what()};
    }
    if (is_store(operation) || operation == Operation::remove) return {404, "{}", error.what()};
    return {404, "{}: {}", java::no_such_object, error.what()};
  }
  if (error.code() == ErrorCode::full) return {400, "{}: {}", java::capacity, error.what()};
  if (error.code() == ErrorCode::unavailable) {
    // These words tell a client that it can send the store again with no risk of a duplicate.
    if (is_store(operation) && !error.detail().may_have_stored) {
      return {400, "{}: null online disks array ({})", java::archive, storage_is_down};
    }
    return {400, "{} ({})", failure_of({.status = 400}, operation).what(), storage_is_down};
  }
  if (error.code() == ErrorCode::integrity) {
    return {400, "{}: {}", java::corrupted, error.what()};
  }
  if (error.code() == ErrorCode::rejected) return {400, "{}", error.what()};
  if (is_disk_full(error)) {
    return {400, "{}: capacity limit reached, the mock's disk is full: {}", java::capacity,
            error.what()};
  }
  return {400, "{}: {}", java::archive, error.what()};
}

std::variant<Answer, Failure> work(Call& call, const Route& route) {
  try {
    call.is_current();  // For its check of the version headers.
    const bool writes = is_store(route.operation) || route.operation == Operation::remove;
    if (writes && call.hive.options().read_only) throw Failure{403, "this cell is read-only"};
    call.hive.refresh();
    return route.work(call);
  } catch (const Failure& failure) {
    return failure;
  } catch (const Error& error) {
    call.hive.report(error);
    return translate(error, call.operation());
  } catch (const Crash&) {
    call.request.finish();
    call.request.note.status = 500;
    call.record("500 Internal Server Error");
    call.depart();
    call.connection.socket().write(
        "HTTP/1.1 500 Internal Server Error\r\nConnection: close\r\n\r\n");
    call.connection.socket().close();
  } catch (const std::exception& error) {
    return Failure{500, "{}: {}", java::internal, error.what()};
  }
}

/// False if a fault has dealt with the request.
bool survives_arrival(Call& call) {
  Socket& socket = call.connection.socket();
  for (const Fault& fault : call.fire(Stage::arrival)) {
    switch (fault.effect) {
      case Effect::refuse:
      case Effect::vanish:
        call.hive.update_ports();
        call.reset();
      case Effect::not_ready:
        send_unhandled(call, "server request handling disabled", headers_of(fault));
        return false;
      case Effect::error:
        send_failure(call, failure_of(fault, call.operation()), headers_of(fault));
        return false;
      case Effect::foreign_reply:
        send_foreign(call, fault);
        return false;
      case Effect::silence:
        call.record("no reply");
        // All input is read, or a hang-up could not get past what is waiting to be sent.
        do {
          socket.consume(socket.buffered().size());
        } while (socket.fill(Socket::Timeout::none));
        throw Disconnect{};
      default:
        socket.pause(fault.delay);
    }
  }
  // Another request may have fired a refusal, and not have closed the port yet.
  if (call.hive.faults().refusing(call.cell.id)) call.reset();
  return true;
}

void answer(Call& call, const Route& route) {
  if (call.request.version() != "HTTP/1.1") {
    return send_unhandled(
        call, fmt::format("'{}' not supported. Version HTTP/1.1 required", call.request.version()));
  }
  call.cell.balancer.admit(call.connection);
  if (!survives_arrival(call)) return;

  const std::variant<Answer, Failure> result = work(call, route);
  for (const Fault& fault : call.fire(Stage::done)) {
    if (fault.effect == Effect::lose_reply) call.reset();
    return send_failure(call, failure_of(fault, call.operation()), headers_of(fault));
  }
  if (const auto* failure = std::get_if<Failure>(&result)) return send_failure(call, *failure);
  send_answer(call, std::get<Answer>(result));
}

}  // namespace

void dispatch(Hive& hive, Member& cell, Connection& connection, Request& request) {
  const auto* const route = std::ranges::find(routes, request.path(), &Route::path);
  if (route == routes.end()) {
    return send_plain(hive, request, connection.socket(), no_such_path(request));
  }

  request.note.operation = to_string(route->operation);
  cell.balancer.arrive(connection);
  hive.monitor().count_request(route->operation);
  Call call{.hive = hive,
            .cell = cell,
            .connection = connection,
            .request = request,
            .handler = route->handler,
            .entry = {.operation = route->operation, .cell = cell.id, .node = connection.node()}};
  try {
    answer(call, *route);
  } catch (const Disconnect&) {
    call.record("connection lost");
    throw;
  } catch (const Error& error) {  // The reply has begun, so only a reset can tell of it.
    hive.report(error);
    throw;
  }
}

}  // namespace st5800::mock
