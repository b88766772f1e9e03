#include <st5800/schema.hpp>

#include "sdk/model/schema_miss.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace st5800 {
namespace {

/// The fewest insertions, deletions and replacements that turn one name into the other, whatever
/// their case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 0; i < from.size(); ++i) {
    std::size_t diagonal = std::exchange(row[0], i + 1);
    for (std::size_t j = 0; j < to.size(); ++j) {
      const bool same = detail::equal_ignoring_case(from.substr(i, 1), to.substr(j, 1));
      const std::size_t best = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

/// The field that `name` is most likely a slip for: a misspelling, or a name with no namespace.
const Field* nearest(std::span<const Field> fields, std::string_view name) {
  constexpr std::size_t longest_considered = 256;
  if (name.size() > longest_considered) return nullptr;
  const Field* best = nullptr;
  std::size_t best_distance = std::max<std::size_t>(name.size() / 3, 2) + 1;
  for (const Field& field : fields) {
    const std::string_view last_part =
        std::string_view{field.name}.substr(field.name.rfind('.') + 1);
    const std::size_t distance =
        std::min(edit_distance(name, field.name), edit_distance(name, last_part) + 1);
    if (distance < best_distance) {
      best = &field;
      best_distance = distance;
    }
  }
  return best;
}

}  // namespace

struct Schema::Impl {
  std::vector<Field> fields;
  std::unordered_map<std::string_view, const Field*> by_name;
};

Schema::Schema(std::vector<Field> fields) {
  auto impl = std::make_shared<Impl>();
  impl->fields = std::move(fields);
  for (const Field& field : impl->fields) impl->by_name.emplace(field.name, &field);
  impl_ = std::move(impl);
}

std::span<const Field> Schema::fields() const& noexcept { return impl_->fields; }

const Field* Schema::find(std::string_view name) const& {
  const auto found = impl_->by_name.find(name);
  return found == impl_->by_name.end() ? nullptr : found->second;
}

const Field& Schema::at(std::string_view name) const& {
  if (const Field* field = find(name)) return *field;
  std::string message = fmt::format("the schema has no field {}", detail::quote(name));
  if (const Field* guess = nearest(fields(), name)) {
    message += fmt::format("; did you mean {}?", detail::quote(guess->name));
  }
  throw detail::SchemaMiss{message};
}

Metadata Schema::fit(Metadata metadata, bool allow_read_only) const {
  for (auto& [name, value] : metadata) {
    const Field& field = at(name);
    // The factory schema calls system.test read-only, yet Sun's own examples store to it.
    if (!field.writable && !allow_read_only && !name.starts_with("system.test.")) {
      detail::refuse("{} is read-only in the schema", name);
    }
    value = field.fit(std::move(value));
  }
  return metadata;
}

}  // namespace st5800
