#include "tests/bench/bench.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/services.hpp"

#include <st5800/bulk.hpp>
#include <st5800/mock.hpp>

#include <fmt/format.h>

#include <sstream>

namespace st5800::bench {
namespace {

using Flags = std::vector<std::string>;
using test::CellProcess;
using test::Services;
using test::operator+;

/// The flags for a new database and prefix.
Flags new_hive(const Services& services, const std::string& name) {
  services.sql("CREATE DATABASE " + name);
  return services.flags(name);
}

double seconds_to_run(const std::string& program, const Flags& flags, const test::TempDir& state) {
  return seconds_for([&] {
    const test::Outcome outcome = test::run(Flags{test::program(program)} + flags,
                                            {.environment = {{"XDG_STATE_HOME", state.path()}}});
    if (outcome.exit_code != 0) throw std::runtime_error{outcome.err};
  });
}

void ingest_beside_rclone(const Settings& settings) {
  const Services services;
  const test::TempDir tree;
  write_tree(tree.path());
  int turn = 0;
  const Trial ingest = [&] {
    const CellProcess node{new_hive(services, fmt::format("hive{}", ++turn))};
    return seconds_to_run("st5800", {"--cell", node.address(), "ingest", tree.path()}, {});
  };
  const auto copy = [&](const Flags& flags) -> Trial {
    return [&, flags] {
      const std::string target = fmt::format("s3:archive/copy{}", ++turn);
      return seconds_for([&] { services.rclone(Flags{"copy", tree.path(), target} + flags); });
    };
  };
  const std::vector<double> s =
      race_trials(settings.rounds, {ingest, copy({}), copy({"--transfers", "16"})});
  settings.report({"cluster-ingest", "files/s", tree_files / s[0], tree_files / s[1], "rclone copy",
                   s[1] / s[0]});
  settings.report({"cluster-ingest", "files/s", tree_files / s[0], tree_files / s[2],
                   "rclone copy --transfers 16", s[2] / s[0]});
}

void adopt_and_rebuild(const Settings& settings) {
  const Services services;
  const test::TempDir tree;
  const test::TempDir state;
  write_tree(tree.path());
  const mock::Cell old{{.cells = 3}};
  seconds_to_run("st5800", {"--cell", old.address(), "ingest", tree.path()}, state);
  std::string name = "hive";
  const Trial adopt = [&] {
    name += 'x';
    return seconds_to_run(
        "st5800-cell", Flags{"adopt", "--from", old.address()} + new_hive(services, name), state);
  };
  const Trial rebuild = [&] {
    services.sql("CREATE DATABASE new" + name);
    return seconds_to_run("st5800-cell", Flags{"rebuild"} + services.flags("new" + name, name),
                          state);
  };
  const std::vector<double> s = race_trials(settings.rounds, {adopt, rebuild});
  settings.report(
      {"cluster-rebuild", "records/s", tree_files / s[1], tree_files / s[0], "adopt", s[0] / s[1]});
}

void pass_five_gibibytes(const Settings& settings) {
  constexpr std::uint64_t size = 5 * large_size;
  const Services services;
  const CellProcess node{services.flags()};
  const Client archive{node.address()};
  Stored stored;
  const double in = seconds_for(
      [&] { stored = archive.store(Source::callback(size, std::bind_front(read_object, size))); });
  const double out =
      seconds_for([&] { archive.retrieve(stored, Sink::callback([](std::string_view) {})); });

  const std::string status = test::read_file(fmt::format("/proc/{}/status", node.id()));
  const double peak = std::stod(status.substr(status.find("VmHWM:") + 6)) / 1024;
  settings.report({"cluster-5g", "MiB", peak, 256, "the target", 256 / peak});
  settings.report({"cluster-5g-out", "MB/s", size / out / 1e6, size / in / 1e6, "in", in / out});
}

/// Stores one record, and has the database copy its rows, each time with other ids and another
/// title. Through the bucket, that would take an hour.
void fill_database(const Services& services, const std::string& name, const Client& archive,
                   int count) {
  archive.store(Source::memory("x"), five_fields(0));
  const auto sql = [&](const std::string& text) {
    return services.sql("SET search_path = st5800; " + text, name);
  };
  const std::string title =
      sql("SELECT 'c' || id || ',' FROM cell0_columns WHERE field = 'dc.title'");
  std::istringstream tables{
      sql("SELECT table_name, string_agg(column_name || ',', ' ' ORDER BY ordinal_position) FROM "
          "information_schema.columns WHERE table_name ~ '^(cell0_t|records$|data$)' GROUP BY 1")};
  for (std::string table; std::getline(tables, table, '|');) {
    std::string line;
    std::getline(tables, line);
    std::istringstream columns{line};
    std::string values;
    for (std::string column; columns >> column;) {
      if (column + '\n' == title) {
        column = "to_bytes('Harbour at dawn, plate ' || n),";
      } else if (column == "oid," || column == "id," || column == "data,") {
        column =
            fmt::format("pg_catalog.overlay({} substr(sha256(int4send(n)), 1, 18), 4),", column);
      }
      values += column;
    }
    values.pop_back();
    sql(fmt::format("INSERT INTO {0} SELECT {1} FROM {0}, generate_series(1, {2}) AS n", table,
                    values, count - 1));
  }
  services.sql("VACUUM ANALYZE", name);
}

void query_two_sizes(const Settings& settings) {
  const Services services;
  const CellProcess small_node{new_hive(services, "small")};
  const CellProcess large_node{new_hive(services, "large")};
  const Client small{small_node.address()};
  const Client large{large_node.address()};
  fill_database(services, "small", small, settings.objects / 10);
  fill_database(services, "large", large, settings.objects);
  race_queries(settings, "cluster", small, large);
  const auto bytes = [&](const std::string& name, int objects) {
    return std::stod(services.sql("SELECT pg_database_size(current_database())", name)) / objects;
  };
  const double each = bytes("large", settings.objects);
  const double in_small = bytes("small", settings.objects / 10);
  settings.report(
      {"cluster-database", "bytes/record", each, in_small, "the smaller", in_small / each});
}

}  // namespace

void run_cluster_cases(const Settings& settings) {
  if (settings.named("cluster-ingest")) ingest_beside_rclone(settings);
  if (settings.named("cluster-adopt")) adopt_and_rebuild(settings);
  if (settings.named("cluster-5g")) pass_five_gibibytes(settings);
  if (settings.named("cluster-queries")) query_two_sizes(settings);
}

}  // namespace st5800::bench
