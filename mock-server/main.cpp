// st5800-cell: a mock cell as a program of its own.

#include "sdk/support/file.hpp"

#include <st5800/error.hpp>
#include <st5800/mock.hpp>

#include "sdk/support/bytes.hpp"

#include <CLI/CLI.hpp>

#include <csignal>
#include <iostream>

namespace {

using st5800::Error;
using st5800::ErrorCode;
namespace mock = st5800::mock;

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

constexpr const char* footer = R"(Examples:
  st5800-cell --port 8080 --data archive --schema books.xml
  st5800-cell --cells 2 --quirks --fault not_ready,duration=20s
  st5800-cell --fault cut_reply,operation=retrieve,offset=1000,count=2

When it is ready, its first line of output is "listening on HOST:PORT". Open that
address in a browser to watch it. SIGINT or SIGTERM stops it.)";

struct Settings {
  mock::Options options{.port = 8080};
  std::vector<std::string> schemas;
  std::vector<std::string> faults;
};

// CLI11 would read 010 as 8, and wrap -1 into an unsigned number.
template <typename Number>
Number whole_number(const std::string& text) {
  if (const auto number = st5800::detail::parse_number<Number>(text)) return *number;
  throw Error{ErrorCode::invalid_argument, "'" + text + "' is not a whole number from 0 to " +
                                               std::to_string(std::numeric_limits<Number>::max())};
}

std::optional<std::size_t> limit(const std::string& text) {
  return text == "none" ? std::nullopt : std::optional{whole_number<std::size_t>(text)};
}

std::string path(const std::string& text) {
  if (text.empty()) throw Error{ErrorCode::invalid_argument, "the name is empty"};
  return text;
}

void describe_options(CLI::App& app, Settings& settings) {
  const auto add = [&](const std::string& name, const char* form, auto& target, auto parse,
                       const std::string& help) {
    const auto assign = [name, &target, parse](const std::string& text) {
      try {
        target = parse(text);
      } catch (const Error& error) {
        throw CLI::ValidationError{name, error.what()};
      }
    };
    app.add_option_function<std::string>(name, assign, help)->type_name(form);
  };
  const auto add_list = [&](const char* name, const char* form, std::vector<std::string>& target,
                            const char* help) {
    app.add_option(name, target, help)->type_name(form)->allow_extra_args(false);
  };
  mock::Options& options = settings.options;
  add("--host", "ADDRESS", options.host, path, "Where to listen (127.0.0.1); there is no login");
  add_list("--allow-host", "NAME", options.allowed_hosts,
           "Answer requests for this name too, or * for any; repeatable");
  add("--port", "N", options.port, whole_number<int>,
      "The first cell's port (8080); 0 picks a free one");
  add("--data", "DIR", options.data, path, "Keep objects here, durably (a temporary directory)");
  add_list("--schema", "FILE", settings.schemas,
           "Merge a schema file; repeatable (the built-in archive.xml)");
  add("--nodes", "N", options.nodes, whole_number<int>, "Nodes in each cell (16)");
  add("--cells", "N", options.cells, whole_number<int>, "Cells in the hive (1)");
  app.add_flag("--quirks", options.quirks, "Reproduce Sun's bugs that damage data or results");
  add_list("--fault", "FAULT", settings.faults, "Inject EFFECT[,NAME=VALUE]...; repeatable");
  add("--threads-per-node", "N", options.threads_per_node, whole_number<int>,
      "Connections before a node runs out of threads (no limit)");
  add("--byte-limit", "N|none", options.byte_limit, limit, "Bytes of values in a query (8000)");
  add("--query-memory", "BYTES", options.query_memory, whole_number<std::size_t>,
      "Memory for one page of results (16777216)");
  add("--capacity", "BYTES", options.capacity, whole_number<std::uint64_t>,
      "Data that fills a cell (no limit)");
  add("--index-lag", "TIME", options.index_lag, mock::parse_duration,
      "How long a record takes to be indexed (0s)");
  add("--overload-timeout", "TIME", options.overload_timeout, mock::parse_duration,
      "How long a request past 25 x nodes waits (30s)");
  add("--seed", "N", options.seed, whole_number<std::uint64_t>,
      "Repeat OIDs, and faults with a probability (random OIDs)");
}

void run(Settings settings) {
  if (!settings.schemas.empty()) settings.options.schema = {};
  for (const std::string& file : settings.schemas) {
    settings.options.schema = settings.options.schema.with_file(file);
  }
  for (const std::string& warning : settings.options.schema.warnings()) {
    std::cerr << "st5800-cell: warning: " << warning << '\n';
  }
  std::vector<mock::Fault> faults(settings.faults.size());
  std::ranges::transform(settings.faults, faults.begin(), mock::parse_fault);
  st5800::detail::raise_descriptor_limit();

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

  mock::Cell cell{std::move(settings.options)};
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
  CLI::App app{"A stand-in for a StorageTek 5800 cell or hive. Defaults are in brackets.",
               "st5800-cell"};
  app.set_version_flag("--version", "st5800-cell " ST5800_VERSION);
  app.footer(footer);
  Settings settings;
  describe_options(app, settings);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << "st5800-cell: " << error.what() << "; see --help\n";
    return exit_usage;
  }
  run(std::move(settings));
  return 0;
} catch (const Error& error) {
  std::cerr << "st5800-cell: " << error.what() << '\n';
  return error.code() == ErrorCode::invalid_argument ? exit_usage : exit_failure;
} catch (const std::exception& error) {
  std::cerr << "st5800-cell: " << error.what() << '\n';
  return exit_failure;
}
