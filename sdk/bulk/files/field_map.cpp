#include "sdk/bulk/files/field_map.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/json.hpp"
#include "sdk/bulk/files/media_type.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace st5800::bulk {
namespace {

constexpr std::string_view file_path = "file.path";
constexpr std::string_view file_name = "file.name";
constexpr std::string_view file_mtime = "file.mtime";
constexpr std::string_view file_type = "file.media_type";
constexpr std::string_view file_sha256 = "file.sha256";
constexpr std::array file_fields{file_path, file_name, file_mtime, file_type, file_sha256};

constexpr std::string_view way_out = "map each to a field that the cell has, or leave it out";

using fields::is_automatic;

bool covers(std::string_view pattern, std::string_view name) {
  return pattern == name ||
         (pattern.ends_with(".*") && name.starts_with(pattern.substr(0, pattern.size() - 1)));
}

/// A mistyped name would otherwise do nothing, in silence.
void check_map(const FieldMap& map, const std::vector<std::string_view>& names) {
  for (const auto& entry : map) {
    if (std::ranges::none_of(names, [&](auto name) { return covers(entry.first, name); })) {
      refuse(Remedy::fields, "the field map names {}, which is not one of {}", entry.first,
             fmt::join(names, ", "));
    }
  }
  std::map<std::string, std::string_view> sources;
  for (const std::string_view name : names) {
    const auto [other, is_new] = sources.emplace(mapped(map, name), name);
    if (is_new || other->first.empty()) continue;
    refuse(Remedy::fields, "{} and {} would both go to {}; give each its own field", other->second,
           name, other->first);
  }
}

/// What `field` would have to be to hold `usual_name`. Empty if it can.
std::string_view unfit(std::string_view usual_name, const Field& field) {
  if (is_automatic(field.name)) return "a field that is not filled in automatically";
  if (usual_name == file_mtime) {
    const bool fits = field.type == Type::timestamp || field.type == Type::integer ||
                      (is_text(field.type) && field.length >= 24);
    return fits ? "" : "a timestamp, a long, or text of 24 characters";
  }
  if (usual_name == file_sha256) {
    const bool fits = (field.type == Type::binary && field.length >= 32) ||
                      (is_text(field.type) && field.length >= 64);
    return fits ? "" : "a binary of 32 bytes, or text of 64 characters";
  }
  return is_text(field.type) ? "" : "text";
}

/// How `to` falls short of `from`. Empty if it does not.
std::string shortfall(const Field& from, const Field* to, bool may_be_shorter) {
  if (to == nullptr) return "is missing";
  if (to->type != from.type) {
    return fmt::format("is a {}, not a {}", to_string(to->type), to_string(from.type));
  }
  if (to->length >= from.length || may_be_shorter) return "";
  return fmt::format("has the length {}, not {} (mapping {}={} tries each value)", to->length,
                     from.length, from.name, to->name);
}

}  // namespace

std::string mapped(const FieldMap& map, std::string_view name) {
  if (const auto exact = map.find(std::string{name}); exact != map.end()) return exact->second;
  // In reverse, so that an inner namespace comes before the one around it.
  for (const auto& [from, to] : std::views::reverse(map)) {
    if (!covers(from, name)) continue;
    if (!to.ends_with(".*")) return to;
    return to.substr(0, to.size() - 1).append(name.substr(from.size() - 1));
  }
  return std::string{name};
}

Metadata mapped(const FieldMap& map, const Metadata& fields) {
  Metadata result;
  for (const auto& [name, value] : fields) {
    std::string target = mapped(map, name);
    if (!is_automatic(name) && !target.empty()) result.emplace(std::move(target), value);
  }
  return result;
}

bool take_without_items(FieldMap& map) {
  const auto found = map.find("st5800.*");
  if (found == map.end() || !found->second.empty()) return false;
  map.erase(found);
  return true;
}

std::string in_words(const FieldMap& map) {
  std::vector<std::string> pairs;
  for (const auto& [from, to] : map) pairs.push_back(fmt::format("{}={}", from, to));
  return pairs.empty() ? "no field map" : fmt::format("the field map {}", fmt::join(pairs, ", "));
}

FieldMap parse_field_map(std::string_view json) {
  return parse(json, [](const Json& map) { return map.get<FieldMap>(); });
}

FieldMap parse_old_field_map(std::string_view text) {
  // Each pair follows this mark. A blank alone does not end one, since a name may hold blanks.
  constexpr std::string_view mark = " --field ";
  FieldMap map;
  const std::string marked = ' ' + std::string{text};
  for (const auto part : std::views::split(marked, mark)) {
    std::string_view pair{part.begin(), part.end()};
    if (pair.find('=') == std::string_view::npos) continue;
    const std::string from{detail::take_until(pair, '=')};
    map[from] = pair;
  }
  return map;
}

std::string essence_of(const Sha1& data, const Metadata& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    if (!is_automatic(name)) text += name + '\0' + to_string(value) + '\0';
  }
  return to_string(data) + (text.empty() ? "" : fingerprint(text));
}

std::string essence_of(const Record& record) {
  return essence_of(record.system.sha1, record.fields);
}

void check_digest(const Metadata& row, const FieldMap& map, std::string_view sha256) {
  for (const std::string& name : {std::string{file_sha256}, mapped(map, file_sha256)}) {
    const auto found = row.find(name);
    if (found == row.end()) continue;
    const std::string given = to_string(found->second);
    if (detail::from_hex(given) == detail::from_hex(sha256)) continue;
    throw make_error(ErrorCode::integrity, "its SHA-256 is {}, and the sheet's {} says '{}'",
                     sha256, name, given);
  }
}

void check_schemas(const std::vector<Field>& source, std::string_view whose, const Schema& target,
                   const FieldMap& map) {
  std::vector<std::string_view> names;
  std::vector<std::string> faults;
  for (const Field& from : source) {
    if (is_automatic(from.name)) continue;
    names.emplace_back(from.name);
    const std::string name = mapped(map, from.name);
    if (name.empty()) continue;
    const Field* const to = is_automatic(name) ? nullptr : target.find(name);
    const std::string fault = shortfall(from, to, map.contains(from.name));
    if (!fault.empty()) faults.push_back(fmt::format("{} {}", name, fault));
  }
  check_map(map, names);
  if (faults.empty()) return;
  refuse(Remedy::fields, "the target's schema cannot hold {} fields: {}; extend it, or {}", whose,
         fmt::join(faults, ", "), way_out);
}

bool is_possible(Timestamp mtime) {
  using namespace std::chrono;
  return mtime >= sys_days{1y / January / 1} && mtime < sys_days{10000y / January / 1};
}

FileFields::FileFields(const Schema& schema, FieldMap map) : schema_{schema}, map_{std::move(map)} {
  check_map(map_, {file_fields.begin(), file_fields.end()});
  for (const std::string_view usual : file_fields) {
    const std::string name = mapped(map_, usual);
    if (name.empty() || name == usual) continue;
    const std::string_view need = unfit(usual, schema_.at(name));
    if (!need.empty()) refuse("{} cannot hold {}, which needs {}", name, usual, need);
  }
}

void FileFields::require_all() const {
  std::vector<std::string_view> lacking;
  for (const std::string_view usual : file_fields) {
    if (field(usual) == nullptr && !mapped(map_, usual).empty()) lacking.push_back(usual);
  }
  if (lacking.empty()) return;
  refuse(Remedy::fields, "the cell's schema has no fitting {}; {}", fmt::join(lacking, ", "),
         way_out);
}

const Field* FileFields::field(std::string_view usual_name) const {
  const Field* const found = schema_.find(mapped(map_, usual_name));
  return found != nullptr && unfit(usual_name, *found).empty() ? found : nullptr;
}

std::string FileFields::name_of(std::string_view usual_name) const {
  const Field* const known = field(usual_name);
  return known != nullptr ? known->name : "";
}

const Value* FileFields::find(const Metadata& fields, std::string_view usual_name) const {
  const Field* const known = field(usual_name);
  const auto found = known != nullptr ? fields.find(known->name) : fields.end();
  return found != fields.end() ? &found->second : nullptr;
}

Metadata FileFields::describe(std::string_view path, Timestamp mtime,
                              std::string_view sha256) const {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  Metadata fields;
  if (const Field* to = field(file_path)) fields.emplace(to->name, path_for_cell(path, to->type));
  if (const Field* to = field(file_name)) {
    auto text = icu::UnicodeString::fromUTF8(path_for_cell(name, to->type));
    if (field(file_path) != nullptr) text.truncate(static_cast<std::int32_t>(to->length));
    std::string cut;
    fields.emplace(to->name, text.toUTF8String(cut));
  }
  if (const Field* to = field(file_mtime); to != nullptr && is_possible(mtime)) {
    const Value instant = is_text(to->type) ? Value{to_string(mtime)} : Value{mtime};
    fields.emplace(to->name,
                   to->type == Type::integer ? Value{mtime.time_since_epoch().count()} : instant);
  }
  if (const Field* to = field(file_type)) fields.emplace(to->name, media_type(name));
  if (const Field* to = field(file_sha256)) fields.emplace(to->name, to->fit(sha256));
  return fields;
}

Metadata FileFields::without_mtime(Metadata fields) const {
  if (const Field* const known = field(file_mtime)) fields.erase(known->name);
  return fields;
}

std::string FileFields::unescaped(const Metadata& fields, std::string_view usual_name) const {
  const Value* const value = find(fields, usual_name);
  return value != nullptr ? path_from_cell(to_string(*value), field(usual_name)->type) : "";
}

std::string FileFields::path(const Metadata& fields) const { return unescaped(fields, file_path); }
std::string FileFields::name(const Metadata& fields) const { return unescaped(fields, file_name); }

std::optional<Timestamp> FileFields::mtime(const Metadata& fields) const {
  const Value* const value = find(fields, file_mtime);
  if (value == nullptr) return std::nullopt;
  if (const auto* number = value->get_if<std::int64_t>()) {
    return Timestamp{std::chrono::milliseconds{*number}};
  }
  try {
    return Field{.type = Type::timestamp}.fit(*value).as<Timestamp>();
  } catch (const Error&) {
    return std::nullopt;  // Another writer's text, in a form of its own.
  }
}

std::string FileFields::sha256(const Metadata& fields) const {
  const Value* const value = find(fields, file_sha256);
  const auto digest = detail::from_hex(value != nullptr ? to_string(*value) : "");
  return digest && digest->size() == 32 ? detail::to_hex(*digest) : "";
}

}  // namespace st5800::bulk
