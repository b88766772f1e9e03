#pragma once

#include "sdk/support/text/bytes.hpp"
#include "tests/support/two_hives.hpp"

#include <fmt/format.h>

#include <csignal>

namespace st5800::test {

using Flags = std::vector<std::string>;

/// Stops a node or a rebuild where it needs a table.
class TableLock {
 public:
  TableLock(const std::string& url, const std::string& table)
      : url_{url},
        psql_{{"psql", "-qAt", "-d", url, "-c", "BEGIN", "-c", "LOCK st5800." + table, "-c",
               "SELECT pg_sleep(100)"}} {
    EXPECT_TRUE(eventually([&] { return has("pg_stat_activity WHERE wait_event = 'PgSleep'"); }));
  }

  bool is_awaited() const { return has("pg_locks WHERE NOT granted"); }
  void release() {
    psql_.signal(SIGINT);
    psql_.wait();
  }

 private:
  bool has(const std::string& rows) const {
    return run({"psql", "-At", "-d", url_, "-c", "SELECT EXISTS (SELECT FROM " + rows + ')'}).out ==
           "t\n";
  }

  const std::string url_;
  Process psql_;
};

/// The tests of a suite share PostgreSQL and MinIO. Each has a database and a prefix of its own.
class ClusterTest : public ::testing::Test {
 public:
  static void SetUpTestSuite() { services = std::make_unique<Services>(); }
  static void TearDownTestSuite() { services.reset(); }

 protected:
  ClusterTest() {
    ::setenv("XDG_STATE_HOME", (directory / "state").c_str(), 1);
    services->sql("CREATE DATABASE " + name);
  }

  std::string sql(const std::string& statement) const {
    return services->sql("SET search_path = st5800; " + statement, name);
  }
  /// As rclone names it.
  std::string in_bucket(const std::string& key = "") const {
    return fmt::format("s3:archive/{}/{}", name, key);
  }
  /// Those under objects/, with that.
  std::set<std::string> keys() const {
    std::istringstream lines{
        services->rclone({"lsf", "-R", "--files-only", "--include", "objects/**", in_bucket()})};
    return {std::istream_iterator<std::string>{lines}, {}};
  }

  static inline std::unique_ptr<Services> services;
  TempDir directory;
  const std::string name = "t" + to_hex(random_store_id());
  const Flags place = services->flags(name);
};

}  // namespace st5800::test
