#include "mock-server/admin/traffic.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace st5800::mock {

Traffic::Visit::Visit(Traffic& traffic, const Hive& hive, CellId cell, const Socket& socket,
                      const Request& request)
    : traffic_{traffic}, hive_{hive}, cell_{cell}, socket_{socket}, request_{request} {
  const std::scoped_lock lock{traffic_.mutex_};
  ++traffic_.under_way_;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory can throw.
Traffic::Visit::~Visit() {
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start_;
  const std::uint64_t received = socket_.received() - received_before_;
  const std::uint64_t sent = socket_.sent() - sent_before_;
  const auto& [operation, object, status] = request_.note;
  const bool is_probe = operation == "health" || operation == "metrics";
  if (const auto& log = hive_.service().request_log; log && !is_probe) {
    const nlohmann::ordered_json line{
        {"time", st5800::to_string(hive_.wall_clock().now())},
        {"client", socket_.peer().host},
        {"cell", cell_},
        {"method", request_.method()},
        {"operation", operation},
        {"object", object},
        {"status", status},
        {"received", received},
        {"sent", sent},
        {"ms", std::chrono::round<std::chrono::milliseconds>(taken).count()}};
    log(line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  }

  const std::scoped_lock lock{traffic_.mutex_};
  Totals& totals = traffic_.totals_[operation];
  ++totals.by_status[status];
  for (std::size_t i = 0; i < bounds.size(); ++i)
    totals.within[i] += taken.count() <= bounds[i] ? 1 : 0;
  ++totals.count;
  totals.seconds += taken.count();
  totals.received += received;
  totals.sent += sent;
  if (--traffic_.under_way_ == 0) traffic_.quiet_.notify_all();
}

std::string Traffic::metrics(Hive& hive, bool is_healthy) const {
  std::string text;
  std::string family;
  const auto begin = [&](std::string_view name, std::string_view type, std::string_view help) {
    family = fmt::format("st5800_cell_{}", name);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family, help, type);
  };
  const auto add = [&](std::string_view labels, auto value, std::string_view suffix = "") {
    text += labels.empty() ? fmt::format("{} {}\n", family, value)
                           : fmt::format("{}{}{{{}}} {}\n", family, suffix, labels, value);
  };
  const auto of = [](std::string_view operation) {
    return fmt::format("operation=\"{}\"", operation);
  };

  begin("healthy", "gauge", "1 if /health answers 200.");
  add("", is_healthy ? 1 : 0);
  begin("data_bytes", "gauge", "Data that the cell holds.");
  for (const Member* cell : hive.members()) {
    add(fmt::format("cell=\"{}\"", cell->id), cell->archive->usage().used);
  }

  const std::scoped_lock lock{mutex_};
  begin("requests_under_way", "gauge", "Requests that have begun and not ended, but for this one.");
  add("", under_way_ - 1);
  begin("requests_total", "counter", "Requests that have ended. Status 0 is no reply.");
  for (const auto& [operation, totals] : totals_) {
    for (const auto& [status, count] : totals.by_status) {
      add(fmt::format("{},status=\"{}\"", of(operation), status), count);
    }
  }
  begin("request_seconds", "histogram", "From a request's head to the end of its reply.");
  for (const auto& [operation, totals] : totals_) {
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      add(fmt::format("{},le=\"{}\"", of(operation), bounds[i]), totals.within[i], "_bucket");
    }
    add(of(operation) + ",le=\"+Inf\"", totals.count, "_bucket");
    add(of(operation), totals.seconds, "_sum");
    add(of(operation), totals.count, "_count");
  }
  begin("received_bytes_total", "counter", "Bytes of requests' bodies.");
  for (const auto& [operation, totals] : totals_) add(of(operation), totals.received);
  begin("sent_bytes_total", "counter", "Bytes of replies.");
  for (const auto& [operation, totals] : totals_) add(of(operation), totals.sent);
  return text;
}

bool Traffic::await_quiet(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock{mutex_};
  return quiet_.wait_until(lock, deadline, [&] { return under_way_ == 0; });
}

}  // namespace st5800::mock
