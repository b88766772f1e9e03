#include "mock-server/cluster/rebuild.hpp"
#include "mock-server/program/command.hpp"
#include "mock-server/program/terminal.hpp"

#include <iostream>

namespace st5800::mock {
namespace {

class Rebuild final : public Command {
 public:
  Rebuild()
      : Command{"rebuild",
                "Bring an empty or restored database into step with its bucket",
                {"st5800-cell rebuild --postgres postgresql://db/archive --s3 "
                 "https://s3.example.org/archive"},
                "It only reads the bucket, and may be killed and run again. Nodes serve nothing\n"
                "until it has ended. It exits with 6 if a record or its data is damaged or lost."} {
  }

  ExitCode run() const override {
    const auto progress = [](std::uint64_t done, std::uint64_t total) {
      show_progress("rebuilding", done, total);
    };
    const Rebuilt rebuilt =
        rebuild(cluster.places().value(),
                {jobs.number(1, 256).value_or(RebuildOptions{}.jobs), say, progress});
    end_progress();
    std::cout << fmt::format("the database has {}: {} added, {} removed, {} failed\n",
                             counted(rebuilt.records, "record"), rebuilt.added, rebuilt.removed,
                             rebuilt.failed);
    if (rebuilt.strays > 0) {
      say(fmt::format("the bucket has {} of no record, which it keeps",
                      counted(rebuilt.strays, "object")));
    }
    return rebuilt.failed == 0 ? exit_success : exit_partial;
  }

 private:
  const ClusterFlags cluster{*this, Occurs::once};
  const Flag& jobs = flag("-j,--jobs", "N", "Records at once (16)");
};

}  // namespace

std::unique_ptr<Command> rebuild_command() { return std::make_unique<Rebuild>(); }

}  // namespace st5800::mock
