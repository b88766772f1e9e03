#include "mock-server/program/command.hpp"
#include "mock-server/program/terminal.hpp"
#include "mock-server/server.hpp"
#include "mock-server/store/local/directory.hpp"

#include <algorithm>
#include <csignal>
#include <iostream>
#include <regex>

namespace st5800::mock {
namespace {

template <typename Number>
Number whole(const std::string& text) {
  if (const auto number = detail::parse_number<Number>(text)) return *number;
  detail::refuse("'{}' is not a whole number from 0 to {}", text,
                 std::numeric_limits<Number>::max());
}

Endpoint parse_advertised(const std::string& text) {
  const std::regex form{R"((?:([\w.-]+)|\[([\da-fA-F:.]+)\])(?::([1-9]\d{0,4}))?)"};
  if (std::smatch parts; text.size() < 300 && std::regex_match(text, parts, form)) {
    Endpoint endpoint{parts[1].str() + parts[2].str(), parts[3].matched ? whole<int>(parts[3]) : 0};
    if (endpoint.port <= 65535 && !endpoint.is_wildcard()) return endpoint;
  }
  detail::refuse("'{}' is not a HOST or HOST:PORT that clients can reach", text);
}

Service::Log open_request_log(const std::string& path) {
  const auto file = std::make_shared<detail::File>(
      path == "-"
          ? detail::File{::dup(STDOUT_FILENO), "standard output"}
          : detail::File{path, O_WRONLY | O_CREAT | O_APPEND, ErrorCode::invalid_argument, 0640});
  return [file](std::string_view line) {
    try {
      file->write(std::string{line} + '\n');
    } catch (const Error& error) {
      warn(error.what());
    }
  };
}

/// A hive that keeps its schema files has those and the given ones. With neither, it is the
/// built-in.
SchemaDesign choose_schema(Storage& storage, std::vector<SchemaFile> files,
                           const Options& options) {
  SchemaDesign design;
  storage.change([&](Manifest& manifest) {
    const bool is_kept = manifest.schema_files && !manifest.fields.empty();
    if (files.empty() && !is_kept) files.push_back(archive_schema_file());
    Manifest grown = manifest;
    if (!grown.schema_files) grown.schema_files.emplace();
    for (const std::string& warning : grown.add_schema_files(files, storage.name()))
      say("warning: " + warning);
    if (is_kept && options.read_only &&
        (grown.schema_files != manifest.schema_files ||
         std::ssize(manifest.cells) < options.cells)) {
      detail::refuse(
          "with --read-only, {} can gain no schema file and no cell; leave out --schema and "
          "--cells",
          storage.name());
    }
    design = grown.design();
    if (manifest.schema_files) manifest = grown;
  });
  return design;
}

/// Blocked before any thread starts, they reach only sigwait().
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void print_addresses(const Hive& hive) {
  std::vector<Member*> cells = hive.members();
  std::cout << "listening on " << to_string(cells.front()->balancer.endpoint()) << '\n';
  if (cells.size() == 1) cells.clear();
  std::ranges::sort(cells, {}, &Member::id);
  for (const Member* cell : cells) {
    std::cout << "cell " << cell->id << " on " << to_string(cell->balancer.endpoint()) << '\n';
  }
  std::cout.flush();
}

class Serve final : public Command {
 public:
  Serve()
      : Command{
            "st5800-cell",
            "A stand-in for a StorageTek 5800 cell or hive. Defaults are in brackets.",
            {"st5800-cell --port 8080 --data archive --schema books.xml",
             "st5800-cell --postgres postgresql://db/archive --s3 https://s3.example.org/archive",
             "st5800-cell --cells 2 --quirks --fault not_ready,duration=20s",
             "st5800-cell --fault cut_reply,operation=retrieve,offset=1000,count=2"},
            "When it is ready, its first line of output is \"listening on HOST:PORT\". Open that\n"
            "address in a browser to watch it. SIGINT or SIGTERM stops it."} {
    keep_flags_from_commands();
  }

  ExitCode run() const override {
    const std::optional<ClusterStorage::Places> places = cluster.places(&data);
    const bool keeps_data = places || data.given();
    std::vector<Fault> injected(faults.values.size());
    std::ranges::transform(faults.values, injected.begin(), parse_fault);
    const auto limit = drain.as(parse_duration).value_or(std::chrono::seconds{keeps_data ? 25 : 0});
    const std::vector<SchemaFile> files = read_schema_files(schemas);
    const sigset_t stop_signals = block_stop_signals();

    Server server{read_options(places.has_value()), read_service(places.has_value()), keeps_data,
                  [&](Options& options, Service& service) {
                    std::unique_ptr<Storage> storage;
                    if (places) storage = std::make_unique<ClusterStorage>(*places, warn);
                    if (!places) storage = std::make_unique<DataDirectory>(options.data);
                    options.schema = choose_schema(*storage, files, options);
                    // Only a cluster, or a directory that has adopted, keeps its schema files.
                    const bool is_archive = storage->manifest()->schema_files || options.read_only;
                    service.control = control.given() || !is_archive;
                    return storage;
                  }};
    for (const Fault& fault : injected) server.hive().inject(fault);
    warn_of_unfinished_adopts(server.hive().storage());
    print_addresses(server.hive());

    int received = 0;
    ::sigwait(&stop_signals, &received);
    ::pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);  // A second one ends it at once.
    if (limit.count() > 0) server.drain(limit);
    return exit_success;
  }

 private:
  Options read_options(bool is_node) const {
    Options options{.port = port.as(whole<int>).value_or(8080),
                    .data = data.nonempty_text(),
                    .quirks = quirks.given(),
                    .threads_per_node = threads_per_node.as(whole<int>),
                    .capacity = capacity.as(whole<std::uint64_t>),
                    .seed = seed.as(whole<std::uint64_t>),
                    .allowed_hosts = allowed_hosts.values,
                    .node_rate = node_rate.as(whole<std::uint64_t>),
                    .allowed_networks = allowed.values,
                    .read_only = read_only.given()};
    for (const Flag* unfit : {&seed, &nodes}) {
      if (!is_node || !unfit->given()) continue;
      detail::refuse("{} cannot go with --postgres, where each process is one node", unfit->name);
    }
    if (host.given()) options.host = host.nonempty_text();
    options.nodes = nodes.as(whole<int>).value_or(is_node ? 1 : options.nodes);
    options.cells = cells.as(whole<int>).value_or(options.cells);
    if (byte_limit.given()) {
      options.byte_limit =
          byte_limit.text() == "none" ? std::nullopt : byte_limit.as(whole<std::size_t>);
    }
    options.query_memory = query_memory.as(whole<std::size_t>).value_or(options.query_memory);
    options.index_lag = index_lag.as(parse_duration).value_or(options.index_lag);
    options.overload_timeout =
        overload_timeout.as(parse_duration).value_or(options.overload_timeout);
    return options;
  }

  Service read_service(bool is_node) const {
    Service service{
        .advertised = advertise.as(parse_advertised), .is_one_node = is_node, .warn = warn};
    if (request_log.given()) service.request_log = open_request_log(request_log.nonempty_text());
    return service;
  }

  const Flag& host = flag("--host", "ADDRESS", "Where to listen (127.0.0.1); there is no login");
  const Flag& port = flag("--port", "N", "The first cell's port (8080); 0 picks a free one");
  const Flag& allowed =
      flag("--allow", "CIDR", "Serve only clients in this network", Occurs::any_number);
  const Flag& allowed_hosts =
      flag("--allow-host", "NAME", "Answer requests for this name too, or * for any",
           Occurs::any_number);
  const Flag& advertise =
      flag("--advertise", "HOST[:PORT]", "Where clients reach the first cell (here)");
  const Flag& data = flag("--data", "DIR", "Keep objects here, durably (a temporary directory)");
  const ClusterFlags cluster{*this};
  const Flag& read_only = flag("--read-only", "", "Refuse every store and delete");
  const Flag& schemas = flag("--schema", "FILE", "Merge a schema file (the built-in archive.xml)",
                             Occurs::any_number);
  const Flag& request_log =
      flag("--request-log", "FILE", "Append a line of JSON for each request; - is standard output");
  const Flag& drain =
      flag("--drain", "TIME", "How long a stop waits for requests (25s if it keeps data)");
  const Flag& control = flag("--control", "", "Take control commands even as an archive");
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

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace st5800::mock
