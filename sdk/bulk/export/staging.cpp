#include "sdk/bulk/export/staging.hpp"

#include "sdk/bulk/bagit/lines.hpp"
#include "sdk/bulk/bagit/staged.hpp"
#include "sdk/bulk/bagit/tags.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

constexpr std::size_t most_unsynced = 1000;

std::string directory_of(const std::string& name) {
  const std::size_t slash = name.rfind('/');
  return slash == std::string::npos ? "" : name.substr(0, slash);
}

}  // namespace

void Staging::open() {
  folder_.emplace(bag_.make_private(tag_files::staging));
  // A whole bag says all that an old journal does, but for the records of the files that wait.
  const bool needs_journal = !bag_.has(tag_files::declaration) || bag_.has(staged::waiting);
  for (const std::string& leaf : folder_->list("")) {
    const std::string name = fmt::format("{}/{}", tag_files::staging, leaf);
    const bool is_journal = leaf.starts_with("journal.db") && bag_.kind_of(name) == S_IFREG;
    if (name != staged::waiting && !(is_journal && needs_journal)) remove_all(name);
  }
}

std::optional<std::string> Staging::waiting(std::string_view id) const {
  std::string name = staged::waiting_name(id);
  return bag_.has(name) ? std::optional{std::move(name)} : std::nullopt;
}

void Staging::each_waiting(const std::function<void(const std::string&)>& visit) const {
  if (!bag_.has(staged::waiting)) return;
  each_file(staged::waiting,
            [&](const std::string& name) { visit(name.substr(name.rfind('/') + 1)); });
}

void Staging::take_out(std::string_view id, const std::string& name,
                       const std::function<bool(const std::string&)>& needed) {
  if (bag_.kind_of(name) == S_IFREG && !waiting(id)) move(name, staged::waiting_name(id));
  for (std::string directory = directory_of(name); directory != "data" && !needed(directory);
       directory = directory_of(directory)) {
    if (bag_.has(directory) && !bag_.remove_if_empty(directory)) break;
    unsynced_.insert(directory_of(directory));
  }
}

void Staging::commit() {
  bag_.make_directory("data");
  sync_moves();
  expect(1);
  move(std::string{staged::drafts}, std::string{staged::next});
  sync_moves();
  settle();
}

void Staging::settle() {
  if (!bag_.has(staged::find_tag(bag_, tag_files::declaration))) return;
  if (bag_.has(staged::waiting)) settle_payload();
  if (!bag_.has(staged::next)) return;
  remove_all(staged::waiting);
  settle_tags();
}

void Staging::settle_payload() {
  expect(count_files(staged::waiting));
  const File records = bag_.open(staged::find_tag(bag_, tag_files::records));
  for_each_line(records, "UTF-8", [&](std::string_view line) {
    throw_if_ended(options_.context);
    const BagRecord entry = parse_record(line);
    const std::optional<std::string> name = waiting(to_string(entry.record.system.id));
    if (!name) return;
    const std::string own = "data/" + entry.file;
    if (bag_.kind_of(own) == S_IFDIR && count_files(own) == 0) remove_all(own);
    if (bag_.has(own)) {
      throw make_error(ErrorCode::io,
                       "something else is in the way of {}, whose file waits as {}; move that out "
                       "of the bag, and export again",
                       own, *name);
    }
    move(*name, own);
  });
  sync_moves();
}

/// The declaration goes last, so that other tools do not take a first export for a bag too soon.
void Staging::settle_tags() {
  std::vector<std::string> names;
  each_file(staged::next, [&](const std::string& name) { names.push_back(name); });
  expect(names.size());
  std::ranges::partition(names, [](const auto& name) { return name != tag_files::declaration; });
  for (const std::string& name : names) {
    if (name == tag_files::declaration) sync_moves();
    move(fmt::format("{}/{}", staged::next, name), name);
  }
  sync_moves();
  remove_all(staged::next);
}

void Staging::each_file(std::string_view directory,
                        const std::function<void(const std::string&)>& visit) const {
  bag_.walk(
      std::string{directory}, options_.context,
      [&](const std::string& name, const struct stat& /*status*/) { visit(name); },
      [](const Error& error) { throw error; });
}

std::uint64_t Staging::count_files(std::string_view directory) const {
  std::uint64_t files = 0;
  each_file(directory, [&](const std::string& /*name*/) { ++files; });
  return files;
}

void Staging::close() {
  folder_.reset();
  remove_all(tag_files::staging);
}

void Staging::move(const std::string& name, const std::string& new_name) {
  throw_if_ended(options_.context);
  bag_.move(name, new_name);
  unsynced_.insert({directory_of(name), directory_of(new_name)});
  if (unsynced_.size() > most_unsynced) sync_moves();
  ++status_.items_done;
  if (options_.on_progress) options_.on_progress(status_);
}

void Staging::sync_moves() {
  for (const std::string& directory : std::exchange(unsynced_, {})) {
    if (directory.empty() || bag_.has(directory)) bag_.make_directory(directory).sync();
  }
}

void Staging::remove_all(std::string_view name) const {
  std::error_code error;
  std::filesystem::remove_all(bag_.path() / name, error);
  if (!error) return;
  errno = error.value();
  detail::throw_errno("remove", bag_.path() / name);
}

}  // namespace st5800::bulk
