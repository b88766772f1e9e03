#pragma once

#include "mock-server/cluster/cluster_storage.hpp"
#include "sdk/support/command_line/flags.hpp"

namespace st5800::mock {

using detail::Flag;
using detail::Occurs;

/// As those of st5800.
enum ExitCode {
  exit_success = 0,
  exit_failure = 1,
  exit_usage = 2,
  exit_unavailable = 4,
  exit_partial = 6
};

/// st5800-cell itself, or one of its commands.
class Command : public detail::FlagSet {
 public:
  using FlagSet::FlagSet;
  virtual ~Command() = default;

  virtual ExitCode run() const = 0;
};

std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> adopt_command();
std::unique_ptr<Command> rebuild_command();

/// The flags that name a database and a bucket.
struct ClusterFlags {
  explicit ClusterFlags(detail::FlagSet& command, Occurs occurs = Occurs::at_most_once)
      : postgres{command.flag("--postgres", "URL",
                              "Keep records here: postgresql://USER@HOST/DATABASE", occurs)},
        s3{command.flag("--s3", "URL", "Keep data here: http[s]://HOST[:PORT]/BUCKET[/PREFIX]",
                        occurs)} {}

  /// Nothing if neither is given. Refuses one without the other, and either with `data`.
  std::optional<ClusterStorage::Places> places(const Flag* data = nullptr) const;

  const Flag& postgres;
  const Flag& s3;
};

void warn_of_unfinished_adopts(Storage& storage);

std::vector<SchemaFile> read_schema_files(const Flag& flag);

}  // namespace st5800::mock
