#include "sdk/bulk/bagit/bag_names.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/folder.hpp"

namespace st5800::bulk {
namespace {

std::string file_mark(const ObjectId& origin, int attempt) {
  return fingerprint(to_string(origin) + std::to_string(attempt)).substr(0, 8);
}

}  // namespace

BagNames::BagNames(NameRules rules)
    : rules_{std::move(rules)},
      database_{scratch_database(
          "CREATE TABLE names (name TEXT PRIMARY KEY, directory INTEGER) WITHOUT ROWID")},
      take_{database_.prepare("INSERT INTO names VALUES (?1, ?2) "
                              "ON CONFLICT DO UPDATE SET directory = 1 WHERE directory AND ?2")} {}

bool BagNames::reserve(const std::string& name) {
  for (std::size_t slash = 0; (slash = name.find('/', slash + 1)) != std::string::npos;) {
    take(name.substr(0, slash), true);
  }
  return take(name, false);
}

std::string BagNames::choose(std::string_view path, const ObjectId& id, const ObjectId& origin,
                             bool is_older) {
  std::string wanted = path_for_bag(path, rules_);
  const bool needs_mark = is_older && !wanted.empty();
  if (wanted.empty()) wanted = to_string(id);
  const std::vector<std::string_view> parts = components(wanted);
  std::string name;
  for (const std::string_view& part : parts) {
    const bool directory = &part != &parts.back();
    std::string choice;
    int attempt = needs_mark && !directory ? 1 : 0;
    do {
      // A directory's mark is the same for every object, so that its files stay together.
      choice = attempt == 0 ? std::string{part}
               : directory  ? marked(part, "dir" + std::to_string(attempt), rules_)
                            : marked(part, file_mark(origin, attempt), rules_);
      ++attempt;
    } while (!take(name + choice, directory));
    name += directory ? choice + '/' : choice;
  }
  return name;
}

bool BagNames::is_marked(std::string_view name, const ObjectId& origin) {
  return name.find('~' + file_mark(origin, 1)) != std::string_view::npos;
}

bool BagNames::take(const std::string& name, bool directory) {
  take_.with(normalised(name, rules_.fold_case), directory).step();
  return sqlite3_changes(database_.handle()) == 1;
}

}  // namespace st5800::bulk
