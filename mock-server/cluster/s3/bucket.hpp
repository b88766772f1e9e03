#pragma once

#include "mock-server/cluster/s3/signed_http.hpp"
#include "mock-server/store/content.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace st5800::mock {

/// The objects under one prefix of an S3 bucket. Keys are within that prefix, and need no escapes.
/// Thread-safe. A failure is `unavailable`, unless the store is full.
class Bucket {
 public:
  /// `url` is `http[s]://HOST[:PORT]/BUCKET[/PREFIX]`. Nothing is sent yet. Throws
  /// invalid_argument.
  explicit Bucket(const std::string& url);

  const std::string& name() const noexcept { return name_; }

  void put(std::string_view key, std::string_view bytes);
  /// Nothing if there is no such object.
  std::optional<std::string> get(std::string_view key);
  struct Piece {
    std::string bytes;
    std::uint64_t object_size = 0;  ///< 0 if it ends before the range begins.
  };
  /// `range` must not be empty.
  std::optional<Piece> get(std::string_view key, ByteRange range);
  /// There need be no such object.
  void remove(std::string_view key);

  /// Until `visit` returns false.
  void list(const std::function<bool(std::string_view key, std::uint64_t size)>& visit);

  /// An object that is written in parts, and is not there until it is finished.
  struct Parts {
    std::string key;
    std::string upload;
    std::vector<std::string> tags{};
  };
  Parts begin_parts(std::string key);
  void add_part(Parts& parts, std::string_view bytes);
  void finish(const Parts& parts);
  /// Drops the parts of every unfinished upload of `key`.
  void drop_parts(std::string_view key);

 private:
  /// A reply with the code `tolerated` is returned like a success.
  SignedHttp::Reply send(const SignedHttp::Request& request, std::string_view tolerated = {});
  std::string url_of(std::string_view key) const;

  std::string name_;
  std::string root_;    // The URL of the bucket.
  std::string prefix_;  // Empty, or with a slash at its end.
  SignedHttp http_;
};

}  // namespace st5800::mock
