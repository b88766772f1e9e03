#include "examples/cli/connect.hpp"

#include <st5800/coverage.hpp>

#include "examples/cli/commands/bulk_run.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <chrono>
#include <memory>

namespace st5800::cli {
namespace {

constexpr int max_nodes = 1024;
constexpr double max_retry_seconds = 7 * 24 * 3600;

// note() has its own lock.
class NoteSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    note({message.payload.data(), message.payload.size()});
  }
  void flush_() override {}
};

std::set<CellId> read_gone_cells(const Arguments& arguments) {
  std::set<CellId> cells;
  for (const std::string& text : arguments.all("--gone-cell")) {
    const auto id = detail::parse_number<std::uint8_t>(text);
    if (!id) refuse("--gone-cell takes a cell's id, from 0 to 255, not '{}'", text);
    cells.insert(*id);
  }
  return cells;
}

}  // namespace

std::vector<Parameter> connection_flags() {
  return {
      {.name = "--cell",
       .value = "ADDRESS",
       .help = "HOST, HOST:PORT or a URL",
       .variable = "ST5800_CELL"},
      {.name = "--nodes", .value = "N", .help = "Nodes in each cell", .variable = "ST5800_NODES"},
      {"--retry-for", "SECONDS", "How long to keep trying after a failure (30)"},
      {"--ca-file", "FILE", "For https, the authorities to trust"},
      {"--proxy", "URL", "An HTTP proxy; none is used otherwise"},
      {.name = "--address-map",
       .value = "FROM=TO",
       .help = "Reach the cell that calls itself FROM at the address TO",
       .repeats = true},
      {.name = "--gone-cell",
       .value = "ID",
       .help = "This cell has left the hive for good",
       .repeats = true},
  };
}

Client connect(const Arguments& arguments) {
  if (!arguments.has("--cell")) {
    refuse("no cell is given; pass --cell HOST:PORT, or set ST5800_CELL");
  }
  return connect(arguments, arguments.text("--cell"));
}

Client connect_for_objects(const Arguments& arguments) {
  Client client = connect(arguments);
  bulk::recall_cells(client, interruptible());
  return client;
}

std::set<CellId> keep_track_of_cells(const Client& client, const Context& context) {
  const bulk::Coverage coverage = bulk::remember_cells(client, context);
  note_coverage(coverage);
  return coverage.missing_cells;
}

Client connect(const Arguments& arguments, std::string_view address) {
  ClientOptions options{
      .nodes = arguments.number("--nodes", 1, max_nodes),
      .ca_file = arguments.text("--ca-file"),
      .proxy = arguments.text("--proxy"),
      .address_map =
          arguments.pairs("--address-map", "FROM=TO, such as 192.0.2.11:8080=localhost:9002"),
      .gone_cells = read_gone_cells(arguments),
      .logger = std::make_shared<spdlog::logger>("st5800", std::make_shared<NoteSink>())};
  options.logger->set_level(spdlog::level::warn);
  if (const auto seconds = arguments.number("--retry-for", 0.0, max_retry_seconds)) {
    options.retry_for =
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{*seconds});
  }
  return Client{address, std::move(options)};
}

}  // namespace st5800::cli
