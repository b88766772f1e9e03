// Tests an application against a mock cell with faults. Any test framework will do; this has none.

#include <st5800/mock.hpp>
#include <st5800/st5800.hpp>

#include <chrono>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace {

/// The application under test. It keeps a note until the archive has it.
struct Outbox {
  std::vector<std::string> notes;

  void send(const st5800::Client& archive) {
    try {
      for (; !notes.empty(); notes.pop_back()) archive.store(st5800::Source::memory(notes.back()));
    } catch (const st5800::Error& error) {
      if (error.code() != st5800::ErrorCode::unavailable) throw;
    }
  }
};

}  // namespace

int main() try {
  using namespace std::chrono_literals;
  namespace mock = st5800::mock;

  int failures = 0;
  const auto check = [&](bool holds, const char* claim) {
    std::cout << (holds ? "ok: " : "FAILED: ") << claim << '\n';
    if (!holds) ++failures;
  };

  // On a simulated clock, the client's 30 seconds of retries take no time.
  const auto clock = std::make_shared<mock::SimulatedClock>();
  mock::Cell cell{{.clock = clock}};
  const st5800::Client archive{cell.address(), {.clock = clock}};
  Outbox outbox{{"Fog until noon."}};

  const auto outage = cell.inject({.effect = mock::Effect::not_ready, .duration = 10min});
  outbox.send(archive);
  check(cell.fired(outage) > 0, "the outage was met");
  check(outbox.notes.size() == 1, "the note is kept through a long outage");

  cell.clear_faults();
  const auto lost =
      cell.inject({.effect = mock::Effect::lose_reply, .operation = mock::Operation::store});
  outbox.send(archive);
  check(cell.fired(lost) == 1, "a reply was lost");
  check(outbox.notes.empty() && cell.records().size() == 1, "the note is stored exactly once");
  return failures == 0 ? 0 : 1;
} catch (const st5800::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
