// st5800-cell: a mock cell as a program of its own.

#include <st5800/mock.hpp>

#include "sdk/support/command_line/flags.hpp"
#include "sdk/support/file.hpp"

#include <algorithm>
#include <csignal>
#include <iostream>

namespace {

namespace detail = st5800::detail;
namespace mock = st5800::mock;
using detail::Flag;
using detail::Occurs;

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

template <typename Number>
Number whole(const std::string& text) {
  if (const auto number = detail::parse_number<Number>(text)) return *number;
  detail::refuse("'{}' is not a whole number from 0 to {}", text,
                 std::numeric_limits<Number>::max());
}

struct CellFlags : detail::FlagSet {
  CellFlags()
      : FlagSet{
            "st5800-cell",
            "A stand-in for a StorageTek 5800 cell or hive. Defaults are in brackets.",
            {"st5800-cell --port 8080 --data archive --schema books.xml",
             "st5800-cell --cells 2 --quirks --fault not_ready,duration=20s",
             "st5800-cell --fault cut_reply,operation=retrieve,offset=1000,count=2"},
            "When it is ready, its first line of output is \"listening on HOST:PORT\". Open that\n"
            "address in a browser to watch it. SIGINT or SIGTERM stops it."} {}

  const Flag& host = flag("--host", "ADDRESS", "Where to listen (127.0.0.1); there is no login");
  const Flag& allowed_hosts =
      flag("--allow-host", "NAME", "Answer requests for this name too, or * for any",
           Occurs::any_number);
  const Flag& port = flag("--port", "N", "The first cell's port (8080); 0 picks a free one");
  const Flag& data = flag("--data", "DIR", "Keep objects here, durably (a temporary directory)");
  const Flag& schemas = flag("--schema", "FILE", "Merge a schema file (the built-in archive.xml)",
                             Occurs::any_number);
  const Flag& nodes = flag("--nodes", "N", "Nodes in each cell (16)");
  const Flag& cells = flag("--cells", "N", "Cells in the hive (1)");
  const Flag& quirks = flag("--quirks", "", "Reproduce Sun's bugs that damage data or results");
  const Flag& faults =
      flag("--fault", "FAULT", "Inject EFFECT[,NAME=VALUE]...", Occurs::any_number);
  const Flag& threads_per_node =
      flag("--threads-per-node", "N", "Connections before a node runs out of threads (no limit)");
  const Flag& node_rate =
      flag("--node-rate", "BYTES", "What each node moves in a second (no limit)");
  const Flag& byte_limit = flag("--byte-limit", "N|none", "Bytes of values in a query (8000)");
  const Flag& query_memory =
      flag("--query-memory", "BYTES", "Memory for one page of results (16777216)");
  const Flag& capacity = flag("--capacity", "BYTES", "Data that fills a cell (no limit)");
  const Flag& index_lag = flag("--index-lag", "TIME", "How long a record takes to be indexed (0s)");
  const Flag& overload_timeout =
      flag("--overload-timeout", "TIME", "How long a request past 25 x nodes waits (30s)");
  const Flag& seed =
      flag("--seed", "N", "Repeat OIDs, and faults with a probability (random OIDs)");
};

mock::Options read_options(const CellFlags& flags) {
  mock::Options options{.port = flags.port.as(whole<int>).value_or(8080),
                        .data = flags.data.nonempty_text(),
                        .quirks = flags.quirks.given(),
                        .threads_per_node = flags.threads_per_node.as(whole<int>),
                        .capacity = flags.capacity.as(whole<std::uint64_t>),
                        .seed = flags.seed.as(whole<std::uint64_t>),
                        .allowed_hosts = flags.allowed_hosts.values,
                        .node_rate = flags.node_rate.as(whole<std::uint64_t>)};
  if (flags.host.given()) options.host = flags.host.nonempty_text();
  options.nodes = flags.nodes.as(whole<int>).value_or(options.nodes);
  options.cells = flags.cells.as(whole<int>).value_or(options.cells);
  if (flags.byte_limit.given()) {
    options.byte_limit =
        flags.byte_limit.text() == "none" ? std::nullopt : flags.byte_limit.as(whole<std::size_t>);
  }
  options.query_memory = flags.query_memory.as(whole<std::size_t>).value_or(options.query_memory);
  options.index_lag = flags.index_lag.as(mock::parse_duration).value_or(options.index_lag);
  options.overload_timeout =
      flags.overload_timeout.as(mock::parse_duration).value_or(options.overload_timeout);

  if (flags.schemas.given()) options.schema = {};
  for (const std::string& file : flags.schemas.values) {
    options.schema = options.schema.with_file(file);
  }
  for (const std::string& warning : options.schema.warnings()) {
    std::cerr << "st5800-cell: warning: " << warning << '\n';
  }
  return options;
}

void serve(const CellFlags& flags) {
  mock::Options options = read_options(flags);
  std::vector<mock::Fault> faults(flags.faults.values.size());
  std::ranges::transform(flags.faults.values, faults.begin(), mock::parse_fault);
  detail::raise_descriptor_limit();

  // Blocked before any thread starts, these reach only the sigwait() below.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  // Whoever reads the first line may then close the pipe.
  std::signal(SIGPIPE, SIG_IGN);
  // A limit on the size of files then fills the cell, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);

  mock::Cell cell{std::move(options)};
  for (const mock::Fault& fault : faults) cell.inject(fault);
  std::cout << "listening on " << cell.address() << '\n';
  if (const auto cells = cell.cells(); cells.size() > 1) {
    for (const int id : cells) std::cout << "cell " << id << " on " << cell.address(id) << '\n';
  }
  std::cout.flush();

  int received = 0;
  ::sigwait(&stop_signals, &received);
}

}  // namespace

int main(int argc, char** argv) try {
  CellFlags flags;
  const std::string reply = detail::parse_command_line({argv + 1, argv + argc}, flags).reply;
  if (reply.empty()) serve(flags);
  std::cout << reply;
  return 0;
} catch (const st5800::Error& error) {
  std::cerr << "st5800-cell: " << error.what() << '\n';
  return error.code() == st5800::ErrorCode::invalid_argument ? exit_usage : exit_failure;
} catch (const std::exception& error) {
  std::cerr << "st5800-cell: " << error.what() << '\n';
  return exit_failure;
}
