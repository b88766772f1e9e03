#include <st5800/bulk.hpp>

#include "sdk/bulk/mirror/pass.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <algorithm>
#include <set>

namespace st5800::bulk {
namespace {

constexpr int most_passes_between_retries = 64;

/// Keeps a follower from saying on each pass what it has said before.
class Said {
 public:
  bool is_news(const std::string& message) {
    constexpr std::size_t most_kept = 100'000;
    if (hashes_.size() == most_kept) hashes_.clear();
    return hashes_.insert(std::hash<std::string>{}(message)).second;
  }

 private:
  std::set<std::size_t> hashes_;
};

bool may_pass(const Error& error) {
  return error.code() == ErrorCode::unavailable || error.code() == ErrorCode::outcome_unknown;
}

void pause(std::chrono::milliseconds interval, const Context& context) {
  Clock::Duration time = interval;
  if (context.deadline) time = std::min(time, *context.deadline - std::chrono::steady_clock::now());
  Clock::steady()->sleep_for(time, context.stop);
}

}  // namespace

Summary mirror(const Client& source, const Client& target, const MirrorOptions& options) {
  MirrorJournal journal;
  return mirror_pass(source, target, options, Pass::whole, journal);
}

void follow(const Client& source, const Client& target, const MirrorOptions& options,
            const FollowOptions& following) {
  if (options.dry_run || options.until) {
    refuse(
        "a mirror that follows its source never ends, so it cannot be a dry run or demand a time");
  }
  Said said;
  MirrorOptions quiet = options;
  quiet.run.on_notice = [&](const std::string& text) {
    if (said.is_news(text) && options.run.on_notice) options.run.on_notice(text);
  };
  quiet.run.on_failure = [&](const Error& error) {
    if (said.is_news(error.what()) && options.run.on_failure) options.run.on_failure(error);
  };
  const Context& context = options.run.context;
  MirrorJournal journal;
  Pass pass = Pass::whole;
  bool is_out = false;
  for (int waited = 0, to_wait = 1; !detail::has_ended(context);
       pause(following.interval, context)) {
    try {
      const Summary summary = mirror_pass(source, target, quiet, pass, journal);
      if (following.on_pass) following.on_pass(summary);
      if (summary.stopped) throw Error{*summary.stopped};
      is_out = false;
      // What keeps failing may be large, and is fetched whole each time.
      if (pass != Pass::only_new) {
        const bool has_failed = summary.failed + summary.left + summary.unindexed != 0;
        to_wait = has_failed ? std::min(2 * to_wait, most_passes_between_retries) : 1;
        waited = 0;
      }
      pass = ++waited >= to_wait ? Pass::retry : Pass::only_new;
    } catch (const Error& error) {
      if (detail::has_ended(context)) return;
      // With no journal yet, neither hive need ever have answered.
      if (!may_pass(error) || !journal.journal) throw;
      if (std::exchange(is_out, true) || !options.run.on_notice) continue;
      options.run.on_notice(
          fmt::format("{}; the mirror goes on when the cell is back", error.what()));
    }
  }
}

}  // namespace st5800::bulk
