#include "sdk/support/files/file.hpp"
#include "sdk/support/text/bytes.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/canned_cell.hpp"

#include <fmt/format.h>

#include <getopt.h>

#include <array>
#include <csignal>
#include <set>

namespace {

using st5800::bench::Figure;

constexpr std::string_view usage = R"(Usage: st5800-bench [OPTION]... [CASE]...

Runs each case beside its baseline, in turns, and prints the medians. A higher ratio is better.

  --json         One object a line
  --peer PATH    Also run the client cases through this libhoneycomb.so
  --rounds N     Turns for each contender (7)
  --objects N    The larger archive of a queries case (1000000); the smaller has a tenth

Cases: hive-query hive-select hive-in hive-export hive-verify hive-ingest-again hive-rm
       hive-get-1g hive-async
       store-1k retrieve-1k store-1g retrieve-1g rows threads-400
       store-1k-floor threads-400-floor (the same work with no SDK, in the libraries alone)
       mock-start mock-stores mock-durable-stores mock-ingest mock-queries
Only if named, since they need PostgreSQL and MinIO:
       cluster-ingest cluster-5g cluster-queries cluster-adopt
Only if named, since they need the wheel:
       python-retrieve-1k python-rows python-retrieve-1g python-stream-1g python-store-1g
)";

void print_json(const Figure& figure) {
  fmt::print(R"({{"case":"{}","unit":"{}","ours":{:.6g},"baseline":{:.6g},"ratio":{:.3f}{}}})"
             "\n",
             figure.name, figure.unit, figure.ours, figure.baseline, figure.ratio,
             figure.peer ? fmt::format(R"(,"peer":{:.6g})", *figure.peer) : "");
  std::fflush(stdout);
}

void print_text(const Figure& figure) {
  const auto number = [](double value) {
    return fmt::format("{:.{}f}", value, value < 100 ? 2 : 0);
  };
  fmt::print("{:<20} {:>9} {:<12} ratio {:5.2f}  against {} ({})", figure.name, number(figure.ours),
             figure.unit, figure.ratio, number(figure.baseline), figure.baseline_is);
  if (figure.peer) {
    fmt::print("; {:.1f} times the peer's {}", figure.ours / *figure.peer, number(*figure.peer));
  }
  fmt::print("\n");
  std::fflush(stdout);
}

int positive(std::string_view text) {
  const int number = st5800::detail::parse_number<int>(text).value_or(0);
  if (number <= 0) throw std::invalid_argument{fmt::format("'{}' is not a positive number", text)};
  return number;
}

int run(int argc, char** argv) {
  constexpr std::array<option, 7> options{{{"json", no_argument, nullptr, 'j'},
                                           {"peer", required_argument, nullptr, 'p'},
                                           {"rounds", required_argument, nullptr, 'r'},
                                           {"objects", required_argument, nullptr, 'o'},
                                           {"serve", no_argument, nullptr, 's'},
                                           {"help", no_argument, nullptr, 'h'},
                                           {}}};
  st5800::bench::Settings settings{.report = print_text};
  for (int flag = 0; (flag = ::getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    if (flag == 'j') settings.report = print_json;
    if (flag == 'p') settings.peer = optarg;
    if (flag == 'r') settings.rounds = positive(optarg);
    if (flag == 'o') settings.objects = positive(optarg);
    if (flag == 's') st5800::bench::serve_canned_replies();
    if (flag == 'h' || flag == '?') {
      fmt::print(flag == 'h' ? stdout : stderr, "{}", usage);
      return flag == 'h' ? 0 : 2;
    }
  }
  const std::set<std::string, std::less<>> named{argv + optind, argv + argc};
  std::set<std::string, std::less<>> unknown = named;
  settings.named = [&](std::string_view name) {
    unknown.erase(std::string{name});
    return named.contains(name);
  };
  settings.wanted = [&](std::string_view name) { return settings.named(name) || named.empty(); };
  st5800::bench::run_hive_cases(settings);
  st5800::bench::run_client_cases(settings);
  st5800::bench::run_mock_cases(settings);
  st5800::bench::run_cluster_cases(settings);
  st5800::bench::run_python_cases(settings);
  if (!unknown.empty()) throw std::invalid_argument{"there is no case " + *unknown.begin()};
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  st5800::detail::raise_descriptor_limit();
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "st5800-bench: %s\n", error.what());
    return 1;
  }
}
