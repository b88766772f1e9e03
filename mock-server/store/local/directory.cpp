#include "mock-server/store/local/directory.hpp"

#include "mock-server/store/local/local_archive.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/files/draft_file.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <sys/file.h>

#include <algorithm>
#include <cstdlib>

namespace st5800::mock {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view manifest_name = Manifest::file_name;
constexpr std::string_view draft_name = "st5800-cell.xml.new";
constexpr std::string_view cell_prefix = "cell-";

fs::path existing_or_new(const fs::path& path) {
  if (path.empty()) {
    std::error_code error;
    std::string name = fs::temp_directory_path(error) / "st5800-cell-XXXXXX";
    if (error)
      detail::refuse("cannot use the temporary directory: {}; check TMPDIR", error.message());
    if (::mkdtemp(name.data()) == nullptr) detail::throw_errno("create", name);
    return fs::absolute(name);
  }
  std::error_code error;
  if (fs::create_directories(path, error)) sync_directory(path / "..");
  if (error) detail::refuse("cannot keep data in {}: {}", path.string(), error.message());
  return fs::absolute(path);
}

void require_unused(const fs::path& directory) {
  for (const fs::directory_entry& entry : fs::directory_iterator{directory}) {
    const std::string name = entry.path().filename();
    if (name == draft_name || name == "lost+found") continue;
    detail::refuse(
        "{} is not a mock cell's directory, since it holds {} and no {}; name an empty or "
        "new directory",
        directory.string(), detail::quote(name), manifest_name);
  }
}

}  // namespace

void sync_directory(const fs::path& path) { detail::File{path, O_RDONLY | O_DIRECTORY}.sync(); }

DataDirectory::DataDirectory(const fs::path& path)
    : durable_{!path.empty()},
      lock_{existing_or_new(path), O_RDONLY | O_DIRECTORY, ErrorCode::invalid_argument} {
  if (::flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) detail::throw_errno("lock", lock_.path());
    detail::refuse("{} is in use by another mock cell; stop that one, or name another directory",
                   lock_.path().string());
  }
  manifest_ = std::make_shared<Manifest>(read());
}

DataDirectory::~DataDirectory() {
  // A child process that has not yet reached exec() shares the descriptor, and so the lock.
  ::flock(lock_.descriptor(), LOCK_UN);
  std::error_code ignored;
  if (!durable_) fs::remove_all(lock_.path(), ignored);
}

Manifest DataDirectory::read() const {
  const fs::path file = lock_.path() / manifest_name;
  if (!fs::exists(file)) {
    require_unused(lock_.path());
    return {};
  }
  Manifest manifest = read_manifest(detail::read_all(detail::open_to_read(file), 64), name());
  if (!manifest.id.empty()) {
    detail::refuse("{} is a copy of a bucket, not a data directory; serve it with --s3", name());
  }
  if (manifest.schema_files) return manifest;
  // Format 1 does not list its cells.
  for (const fs::directory_entry& entry : fs::directory_iterator{lock_.path()}) {
    const std::string folder = entry.path().filename();
    if (!folder.starts_with(cell_prefix)) continue;
    const auto cell = detail::parse_number<CellId>(folder.substr(cell_prefix.size()));
    if (cell && entry.path() == cell_path(*cell)) manifest.cells.push_back(*cell);
  }
  std::ranges::sort(manifest.cells);
  return manifest;
}

fs::path DataDirectory::cell_path(CellId cell) const {
  return lock_.path() / fmt::format("{}{}", cell_prefix, cell);
}

std::shared_ptr<const Manifest> DataDirectory::manifest() {
  const std::scoped_lock lock{mutex_};
  return manifest_;
}

void DataDirectory::change(const std::function<void(Manifest&)>& edit) {
  const std::scoped_lock lock{mutex_};
  const auto changed = std::make_shared<Manifest>(*manifest_);
  edit(*changed);
  const std::string text = write_manifest(*changed);
  // Writing only what is new lets the mock start on a full disk.
  if (durable_ && text != write_manifest(*manifest_)) {
    detail::replace_file(lock_.path() / manifest_name, text, lock_.path() / draft_name);
  }
  manifest_ = changed;
}

std::unique_ptr<Archive> DataDirectory::open(CellId cell, const Manifest& manifest,
                                             const Options& options, WallClock& clock) {
  return std::make_unique<LocalArchive>(cell, cell_path(cell), durable_, manifest, options, clock);
}

}  // namespace st5800::mock
