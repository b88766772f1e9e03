#pragma once

#include "tests/support/helpers.hpp"
#include "tests/support/process.hpp"

#include <optional>
#include <string>
#include <vector>

/// Real servers, each a process on loopback.
namespace st5800::test {

/// The first of `count` ports in a row that nothing uses. No outgoing connection gets such a port,
/// so a server can stop and start on it again.
int free_ports(int count = 1);

/// `arguments`, with more at the end.
std::vector<std::string> operator+(std::vector<std::string> arguments,
                                   const std::vector<std::string>& more);

/// A running st5800-cell. It takes any port unless `flags` name one.
class CellProcess : public Process {
 public:
  explicit CellProcess(const std::vector<std::string>& flags);

  /// Of its first cell.
  const std::string& address() const noexcept { return address_; }

 private:
  std::string address_;
};

/// PostgreSQL and MinIO, from the scripts in examples/cluster. It sets the AWS_ variables.
class Services {
 public:
  static constexpr const char* secret = "a-secret-of-the-tests";

  Services();
  ~Services();

  void start_postgres();
  /// SIGINT is a fast shutdown, and SIGQUIT leaves the database as a crash does.
  void stop_postgres(int signal);
  /// Starts it as a standby, and then makes it the primary.
  void promote_postgres();
  void start_s3();
  void kill_s3() { s3_.reset(); }

  std::string postgres_url(const std::string& database = "archive") const;
  std::string s3_url(const std::string& prefix = "archive") const;
  /// The flags for a database, and for the prefix that has its name unless another is given.
  std::vector<std::string> flags(const std::string& database = "archive",
                                 const std::string& prefix = "") const;

  /// The output of psql. These throw if the program fails.
  std::string sql(const std::string& statement, const std::string& database = "archive") const;
  /// The bucket is `s3:archive`.
  std::string rclone(const std::vector<std::string>& arguments) const;
  /// From MinIO's own files, since it lists uploads only by their whole keys.
  int unfinished_uploads() const;

 private:
  TempDir directory_;
  const int port_ = free_ports(2);
  std::optional<Process> postgres_;
  std::optional<Process> s3_;
};

}  // namespace st5800::test
