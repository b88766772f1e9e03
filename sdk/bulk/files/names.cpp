#include "sdk/bulk/files/names.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/folder.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/unicode.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <utility>

namespace st5800::bulk {
namespace {

// Validators open files by their whole path, and this leaves 1000 bytes for that of the bag.
constexpr std::size_t longest_path = 3000;

/// Writes each character for which `must(character, rest)` holds as `sign` and hex, byte by byte.
/// The character is negative for bytes that are not UTF-8. `rest` is what follows it.
template <typename Predicate>
std::string escape(std::string_view text, char sign, Predicate must) {
  std::string result;
  std::string_view rest = text;
  detail::for_each_character(text, [&](UChar32 character, std::string_view bytes) {
    rest.remove_prefix(bytes.size());
    if (!must(character, rest)) {
      result += bytes;
      return;
    }
    for (const auto byte : detail::as_bytes(bytes)) result += fmt::format("{}{:02X}", sign, byte);
  });
  return result;
}

/// The byte that `text` starts with in hex, or -1.
int leading_hex(std::string_view text) {
  const auto byte = detail::parse_number<std::uint8_t>(text.substr(0, 2), 16);
  return text.size() >= 2 && byte ? *byte : -1;
}

template <typename Predicate>
std::string unescape(std::string_view text, Predicate may) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const int byte = text[i] == '%' ? leading_hex(text.substr(i + 1)) : -1;
    const bool escaped = byte >= 0 && may(byte);
    result += escaped ? static_cast<char>(byte) : text[i];
    i += escaped ? 2 : 0;
  }
  return result;
}

template <typename Change>
std::string for_each_name(std::string_view path, Change change) {
  std::vector<std::string> names;
  for (const std::string_view name : components(path)) names.push_back(change(name));
  return fmt::format("{}", fmt::join(names, "/"));
}

std::string escape_for_cell(std::string_view name, Type type, bool percent_too) {
  const UChar32 highest = type == Type::latin1 ? 0xff : 0xfffd;
  return escape(name, '%', [&](UChar32 character, std::string_view /*rest*/) {
    return character < ' ' || character > highest || (percent_too && character == '%');
  });
}

std::string unescape_all(std::string_view name) {
  return unescape(name, [](int /*byte*/) { return true; });
}

/// `name` without the layers of escaping that have only turned each `%` into `%25`.
std::string without_outer_layers(std::string_view name) {
  std::size_t layers = name.size();
  for (std::size_t sign = 0; (sign = name.find('%', sign)) != std::string_view::npos; ++sign) {
    std::size_t own = 0;
    while (name.substr(sign + 1 + 2 * own, 2) == "25") ++own;
    layers = std::min(layers, own);
  }
  std::string inner;
  for (std::size_t i = 0; i < name.size(); i += name[i] == '%' ? 1 + 2 * layers : 1) {
    inner += name[i];
  }
  return inner;
}

/// Whether `name` is what escaping makes of a name that needs it: one that the cell cannot hold, or
/// that itself looks escaped.
bool looks_escaped(std::string_view name, Type type) {
  const std::string escaped = without_outer_layers(name);
  const std::string inner = unescape_all(escaped);
  return inner != escaped && escape_for_cell(inner, type, true) == escaped;
}

/// Whether more marks follow one letter than a file's name has room for. The time to put them in
/// order grows with the square of their number.
bool has_endless_marks(const icu::UnicodeString& text, const icu::Normalizer2& composer) {
  std::size_t marks = 0;
  for (std::int32_t i = 0; i < text.length(); i = text.moveIndex32(i, 1)) {
    marks = composer.hasBoundaryBefore(text.char32At(i)) != 0 ? 0 : marks + 1;
    if (marks > NameRules{}.longest) return true;
  }
  return false;
}

bool is_manifest_escape(int byte) { return byte == '\n' || byte == '\r' || byte == '%'; }

/// The rules are the narrower of RFC 8493's and those of the Library of Congress's validator. That
/// decodes no `%25` and only two line breaks of each kind, splits lines wherever Python does, and
/// trims them. Its validator in Java refuses a whole bag for a backslash, or for `~/`.
std::string escape_for_bag(std::string_view path) {
  const bool many_breaks = std::ranges::count(path, '\n') > 2 || std::ranges::count(path, '\r') > 2;
  return escape(path, '~', [&](UChar32 character, std::string_view rest) {
    if (character == '\n' || character == '\r') return many_breaks;
    if (character == '\\' || (character == '~' && rest.starts_with('/'))) return true;
    if (character == '%') return is_manifest_escape(leading_hex(rest));
    if (character < 0 || (rest.empty() && u_isUWhiteSpace(character) != 0)) return true;
    return (character < ' ' && character != '\t') || character == 0x85 || character == 0x2028 ||
           character == 0x2029;
  });
}

bool is_device_name(std::string_view name) {
  const std::string stem = normalised(name.substr(0, name.find('.')), true);
  const bool is_port = stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt"));
  return is_port ? stem[3] >= '0' && stem[3] <= '9'
                 : stem == "con" || stem == "prn" || stem == "aux" || stem == "nul";
}

std::string escape_for_disk(std::string_view name, const NameRules& rules) {
  bool escapes_first = rules.refuses_devices && is_device_name(name);
  return escape(name, '~', [&](UChar32 character, std::string_view rest) {
    const auto is_in = [&](const std::string& set) {
      return character < 0x80 && set.find(static_cast<char>(character)) != std::string::npos;
    };
    // A file system that does not take every character takes no stray bytes either.
    const bool is_stray = character < 0 && (rules.highest < NameRules{}.highest || rules.fold_case);
    return std::exchange(escapes_first, false) || character == 0 || is_stray ||
           character > rules.highest || is_in(rules.refused) ||
           (rest.empty() && is_in(rules.refused_last));
  });
}

}  // namespace

std::vector<std::string> names_in(std::string_view path) {
  std::vector<std::string> names;
  for (const std::string_view name : components(path)) {
    if (!name.empty() && name != ".") names.emplace_back(name);
  }
  return names;
}

std::string normalised(std::string_view text, bool fold_case) {
  if (!detail::is_utf8(text)) return std::string{text};
  auto unicode = icu::UnicodeString::fromUTF8(text);
  if (fold_case) unicode.foldCase();
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* const composer = icu::Normalizer2::getNFCInstance(status);
  if (composer == nullptr) throw Error{ErrorCode::io, "ICU lacks its normalisation data"};
  if (!has_endless_marks(unicode, *composer)) unicode = composer->normalize(unicode, status);
  std::string result;
  return unicode.toUTF8String(result);
}

std::string loose_path(std::string_view path) {
  std::string text = normalised(path);
  std::ranges::replace(text, '\\', '/');
  return fmt::format("{}{}", text.starts_with('/') ? "/" : "", fmt::join(names_in(text), "/"));
}

std::string path_for_cell(std::string_view path, Type type) {
  return for_each_name(path, [&](std::string_view name) {
    const bool plain = escape_for_cell(name, type, false) == name && !looks_escaped(name, type);
    return plain ? std::string{name} : escape_for_cell(name, type, true);
  });
}

std::string path_from_cell(std::string_view text, Type type) {
  return for_each_name(text, [&](std::string_view name) {
    return looks_escaped(name, type) ? unescape_all(name) : std::string{name};
  });
}

std::string path_for_bag(std::string_view path, const NameRules& rules) {
  const std::string relative = fmt::format("{}", fmt::join(names_in(path), "/"));
  const std::string escaped = rules.is_for_bag ? escape_for_bag(relative) : relative;
  const std::string result = for_each_name(escaped, [&](std::string_view given) {
    const std::string name = given == ".." ? "~2E~2E" : escape_for_disk(given, rules);
    return name.size() > rules.longest ? marked(name, fingerprint(name).substr(0, 8), rules) : name;
  });
  return rules.is_for_bag && result.size() > longest_path ? "" : result;
}

std::string marked(std::string_view name, std::string_view mark, const NameRules& rules) {
  constexpr std::size_t longest_extension = 16;
  std::size_t dot = name.rfind('.');
  if (dot == 0 || dot == std::string_view::npos || name.size() - dot > longest_extension) {
    dot = name.size();
  }
  const std::string ending = fmt::format("~{}{}", mark, name.substr(dot));
  std::size_t kept = std::min(dot, rules.longest - ending.size());
  while (kept > 0 && kept < name.size() && U8_IS_TRAIL(name[kept])) --kept;
  return std::string{name.substr(0, kept)} + ending;
}

std::string path_for_manifest(std::string_view path) {
  return escape(path, '%', [](UChar32 character, std::string_view /*rest*/) {
    return character == '\n' || character == '\r';
  });
}

std::string path_from_manifest(std::string_view text, bool percent_is_escaped) {
  return unescape(text, [&](int byte) {
    return is_manifest_escape(byte) && (percent_is_escaped || byte != '%');
  });
}

}  // namespace st5800::bulk
