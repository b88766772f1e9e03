#include "sdk/schema/element.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>

namespace st5800::detail {
namespace {

constexpr std::size_t max_name_length = 63;

bool is_one_of(std::string_view name, SchemaElement::Names names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

std::string SchemaElement::location() const {
  return fmt::format("{}: line {}", origin_, xml_->line);
}

void SchemaElement::reject(std::string_view cause) const { refuse("{}: {}", location(), cause); }

void SchemaElement::warn(std::string_view cause) const {
  warnings_->push_back(fmt::format("{}: {}", location(), cause));
}

std::vector<SchemaElement> SchemaElement::children(Names tags) const {
  std::vector<SchemaElement> elements;
  for (const XmlElement& xml : xml_->children) {
    const SchemaElement& child = elements.emplace_back(xml, origin_, *warnings_);
    if (is_one_of(child.tag(), tags)) continue;
    child.reject(fmt::format(
        "the element {} cannot be inside <{}>, which holds {}", quote(child.tag()), tag(),
        std::empty(tags) ? "nothing" : fmt::format("only <{}>", fmt::join(tags, ">, <"))));
  }
  return elements;
}

void SchemaElement::expect_attributes(Names known) const {
  for (const auto& [attribute, value] : xml_->attributes) {
    if (is_one_of(attribute, known)) continue;
    const std::string cause =
        fmt::format("<{}> has no attribute {} (it takes {})", tag(), quote(attribute),
                    std::empty(known) ? "none" : fmt::to_string(fmt::join(known, ", ")));
    if (tag() == "fsView") reject(cause);
    // XML editors add these by themselves.
    if (attribute.starts_with("xmlns") || attribute.starts_with("xsi:")) continue;
    warn(cause + "; a cell ignores it");
  }
}

const std::string& SchemaElement::required(std::string_view attribute) const {
  const std::string* value = find(attribute);
  if (value == nullptr || value->find_first_not_of(" \t\r\n") == std::string::npos) {
    reject(fmt::format("<{}> needs a {} attribute that is not blank", tag(), attribute));
  }
  return *value;
}

const std::string& SchemaElement::name() const {
  const std::string& name = required("name");
  if (const std::size_t length = utf16_length(name); length > max_name_length) {
    reject(fmt::format("the name {} has {} characters and a cell allows {}", quote(name), length,
                       max_name_length));
  }
  if (name.find_first_of("&<\"") != std::string::npos) {
    warn(fmt::format("the name {} holds &, < or \", which a cell writes into its XML unescaped",
                     quote(name)));
  }
  if (name.starts_with(' ') || name.ends_with(' ')) {
    warn(fmt::format("the name {} begins or ends with a blank, which a cell keeps", quote(name)));
  }
  return name;
}

bool SchemaElement::flag(std::string_view attribute, bool fallback) const {
  const std::string* value = find(attribute);
  if (value == nullptr) return fallback;
  if (equal_ignoring_case(*value, "true")) return true;
  if (equal_ignoring_case(*value, "false")) return false;
  if (tag() == "fsView" || tag() == "table") {
    if (equal_ignoring_case(*value, "yes")) return true;
    if (equal_ignoring_case(*value, "no")) return false;
  }
  warn(fmt::format("a cell reads {}={} as false; write true or false", attribute, quote(*value)));
  return false;
}

}  // namespace st5800::detail
