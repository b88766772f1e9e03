#include "sdk/bulk/catalogue/removals.hpp"

#include <st5800/catalogue.hpp>

#include "sdk/bulk/bagit/lines.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/run/run.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

namespace st5800::bulk {
namespace {

/// The number is its format. Each line is a Removal, an OID, a blank, and a time in milliseconds.
constexpr std::string_view removals_name = "removals-1.txt";

}  // namespace

std::string note_removal(const ObjectId& id, Removal step) try {
  const std::filesystem::path path = state_directory() / removals_name;
  make_parents(path);
  detail::File file{path, O_WRONLY | O_CREAT | O_APPEND};
  // The line break goes first, so that a line which a full disk has cut spoils no other.
  file.write(fmt::format("\n{}{} {}", static_cast<char>(step), to_string(id),
                         now().time_since_epoch().count()));
  file.close();
  return "";
} catch (const Error& error) {
  return error.what();
}

void each_removal_note(const std::function<void(const ObjectId&, Removal, Timestamp)>& visit) {
  const std::filesystem::path directory = state_directory_if_any();
  std::error_code ignored;
  if (directory.empty() || !exists(directory / removals_name, ignored)) return;
  // Any bytes are text in Latin-1.
  for_each_line({directory / removals_name, O_RDONLY}, "ISO-8859-1", [&](std::string_view note) {
    const std::string_view word = detail::take_until(note, ' ');
    if (word.empty()) return;
    const auto id = ObjectId::from_bytes(detail::from_hex(word.substr(1)).value_or(Bytes{}));
    const std::chrono::milliseconds time{detail::parse_number<std::int64_t>(note).value_or(0)};
    if (id) visit(*id, static_cast<Removal>(word.front()), Timestamp{time});
  });
}

std::string remove_record(const Client& archive, const ObjectId& id, const Context& context) {
  // First too, since the process may die before it hears that the record is deleted.
  const bool is_noted = note_removal(id, Removal::tried).empty();
  try {
    archive.remove(id, context);
  } catch (const Error& error) {
    // A record that was gone already is still a loss.
    const bool is_undone =
        error.code() == ErrorCode::not_found || error.code() == ErrorCode::rejected;
    if (is_undone && is_noted) note_removal(id, Removal::not_done);
    throw;
  }
  return note_removal(id);
}

}  // namespace st5800::bulk
