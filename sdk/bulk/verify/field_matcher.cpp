#include "sdk/bulk/verify/field_matcher.hpp"

#include "sdk/bulk/run/errors.hpp"

#include <algorithm>
#include <array>

namespace st5800::bulk {
namespace {

constexpr std::array usual_names{"file.path", "file.name", "file.mtime", "file.media_type",
                                 "file.sha256"};

void check_names(const Schema& schema, const FieldMap& map, const BagReader& bag) {
  std::vector<std::string> names{usual_names.begin(), usual_names.end()};
  for (const Field& field : bag.schema()) {
    if (!fields::is_automatic(field.name)) names.push_back(field.name);
  }
  for (const auto& [from, to] : map) {
    const FieldMap only{{from, ""}};
    if (std::ranges::none_of(names, [&](auto& name) { return mapped(only, name).empty(); })) {
      refuse(Remedy::fields, "the field map names {}, which is not a field of the bag", from);
    }
    if (!to.empty() && !to.ends_with(".*")) static_cast<void>(schema.at(to));
  }
}

/// The part of `map` that FileFields takes. A field that the bag was exported with is followed
/// through the map, as any other of the bag's is.
FieldMap map_of_files(const Schema& schema, const FieldMap& map, const BagReader* bag) {
  if (bag == nullptr || !bag->provenance()) return map;
  check_names(schema, map, *bag);
  FieldMap files;
  for (const std::string usual : usual_names) {
    std::string name = mapped(map, usual);
    if (name == usual) name = mapped(map, mapped(bag->provenance()->fields, usual));
    if (name != usual && (name.empty() || schema.find(name) != nullptr)) files[usual] = name;
  }
  return files;
}

std::set<std::string> differing(const Metadata& left, const Metadata& right) {
  std::set<std::string> names;
  for (const auto& [name, value] : left) {
    const auto other = right.find(name);
    // As text, since NaN is not equal to itself.
    if (other == right.end() || to_string(other->second) != to_string(value)) names.insert(name);
  }
  for (const auto& entry : right) {
    if (!left.contains(entry.first)) names.insert(entry.first);
  }
  std::erase_if(names, fields::is_automatic);
  return names;
}

}  // namespace

FieldMatcher::FieldMatcher(const Schema& schema, FieldMap map, const BagReader* bag)
    : map_{std::move(map)},
      without_items_{take_without_items(map_)},
      files_{schema, map_of_files(schema, map_, bag)},
      mtime_names_{files_.name_of("file.mtime")} {
  if (bag == nullptr || !bag->provenance()) return;
  const std::string in_bag = mapped(bag->provenance()->fields, "file.mtime");
  mtime_names_.insert({in_bag, mapped(map_, in_bag)});
}

std::vector<Metadata> FieldMatcher::forms_of(const Metadata& in_bag) const {
  if (map_.empty()) return {in_bag};
  return {mapped(map_, in_bag), in_bag};
}

Metadata FieldMatcher::without_mtime(Metadata fields) const {
  for (const std::string& name : mtime_names_) fields.erase(name);
  return fields;
}

std::set<std::string> FieldMatcher::differences(const Metadata& in_bag,
                                                const Metadata& in_cell) const {
  std::vector<std::set<std::string>> each;
  for (const Metadata& form : forms_of(in_bag)) each.push_back(differing(form, in_cell));
  return std::ranges::min(each, {}, std::ranges::size);
}

}  // namespace st5800::bulk
