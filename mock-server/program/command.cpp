#include "mock-server/program/command.hpp"

#include "mock-server/program/terminal.hpp"
#include "sdk/support/files/file.hpp"

namespace st5800::mock {

std::optional<ClusterStorage::Places> ClusterFlags::places(const Flag* data) const {
  if (!postgres.given() && !s3.given()) return std::nullopt;
  if (data != nullptr && data->given())
    detail::refuse("give either --data, or --postgres and --s3");
  if (!postgres.given() || !s3.given()) {
    detail::refuse("give both --postgres and --s3: one has the records, and the other their data");
  }
  return ClusterStorage::Places{postgres.nonempty_text(), s3.nonempty_text()};
}

void warn_of_unfinished_adopts(Storage& storage) {
  const std::shared_ptr<const Manifest> manifest = storage.manifest();
  for (const std::string& source : manifest->adopting) {
    say(
        fmt::format("warning: an adopt from {} has not ended, so every query is incomplete; let it "
                    "end, run it again, or run st5800-cell adopt --give-up",
                    source));
  }
}

std::vector<SchemaFile> read_schema_files(const Flag& flag) {
  std::vector<SchemaFile> files;
  files.reserve(flag.values.size());
  for (const std::string& name : flag.values) {
    files.push_back({name, detail::read_all(detail::open_to_read(name), 16)});
  }
  return files;
}

}  // namespace st5800::mock
