#include "mock-server/webdav/tree.hpp"

#include "mock-server/webdav/attributes.hpp"
#include "mock-server/webdav/records.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <map>

namespace st5800::mock {
namespace {

constexpr std::size_t most_made_folders = 10'000;  // As many paths as a live node caches.
constexpr std::size_t most_listed_by_sun = 5000;

std::span<const std::string> folders_in(const Path& folder) { return std::span{folder}.subspan(1); }

Path below(Path folder, std::string name) {
  folder.push_back(std::move(name));
  return folder;
}

std::size_t end_of_stem(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot == 0 || dot == std::string_view::npos ? name.size() : dot;
}

/// The name of a record that cannot have its own: `Same~OID.mp3`.
std::string marked(std::string name, const ObjectId& id) {
  return name.insert(end_of_stem(name), '~' + to_string(id));
}

/// A name is marked again if another record has the marked one for its own.
bool is_or_is_marked(std::string_view wanted, std::string name, const ObjectId& id) {
  while (name.size() < wanted.size()) name = marked(name, id);
  return name == wanted;
}

std::optional<ObjectId> id_in_marked(std::string_view name) {
  const std::string_view stem = name.substr(0, end_of_stem(name));
  const auto bytes = detail::from_hex(stem.substr(stem.rfind('~') + 1));
  return ObjectId::from_bytes(bytes.value_or(Bytes{}));
}

/// The names of the folders that `record` makes below `folder`. Nothing if it is not in there.
std::optional<Path> folders_below(const View& view, const Path& folder, const Record& record) {
  const Path names = view.locate(record.fields).folders;
  const std::span<const std::string> above = folders_in(folder);
  const auto [unmatched, rest] = std::ranges::mismatch(above, names);
  return unmatched == above.end() ? std::optional{Path{rest, names.end()}} : std::nullopt;
}

/// For the records that make at least `depth` levels of folders.
RecordSearch folder_search(const View& view, Condition condition, std::size_t depth) {
  std::vector<std::string> levels = view.fields();
  levels.resize(view.leaves_only ? view.levels.size() : depth);
  return {std::move(condition), std::move(levels)};
}

/// Gives `visit` each record that meets `condition` and is a file of `folder`, with its own name.
void each_file(Hive& hive, const View& view, const Path& folder, const Condition& condition,
               const std::function<bool(const Record&, const std::string& name)>& visit) {
  const std::size_t depth = folders_in(folder).size();
  if (view.leaves_only && depth != view.levels.size()) return;
  RecordSearch search{condition, view.fields(), attribute_fields(view.file_attributes)};
  const auto lower = search.required.begin() + static_cast<std::ptrdiff_t>(depth);
  const auto end = search.required.begin() + std::ssize(view.levels);
  search.optional.insert(search.optional.end(), lower, end);
  search.required.erase(lower, end);
  for (const std::string& name : search.required) {
    if (hive.schema().at(name).queryable) continue;
    throw detail::make_error(ErrorCode::rejected,
                             "the view has no files, since {} is not queryable", name);
  }
  each_current(hive, search, [&](const Record& record) {
    const View::Location location = view.locate(record.fields);
    const bool is_here = location.file && std::ranges::equal(location.folders, folders_in(folder));
    return !is_here || visit(record, *location.file);
  });
}

}  // namespace

bool MadeFolders::add(Path path) {
  const std::scoped_lock lock{mutex_};
  if (paths_.size() >= most_made_folders) return false;
  for (; path.size() > 1; path.pop_back()) paths_.insert(path);
  return true;
}

bool MadeFolders::has(const Path& path) const {
  const std::scoped_lock lock{mutex_};
  return paths_.contains(path);
}

std::set<std::string> MadeFolders::names_in(const Path& folder) const {
  const std::scoped_lock lock{mutex_};
  std::set<std::string> names;
  for (auto path = paths_.upper_bound(folder); path != paths_.end(); ++path) {
    if (std::ranges::mismatch(folder, *path).in1 != folder.end()) break;
    names.insert(path->at(folder.size()));
  }
  return names;
}

Metadata values_at(const View& view, const Path& path) {
  Metadata values = view.values_of_folders(folders_in(path).first(path.size() - 2));
  for (const auto& [name, value] : view.values_of_file(path.back())) {
    if (values.emplace(name, value).first->second == value) continue;
    detail::refuse("the folder and the name give {} two values", name);
  }
  return values;
}

const View* Tree::view_of(const Path& path) const {
  if (path.empty()) return nullptr;
  const auto view = std::ranges::find(design_.views(), path.front(), &View::name);
  return view != design_.views().end() ? &*view : nullptr;
}

std::optional<Resource> Tree::find(const Path& path) const {
  const View* const view = view_of(path);
  if (path.empty() || (view != nullptr && path.size() == 1)) return Resource{path};
  if (view == nullptr) return std::nullopt;
  if (auto folder = find_folder(*view, path)) return folder;
  if (auto file = find_file(*view, path)) return file;

  // The values in a name may be spelt in another way, as `01982` is.
  std::optional<std::string> name;
  try {
    name = view->locate(values_at(*view, path)).file;
  } catch (const Error&) {
    return std::nullopt;
  }
  if (!name || name == path.back()) return std::nullopt;
  return find_file(*view, below({path.begin(), path.end() - 1}, *name));
}

std::optional<Resource> Tree::find_folder(const View& view, const Path& path) const {
  const auto names = view.folder_names(folders_in(path));
  if (!names) return std::nullopt;
  Resource folder{{view.name}};
  folder.path.insert(folder.path.end(), names->begin(), names->end());
  if (made_.has(folder.path)) return folder;
  bool is_there = false;
  each_current(hive_, folder_search(view, view.candidates(*names).value(), names->size()),
               [&](const Record& record) {
                 is_there = folders_below(view, folder.path, record).has_value();
                 return !is_there;
               });
  return is_there ? std::optional{folder} : std::nullopt;
}

std::optional<Resource> Tree::find_file(const View& view, Path path) const {
  const std::string wanted = path.back();
  path.pop_back();
  const auto names = view.folder_names(folders_in(path));
  if (!names) return std::nullopt;
  std::ranges::copy(*names, path.begin() + 1);

  std::optional<Resource> found;
  const auto check = [&](const Record& record, const std::string& name) {
    if (is_or_is_marked(wanted, name, record.system.id)) {
      found = {below(path, wanted), record, view.file_attributes};
    }
    return !found;
  };
  if (const auto named = view.candidates(*names, wanted)) {
    each_file(hive_, view, path, *named, [&](const Record& record, const std::string& name) {
      return name != wanted || check(record, name);
    });
  }
  if (const auto id = id_in_marked(wanted); id && !found) {
    each_file(hive_, view, path, field(fields::object_id) == *id, check);
  }
  return found;
}

std::set<std::string> Tree::subfolders(const View& view, const Path& folder) const {
  const std::size_t depth = folders_in(folder).size();
  std::set<std::string> names = made_.names_in(folder);
  if (depth == view.levels.size()) return names;

  RecordSearch search = folder_search(view, view.candidates(folders_in(folder)).value(), depth + 1);
  const auto new_name = [&](const Record& record) -> std::optional<std::string> {
    const Path lower = folders_below(view, folder, record).value_or(Path{});
    if (lower.empty() || names.contains(lower.front())) return std::nullopt;
    return lower.front();
  };
  search.is_wanted = [&](const Record& record) { return new_name(record).has_value(); };
  each_current(hive_, search, [&](const Record& record) {
    if (const auto name = new_name(record)) names.insert(*name);
    return true;
  });
  return names;
}

std::vector<Resource> Tree::list(const Path& folder) const {
  std::map<std::string, Resource> by_name;
  const View* const view = view_of(folder);
  if (view == nullptr) {
    for (const View& each : design_.views()) by_name.emplace(each.name, Resource{{each.name}});
  } else {
    for (const std::string& name : subfolders(*view, folder)) {
      by_name.emplace(name, Resource{below(folder, name)});
    }
    const auto take = [&](const Record& record, const std::string& name) {
      return !name.empty() &&
             by_name.emplace(name, Resource{below(folder, name), record, view->file_attributes})
                 .second;
    };
    std::vector<std::pair<Record, std::string>> unnamed;
    each_file(hive_, *view, folder, view->candidates(folders_in(folder)).value(),
              [&](const Record& record, const std::string& name) {
                if (!take(record, name) && !hive_.options().quirks)
                  unnamed.emplace_back(record, name);
                return true;
              });
    for (auto& [record, name] : unnamed) {
      while (!take(record, name)) name = marked(name, record.system.id);
    }
  }
  std::vector<Resource> resources;
  resources.reserve(by_name.size());
  for (auto& [name, resource] : by_name) resources.push_back(std::move(resource));
  if (hive_.options().quirks) resources.resize(std::min(resources.size(), most_listed_by_sun));
  return resources;
}

}  // namespace st5800::mock
