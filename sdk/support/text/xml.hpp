#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace st5800::detail {

struct XmlElement {
  std::string name;
  std::vector<std::pair<std::string, std::string>> attributes;
  std::vector<XmlElement> children;
  std::size_t line = 0;
  std::string text{};  ///< All that is directly inside it.

  /// Null if the element lacks the attribute.
  const std::string* find(std::string_view attribute) const;
};

/// A start tag, which lasts as long as the visit to it.
struct XmlTag {
  std::string_view name;
  std::size_t depth;              ///< 0 for the root.
  const char* const* attributes;  ///< Each name and its value, and then null.

  /// Null if the tag lacks the attribute.
  const char* find(std::string_view attribute) const;
};
using XmlVisitor = std::function<void(const XmlTag&)>;

/// what() is "line N: CAUSE".
class XmlError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The document was well-formed as far as it went.
class XmlEndsEarly : public XmlError {
 public:
  using XmlError::XmlError;
};

inline constexpr std::size_t max_xml_depth = 64;

/// The root of a document. Throws XmlError, also for a document that declares entities.
XmlElement parse_xml(std::string_view text);

/// The root of the first of several documents, which it removes from `text` with the white space
/// that follows.
XmlElement take_xml(std::string_view& text);

/// Like take_xml(), but visits each element instead of building a tree.
void scan_xml(std::string_view& text, const XmlVisitor& visit);

/// `text` made safe for an attribute value, or for HTML.
std::string escape_xml(std::string_view text);

}  // namespace st5800::detail
