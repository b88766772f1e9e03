#include <st5800/record.hpp>

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

namespace st5800 {

std::string to_string(const Sha1& digest) { return detail::to_hex(digest); }

const Value* Record::find(std::string_view name) const& {
  const auto found = fields.find(name);
  return found == fields.end() ? nullptr : &found->second;
}

const Value& Record::at(std::string_view name) const& {
  if (const Value* value = find(name)) return *value;
  detail::refuse("record {} has no field {}", to_string(system.id), detail::quote(name));
}

}  // namespace st5800
