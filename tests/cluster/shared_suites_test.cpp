#include "tests/support/assertions.hpp"
#include "tests/support/services.hpp"

#include <fmt/format.h>

namespace st5800::test::shared_suites_test {

/// Runs tests of st5800_tests with every mock in PostgreSQL and S3.
void expect_to_pass(const std::string& filter) {
  const Services services;
  services.sql("ALTER SYSTEM SET fsync = off");
  services.sql("SELECT pg_reload_conf()");
  const std::filesystem::path tests = ST5800_BINARY_DIR "/tests";
  const Outcome outcome =
      run({tests / "st5800_tests", "--gtest_filter=" + filter},
          {.environment = {{"LD_PRELOAD", tests / "cluster/libmock_on_cluster.so"},
                           {"TEST_POSTGRES", services.postgres_url("")},
                           {"TEST_S3", services.s3_url("")}}});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  EXPECT_GT(std::stoi(services.sql("SELECT count(*) FROM pg_database")), 4);
}

TEST(SharedSuites, Recordings) {
  expect_to_pass("*/MockReplay.*:*/HiveReplay.*:RecordedQueries.*:SdkConformance.*");
}

TEST(SharedSuites, Model) { expect_to_pass("Model.*:RandomQueries.*:Split.*"); }

TEST(SharedSuites, Views) { expect_to_pass("ViewsReplay.*:WebDav.*"); }

// The one that is left out opens a data directory again.
TEST(SharedSuites, Protocol) {
  expect_to_pass("MockQuery.*:MockProtocol.*:MockHive.*:-MockQuery.TheIndexFollowsASchema*");
}

TEST(SharedSuites, Adopt) { expect_to_pass("Adopt.*"); }

}  // namespace st5800::test::shared_suites_test
