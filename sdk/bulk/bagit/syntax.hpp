#pragma once

// The lines of the tag files that BagIt defines. Each function refuses a line of another form.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace st5800::bulk {

/// A line of `bagit.txt` or `bag-info.txt`.
struct TagElement {
  std::string label;  ///< In lower case.
  std::string value;
  bool is_exact;  ///< Nothing is before the colon but the label, and a blank follows it.
};
TagElement parse_element(std::string_view line);
/// Refuses one that is not exact, as BagIt 1.0 does.
void require_exact(const TagElement& element);

/// The size of a payload.
struct Oxum {
  std::uint64_t bytes = 0;
  std::uint64_t files = 0;
  bool operator==(const Oxum&) const = default;
};
Oxum parse_oxum(std::string_view value);

struct ManifestEntry {
  std::string hex;  ///< In lower case.
  std::string_view spelling;
  bool is_exact;  ///< The line has nothing but these, and blanks between them.
};
/// Nothing for a comment.
std::optional<ManifestEntry> parse_manifest_entry(std::string_view line, std::size_t digits);

/// The path in a line of `fetch.txt`, as it is spelt there.
std::string_view parse_fetch_entry(std::string_view line);

/// The ALGORITHM of a file called `PREFIXALGORITHM.txt`. Empty for any other name.
std::string algorithm_in(std::string_view name, std::string_view prefix);
/// The same for a manifest of either kind.
std::string algorithm_of(std::string_view name);
std::string payload_manifest(const std::string& algorithm);

}  // namespace st5800::bulk
