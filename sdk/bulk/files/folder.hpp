#pragma once

#include <st5800/context.hpp>

#include "sdk/support/files/draft_file.hpp"

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk {

using detail::File;

/// The parts of `path` between slashes, empty ones included.
std::vector<std::string_view> components(std::string_view path);

/// A directory that no name can lead out of: below it, `..` is refused and no link is followed.
/// Names are relative, with `/` between their parts. Thread-safe.
class Folder {
 public:
  /// Throws invalid_argument unless `path` leads to a directory.
  explicit Folder(const std::filesystem::path& path);
  /// Adopts what make_directory() gave.
  explicit Folder(File directory) : directory_{std::move(directory)} {}

  /// Absolute, and through no link.
  const std::filesystem::path& path() const noexcept { return directory_.path(); }
  int descriptor() const noexcept { return directory_.descriptor(); }

  /// The kind of the entry that has this name, such as S_IFREG, or 0 if none has.
  mode_t kind_of(std::string_view name) const;
  bool has(std::string_view name) const { return kind_of(name) != 0; }
  /// Whether a new file could take this name, with nothing in its way.
  bool is_vacant(std::string_view name) const;
  /// Whether `other`, which need not exist, is in or below the folder.
  bool contains(const std::filesystem::path& other) const;
  /// The entries of a directory, in order. The folder's own are those of "".
  std::vector<std::string> list(std::string_view name) const;

  /// A directory that is there already.
  Folder below(std::string_view name) const { return Folder{descend(name, false)}; }
  /// A regular file, for reading.
  File open(std::string_view name) const;
  /// A new, empty file for writing, in place of whatever had the name.
  File create(std::string_view name) const;
  /// A file from create(), for writing at its end.
  File extend(std::string_view name) const;
  /// Makes the directories on the way too.
  File make_directory(std::string_view name) const { return descend(name, true); }
  /// One that only its owner can enter, directly in the folder. It is for files that are away from
  /// the directories that guard them.
  Folder make_private(std::string_view name) const;
  /// As DraftFile::publish(), and makes the directories on the way to `name`.
  void publish(detail::DraftFile& draft, std::string_view name,
               const std::function<void()>& last_look = {}) const;
  /// Removes a file, if it is there.
  void remove(std::string_view name) const;
  /// Removes a directory that holds nothing, and says whether it did.
  bool remove_if_empty(std::string_view name) const;
  /// Makes the directories on the way to `new_name`, and replaces any file that has it.
  void move(std::string_view name, std::string_view new_name) const;

  using Visit = std::function<void(const std::string& name, const struct stat&)>;
  using Fail = std::function<void(const Error&)>;
  using Skip = std::function<bool(const std::string& name, bool is_directory)>;

  /// Gives `visit` everything below `start` that is not a directory, by its name within `start`.
  /// Goes on past what it cannot read, and gives that to `fail`.
  void walk(const std::string& start, const Context& context, const Visit& visit, const Fail& fail,
            const Skip& skip = {}) const;

 private:
  class Walk;
  struct Location {
    File directory;
    std::string leaf;
  };

  File descend(std::string_view name, bool make) const;
  Location locate(std::string_view name, bool make) const;

  File directory_;
};

}  // namespace st5800::bulk
