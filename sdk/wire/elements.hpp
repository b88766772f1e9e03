#pragma once

#include "sdk/model/text.hpp"
#include "sdk/model/xml.hpp"
#include "sdk/wire/values.hpp"
#include "support/bytes.hpp"

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

/// What the readers of XML documents share. Everything here throws Malformed.
namespace st5800::wire {

inline constexpr std::string_view xml_declaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

/// Removes a document whose root is `name` from the front of `text`.
inline model::XmlElement take_document(std::string_view& text, std::string_view name) {
  try {
    model::XmlElement root = model::take_xml(text);
    if (root.name == name) return root;
    throw Malformed{fmt::format("it holds {} instead of '{}'", model::quoted(root.name), name)};
  } catch (const model::XmlEndsEarly&) {
    throw Truncated{fmt::format("'{}' ends early", name)};
  } catch (const model::XmlError& error) {
    throw Malformed{fmt::format("bad XML for '{}' at {}", name, error.what())};
  }
}

/// The same, where nothing may follow.
inline model::XmlElement read_document(std::string_view text, std::string_view name) {
  model::XmlElement root = take_document(text, name);
  if (!text.empty()) throw Malformed{fmt::format("something follows '{}'", name)};
  return root;
}

inline const std::string& attribute(const model::XmlElement& element, std::string_view name) {
  if (const std::string* value = element.find(name)) return *value;
  throw Malformed{fmt::format("{} has no '{}'", model::quoted(element.name), name)};
}

template <typename Number>
Number number(std::string_view text, std::string_view name) {
  if (const auto parsed = support::parse_number<Number>(text)) return *parsed;
  throw Malformed{fmt::format("'{}' is {}", name, model::quoted(text))};
}

template <typename Number>
Number number_attribute(const model::XmlElement& element, std::string_view name) {
  return number<Number>(attribute(element, name), name);
}

/// The `attribute` elements inside a root's `attributes`.
inline std::vector<const model::XmlElement*> attribute_elements(const model::XmlElement& root) {
  std::vector<const model::XmlElement*> elements;
  for (const model::XmlElement& list : root.children) {
    if (list.name != "attributes") continue;
    elements.reserve(list.children.size());
    for (const model::XmlElement& element : list.children) {
      if (element.name != "attribute") {
        throw Malformed{fmt::format("{} is among the attributes", model::quoted(element.name))};
      }
      elements.push_back(&element);
    }
  }
  return elements;
}

/// `name` and `value` must need no escaping.
inline void append_attribute(std::string& xml, std::string_view name, std::string_view value) {
  xml.append("    <attribute name=\"").append(name).append("\" value=\"").append(value) += "\"/>\n";
}

}  // namespace st5800::wire
