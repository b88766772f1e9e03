#include "sdk/bulk/browse/plain_file.hpp"

#include "sdk/bulk/export/payload.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/file_watch.hpp"

namespace st5800::bulk {
namespace {

/// Returns its new name.
std::string move_aside(const Folder& directory, const std::string& name) {
  const std::size_t leaf = name.rfind('/') + 1;
  for (int number = 1;; ++number) {
    std::string free =
        name.substr(0, leaf) + marked(name.substr(leaf), fmt::format("local{}", number), {});
    if (!directory.is_vacant(free)) continue;
    directory.move(name, free);
    return free;
  }
}

}  // namespace

Written write_plain(const Client& archive, const Folder& directory, const PlainFile& file,
                    const Folder* staging, const MayReplace& may_replace,
                    const RetrieveOptions& options) {
  const std::filesystem::path path = directory.path() / file.name;
  std::optional<File> old;
  std::optional<detail::FileWatch> watch;
  bool is_spare = false;
  if (directory.has(file.name)) {
    old = directory.open(file.name);
    const std::int64_t size = watch.emplace(*old).status().st_size;
    const Sha1 sha1 = parse_sha1(sums_of(*old, {"sha1"}, options.context).at("sha1"));
    if (sha1 == file.record.sha1) {
      set_mtime(*old, file.mtime);
      return {};
    }
    is_spare = size == 0 || may_replace(size, sha1);
  }

  Download data = staging != nullptr ? Download{archive, file.record, *staging, {}, options}
                                     : Download{archive, file.record, path, options};
  set_mtime(data.draft.file(), file.mtime);
  Written written{.fetched = true};
  // The download may have been long, and the user at work meanwhile.
  const bool is_as_seen = is_spare && watch.value().unchanged() && directory.has(file.name) &&
                          directory.open(file.name).status().st_ino == old.value().status().st_ino;
  if (!is_as_seen && directory.has(file.name)) {
    detail::keep_access(data.draft.file(), path);
    written.notice =
        fmt::format("{} had data that the archive cannot return, and that is kept as {}", file.name,
                    move_aside(directory, file.name));
  }
  directory.publish(data.draft, file.name);
  return written;
}

}  // namespace st5800::bulk
