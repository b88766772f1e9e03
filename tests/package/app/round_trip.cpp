#include "round_trip.hpp"

#include <st5800/st5800.hpp>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <iostream>

void round_trip(const char* address) {
  const auto logger =
      std::make_shared<spdlog::logger>("app", std::make_shared<spdlog::sinks::stdout_sink_mt>());
  logger->set_level(spdlog::level::debug);
  const st5800::Client archive{address, {.logger = logger}};

  const auto stored = archive.store(st5800::Source::memory("hello"), {{"dc.title", "Outside"}});
  std::string data;
  for (const auto& row : archive.query(st5800::field("dc.title") == "Outside")) {
    archive.retrieve(row.id(), st5800::Sink::memory(data));
    std::cout << "found " << data << '\n';
  }

  archive.remove(stored.id);
  try {
    archive.retrieve(stored.id, st5800::Sink::memory(data));
  } catch (const st5800::Error& error) {
    std::cout << "caught " << to_string(error.code()) << '\n';
  }
}
