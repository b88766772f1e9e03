#pragma once

// A file's name is any bytes. A cell and a BagIt manifest can each hold only some of them.

#include <st5800/value.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// The parts of a path, without empty ones and `.`.
std::vector<std::string> names_in(std::string_view path);

/// Unicode's composed form, and if asked with case folded. What is not UTF-8 comes back as it is,
/// and text with over 255 combining marks in a row is not composed.
std::string normalised(std::string_view text, bool fold_case = false);

/// The same for spellings of a path that differ only by `./`, backslashes and Unicode form.
std::string loose_path(std::string_view path);

/// `path` as a text field of `type` can hold it. In a name that has something else, that and any
/// `%` become `%XX` for each byte. Other names stay as they are, unless they would be taken for an
/// escaped one.
std::string path_for_cell(std::string_view path, Type type = Type::string);
/// The inverse. A name that path_for_cell() would not have written is not touched.
std::string path_from_cell(std::string_view text, Type type = Type::string);

/// The names that a file system takes. The defaults are those of ext4 and its like.
struct NameRules {
  bool fold_case = false;
  std::string refused{};         ///< ASCII characters.
  std::string refused_last{};    ///< Those that cannot end a name.
  bool refuses_devices = false;  ///< Such names as `aux.txt`, which Windows keeps for itself.
  int highest = 0x10ffff;        ///< Code point.
  std::size_t longest = 255;     ///< In bytes.
  bool is_for_bag = true;        ///< A name must be fit for a manifest too.
};

/// `path` made relative and fit for `rules`, with `~XX` for each byte that is
/// not. Empty if nothing is left of it, or too much.
std::string path_for_bag(std::string_view path, const NameRules& rules);

/// `name` with `~MARK` before its extension, and cut short if it would be too long for a file.
std::string marked(std::string_view name, std::string_view mark, const NameRules& rules);

/// A path as a manifest spells it.
std::string path_for_manifest(std::string_view path);
/// The inverse. BagIt 1.0 has `%25` for `%`, but the commonest tools do not.
std::string path_from_manifest(std::string_view text, bool percent_is_escaped);

}  // namespace st5800::bulk
