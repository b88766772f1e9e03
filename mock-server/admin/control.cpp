#include "mock-server/admin/control.hpp"

#include "mock-server/protocol/reply.hpp"
#include "sdk/model/errors.hpp"
#include "sdk/model/text.hpp"
#include "support/bytes.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace st5800::mock {
namespace {

using Json = nlohmann::ordered_json;

template <typename Number>
std::optional<Number> optional_number(const Request& request, const std::string& name) {
  const auto text = request.parameter(name);
  if (!text) return std::nullopt;
  if (const auto number = support::parse_number<Number>(*text)) return number;
  model::refuse("{} must be a whole number, not {}", name, model::quoted(*text));
}

template <typename Number>
Number number(const Request& request, const std::string& name) {
  if (const auto given = optional_number<Number>(request, name)) return *given;
  model::refuse("{0} is missing; add ?{0}=N to the URL", name);
}

Json counters(Hive& hive, Request& /*request*/) {
  const Counters counters = hive.monitor().counters();
  Json by_operation;
  for (const auto& [operation, count] : counters.by_operation) {
    by_operation[std::string{to_string(operation)}] = count;
  }
  return {{"requests", counters.requests},
          {"by_operation", by_operation},
          {"connections", counters.connections},
          {"peak_requests", counters.peak_requests},
          {"peak_connections", counters.peak_connections},
          {"largest_page", counters.largest_page},
          {"largest_budget", counters.largest_budget}};
}

Json reset_counters(Hive& hive, Request& /*request*/) {
  hive.monitor().reset();
  return Json::object();
}

Json faults(Hive& hive, Request& /*request*/) {
  Json list = Json::array();
  for (const int fired : hive.faults().all_fired()) {
    list.push_back({{"id", list.size() + 1}, {"fired", fired}});
  }
  return list;
}

Json inject(Hive& hive, Request& request) {
  constexpr std::size_t longest = 65'536;
  std::string text;
  const BodyEnd end = request.read_body([&](std::string_view piece) {
    text += piece;
    if (text.size() > longest) model::refuse("a fault can take at most {} bytes", longest);
  });
  if (end != BodyEnd::whole) model::refuse("the fault's text was cut short");
  text.erase(text.find_last_not_of("\r\n") + 1);
  const Fault fault = parse_fault(text);
  if (fault.effect == Effect::refuse && !fault.duration) {
    model::refuse("refuse closes this endpoint's port too, so give it a duration");
  }
  return {{"id", hive.inject(fault)}};
}

Json clear_faults(Hive& hive, Request& /*request*/) {
  hive.clear_faults();
  return Json::object();
}

template <bool Up>
Json set_node(Hive& hive, Request& request) {
  hive.set_node(number<int>(request, "node"), optional_number<CellId>(request, "cell"), Up);
  return Json::object();
}

Json set_capacity(Hive& hive, Request& request) {
  hive.set_capacity(hive.member(optional_number<CellId>(request, "cell")).id,
                    number<std::uint64_t>(request, "bytes"));
  return Json::object();
}

Json add_cell(Hive& hive, Request& /*request*/) {
  const CellId id = hive.add_cell();
  return {{"id", id}, {"address", to_string(hive.member(id).front.endpoint())}};
}

struct Command {
  std::string_view name;
  Json (*run)(Hive&, Request&);
};

constexpr std::array<Command, 9> commands{{
    {"GET /mock/counters", counters},
    {"DELETE /mock/counters", reset_counters},
    {"GET /mock/faults", faults},
    {"POST /mock/faults", inject},
    {"DELETE /mock/faults", clear_faults},
    {"POST /mock/stop-node", set_node<false>},
    {"POST /mock/start-node", set_node<true>},
    {"POST /mock/capacity", set_capacity},
    {"POST /mock/add-cell", add_cell},
}};

// A page whose own host name has been pointed at this machine sends no other sign of its origin.
bool names_this_machine(std::string_view host) {
  if (host.starts_with("[::1]")) return true;
  host = host.substr(0, host.find(':'));
  return host == "localhost" || (host.starts_with("127.") &&
                                 host.find_first_not_of("0123456789.") == std::string_view::npos);
}

}  // namespace

bool sent_by_web_page(const Request& request) {
  return request.header("Origin") || request.header("Sec-Fetch-Site").value_or("none") != "none";
}

void serve_control(Hive& hive, Request& request, Socket& socket) {
  const auto send = [&](std::string_view status, const Json& body) {
    send_plain(request, socket, status, "application/json",
               body.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
  };
  if (!socket.peer().is_loopback() || sent_by_web_page(request) ||
      !names_this_machine(request.header("Host").value_or(""))) {
    return send("403 Forbidden",
                {{"error",
                  "the control endpoint answers only programs on this machine that ask for "
                  "localhost or a loopback address, and no web page"}});
  }
  const auto* const command =
      std::ranges::find(commands, request.method() + ' ' + request.path(), &Command::name);
  if (command == commands.end()) {
    Json names;
    for (const Command& each : commands) names.push_back(each.name);
    return send("404 Not Found", {{"error", "there is no such command"}, {"commands", names}});
  }
  try {
    send("200 OK", command->run(hive, request));
  } catch (const Error& error) {
    const bool mistake = error.code() == ErrorCode::invalid_argument;
    send(mistake ? "400 Bad Request" : "500 Internal Server Error", {{"error", error.what()}});
  }
}

}  // namespace st5800::mock
