#include "sdk/bulk/bagit/bag_names.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/folder.hpp"
#include "sdk/bulk/files/names.hpp"

namespace st5800::bulk {

BagNames::BagNames(bool fold_case)
    : fold_case_{fold_case},
      database_{scratch_database(
          "CREATE TABLE names (name TEXT PRIMARY KEY, directory INTEGER) WITHOUT ROWID")},
      take_{database_.prepare("INSERT INTO names VALUES (?1, ?2) "
                              "ON CONFLICT DO UPDATE SET directory = 1 WHERE directory AND ?2")} {}

void BagNames::reserve(const std::string& name) {
  for (std::size_t slash = 0; (slash = name.find('/', slash + 1)) != std::string::npos;) {
    take(name.substr(0, slash), true);
  }
  take(name, false);
}

std::string BagNames::choose(std::string_view path, const ObjectId& id) {
  std::string wanted = path_for_bag(path);
  if (wanted.empty()) wanted = to_string(id);
  const std::vector<std::string_view> parts = components(wanted);
  std::string name;
  for (const std::string_view& part : parts) {
    const bool directory = &part != &parts.back();
    std::string choice{part};
    for (int attempt = 1; !take(name + choice, directory); ++attempt) {
      // A directory's mark is the same for every object, so that its files stay together.
      const std::string number = std::to_string(attempt);
      choice = marked(
          part, directory ? "dir" + number : fingerprint(to_string(id) + number).substr(0, 8));
    }
    name += directory ? choice + '/' : choice;
  }
  return name;
}

bool BagNames::take(const std::string& name, bool directory) {
  take_.with(normalised(name, fold_case_), directory).step();
  return sqlite3_changes(database_.handle()) == 1;
}

}  // namespace st5800::bulk
