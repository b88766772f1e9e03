#include <st5800/coverage.hpp>

#include <fmt/core.h>

namespace st5800::bulk {
namespace {

std::string lag_in_words(std::chrono::milliseconds lag) {
  using namespace std::chrono;
  if (lag >= days{2}) return fmt::format("{} days", round<days>(lag).count());
  if (lag >= hours{2}) return fmt::format("{} hours", round<hours>(lag).count());
  if (lag >= minutes{2}) return fmt::format("{} minutes", round<minutes>(lag).count());
  if (lag >= seconds{2}) return fmt::format("{} seconds", round<seconds>(lag).count());
  return "a moment";
}

}  // namespace

std::optional<Timestamp> Coverage::complete_until() const {
  if (!index_complete || (began && integrity_time >= began)) return std::nullopt;
  return integrity_time;
}

std::string Coverage::caveat() const {
  const std::optional<Timestamp> until = complete_until();
  if (!until) return "";
  if (!began) return "until " + to_string(*until);
  return fmt::format("until {}, {} before the run began", to_string(*until),
                     lag_in_words(*began - *until));
}

}  // namespace st5800::bulk
