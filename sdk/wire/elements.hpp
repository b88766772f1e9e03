#pragma once

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/support/text/xml.hpp"
#include "sdk/wire/values.hpp"

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>

/// What the readers of XML documents share. Everything here throws Malformed.
namespace st5800::detail::wire {

inline constexpr std::string_view xml_declaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

/// Returns `read()`, which reads a document whose root should be `name`.
template <typename Read>
auto with_xml_faults(std::string_view name, Read read) {
  try {
    return read();
  } catch (const XmlEndsEarly&) {
    throw Truncated{fmt::format("'{}' ends early", name)};
  } catch (const XmlError& error) {
    throw Malformed{fmt::format("bad XML for '{}' at {}", name, error.what())};
  }
}

inline void require_root(std::string_view found, std::string_view name) {
  if (found == name) return;
  throw Malformed{fmt::format("it holds {} instead of '{}'", quote(found), name)};
}

inline void require_end(std::string_view rest, std::string_view name) {
  if (!rest.empty()) throw Malformed{fmt::format("something follows '{}'", name)};
}

/// A document whose root is `name`, and which nothing follows.
inline XmlElement read_document(std::string_view text, std::string_view name) {
  XmlElement root = with_xml_faults(name, [&] { return take_xml(text); });
  require_root(root.name, name);
  require_end(text, name);
  return root;
}

[[noreturn]] inline void lacks(std::string_view element, std::string_view name) {
  throw Malformed{fmt::format("{} has no '{}'", quote(element), name)};
}

inline const std::string& attribute(const XmlElement& element, std::string_view name) {
  if (const std::string* value = element.find(name)) return *value;
  lacks(element.name, name);
}

inline std::string_view attribute(const XmlTag& tag, std::string_view name) {
  if (const char* value = tag.find(name)) return value;
  lacks(tag.name, name);
}

template <typename Number>
Number number(std::string_view text, std::string_view name) {
  if (const auto parsed = parse_number<Number>(text)) return *parsed;
  throw Malformed{fmt::format("'{}' is {}", name, quote(text))};
}

template <typename Number>
Number number_attribute(const auto& element, std::string_view name) {
  return number<Number>(attribute(element, name), name);
}

/// Removes a document whose root is `name` from the front of `text`. `on_attribute` gets each
/// `attribute` inside the root's `attributes`, and `on_other` the root's other children.
inline void take_attributes(std::string_view& text, std::string_view name,
                            const XmlVisitor& on_attribute, const XmlVisitor& on_other = {}) {
  bool in_list = false;
  const auto visit = [&](const XmlTag& tag) {
    if (tag.depth == 0) {
      require_root(tag.name, name);
    } else if (tag.depth == 1) {
      in_list = tag.name == "attributes";
      if (!in_list && on_other) on_other(tag);
    } else if (tag.depth == 2 && in_list) {
      if (tag.name != "attribute") {
        throw Malformed{fmt::format("{} is among the attributes", quote(tag.name))};
      }
      on_attribute(tag);
    }
  };
  with_xml_faults(name, [&] { scan_xml(text, std::ref(visit)); });
}

/// `name` and `value` must need no escaping.
inline void append_attribute(std::string& xml, std::string_view name, std::string_view value) {
  xml.append("    <attribute name=\"").append(name).append("\" value=\"").append(value) += "\"/>\n";
}

}  // namespace st5800::detail::wire
