#include "sdk/wire/failures.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace st5800::detail::wire {
namespace {

struct Sign {
  std::string_view words;
  Meaning meaning;
};

// The words that open a message, after any Java class names. Only the start is matched, since
// the rest can echo the caller's data.
constexpr std::array openings = std::to_array<Sign>({
    {"server request handling disabled", Meaning::not_ready},
    {"capacity limit reached", Meaning::full},
    {"Emulated storage area full", Meaning::full},
    // An upload that was cut.
    {"Premature EOF", Meaning::not_ready},
    {"failed to read from stream", Meaning::not_ready},
    // Disks and nodes.
    {"Failed to create the fragments", Meaning::passing},
    {"Error fragmenting data", Meaning::passing},
    {"Failed in writing the fragment", Meaning::passing},
    {"Failed to complete the fragment", Meaning::passing},
    {"Failed to inc refCount", Meaning::passing},
    {"Error opening fragments", Meaning::passing},
    {"Failed to get system metadata", Meaning::passing},
    {"Failed to delete - only deleted", Meaning::passing},
    {"Failed to decrement ref count", Meaning::passing},
    {"Removal of [", Meaning::passing},
    {"Failed to get protocol proxies", Meaning::passing},
    {"null online disks array", Meaning::not_ready},
    {"Failed to connect to node", Meaning::passing},
    {"Got an IOException", Meaning::passing},
    {"exception reading from streamhead", Meaning::passing},
    {"too many failures trying to merge", Meaning::passing},
    // The query database.
    {"SQL query transient failure [", Meaning::passing},
    {"Couldn't get MasterService proxy", Meaning::passing},
    {"The JDBC URL is not ready yet", Meaning::passing},
    {"Couldn't find the table for [", Meaning::passing},
    {"Couldn't find the HADB table for [", Meaning::passing},
    {"Failed to check if cache contains OID [", Meaning::passing},
    {"Failed to contact the database", Meaning::passing},
    // Mistakes at the endpoints that give no class name.
    {"Cannot delete an object with an unexpired", Meaning::refused},
    {"Couldn't generate extended cache metadata", Meaning::refused},
    // Mistakes that come with status 500, or with the class of a passing fault.
    {"OID is already in its internal form", Meaning::refused},
    {"Invalid escape character", Meaning::refused},
    {"Cannot give a data oid", Meaning::refused},
    {"Failed to parse the", Meaning::refused},
    {"Field [", Meaning::refused},
    {"Value too long", Meaning::refused},
    {"Illegal type", Meaning::refused},
    {"No such attribute", Meaning::refused},
    {"Attribute [", Meaning::refused},
    {"Query cannot be null", Meaning::refused},
    {"Query specified too many", Meaning::refused},
    {"Invalid argument", Meaning::refused},
    {"too few parameters", Meaning::refused},
    {"too many parameters", Meaning::refused},
    {"unsupported cache", Meaning::refused},
    {"invalid ", Meaning::refused},
    {"missing ", Meaning::refused},
    {"bad range", Meaning::refused},
    {"Range ", Meaning::refused},
});

// The ends of class names, for messages whose words are not listed above.
constexpr std::array classes = std::to_array<Sign>({
    {".CapacityLimitException", Meaning::full},
    {".ObjectCorruptedException", Meaning::corrupt},
    {".NoConnectionException", Meaning::passing},
    {".EMDCommException", Meaning::passing},
    {".SQLException", Meaning::passing},
    {".OAException", Meaning::passing},
    {".ArchiveException", Meaning::passing},
    {".IOException", Meaning::passing},
    {".InterruptedIOException", Meaning::passing},
    {".ConnectException", Meaning::passing},
    {".ClosedChannelException", Meaning::passing},
    {".SocketException", Meaning::passing},
    {".SocketTimeoutException", Meaning::passing},
    {".NullPointerException", Meaning::refused},
    {"IndexOutOfBoundsException", Meaning::refused},
    {".DecoderException", Meaning::refused},
    {".UTFDataFormatException", Meaning::refused},
    {".StackOverflowError", Meaning::refused},
});

// The codes that the cell itself treats as transient, with 3505 and a table lost in an index wipe.
constexpr std::array passing_database_codes{
    208,  216,  224,  1552, 1680, 1986,  2078,  2080,  2097,  2168,  2304,  2320, 3104,
    3504, 3505, 4192, 4576, 4624, 11701, 20001, 20004, 25005, 25012, 25017, 25018};

constexpr std::string_view database_mark = "HADB-E-";

Meaning meaning_of_database_message(std::string_view words) {
  const std::size_t at = words.find(database_mark);
  if (at == std::string_view::npos) return Meaning::refused;
  words.remove_prefix(at + database_mark.size());
  const auto code = parse_number<int>(words.substr(0, words.find_first_not_of("0123456789")));
  return std::ranges::count(passing_database_codes, code.value_or(0)) != 0 ? Meaning::passing
                                                                           : Meaning::refused;
}

/// `SQL query failed [SQL]:[DATABASE'S MESSAGE]:[VALUES]` covers both mistakes and trouble.
Meaning meaning_of_sql_failure(std::string_view words) {
  constexpr std::string_view separator = "]:[";
  words.remove_prefix(std::min(words.find(separator), words.size()));
  return meaning_of_database_message(words.substr(0, words.find(separator, 1)));
}

/// The index wraps the storage layer's message, which would otherwise come with a 404.
Meaning meaning_of_unreadable_metadata(std::string_view words) {
  constexpr std::array<std::string_view, 6> gone{
      "not found", "Deleted", "Delete Completed", "No oa ctx for", "Crawl failed", "incomplete"};
  const auto appears = [&](std::string_view sign) { return words.find(sign) != words.npos; };
  return std::ranges::any_of(gone, appears) ? Meaning::no_such_object : Meaning::passing;
}

std::optional<Meaning> meaning_of_message(std::string_view words) {
  std::optional<Meaning> by_class;
  while (words.starts_with("com.") || words.starts_with("java.") || words.starts_with("org.")) {
    const std::string_view name = words.substr(0, words.find_first_of(": "));
    words.remove_prefix(std::min(words.find_first_not_of(": ", name.size()), words.size()));
    for (const Sign& sign : classes) {
      if (name.ends_with(sign.words)) by_class = sign.meaning;
    }
  }
  if (words.starts_with("SQL query failed [")) return meaning_of_sql_failure(words);
  if (words.starts_with(database_mark)) return meaning_of_database_message(words);
  if (words.starts_with("Failed to retrieve the metadata [") ||
      words.starts_with("Failed to retrieve the cacheId value [")) {
    return meaning_of_unreadable_metadata(words);
  }
  for (const Sign& sign : openings) {
    if (words.starts_with(sign.words)) return sign.meaning;
  }
  if (words.ends_with("does not match any rules")) return Meaning::refused;
  return by_class;
}

/// The body has the whole message, but partial output may precede it and a web page may follow.
std::string message_of(const Complaint& complaint) {
  constexpr std::size_t longest = 16'384;
  std::string_view words = complaint.reason;
  if (complaint.from_handler && !complaint.body.empty()) {
    words = complaint.body.substr(0, complaint.body.find("\n<html>"));
    const std::size_t start = words.find(complaint.reason.substr(0, 24));
    if (start != std::string_view::npos) words.remove_prefix(start);
  }
  words = words.substr(0, std::min(words.find_last_not_of("\r\n ") + 1, longest));
  std::string message;
  for (const std::uint8_t byte : as_bytes(words)) append_utf8(message, byte);
  return message;
}

/// For a reply of a proxy, or of the web server that runs the cell's handlers. A handler's own
/// reply looks the same if its message has broken its head, so `stated` still counts.
Meaning meaning_of_foreign(int status, std::optional<Meaning> stated) {
  const bool about_the_object = stated == Meaning::no_such_object || stated == Meaning::corrupt;
  if (stated && !about_the_object && status != 404) return *stated;
  if (status == 408 || status == 429) return Meaning::not_ready;
  if (status >= 500 && status != 501) return Meaning::passing;
  const bool no_such_page = status == 404 || status == 405 || status == 410 || status == 501;
  return status < 400 || no_such_page ? Meaning::not_a_cell : Meaning::turned_away;
}

Meaning meaning_of(const Complaint& complaint, std::string_view message, bool bare) {
  const auto stated = meaning_of_message(message);
  if (!complaint.from_handler) return meaning_of_foreign(complaint.status, stated);
  if (complaint.status == 404) {
    // The web server's own 404 replaces a starting node's 503, whose body may be lost.
    const bool starting = stated == Meaning::not_ready || complaint.reason.ends_with("+Not+Found");
    return starting ? Meaning::not_ready : Meaning::no_such_object;
  }
  if (stated) return *stated;
  switch (complaint.status) {
    case 400:
      // A bare endpoint takes little that could be wrong, and has many faults of disks to report.
      return bare ? Meaning::passing : Meaning::refused;
    case 410:
    case 424:
      return Meaning::corrupt;
    case 408:
    case 429:
      return Meaning::not_ready;
    case 412:
      return Meaning::passing;
    default:
      return complaint.status >= 500 ? Meaning::passing : Meaning::refused;
  }
}

}  // namespace

Diagnosis diagnose(const Complaint& complaint, bool bare) {
  std::string message = message_of(complaint);
  const Meaning meaning = meaning_of(complaint, message, bare);
  return {meaning, std::move(message)};
}

}  // namespace st5800::detail::wire
