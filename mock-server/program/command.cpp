#include "mock-server/program/command.hpp"

#include "mock-server/program/terminal.hpp"
#include "sdk/support/file.hpp"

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

std::vector<std::string> read_schema_files(const Flag& flag) {
  std::vector<std::string> texts;
  SchemaDesign design;
  for (const std::string& file : flag.values) {
    design =
        design.with(texts.emplace_back(detail::read_all(detail::open_to_read(file), 16)), file);
  }
  for (const std::string& warning : design.warnings()) say("warning: " + warning);
  return texts;
}

}  // namespace st5800::mock
