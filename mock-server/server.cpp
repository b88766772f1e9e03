#include "mock-server/server.hpp"

#include "mock-server/admin/admin.hpp"
#include "mock-server/net/origin.hpp"
#include "mock-server/protocol/dispatch.hpp"
#include "mock-server/protocol/reply.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>
#include <thread>

namespace st5800::mock {
namespace {

#include "archive_xml.inc"

std::vector<Network> allowed_networks(const Options& options, bool keeps_data) {
  if (keeps_data && options.allowed_networks.empty() && !resolve_host(options.host).is_loopback()) {
    detail::refuse(
        "a cell has no login, so anyone who can reach {} could read and delete what it keeps; name "
        "the networks of its clients with --allow, or in mock::Options::allowed_networks",
        options.host);
  }
  return {options.allowed_networks.begin(), options.allowed_networks.end()};
}

bool answers_to(std::string_view host, const Hive& hive, const Endpoint& endpoint) {
  const auto allows = [&](std::string_view name) {
    if (name.ends_with('.')) name.remove_suffix(1);
    return name == "*" || detail::equal_ignoring_case(name, host);
  };
  const auto& advertised = hive.service().advertised;
  return is_local_name(host, endpoint) || allows(hive.options().host) ||
         (advertised && allows(advertised->host)) ||
         std::ranges::any_of(hive.options().allowed_hosts, allows);
}

}  // namespace

SchemaFile archive_schema_file() { return {"archive.xml", std::string{archive_xml}}; }

SchemaDesign archive_schema() {
  static const SchemaDesign design = SchemaDesign{}.with(archive_xml, "archive.xml");
  return design;
}

Server::Server(Options options, Service service, bool keeps_data, const OpenStorage& open)
    : networks_{allowed_networks(options, keeps_data)},
      hive_{make_hive(checked(std::move(options)), std::move(service), open)} {}

Hive Server::make_hive(Options options, Service service, const OpenStorage& open) {
  std::unique_ptr<Storage> storage = open(options, service);
  return {std::move(options), std::move(service), std::move(storage),
          [this](Hive& hive, Member& cell, Connection& connection) {
            serve_requests(connection.socket(),
                           [&](Request& request) { route(hive, cell, connection, request); });
          }};
}

std::string Server::objection(const Hive& hive, const Member& cell, const Endpoint& peer,
                              const Request& request) const {
  const auto has_peer = [&](const Network& network) { return network.contains(peer); };
  if (!networks_.empty() && std::ranges::none_of(networks_, has_peer)) {
    return fmt::format("this cell does not allow the address {}", peer.host);
  }
  const std::string host = requested_host(request);
  // The control endpoint has a stricter rule of its own.
  if (request.path().starts_with(control_prefix)) return "";
  if (answers_to(host, hive, cell.balancer.endpoint())) return "";
  // A client cannot tell the program from an embedded mock, so it hears the way in for both.
  return fmt::format(
      "the mock does not know this host name; to allow it, start st5800-cell with --allow-host "
      "{}, or add it to mock::Options::allowed_hosts",
      is_host_name(host) ? host : "NAME");
}

std::string_view Server::ailment(Hive& hive) const try {
  if (draining_) return "the node is stopping";
  hive.refresh();
  hive.storage().check();
  return "";
} catch (const Error& error) {
  hive.report(error);
  return storage_is_down;
}

void Server::route(Hive& hive, Member& cell, Connection& connection, Request& request) {
  Socket& socket = connection.socket();
  const Traffic::Visit visit{traffic_, hive, cell.id, socket, request};
  if (draining_) request.be_last();
  const auto send = [&](const PlainReply& reply) { send_plain(hive, request, socket, reply); };
  const auto administer = [&](std::string_view operation) {
    request.note.operation = operation;
    cell.balancer.exempt(connection);
  };
  const std::string& path = request.path();
  if (const std::string cause = objection(hive, cell, socket.peer(), request); !cause.empty()) {
    send(forbidden(cause));
  } else if (path.starts_with(control_prefix)) {
    administer("control");
    send(control(hive, request, socket.peer()));
  } else if (path == "/") {
    administer("status");
    send({"200 OK", "text/html; charset=utf-8", status_page(hive)});
  } else if (path == "/health") {
    administer("health");
    last_health_check_ = std::chrono::steady_clock::now();
    const std::string_view ill = ailment(hive);
    send({ill.empty() ? "200 OK" : "503 Service Unavailable", "text/plain",
          fmt::format("{}\n", ill.empty() ? "ok" : ill)});
  } else if (path == "/metrics") {
    administer("metrics");
    send({"200 OK", "text/plain; version=0.0.4", traffic_.metrics(hive, ailment(hive).empty())});
  } else if (WebDav::serves(request)) {
    webdav_.serve(hive, cell, connection, request);
  } else if (sent_by_web_page(request)) {
    // A cell echoes a request's text into the head of its reply, where it could pose as a page.
    send(forbidden("the mock answers no web page"));
  } else {
    dispatch(hive, cell, connection, request);
  }
}

void Server::drain(std::chrono::milliseconds limit) {
  using namespace std::chrono_literals;
  const Instant start = std::chrono::steady_clock::now();
  draining_ = true;
  // A balancer that checks the node's health gets time to send its new connections elsewhere.
  if (last_health_check_.load() > start - 10s) {
    std::this_thread::sleep_for(std::min<std::chrono::milliseconds>(limit, 3s));
  }
  for (Member* cell : hive_.members()) cell->balancer.close_port();
  if (!traffic_.await_quiet(start + limit)) return;
  for (Member* cell : hive_.members()) cell->balancer.close_connections();
}

}  // namespace st5800::mock
