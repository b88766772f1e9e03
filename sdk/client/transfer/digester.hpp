#pragma once

#include "sdk/support/digest.hpp"

#include <st5800/record.hpp>

#include <cstdint>
#include <memory>
#include <string_view>

namespace st5800::detail::client {

/// The SHA-1 of one transfer. Hashing takes about as long as moving the bytes, so a large object's
/// is done beside the transfer, on a thread of the pool.
class Digester {
 public:
  explicit Digester(std::uint64_t size);
  ~Digester();
  Digester(const Digester&) = delete;
  Digester& operator=(const Digester&) = delete;

  void add(std::string_view data);
  /// Call it once, last.
  Sha1 finish();

 private:
  class Worker;

  Sha1Hasher hasher_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace st5800::detail::client
