#include "mock-server/webdav/attributes.hpp"

#include "sdk/support/text/ascii.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace st5800::mock {
namespace {

bool is_alphanumeric_or(std::string_view others, char c) {
  const char lower = detail::to_lower(c);
  return (lower >= 'a' && lower <= 'z') || detail::is_digit(c) || others.find(c) != others.npos;
}

template <typename T>
const T* value_in(const Resource& file, std::string_view name) {
  const Value* const value = file.record.value().find(name);
  return value != nullptr ? value->get_if<T>() : nullptr;
}

}  // namespace

std::vector<std::string> attribute_fields(bool file_attributes) {
  std::vector<std::string> names{"file.media_type", "file.mtime"};
  if (!file_attributes) return names;
  for (const char* name : {"mimetype", "mtime", "uid", "gid", "mode"}) {
    names.push_back(fmt::format("filesystem.{}", name));
  }
  return names;
}

std::string href(const Path& path, bool is_folder) {
  std::string text = "/webdav";
  for (const std::string& name : path) {
    text += '/';
    for (const char c : name) {
      text += is_alphanumeric_or("-._~", c) ? std::string{c}
                                            : fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
    }
  }
  return is_folder ? text + '/' : text;
}

std::string etag(const Record& record) { return '"' + to_string(record.system.id) + '"'; }

std::string content_type(const Resource& file) {
  const auto is_plain = [](char c) { return is_alphanumeric_or("/+-._;= \"", c); };
  for (const char* name : {file.file_attributes ? "filesystem.mimetype" : "", "file.media_type"}) {
    const auto* const type = value_in<std::string>(file, name);
    if (type != nullptr && type->find('/') < type->find(';') &&
        std::ranges::all_of(*type, is_plain)) {
      return *type;
    }
  }
  return "application/octet-stream";
}

Timestamp last_modified(const Resource& file) {
  if (const auto* const mtime = value_in<Timestamp>(file, "file.mtime")) return *mtime;
  const Timestamp created = file.record.value().system.created;
  const auto* const given = value_in<std::int64_t>(file, "filesystem.mtime");
  if (given == nullptr || !file.file_attributes) return created;
  constexpr Timestamp latest = std::chrono::sys_days{std::chrono::year{9999} / 12 / 31};
  return std::clamp(Timestamp{std::chrono::milliseconds{*given}}, created, latest);
}

}  // namespace st5800::mock
