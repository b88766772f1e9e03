#include "mock-server/protocol/call.hpp"

#include "mock-server/protocol/failure.hpp"
#include "sdk/support/text/bytes.hpp"

namespace st5800::mock {

bool Call::is_current() const {
  const auto number = [&](const std::string& name) {
    const auto parsed = detail::parse_number<int>(request.header(name).value_or("0"));
    if (!parsed) throw Crash{};
    return std::int64_t{*parsed};
  };
  return 10 * number("Honeycomb-Version") + number("Honeycomb-Minor-Version") >= 11;
}

void Call::require_current() const {
  if (is_current()) return;
  throw Failure{400,
                "the mock speaks protocol 1.1 only; send the headers Honeycomb-Version: 1 and "
                "Honeycomb-Minor-Version: 1"};
}

std::string Call::required_parameter(const std::string& name) const {
  if (auto value = request.parameter(name)) return *std::move(value);
  throw Failure{400, "java.lang.Exception: missing {}", name};
}

void Call::require_metadata_type() const {
  const std::string type = required_parameter("metadata-type");
  if (type == "extended") return;
  if (operation() == Operation::schema) throw Failure{400, "unsupported cache: {}", type};
  throw Failure{400, "{}: The cache [{}] is unknown", java::emd, type};
}

ObjectId Call::id() {
  const std::string hex = entry.subject = required_parameter("id");
  const auto invalid = [&] { return Failure{400, "invalid identifier: {}", hex}; };
  const auto bytes = detail::from_hex(hex);
  if (!bytes || !is_current() || (!bytes->empty() && bytes->front() != 2)) throw invalid();
  if (bytes->size() < ObjectId::size) {
    throw Failure{500, "java.lang.ArrayIndexOutOfBoundsException: {}", bytes->size()};
  }
  if ((*bytes)[1] == 1)
    throw Failure{500, "{}: OID is already in its internal form", java::internal};
  const auto parsed = ObjectId::from_bytes(std::span{*bytes}.first(ObjectId::size));
  if (!parsed) throw invalid();
  request.note.object = to_string(*parsed);
  if (hive.find(parsed->cell()) == nullptr) {
    throw Failure{500, "{}: cell {} does not match any rules", java::internal, parsed->cell()};
  }
  return *parsed;
}

void Call::read_body(const Request::Receiver& receive) const {
  const bool quirks = hive.options().quirks;
  // A cell's web server takes a form's body for parameters, and leaves the handler nothing.
  if (quirks && request.header("Content-Type") == "application/x-www-form-urlencoded") return;
  const BodyEnd end = request.read_body([&](std::string_view data) {
    cell.balancer.pace(connection, data.size());
    receive(data);
  });
  if (end == BodyEnd::whole || (quirks && end == BodyEnd::closed && request.chunked())) return;
  throw Failure{400, "java.io.IOException: Premature EOF"};
}

void Call::append(std::string& document, std::string_view piece) {
  if (document.size() + piece.size() > max_document) {
    throw Failure{400, "{}: the request's document is over the mock's limit of {} bytes",
                  java::illegal_argument, max_document};
  }
  document += piece;
}

std::vector<Fault> Call::fire(Stage stage, const std::function<bool(const Fault&)>& within) {
  std::vector<Fault> fired =
      hive.faults().fire(stage, {operation(), cell.id, connection.node()}, within);
  for (const Fault& fault : fired) entry.faults.push_back(fault.effect);
  return fired;
}

void Call::depart() const { cell.balancer.depart(connection); }

void Call::record(std::string_view outcome) {
  if (std::exchange(recorded, true)) return;
  constexpr std::size_t longest = 400;
  LogEntry listed = entry;
  listed.subject = printable(entry.subject, longest);
  listed.outcome = printable(outcome, longest);
  hive.monitor().record(std::move(listed));
}

void Call::reset() {
  record("reset");
  depart();
  connection.socket().reset();
}

}  // namespace st5800::mock
