#pragma once

#include <st5800/results.hpp>

#include <string>

namespace st5800::detail::client {

class Fetcher;

/// What stands behind Results.
class Rows {
 public:
  virtual ~Rows() = default;

  /// Fetches until a row is at hand, and leaves it unread. Throws `incomplete` if it is unsure.
  virtual bool has_next() = 0;
  /// Whether has_next() is sure not to wait.
  virtual bool is_ready() const = 0;
  /// Reads the row that has_next() found.
  virtual const Row& take() = 0;
  virtual std::string position() const = 0;
  /// What reads the hive, and knows how far that can be trusted.
  virtual const Fetcher& fetcher() const = 0;
};

}  // namespace st5800::detail::client
