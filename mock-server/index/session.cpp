#include "mock-server/index/session.hpp"

#include "sdk/support/text/bytes.hpp"

#include <chrono>
#include <type_traits>

namespace st5800::mock {
namespace {

// Not a count of days, which would lose the leap days that only the cell's Julian calendar has.
std::int64_t date_number(Date date) {
  return int{date.year()} * 10'000 +
         static_cast<int>(unsigned{date.month()} * 100 + unsigned{date.day()});
}
Date date_from_number(int number) {
  return std::chrono::year{number / 10'000} / (number / 100 % 100) / (number % 100);
}

}  // namespace

SqlValue to_sql(const Value& value) {
  return std::visit(
      []<typename T>(const T& held) -> SqlValue {
        if constexpr (std::is_same_v<T, Bytes>) {
          return detail::as_chars(held);
        } else if constexpr (std::is_same_v<T, Date>) {
          return date_number(held);
        } else if constexpr (std::is_same_v<T, TimeOfDay>) {
          return std::int64_t{held.count()};
        } else if constexpr (std::is_same_v<T, Timestamp>) {
          return std::int64_t{held.time_since_epoch().count()};
        } else {
          return held;
        }
      },
      value.variant());
}

ObjectId SqlRow::id(int column) const {
  return ObjectId::from_bytes(detail::as_bytes(bytes(column))).value();
}

Value SqlRow::value(int column, Type type) const {
  switch (type) {
    case Type::integer:
      return integer(column);
    case Type::real:
      return real(column);
    case Type::date:
      return date_from_number(static_cast<int>(integer(column)));
    case Type::time:
      return TimeOfDay{integer(column)};
    case Type::timestamp:
      return time(column);
    case Type::binary:
    case Type::object_id: {
      const auto held = detail::as_bytes(bytes(column));
      return Bytes{held.begin(), held.end()};
    }
    case Type::string:
    case Type::latin1:
      break;
  }
  // A live cell drops trailing blanks from selected text.
  const std::string_view text = bytes(column);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace st5800::mock
