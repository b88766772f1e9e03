// The <schema> section of a schema file: namespaces and fields.

#include "sdk/schema/draft.hpp"
#include "sdk/schema/element.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <utility>

namespace st5800::detail {
namespace {

constexpr std::size_t default_length = 512;

/// The namespace whose element is being read.
struct Scope {
  std::string name{};  ///< In full. Empty for the root.
  bool writable = true;
  bool open = true;  ///< The element that creates a closed namespace may still fill it.

  std::string qualify(const std::string& part) const {
    return name.empty() ? part : name + '.' + part;
  }

  void require_open(const SchemaElement& element, std::string_view newcomer) const {
    if (open) return;
    element.reject(fmt::format("cannot add {}: the namespace {} is not extensible", quote(newcomer),
                               quote(name)));
  }
};

/// 0 for a type of fixed size.
std::size_t max_length(Type type) {
  if (type == Type::string) return 4000;
  return type == Type::latin1 || type == Type::binary ? 8000 : 0;
}

std::string describe_type(const Field& field) {
  if (max_length(field.type) == 0) return std::string{to_string(field.type)};
  return fmt::format("{}({})", to_string(field.type), field.length);
}

Type read_type(const SchemaElement& element) {
  const std::string& word = element.required("type");
  if (const auto type = parse_type(word)) return *type;
  element.reject(fmt::format(
      "{} is not a type; use long, double, string, char, binary, date, time or timestamp",
      quote(word)));
}

std::size_t read_length(const SchemaElement& element, Type type) {
  const std::size_t most = max_length(type);
  const std::string* text = element.find("length");
  if (text == nullptr) return most == 0 ? 0 : default_length;

  const auto length = parse_number<std::int32_t>(*text);
  if (!length) {
    element.reject(fmt::format("length={} is not a whole number of a sensible size", quote(*text)));
  }
  if (most == 0) {
    element.warn(fmt::format("a cell ignores the length of a {} field", to_string(type)));
    return 0;
  }
  if (*length < 0) {
    element.warn(fmt::format("a cell reads length={} as {}", *length, default_length));
    return default_length;
  }
  if (std::cmp_greater(*length, most)) {
    element.reject(fmt::format("the length is {} and a {} field allows {} at most", *length,
                               to_string(type), most));
  }
  if (*length == 0) element.warn("a field of length 0 can hold only empty values");
  return static_cast<std::size_t>(*length);
}

Field read_field(const SchemaElement& element, const Scope& scope) {
  element.expect_attributes({"name", "type", "length", "queryable", "indexable", "indexed"});
  element.expect_no_children();
  const std::string& name = element.name();
  // A cell takes such a field, but since nothing can ever be removed this is too late to warn of.
  if (name.find('.') != std::string::npos) {
    element.reject(fmt::format(
        "the field name {} holds a dot, so a cell could never find it; put it in a <namespace>",
        quote(name)));
  }
  if (element.find("indexable") != nullptr) {
    element.warn("indexable is an old spelling of queryable; for an index, write indexed");
  }
  const Type type = read_type(element);
  return {.name = scope.qualify(name),
          .type = type,
          .length = read_length(element, type),
          .queryable = element.flag("queryable", element.flag("indexable", true)),
          .writable = scope.writable};
}

void repeat_field(SchemaDraft::Member& member, const Field& field, const SchemaElement& element) {
  Field& old = member.field;
  const std::string name = quote(field.name);
  if (field.type != old.type || field.length != old.length) {
    element.reject(fmt::format("{} is {} and cannot become {}; add a field with a new name", name,
                               describe_type(old), describe_type(field)));
  }
  if (old.queryable && !field.queryable) {
    element.reject(fmt::format("{} is queryable, and that cannot be undone", name));
  }
  if (!old.queryable && field.queryable) {
    if (element.find("queryable") == nullptr) {
      element.warn(fmt::format(
          "repeating {} without queryable=\"false\" makes it queryable for good", name));
    }
    old.queryable = true;
    member.location = element.location();
  }
}

void merge_field(SchemaDraft& draft, const SchemaElement& element, const Scope& scope) {
  const Field field = read_field(element, scope);
  SchemaDraft::Member* member = draft.find(field.name);
  if (member != nullptr) {
    repeat_field(*member, field, element);
  } else {
    scope.require_open(element, field.name);
    if (field.type == Type::object_id && field.name != fields::object_id) {
      element.warn("the type objectid is meant for system.object_id only; use binary of length 30");
    }
    draft.member_positions.emplace(field.name, draft.members.size());
    member = &draft.members.emplace_back(SchemaDraft::Member{field, element.location()});
  }

  const bool indexed = element.flag("indexed", member->indexed);
  if (member->indexed && !indexed) {
    element.warn(fmt::format("a cell keeps the index of {}", quote(field.name)));
  }
  if (indexed && !member->indexed) {
    member->indexed = true;
    member->location = element.location();
  }
}

void merge_contents(SchemaDraft& draft, const SchemaElement& element, const Scope& scope);

bool has_name_under(const auto& by_name, const std::string& prefix) {
  const auto next = by_name.lower_bound(prefix);
  return next != by_name.end() && next->first.starts_with(prefix);
}

void merge_namespace(SchemaDraft& draft, const SchemaElement& element, const Scope& parent) {
  element.expect_attributes({"name", "writable", "extensible"});
  const std::string& part = element.name();
  if (part.find('.') != std::string::npos) {
    element.reject(fmt::format("the namespace name {} holds a dot; nest one namespace in another",
                               quote(part)));
  }
  const std::string name = parent.qualify(part);
  const bool writable = element.flag("writable", true);
  const bool extensible = element.flag("extensible", true);

  const auto [entry, created] =
      draft.namespaces.emplace(name, SchemaDraft::Namespace{writable && parent.writable});
  SchemaDraft::Namespace& space = entry->second;
  if (created) parent.require_open(element, name);
  if (extensible && !space.extensible) {
    element.reject(fmt::format(
        "the namespace {} is not extensible and cannot be reopened; to repeat it, write "
        "extensible=\"false\"",
        quote(name)));
  }
  space.extensible = extensible;
  if (element.find("writable") != nullptr && writable != space.writable) {
    element.warn(fmt::format("a cell ignores writable=\"{}\" here: {} {}", writable, quote(name),
                             created ? "is inside a read-only namespace" : "exists already"));
  }

  merge_contents(draft, element, {name, space.writable, created || extensible});

  if (!extensible && !has_name_under(draft.member_positions, name + '.') &&
      !has_name_under(draft.namespaces, name + '.')) {
    element.warn(fmt::format("a cell drops the namespace {}, which is empty and not extensible",
                             quote(name)));
    draft.namespaces.erase(entry);
  }
}

// The XML reader bounds the depth.
void merge_contents(SchemaDraft& draft, const SchemaElement& element, const Scope& scope) {
  for (const SchemaElement& child : element.children({"namespace", "field"})) {
    if (child.tag() == "field") {
      merge_field(draft, child, scope);
    } else {
      merge_namespace(draft, child, scope);
    }
  }
}

}  // namespace

void merge_fields(SchemaDraft& draft, const SchemaElement& section) {
  merge_contents(draft, section, {});
}

}  // namespace st5800::detail
