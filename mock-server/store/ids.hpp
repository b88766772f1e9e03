#pragma once

#include <st5800/object_id.hpp>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

namespace st5800::mock {

/// One cell's new ids, scattered as a live cell's are: silo location and layout map come from a
/// hash. Thread-safe.
class IdSource {
 public:
  /// Without a seed the ids are random. With one they depend on nothing but these arguments, and
  /// no two runs share any.
  IdSource(CellId cell, std::optional<std::uint64_t> seed, std::int64_t run)
      : cell_{cell}, seed_{seed}, run_{run} {}

  ObjectId for_data();
  /// A record shares the silo location of its data, and so of the other records for that.
  ObjectId for_record(const ObjectId& relative);

 private:
  std::string next_uuid();

  const CellId cell_;
  const std::optional<std::uint64_t> seed_;
  const std::int64_t run_;
  std::atomic<std::uint64_t> drawn_ = 0;
};

/// The id that names nothing, as a cell writes it.
ObjectId null_id(CellId cell);

/// Hex in the internal form, which error messages use.
std::string internal_hex(const ObjectId& id);

}  // namespace st5800::mock
