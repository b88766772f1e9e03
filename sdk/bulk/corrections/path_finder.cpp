#include "sdk/bulk/corrections/path_finder.hpp"

#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <algorithm>
#include <map>

namespace st5800::bulk {
namespace {

/// The loose form of the file's own path, and of the cell's spelling of it.
std::pair<std::string, std::string> loose_forms(const std::string& path, const Survey& survey) {
  const Field* const field = survey.schema().find(survey.path_field());
  const Type type = field != nullptr ? field->type : Type::string;
  return {loose_path(path_from_cell(path, type)), loose_path(path)};
}

}  // namespace

bool spells(const std::string& spelling, const Held& record, const Survey& survey) {
  const auto [unescaped, escaped] = loose_forms(record.path, survey);
  std::string loose = loose_path(spelling);
  loose.erase(loose.find_last_not_of(' ') + 1);
  return loose == unescaped || loose == escaped;
}

PathFinder::PathFinder(Survey& survey, const std::vector<std::string>& spellings)
    : survey_{survey} {
  if (survey.path_field().empty()) {
    refuse(Remedy::fields,
           "the sheet is keyed by path, and the cell has no file.path that a query can find; name "
           "its field for paths, or key the sheet by id");
  }
  std::vector<std::string> paths;
  for (const std::string& spelling : spellings) {
    if (paths.size() > Holdings::most_paths) break;  // That has every path read.
    std::ranges::move(likely_paths(spelling), std::back_inserter(paths));
  }
  survey.read_paths(paths);
}

std::vector<std::string> PathFinder::likely_paths(const std::string& spelling) const {
  const Field& field = survey_.schema().at(survey_.path_field());
  std::vector<std::string> paths;
  for (std::string path : {path_for_cell(spelling, field.type), spelling,
                           path_for_cell(loose_path(spelling), field.type)}) {
    path.erase(path.find_last_not_of(' ') + 1);
    try {
      field.fit(path);
    } catch (const Error&) {
      continue;  // No record can have it.
    }
    if (std::ranges::count(paths, path) == 0) paths.push_back(std::move(path));
  }
  return paths;
}

std::vector<std::string> PathFinder::similar_paths(const std::string& spelling) {
  if (!similar_) {
    survey_.read({});
    similar_ = scratch_database(
        "CREATE TABLE paths (loose TEXT, path TEXT, PRIMARY KEY (loose, path)) WITHOUT ROWID");
    Statement add = similar_->prepare("INSERT OR IGNORE INTO paths VALUES (?1, ?3), (?2, ?3)");
    survey_.held().each([&](const Held& record) {
      const auto [unescaped, escaped] = loose_forms(record.path, survey_);
      if (!record.path.empty()) add.with(unescaped, escaped, record.path).step();
    });
  }
  std::vector<std::string> paths;
  Statement rows = similar_->prepare("SELECT path FROM paths WHERE loose = ?");
  for (rows.with(loose_path(spelling)); rows.step();) paths.emplace_back(rows.text(0));
  return paths;
}

std::vector<Held> PathFinder::now_at(const std::string& former, const std::string& path) const {
  std::map<ObjectId, Held> items;
  for (const Held& record : survey_.held().at_path(former))
    items.emplace(record.place.item, record);
  std::vector<Held> found;
  for (const auto& [item, record] : items) {
    const std::optional<Held> current = survey_.current_of(record);
    if (current && current->path == path) found.push_back(*current);
    if (!survey_.keeps_items()) break;  // They are all versions of one.
  }
  return found;
}

std::vector<Held> PathFinder::find(const std::string& spelling,
                                   const std::optional<std::string>& moved_to) {
  const auto at = [&](const std::string& path) {
    const std::vector<Held> found = now_at(path, path);
    return found.empty() && moved_to ? now_at(path, *moved_to) : found;
  };
  for (const std::string& path : likely_paths(spelling)) {
    if (std::vector<Held> found = at(path); !found.empty()) return found;
  }
  std::vector<Held> found;
  for (const std::string& path : similar_paths(spelling)) {
    std::ranges::move(at(path), std::back_inserter(found));
  }
  return found;
}

}  // namespace st5800::bulk
