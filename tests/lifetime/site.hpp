#pragma once

// Three hives, and the real program to run on them.

#include "tests/lifetime/shelf.hpp"
#include "tests/support/collections.hpp"

#include <fmt/ranges.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

namespace st5800::test::lifetime {

inline const std::array<std::string, 3> paths{"a.txt", "b.txt", "box/c.txt"};

class Hive {
 public:
  Hive(std::string letter, bool has_links, const mock::Options& options)
      : name{std::move(letter)}, linked{has_links}, cell{options} {
    look();
  }

  /// Reads `shelves` from the cell's own list of records, and returns what they were before.
  Shelves look() {
    Shelves now;
    for (const std::string& path : paths) now[path].linked = linked;
    for (const ObjectId& id : cell.records()) {
      const auto& [record, data] = read(id);
      const auto text = [&values = record](std::string_view field) {
        return values.find(field) != nullptr ? to_string(values.at(field)) : "";
      };
      require(now.contains(text("file.path")), "every record has its file's path");
      Shelf& shelf = now.at(text("file.path"));
      const Place place = place_of(record);
      if (const auto withdrawal = withdrawal_of(record)) {
        shelf.stones.push_back({*withdrawal, place.origin.id});
      } else {
        const std::string minute_and_second = text("file.mtime").substr(14, 5);
        shelf.leaves.push_back(
            {id, place, data, record.system.sha1, text("dc.title"), minute_and_second});
      }
    }
    return std::exchange(shelves, now);
  }

  std::string name;
  bool linked;
  mock::Cell cell;
  Shelves shelves;
  Shelves bag;  ///< What its bag must hold. Empty until the first export.

 private:
  const std::pair<Record, std::string>& read(const ObjectId& id) {
    if (!records_.contains(id)) {
      records_[id].first = client_.retrieve_metadata(id);
      client_.retrieve(id, Sink::memory(records_[id].second));
    }
    return records_.at(id);
  }

  Client client_{cell.address()};
  std::map<ObjectId, std::pair<Record, std::string>> records_;
};

/// Runs `st5800` in a directory of its own, and keeps a log for a failure to show.
class Site {
 public:
  std::filesystem::path operator/(const std::string& name) const { return directory_ / name; }

  Outcome run(const Hive& hive, const Words& words) { return noted(start(hive, words).wait()); }

  /// Kills the program once it hangs on `fault`, unless it ends first. It makes one request at a
  /// time, so none is under way when this returns.
  Outcome run_until(Hive& faulty, const mock::Fault& fault, const Hive& hive, Words words) {
    words.insert(words.end(), {"--jobs", "1"});
    const mock::FaultId id = faulty.cell.inject(fault);
    Process process = start(hive, words);
    while (faulty.cell.fired(id) == 0 && !has_ended(process)) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    process.signal(SIGKILL);
    Outcome outcome = process.wait();
    faulty.cell.clear_faults();
    if (outcome.signal != SIGKILL) return noted(outcome);
    note(fmt::format("  killed at {} of {} request {} to {}", to_string(fault.effect),
                     fault.operation ? to_string(*fault.operation) : "any", fault.skip + 1,
                     faulty.name));
    return outcome;
  }

  void note(const std::string& line) { log_ += line + '\n'; }
  std::string log() const { return log_ + "The last command said:\n" + last_words_; }

 private:
  Process start(const Hive& hive, Words words) {
    note(fmt::format("{}: st5800 {}", hive.name, fmt::join(words, " ")));
    words.insert(words.begin(), program("st5800"));
    return Process{std::move(words),
                   {.environment = {{"ST5800_CELL", hive.cell.address()},
                                    {"XDG_STATE_HOME", directory_ / "state"}},
                    .directory = directory_.path()}};
  }

  Outcome noted(Outcome outcome) {
    if (outcome.exit_code != 0) note(fmt::format("  exit code {}", outcome.exit_code));
    last_words_ = outcome.out + outcome.err;
    return outcome;
  }

  static bool has_ended(const Process& process) {
    siginfo_t info{};
    ::waitid(P_PID, static_cast<id_t>(process.id()), &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid != 0;
  }

  TempDir directory_;
  std::string log_;
  std::string last_words_;
};

}  // namespace st5800::test::lifetime
