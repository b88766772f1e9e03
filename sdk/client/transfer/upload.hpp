#pragma once

#include "sdk/client/call.hpp"
#include "sdk/client/io/streams.hpp"
#include "sdk/client/transfer/digester.hpp"

#include <functional>
#include <memory>
#include <optional>

namespace st5800::detail::client {

/// The data of one store, which can be sent any number of times. The cell commits an object when
/// its last byte arrives, so every check, and the last progress callback, comes before that byte.
/// Its functions belong in Call::retry().
class Upload {
 public:
  /// Spools the source if it must. The arguments must outlive the upload.
  Upload(Call& call, Reader& source, const StoreOptions& options);

  std::uint64_t size() const noexcept { return size_; }

  /// Of what was last read to its end. Reads the source if nothing has yet.
  const Sha1& digest();

  /// In hex. It reads the source, and what is sent later must then be the same.
  std::string sha256();

  /// Appends small data to `request`, so that the head and the body leave in one write.
  void attach_if_small(wire::Request& request);

  /// Has `exchange` stream the data from its start, unless it was attached.
  void stream_in(Exchange& exchange);

 private:
  void read_through(const std::function<void(std::string_view)>& take);
  void rewind();
  std::size_t read(std::span<char> buffer);
  void finish();
  void report_progress() const;

  Call& call_;
  const StoreOptions& options_;
  Reader* reader_;
  std::unique_ptr<Reader> spooled_;
  std::uint64_t size_ = 0;
  bool attached_ = false;

  std::uint64_t offset_ = 0;
  std::optional<Digester> digester_;
  std::optional<Sha1> digest_;
};

}  // namespace st5800::detail::client
