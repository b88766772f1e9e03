#include "tests/bench/workload.hpp"

#include "sdk/support/digest.hpp"
#include "tests/support/helpers.hpp"

#include <st5800/mock.hpp>

#include <fmt/format.h>

namespace st5800::bench {

using namespace std::chrono_literals;

const std::string& block() {
  static const std::string data = test::pattern(1 << 20);
  return data;
}

std::size_t read_object(std::uint64_t size, std::uint64_t offset, std::span<char> buffer) {
  return block().copy(buffer.data(), std::min(buffer.size(), size - offset),
                      offset % block().size());
}

Sha1 digest_of(std::uint64_t size) {
  detail::Sha1Hasher hasher;
  for (std::uint64_t done = 0; done < size; done += block().size()) {
    hasher.add(std::string_view{block()}.substr(0, size - done));
  }
  return hasher.finish();
}

SystemRecord record_of(std::uint64_t size) {
  return {numbered_id(static_cast<std::uint32_t>(size)), size, digest_of(size), Timestamp{1h}};
}

ObjectId numbered_id(std::uint32_t number) {
  return ObjectId::parse(
      fmt::format("0200000000{:08x}03e011f291dbcafecafecafe000000000200000000", number));
}

Schema schema() { return mock::archive_schema().schema(); }

Metadata five_fields(int number) {
  return {
      {"dc.creator", fmt::format("Studio {}", number % 100)},
      {"dc.date", Date{std::chrono::sys_days{1980y / 1 / 1} + std::chrono::days{number % 9000}}},
      {"dc.identifier", fmt::format("scan-{:07}", number)},
      {"dc.title", fmt::format("Harbour at dawn, plate {}", number)},
      {"filesystem.uid", number}};
}

std::vector<std::string> five_names() {
  std::vector<std::string> names;
  for (const auto& [name, value] : five_fields(0)) names.push_back(name);
  return names;
}

}  // namespace st5800::bench
