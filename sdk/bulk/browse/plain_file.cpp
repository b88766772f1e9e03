#include "sdk/bulk/browse/plain_file.hpp"

#include "sdk/bulk/export/payload.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/files/file_watch.hpp"

#include <fmt/ranges.h>

namespace st5800::bulk {

/// Returns its new name, which no other thread is about to write.
std::string PlainWriter::move_aside(const std::string& name) {
  const std::size_t leaf = name.rfind('/') + 1;
  for (int number = 1;; ++number) {
    std::string free =
        name.substr(0, leaf) + marked(name.substr(leaf), fmt::format("local{}", number), {});
    if (!directory_.is_vacant(free) || !names_.reserve(free)) continue;
    directory_.move(name, free);
    return free;
  }
}

/// A path that was a file may have become a folder.
void PlainWriter::clear_way_to(const std::string& name, Written& written) {
  if (directory_.is_vacant(name)) return;
  const std::scoped_lock lock{moving_};
  for (std::size_t slash = 0; (slash = name.find('/', slash + 1)) != std::string::npos;) {
    const std::string above = name.substr(0, slash);
    if (directory_.kind_of(above) != S_IFREG) continue;
    written.notices.push_back(
        fmt::format("{} is now a folder, so the file is kept as {}", above, move_aside(above)));
  }
}

Written PlainWriter::write(const PlainFile& file, const RetrieveOptions& options) {
  const std::filesystem::path path = directory_.path() / file.name;
  std::optional<File> old;
  std::optional<detail::FileWatch> watch;
  bool is_spare = false;
  const mode_t kind = directory_.kind_of(file.name);
  if (kind == S_IFDIR) {
    throw make_error(ErrorCode::io, "the folder {} has the file's name; move it away",
                     path.string());
  }
  if (kind != 0) {
    old = directory_.open(file.name);
    const std::int64_t size = watch.emplace(*old).status().st_size;
    const Sha1 sha1 = parse_sha1(sums_of(*old, {"sha1"}, options.context).at("sha1"));
    if (sha1 == file.record.sha1) {
      set_mtime(*old, file.mtime);
      return {};
    }
    is_spare = size == 0 || may_replace_(size, sha1);
  }

  Download data = staging_ != nullptr ? Download{archive_, file.record, *staging_, {}, options}
                                      : Download{archive_, file.record, path, options};
  set_mtime(data.draft.file(), file.mtime);
  Written written{.fetched = true};
  if (!old) clear_way_to(file.name, written);
  // The download and its sync may be long, and the user at work meanwhile.
  const auto last_look = [&] {
    if (!directory_.has(file.name)) return;
    if (is_spare && watch.value().unchanged() &&
        directory_.open(file.name).status().st_ino == old.value().status().st_ino) {
      return;
    }
    const std::scoped_lock lock{moving_};
    written.notices.push_back(
        fmt::format("{} had data that the archive cannot return, and that is kept as {}", file.name,
                    move_aside(file.name)));
  };
  try {
    directory_.publish(data.draft, file.name, last_look);
  } catch (const Error& error) {
    written.notices.insert(written.notices.begin(), error.what());
    throw Error{error.code(), fmt::to_string(fmt::join(written.notices, "; ")), error.detail()};
  }
  return written;
}

}  // namespace st5800::bulk
