#pragma once

#include "sdk/support/text/xml.hpp"

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::detail {

/// An element of a schema file, read as a cell reads it. What a cell would refuse is thrown, and
/// what it would silently misread becomes a warning. Both begin with the file and the line.
class SchemaElement {
 public:
  using Names = std::initializer_list<std::string_view>;

  /// Borrows all three.
  SchemaElement(const XmlElement& xml, std::string_view origin, std::vector<std::string>& warnings)
      : xml_{&xml}, origin_{origin}, warnings_{&warnings} {}

  const std::string& tag() const noexcept { return xml_->name; }
  std::string location() const;

  [[noreturn]] void reject(std::string_view cause) const;
  void warn(std::string_view cause) const;

  /// Refuses a child whose tag is not one of `tags`.
  std::vector<SchemaElement> children(Names tags) const;
  void expect_no_children() const { children({}); }
  /// Reports every attribute but `known`.
  void expect_attributes(Names known) const;

  /// Null if the element lacks the attribute.
  const std::string* find(std::string_view attribute) const { return xml_->find(attribute); }
  const std::string& required(std::string_view attribute) const;
  const std::string& name() const;
  bool flag(std::string_view attribute, bool fallback) const;

 private:
  const XmlElement* xml_;
  std::string_view origin_;
  std::vector<std::string>* warnings_;
};

}  // namespace st5800::detail
