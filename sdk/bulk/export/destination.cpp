#include "sdk/bulk/export/destination.hpp"

#include "sdk/bulk/run/errors.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

/// Whether a file can have just this name. Some file systems take it, but list it as another.
bool takes(const Folder& scratch, const std::string& name) {
  try {
    scratch.create(name);
  } catch (const Error& error) {
    // File systems give any of these for a name that they do not allow.
    for (const int cause : {EINVAL, ENOENT, EILSEQ, EPERM, EACCES, EPROTO}) {
      if (error.detail().os_error == cause) return false;
    }
    throw;
  }
  const bool is_listed = std::ranges::binary_search(scratch.list(""), name);
  scratch.remove(name);
  return is_listed;
}

}  // namespace

Folder make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) refuse("cannot create the directory '{}': {}", path.string(), error.message());
  return Folder{path};
}

ClaimedFolder::ClaimedFolder(const std::filesystem::path& given)
    : Folder{make_folder(given)}, lock_{path()} {
  if (!lock_.try_lock()) {
    refuse("another export or get is writing {}; wait for it to end", given.string());
  }
}

NameRules try_names(const Folder& scratch) {
  NameRules rules;
  scratch.create("case");
  rules.fold_case = scratch.has("CASE");
  scratch.remove("case");
  for (const char character : std::string_view{"\"*:<>?|\t\n\r\x7f"}) {
    if (!takes(scratch, {'a', character, 'b'})) rules.refused += character;
  }
  for (const char character : {'.', ' '}) {
    if (!takes(scratch, {'a', character})) rules.refused_last += character;
  }
  rules.refuses_devices = !takes(scratch, "aux.txt");
  if (!takes(scratch, "\U0001F600")) rules.highest = takes(scratch, "\u0416\u4E2D") ? 0xffff : 0x7f;
  if (const long longest = ::fpathconf(scratch.descriptor(), _PC_NAME_MAX); longest > 0) {
    rules.longest = std::clamp<std::size_t>(longest, 64, rules.longest);
  }
  return rules;
}

}  // namespace st5800::bulk
