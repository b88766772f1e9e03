// In place of mock-server/default_storage.cpp: each mock gets a new database and a new prefix, on
// the servers that TEST_POSTGRES and TEST_S3 name.

#include "mock-server/cluster/cluster_storage.hpp"
#include "mock-server/cluster/rows.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace st5800::mock {

std::unique_ptr<Storage> storage_for(const Options& /*options*/) {
  const char* const postgres = std::getenv("TEST_POSTGRES");
  const char* const s3 = std::getenv("TEST_S3");
  if (postgres == nullptr || s3 == nullptr) throw std::logic_error{"run ./dev test cluster"};
  const std::string name = fmt::format("mock{}", random_token());
  PostgresSession{fmt::format("{}archive", postgres)}.run_script("CREATE DATABASE " + name);
  return std::make_unique<ClusterStorage>(
      ClusterStorage::Places{postgres + name, s3 + name},
      [](std::string_view line) { fmt::print(stderr, "{}\n", line); });
}

}  // namespace st5800::mock
