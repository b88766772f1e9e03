#include "mock-server/admin/admin.hpp"

#include "mock-server/net/origin.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace st5800::mock {
namespace {

using Json = nlohmann::ordered_json;

template <typename Number>
std::optional<Number> optional_number(const Request& request, const std::string& name) {
  const auto text = request.parameter(name);
  if (!text) return std::nullopt;
  if (const auto number = detail::parse_number<Number>(*text)) return number;
  detail::refuse("{} must be a whole number, not {}", name, detail::quote(*text));
}

template <typename Number>
Number number(const Request& request, const std::string& name) {
  if (const auto given = optional_number<Number>(request, name)) return *given;
  detail::refuse("{0} is missing; add ?{0}=N to the URL", name);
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

std::string body_of(Request& request, std::string_view what, std::size_t longest) {
  std::string text;
  const BodyEnd end = request.read_body([&](std::string_view piece) {
    text += piece;
    if (text.size() > longest) detail::refuse("a {} can take at most {} bytes", what, longest);
  });
  if (end != BodyEnd::whole) detail::refuse("the {}'s text was cut short", what);
  return text;
}

ObjectId object_in(const Request& request) {
  if (const auto text = request.parameter("id")) return ObjectId::parse(*text);
  detail::refuse("id is missing; add ?id=OID to the URL");
}

Json inject(Hive& hive, Request& request) {
  std::string text = body_of(request, "fault", 65'536);
  text.erase(text.find_last_not_of("\r\n") + 1);
  const Fault fault = parse_fault(text);
  if (fault.effect == Effect::refuse && !fault.duration) {
    detail::refuse("refuse closes this endpoint's port too, so give it a duration");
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

Json set_clock_offset(Hive& hive, Request& request) {
  hive.set_clock_offset(hive.member(optional_number<CellId>(request, "cell")).id,
                        std::chrono::seconds{number<int>(request, "seconds")});
  return Json::object();
}

Json add_cell(Hive& hive, Request& /*request*/) {
  const CellId id = hive.add_cell();
  return {{"id", id}, {"address", to_string(hive.member(id).balancer.endpoint())}};
}

Json corrupt(Hive& hive, Request& request) {
  const ObjectId id = object_in(request);
  hive.member(id.cell()).archive->corrupt(
      id, optional_number<std::uint64_t>(request, "offset").value_or(0));
  return Json::object();
}

Json rewrite_record(Hive& hive, Request& request) {
  const ObjectId id = object_in(request);
  hive.member(id.cell()).archive->rewrite_record(id, body_of(request, "record", max_document));
  return Json::object();
}

struct Command {
  std::string_view name;
  Json (*run)(Hive&, Request&);
};

constexpr std::array<Command, 12> commands{{
    {"GET /mock/counters", counters},
    {"DELETE /mock/counters", reset_counters},
    {"GET /mock/faults", faults},
    {"POST /mock/faults", inject},
    {"DELETE /mock/faults", clear_faults},
    {"POST /mock/stop-node", set_node<false>},
    {"POST /mock/start-node", set_node<true>},
    {"POST /mock/capacity", set_capacity},
    {"POST /mock/clock-offset", set_clock_offset},
    {"POST /mock/add-cell", add_cell},
    {"POST /mock/corrupt", corrupt},
    {"POST /mock/rewrite-record", rewrite_record},
}};

}  // namespace

PlainReply control(Hive& hive, Request& request, const Endpoint& peer) {
  const auto reply = [](std::string status, const Json& body) {
    return PlainReply{std::move(status), "application/json",
                      body.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'};
  };
  if (!hive.service().control) {
    return reply("403 Forbidden",
                 {{"error", "the control endpoint is off; --control turns it on"}});
  }
  // Not an allowed host either: a proxy on this machine would pass for a loopback peer.
  if (!peer.is_loopback() || sent_by_web_page(request) ||
      !names_loopback(requested_host(request))) {
    return reply("403 Forbidden",
                 {{"error",
                   "the control endpoint answers only programs on this machine that ask for "
                   "localhost or a loopback address, and no web page"}});
  }
  const auto* const command =
      std::ranges::find(commands, request.method() + ' ' + request.path(), &Command::name);
  if (command == commands.end()) {
    Json names;
    for (const Command& each : commands) names.push_back(each.name);
    return reply("404 Not Found", {{"error", "there is no such command"}, {"commands", names}});
  }
  try {
    return reply("200 OK", command->run(hive, request));
  } catch (const Error& error) {
    const bool mistake =
        error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::not_found;
    return reply(mistake ? "400 Bad Request" : "500 Internal Server Error",
                 {{"error", error.what()}});
  }
}

}  // namespace st5800::mock
