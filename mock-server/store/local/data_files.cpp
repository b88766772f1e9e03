#include "mock-server/store/local/data_files.hpp"

#include "mock-server/store/local/directory.hpp"
#include "sdk/support/text/bytes.hpp"

#include <fmt/format.h>

namespace st5800::mock {
namespace {

namespace fs = std::filesystem;

void make_directory(const fs::path& path) {
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) detail::throw_errno("create", path);
}

}  // namespace

DataFiles::DataFiles(fs::path directory, bool durable)
    : directory_{std::move(directory)}, durable_{durable} {
  for (const char* name : {"", "objects", "in-doubt"}) make_directory(directory_ / name);
  if (durable_) {
    sync_directory(directory_);
    sync_directory(directory_.parent_path());
  }
}

// The layout map id is a hash, so runs of stores spread over the hundred directories.
fs::path DataFiles::path(const ObjectId& data) const {
  return directory_ / fmt::format("objects/{:02}/{}", data.layout_map() % 100, to_string(data));
}

fs::path DataFiles::mark(const ObjectId& data) const {
  return directory_ / "in-doubt" / to_string(data);
}

detail::File DataFiles::create(const ObjectId& data) const {
  mark_in_doubt(data);
  make_directory(path(data).parent_path());
  return {path(data), O_WRONLY | O_CREAT | O_EXCL};
}

void DataFiles::flush(const detail::File& file) const {
  if (!durable_) return;
  file.sync();
  sync_directory(file.path().parent_path());
  sync_directory(file.path().parent_path().parent_path());
}

void DataFiles::mark_in_doubt(const ObjectId& data) const {
  const detail::File created{mark(data), O_WRONLY | O_CREAT};
}

std::vector<ObjectId> DataFiles::in_doubt() const {
  std::vector<ObjectId> ids;
  for (const fs::directory_entry& entry : fs::directory_iterator{directory_ / "in-doubt"}) {
    const auto bytes = detail::from_hex(entry.path().filename().native());
    if (const auto id = ObjectId::from_bytes(bytes.value_or(Bytes{}))) ids.push_back(*id);
  }
  return ids;
}

void DataFiles::resolve(const ObjectId& data, bool keep) const noexcept {
  std::error_code error;
  if (!keep) fs::remove(path(data), error);
  if (!error) fs::remove(mark(data), error);
}

Content DataFiles::open(const ObjectId& data, std::uint64_t size) const {
  const auto file = std::make_shared<const detail::File>(path(data), O_RDONLY);
  if (static_cast<std::uint64_t>(file->status().st_size) != size) {
    throw Error{ErrorCode::io, file->path().string() + " has changed its size"};
  }
  return {size, [file](std::uint64_t offset, std::size_t count) {
            std::string bytes(count, '\0');
            for (std::span<char> rest{bytes}; !rest.empty();) {
              const std::size_t read = file->read_at(offset + count - rest.size(), rest);
              if (read == 0) {
                throw Error{ErrorCode::io, file->path().string() + " shrank while it was read"};
              }
              rest = rest.subspan(read);
            }
            return bytes;
          }};
}

}  // namespace st5800::mock
