#include "sdk/bulk/bagit/syntax.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

constexpr std::string_view tag_blanks = " \t";
constexpr std::size_t longest_spelling = std::size_t{1} << 20;

/// Returns what precedes the first blank, and removes that and the blanks after it from `line`.
std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(tag_blanks));
  line.remove_prefix(std::min(line.find_first_not_of(tag_blanks, word.size()), line.size()));
  return word;
}

std::string_view within_limit(std::string_view spelling) {
  if (spelling.size() > longest_spelling) refuse("its path is over the limit of 1 MiB");
  return spelling;
}

}  // namespace

TagElement parse_element(std::string_view line) {
  const std::size_t colon = line.find(':');
  const std::string_view label = detail::trim(line.substr(0, colon));
  if (colon == std::string_view::npos || label.empty()) refuse("expected LABEL: VALUE");
  const std::string_view rest = line.substr(colon + 1);
  return {
      .label = detail::lower_case(std::string{label}),
      .value = std::string{detail::trim(rest)},
      .is_exact = label.size() == colon && (rest.empty() || rest.find_first_of(tag_blanks) == 0)};
}

void require_exact(const TagElement& element) {
  if (!element.is_exact)
    refuse("BagIt 1.0 needs a blank after the colon, and none around the label");
}

Oxum parse_oxum(std::string_view value) {
  const auto bytes = detail::parse_number<std::uint64_t>(detail::take_until(value, '.'));
  const auto files = detail::parse_number<std::uint64_t>(value);
  if (!bytes || !files) refuse("expected Payload-Oxum: BYTES.FILES");
  return {*bytes, *files};
}

std::optional<ManifestEntry> parse_manifest_entry(std::string_view line, std::size_t digits) {
  const std::size_t indent = line.find_first_not_of(tag_blanks);
  line.remove_prefix(indent);
  if (line.starts_with('#')) return std::nullopt;
  const std::string_view hex = take_word(line);
  // sha256sum and its like put a star before the name of a binary file.
  const std::size_t stars = line.find_first_not_of(" \t*");
  if (hex.size() != digits || !detail::from_hex(hex) || stars == std::string_view::npos) {
    refuse("expected {} hex digits, a space and a path", digits);
  }
  return ManifestEntry{.hex = detail::lower_case(std::string{hex}),
                       .spelling = within_limit(line.substr(stars)),
                       .is_exact = indent + stars == 0};
}

std::string_view parse_fetch_entry(std::string_view line) {
  const std::string_view url = take_word(line);
  const std::string_view length = take_word(line);
  const std::size_t colon = url.find_first_of(":/");
  const bool has_scheme = colon != 0 && colon != std::string_view::npos && url[colon] == ':';
  if (!has_scheme || line.empty() ||
      (length != "-" && !std::ranges::all_of(length, detail::is_digit))) {
    refuse("expected an absolute URL, a length or '-', and a path");
  }
  return within_limit(line);
}

std::string algorithm_in(std::string_view name, std::string_view prefix) {
  constexpr std::string_view suffix = ".txt";
  if (!name.starts_with(prefix) || !name.ends_with(suffix)) return "";
  return std::string{name.substr(prefix.size(), name.size() - prefix.size() - suffix.size())};
}

std::string algorithm_of(std::string_view name) {
  return algorithm_in(name, "manifest-") + algorithm_in(name, "tagmanifest-");
}

std::string payload_manifest(const std::string& algorithm) {
  return fmt::format("manifest-{}.txt", algorithm);
}

}  // namespace st5800::bulk
