#include "sdk/bulk/intake/descriptions.hpp"

#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace st5800::bulk {
namespace {

/// Archivematica puts this before every path, whether or not the transfer has such a folder.
constexpr std::string_view archivematica_start = "objects/";

bool is_archivematicas(const Sheet& rows) {
  if (rows.path_heading() != "filename" && rows.path_heading() != "parts") return false;
  return std::ranges::any_of(std::views::iota(std::size_t{0}, rows.size()), [&](std::size_t i) {
    return (loose_path(rows[i].path) + '/').starts_with(archivematica_start);
  });
}

/// Calls `visit` with the loose path of each folder that holds a file, from the innermost to the
/// top.
template <typename Visit>
void each_folder_of(const Tree::Listed& file, Visit visit) {
  const std::string path = loose_path(file.path);
  for (std::string_view folder = path; !folder.empty();) {
    const std::size_t slash = folder.rfind('/');
    folder = folder.substr(0, slash == std::string_view::npos ? 0 : slash);
    visit(folder);
  }
}

}  // namespace

Descriptions::Descriptions(const IngestOptions& options, const Schema& schema, Tree& tree,
                           std::vector<std::string> starts, bool has_objects,
                           const Patterns& excluded, Run& run)
    : rows_{read_sheet(options.sheet, schema, options.sheet_options, SheetKey::path,
                       run.context())},
      source_{std::filesystem::absolute(options.sheet).lexically_normal()},
      starts_{std::move(starts)} {
  if (const std::string& name = options.sheet_options.worksheet; !name.empty())
    source_ += '/' + name;
  const bool tops_objects = !has_objects && is_archivematicas(rows_);
  if (tops_objects) starts_.emplace_back(archivematica_start);

  std::vector<std::size_t> others;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    throw_if_ended(run.context());
    const SheetRow row = rows_[i];
    const std::vector<std::string> found = find_files(row.path, tree);
    if (found.empty()) {
      others.push_back(i);
    } else if (found.size() > 1) {
      add_fault(row, fmt::format("could be {}", fmt::join(found, " or ")));
    } else if (Tree::Listed file = tree.get(found.front()).value(); file.row != 0) {
      add_fault(row, fmt::format("is the file of row {} too", rows_[file.row - 1].row));
    } else {
      file.row = i + 1;
      tree.put(file);
    }
  }
  for (const std::size_t i : attach_folders(others, tree, run.context())) {
    const auto is_out = [&](const std::string& path) {
      return !path.empty() && (excluded.match(path) || excluded.match(path, true));
    };
    if (std::ranges::any_of(spellings(rows_[i].path), is_out)) continue;
    add_fault(rows_[i], "is not a regular file in the tree; paths start from its top");
  }
  for (const SheetRow& row : rows_.above_header()) {
    if (find_files(row.path, tree).empty()) continue;
    faults_.emplace(
        row.row, fmt::format("row {}: {} is above the header; move it below", row.row, row.path));
  }
  if (!faults_.empty()) {
    refuse("{} does not fit the tree in {} of its rows:\n{}", options.sheet.string(),
           faults_.size(), fmt::join(faults_ | std::views::take(20) | std::views::values, "\n"));
  }

  for (const std::string& notice : rows_.notices()) run.notice(notice);
  if (tops_objects) {
    run.notice("the tree has no folder objects, so that name in the sheet stands for its top");
  }
  std::uint64_t bare = tree.files() - (rows_.size() - others.size());
  if (!folder_rows_.empty()) {
    run.notice(fmt::format("rows that describe every file in a folder: {}", folder_rows_.size()));
    bare = 0;
    tree.each("", [&](const Tree::Listed& file) {
      throw_if_ended(run.context());
      bare += rows_of(file).empty();
    });
  }
  if (bare > 0) run.notice(fmt::format("files with no row in the sheet: {}", bare));
}

void Descriptions::add_fault(const SheetRow& row, std::string_view words) {
  faults_.emplace(row.row, fmt::format("row {}, column path: {} {}", row.row, row.path, words));
}

std::vector<std::string> Descriptions::spellings(const std::string& written) const {
  std::vector<std::string> paths{written};
  std::string slashed = written + '/';
  std::ranges::replace(slashed, '\\', '/');
  for (const std::string& start : starts_) {
    if (start.empty() || !slashed.starts_with(start)) continue;
    paths.push_back(written.substr(std::min(start.size(), written.size())));
  }
  if (std::string path = path_from_cell(written); path != written) paths.push_back(std::move(path));
  return paths;
}

std::vector<std::string> Descriptions::find_files(const std::string& written, Tree& tree) const {
  for (const std::string& path : spellings(written)) {
    if (std::vector<std::string> found = tree.find(path); !found.empty()) return found;
  }
  return {};
}

std::vector<std::size_t> Descriptions::attach_folders(const std::vector<std::size_t>& rows,
                                                      Tree& tree, const Context& context) {
  if (rows.empty()) return {};
  std::map<std::string, bool, std::less<>> is_folder;
  for (const std::size_t i : rows) {
    for (const std::string& path : spellings(rows_[i].path)) is_folder[loose_path(path)] = false;
  }
  tree.each("", [&](const Tree::Listed& file) {
    throw_if_ended(context);
    each_folder_of(file, [&](std::string_view folder) {
      if (const auto found = is_folder.find(folder); found != is_folder.end()) found->second = true;
    });
  });

  std::vector<std::size_t> left;
  for (const std::size_t i : rows) {
    const std::vector<std::string> paths = spellings(rows_[i].path);
    const auto path = std::ranges::find_if(
        paths, [&](const std::string& each) { return is_folder.at(loose_path(each)); });
    if (path == paths.end()) {
      left.push_back(i);
    } else if (const auto [first, is_new] = folder_rows_.emplace(loose_path(*path), i); !is_new) {
      add_fault(rows_[i], fmt::format("is the folder of row {} too", rows_[first->second].row));
    }
  }
  return left;
}

std::vector<std::size_t> Descriptions::rows_of(const Tree::Listed& file) const {
  std::vector<std::size_t> rows;
  if (file.row != 0) rows.push_back(file.row - 1);
  if (folder_rows_.empty()) return rows;
  each_folder_of(file, [&](std::string_view folder) {
    const auto found = folder_rows_.find(folder);
    if (found != folder_rows_.end()) rows.push_back(found->second);
  });
  return rows;
}

void Descriptions::describe(const Tree::Listed& file, Given& given) const {
  const std::vector<std::size_t> rows = rows_of(file);
  if (rows.empty()) return;
  Metadata values;
  for (const std::size_t i : rows) {
    Metadata row = rows_[i].metadata;
    // A folder's name, path or digest is not its files'.
    if (i + 1 != file.row) {
      std::erase_if(row, [](const auto& field) { return field.first.starts_with("file."); });
    }
    values.merge(row);
  }
  for (const std::string& name : rows_.fields()) {
    if (fields::is_automatic(name)) continue;
    given.add(source_, name, values.contains(name) ? std::optional{values.at(name)} : std::nullopt);
  }
}

}  // namespace st5800::bulk
