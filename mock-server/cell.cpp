#include <st5800/mock.hpp>

#include "mock-server/admin/admin.hpp"
#include "mock-server/hive/hive.hpp"
#include "mock-server/net/http.hpp"
#include "mock-server/net/origin.hpp"
#include "mock-server/protocol/dispatch.hpp"
#include "mock-server/protocol/metadata.hpp"
#include "mock-server/protocol/reply.hpp"
#include "mock-server/simulated_clock.hpp"
#include "mock-server/webdav/webdav.hpp"
#include "sdk/support/text.hpp"

#include <algorithm>

namespace st5800::mock {
namespace {

#include "archive_schema.inc"

bool answers_to(std::string_view host, const Options& options, const Endpoint& endpoint) {
  const auto allows = [&](std::string_view name) {
    if (name.ends_with('.')) name.remove_suffix(1);
    return name == "*" || detail::equal_ignoring_case(name, host);
  };
  return is_local_name(host, endpoint) || allows(options.host) ||
         std::ranges::any_of(options.allowed_hosts, allows);
}

void route(WebDav& webdav, Hive& hive, Member& cell, Connection& connection, Request& request) {
  Socket& socket = connection.socket();
  const auto send = [&](const PlainReply& reply) { send_plain(hive, request, socket, reply); };
  const std::string host = requested_host(request);
  if (request.path().starts_with(control_prefix)) {
    cell.balancer.exempt(connection);
    send(control(hive, request, socket.peer()));
  } else if (!answers_to(host, hive.options(), cell.balancer.endpoint())) {
    // A client cannot tell the program from an embedded mock, so it hears the way in for both.
    send(forbidden(fmt::format(
        "the mock does not know this host name; to allow it, start st5800-cell with --allow-host "
        "{}, or add it to mock::Options::allowed_hosts",
        is_host_name(host) ? host : "NAME")));
  } else if (request.path() == "/") {
    cell.balancer.exempt(connection);
    send({"200 OK", "text/html; charset=utf-8", status_page(hive)});
  } else if (WebDav::serves(request)) {
    webdav.serve(hive, cell, connection, request);
  } else if (sent_by_web_page(request)) {
    // A cell echoes a request's text into the head of its reply, where it could pose as a page.
    send(forbidden("the mock answers no web page"));
  } else {
    dispatch(hive, cell, connection, request);
  }
}

Hive::Serve server(WebDav& webdav) {
  return [&webdav](Hive& hive, Member& cell, Connection& connection) {
    serve_requests(connection.socket(),
                   [&](Request& request) { route(webdav, hive, cell, connection, request); });
  };
}

}  // namespace

SchemaDesign archive_schema() {
  static const SchemaDesign design = SchemaDesign{}.with(archive_xml, "archive.xml");
  return design;
}

struct Cell::Impl {
  explicit Impl(Options options)
      : hive{std::move(options), server(webdav), read_document},
        simulated{dynamic_cast<SimulatedClock*>(hive.options().clock.get())} {
    if (simulated == nullptr) return;
    // A port must be open again by the time that a client wakes from its back-off.
    const std::scoped_lock lock{simulated->impl_->mutex};
    simulated->impl_->watchers[this] = [this] { hive.update_ports(); };
  }

  ~Impl() {
    if (simulated == nullptr) return;
    const std::scoped_lock lock{simulated->impl_->mutex};
    simulated->impl_->watchers.erase(this);
  }

  WebDav webdav;
  Hive hive;
  SimulatedClock* const simulated;
};

Cell::Cell(Options options) : impl_{std::make_unique<Impl>(std::move(options))} {}

Cell::~Cell() = default;

std::string Cell::address(std::optional<CellId> cell) const {
  return to_string(impl_->hive.member(cell).balancer.endpoint());
}

std::vector<CellId> Cell::cells() const {
  std::vector<CellId> ids;
  for (const Member* member : impl_->hive.members()) ids.push_back(member->id);
  return ids;
}

FaultId Cell::inject(const Fault& fault) { return impl_->hive.inject(fault); }

int Cell::fired(FaultId fault) const { return impl_->hive.faults().fired(fault); }

void Cell::clear_faults() { impl_->hive.clear_faults(); }

void Cell::stop_node(int node, std::optional<CellId> cell) {
  impl_->hive.set_node(node, cell, false);
}

void Cell::start_node(int node, std::optional<CellId> cell) {
  impl_->hive.set_node(node, cell, true);
}

CellId Cell::add_cell() { return impl_->hive.add_cell(); }

void Cell::set_capacity(CellId cell, std::uint64_t bytes) { impl_->hive.set_capacity(cell, bytes); }

void Cell::set_clock_offset(CellId cell, std::chrono::milliseconds offset) {
  impl_->hive.set_clock_offset(cell, offset);
}

void Cell::extend_schema(std::string_view xml) { impl_->hive.extend_schema(xml); }

std::vector<ObjectId> Cell::records() const {
  std::vector<ObjectId> all;
  for (Member* member : impl_->hive.members()) {
    const std::vector<ObjectId> ids = member->archive.records();
    all.insert(all.end(), ids.begin(), ids.end());
  }
  return all;
}

void Cell::corrupt(const ObjectId& id, std::uint64_t offset) {
  impl_->hive.member(id.cell()).archive.corrupt(id, offset);
}

void Cell::rewrite_record(const ObjectId& id, std::string_view document) {
  impl_->hive.member(id.cell()).archive.rewrite_record(id, document);
}

Counters Cell::counters() const { return impl_->hive.monitor().counters(); }

void Cell::reset_counters() { impl_->hive.monitor().reset(); }

}  // namespace st5800::mock
