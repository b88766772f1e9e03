#include <st5800/record.hpp>

#include "sdk/support/errors.hpp"
#include "sdk/support/text.hpp"
#include "sdk/support/bytes.hpp"

namespace st5800 {

std::string to_string(const Sha1& digest) { return support::to_hex(digest); }

const Value* Record::find(std::string_view name) const& {
  const auto found = fields.find(name);
  return found == fields.end() ? nullptr : &found->second;
}

const Value& Record::at(std::string_view name) const& {
  if (const Value* value = find(name)) return *value;
  model::refuse("record {} has no field {}", to_string(system.id), model::quoted(name));
}

}  // namespace st5800
