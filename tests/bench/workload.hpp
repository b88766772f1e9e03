#pragma once

#include <st5800/record.hpp>
#include <st5800/schema.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

/// The data that every contender moves, and that the canned cell has answers for.
namespace st5800::bench {

inline constexpr std::uint64_t small_size = 1 << 10;
inline constexpr std::uint64_t large_size = 1 << 30;
inline constexpr int page_rows = 4098;
inline constexpr int page_count = 25;

/// An object is this mebibyte, repeated or cut.
const std::string& block();
/// Copies bytes of an object of `size` from `offset`, and returns how many.
std::size_t read_object(std::uint64_t size, std::uint64_t offset, std::span<char> buffer);
Sha1 digest_of(std::uint64_t size);
/// Its id tells the canned cell which size is meant.
SystemRecord record_of(std::uint64_t size);
ObjectId numbered_id(std::uint32_t number);

/// The factory schema with these five fields and the store id.
Schema schema();
Metadata five_fields(int number);
std::vector<std::string> five_names();

}  // namespace st5800::bench
