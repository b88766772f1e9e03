#include "sdk/bulk/intake/given.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/support/text/ascii.hpp"

#include <fmt/format.h>

// A mark is `SOURCE:VALUE `, both in hex. A tentative one has `?` for the colon.
namespace st5800::bulk {
namespace {

constexpr std::size_t mark_digits = 12;
constexpr int most_earlier_marks = 64;

}  // namespace

void Given::add(std::string_view source, const std::string& name,
                const std::optional<Value>& value) {
  if (!value && fields_.contains(name)) return;
  fields_.insert_or_assign(
      name, Field{value, fingerprint(fmt::format("{} {}", name, source)).substr(0, mark_digits)});
}

Metadata Given::values() const {
  Metadata values;
  for (const auto& [name, field] : fields_) {
    if (field.value) values.emplace(name, *field.value);
  }
  return values;
}

std::string Given::digest_of(const Value* value) {
  return value != nullptr ? fingerprint(to_string(*value)).substr(0, mark_digits) : "-";
}

std::string_view Given::digest_in(std::string_view marks, const Field& field) {
  const std::size_t start = marks.find(field.source + ':');
  if (start == std::string_view::npos) return {};
  marks.remove_prefix(start + mark_digits + 1);
  return detail::take_until(marks, ' ');
}

bool Given::may_have_given(std::string_view marks, const Field& field, std::string_view digest) {
  return marks.find(fmt::format("{}?{}", field.source, digest)) != std::string_view::npos;
}

std::string Given::tentative_marks(std::string earlier) const {
  for (const auto& [name, field] : fields_) {
    const std::string digest = digest_of(field.value ? &*field.value : nullptr);
    if (digest_in(earlier, field) == digest || may_have_given(earlier, field, digest)) continue;
    earlier.insert(0, fmt::format("{}?{} ", field.source, digest));
  }
  return earlier;
}

std::string Given::marks(std::string_view earlier, bool with_tentative) const {
  std::string marks;
  for (const auto& [name, field] : fields_) {
    marks += fmt::format("{}:{} ", field.source, digest_of(field.value ? &*field.value : nullptr));
  }
  const std::size_t own_size = marks.size();
  for (int kept = 0; !earlier.empty() && kept < most_earlier_marks;) {
    const std::string_view mark = detail::take_until(earlier, ' ');
    const std::string key = fmt::format("{}:", mark.substr(0, mark_digits));
    const bool is_kept = mark.find('?') == mark_digits
                             ? with_tentative || marks.find(key) >= own_size
                             : mark.starts_with(key) && marks.find(key) == std::string::npos;
    if (!is_kept) continue;
    marks += fmt::format("{} ", mark);
    ++kept;
  }
  return marks;
}

}  // namespace st5800::bulk
