#include "mock-server/protocol/cookie.hpp"

#include "mock-server/protocol/failure.hpp"
#include "sdk/support/bytes.hpp"
#include "sdk/support/digest.hpp"
#include "sdk/wire/values.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

namespace st5800::mock {
namespace {

constexpr char statement_follows = 1;
constexpr char digest_follows = 2;
constexpr std::size_t longest_statement = 0xffff / 2 - 1 - ObjectId::size;

class LongStatements {
 public:
  /// Returns its digest.
  std::string keep(std::string statement) {
    std::string digest{detail::as_chars(detail::Sha256Hasher::of(statement))};
    const std::scoped_lock lock{mutex_};
    std::erase_if(kept_, [&](const auto& entry) { return entry.first == digest; });
    kept_.emplace_front(digest, std::move(statement));
    if (kept_.size() > 32) kept_.pop_back();
    return digest;
  }

  /// Empty if it is not kept.
  std::string find(std::string_view digest) {
    const std::scoped_lock lock{mutex_};
    const auto found = std::ranges::find(kept_, digest, &Entry::first);
    return found == kept_.end() ? "" : found->second;
  }

 private:
  using Entry = std::pair<std::string, std::string>;
  std::mutex mutex_;
  std::deque<Entry> kept_;
};

LongStatements& long_statements() {
  static LongStatements statements;
  return statements;
}

// The statement document would take several times the room.
std::string pack(const detail::wire::Statement& statement) {
  std::string bytes;
  detail::wire::append_i32(bytes, static_cast<std::int32_t>(statement.where.size()));
  bytes += statement.where;
  for (const auto& value : statement.parameters) {
    bytes += (value ? detail::wire::encode_value(*value) : "N") + ' ';
  }
  bytes += ' ';
  for (const std::string& name : statement.select) bytes += detail::wire::encode_base64(name) + ' ';
  return bytes + ' ';
}

detail::wire::Statement unpack(std::string_view bytes) {
  const auto take_word = [&] {
    const std::string_view word = detail::wire::take_bytes(bytes, bytes.find(' '));
    bytes.remove_prefix(1);
    return word;
  };
  detail::wire::Statement statement;
  statement.where =
      detail::wire::take_bytes(bytes, static_cast<std::uint32_t>(detail::wire::take_i32(bytes)));
  for (auto word = take_word(); !word.empty(); word = take_word()) {
    statement.parameters.push_back(word == "N" ? std::nullopt
                                               : std::optional{detail::wire::decode_value(word)});
  }
  for (auto word = take_word(); !word.empty(); word = take_word()) {
    statement.select.push_back(detail::wire::decode_base64(word));
  }
  return statement;
}

}  // namespace

std::string write_cookie(const Cookie& cookie) {
  std::string packed = pack(cookie.statement);
  const bool fits = packed.size() <= longest_statement;
  std::string bytes{fits ? statement_follows : digest_follows};
  bytes += detail::as_chars(cookie.after.bytes());
  bytes += fits ? packed : long_statements().keep(std::move(packed));
  return detail::to_hex(detail::as_bytes(bytes));
}

Cookie read_cookie(std::string_view hex) {
  const auto invalid = [&] { return Failure{400, "invalid cookie: {}", hex.substr(0, 0xffff)}; };
  const auto decoded = detail::from_hex(hex);
  if (!decoded) throw invalid();
  try {
    std::string_view bytes = detail::as_chars(*decoded);
    const char form = detail::wire::take_bytes(bytes, 1).front();
    const auto after =
        ObjectId::from_bytes(detail::as_bytes(detail::wire::take_bytes(bytes, ObjectId::size)));
    if (after && form == statement_follows) return {*after, unpack(bytes)};
    if (after && form == digest_follows) return {*after, unpack(long_statements().find(bytes))};
    throw invalid();
  } catch (const detail::wire::Truncated&) {
    throw Failure{500, "{}: java.io.EOFException", java::internal};
  } catch (const detail::wire::Malformed&) {
    throw invalid();
  }
}

}  // namespace st5800::mock
