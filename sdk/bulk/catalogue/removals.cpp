#include "sdk/bulk/catalogue/removals.hpp"

#include <st5800/catalogue.hpp>

#include "sdk/bulk/bagit/lines.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/support/bytes.hpp"

namespace st5800::bulk {
namespace {

/// The number is its format. Each line is `+` or `-`, and an OID.
constexpr std::string_view removals_name = "removals-1.txt";

}  // namespace

std::string note_removal(const ObjectId& id, int change) try {
  const std::filesystem::path path = state_directory() / removals_name;
  make_parents(path);
  detail::File file{path, O_WRONLY | O_CREAT | O_APPEND};
  // The line break goes first, so that a line which a full disk has cut spoils no other.
  file.write(fmt::format("\n{}{}", change > 0 ? '+' : '-', to_string(id)));
  file.close();
  return "";
} catch (const Error& error) {
  return error.what();
}

void each_removal_note(const std::function<void(const ObjectId&, int change)>& visit) {
  const std::filesystem::path directory = state_directory_if_any();
  std::error_code ignored;
  if (directory.empty() || !exists(directory / removals_name, ignored)) return;
  // Any bytes are text in Latin-1.
  for_each_line({directory / removals_name, O_RDONLY}, "ISO-8859-1", [&](std::string_view note) {
    const auto id = ObjectId::from_bytes(detail::from_hex(note.substr(1)).value_or(Bytes{}));
    if (id) visit(*id, note.front() == '+' ? 1 : -1);
  });
}

std::string remove_record(const Client& archive, const ObjectId& id, const Context& context) {
  // First, since the process may die before it hears that the record is deleted.
  std::string fault = note_removal(id);
  try {
    archive.remove(id, context);
  } catch (const Error& error) {
    // A record that was gone already is still a loss.
    const bool is_undone =
        error.code() == ErrorCode::not_found || error.code() == ErrorCode::rejected;
    if (is_undone && fault.empty()) note_removal(id, -1);
    throw;
  }
  return fault;
}

}  // namespace st5800::bulk
