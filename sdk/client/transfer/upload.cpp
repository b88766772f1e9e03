#include "sdk/client/transfer/upload.hpp"

#include "sdk/support/digest.hpp"

#include <algorithm>

namespace st5800::detail::client {
namespace {

// libcurl writes a body together with the head if it is under 64 KiB.
constexpr std::size_t small_bytes = std::size_t{60} << 10;
// Socket buffers blur how much of an upload arrived, so only steps larger than those are progress.
constexpr std::uint64_t progress_step = std::uint64_t{16} << 20;

Failure changed() {
  return Failure::final(ErrorCode::io, "it changed while it was being read, so it was not stored");
}

}  // namespace

Upload::Upload(Call& call, Reader& source, const StoreOptions& options)
    : call_{call}, options_{options}, reader_{&source} {
  std::optional<std::uint64_t> size = source.start();
  if (!size) {
    spooled_ = spool(source, call.session().options.spool_directory, call.context());
    if (!source.unchanged()) throw changed();
    reader_ = spooled_.get();
    size = reader_->start();
  }
  size_ = size.value();
}

const Sha1& Upload::digest() {
  if (!digest_) read_through([](std::string_view /*data*/) {});
  return digest_.value();
}

std::string Upload::sha256() {
  Sha256Hasher hasher;
  read_through([&](std::string_view data) { hasher.add(data); });
  return hasher.finish_hex();
}

void Upload::read_through(const std::function<void(std::string_view)>& take) {
  std::string buffer(std::min<std::uint64_t>(size_, 256 << 10), '\0');
  for (rewind(); offset_ < size_;) {
    check(call_.context());
    take({buffer.data(), read(buffer)});
  }
}

void Upload::attach_if_small(wire::Request& request) {
  if (size_ > small_bytes) return;
  std::string& body = request.body.value();
  body.resize(body.size() + size_);
  rewind();
  while (offset_ < size_) read(std::span{body}.last(size_ - offset_));
  attached_ = true;
  report_progress();
}

void Upload::stream_in(Exchange& exchange) {
  if (attached_) return;
  rewind();
  exchange.upload_size = size_;
  exchange.upload = [this](std::span<char> buffer) {
    const std::size_t count = read(buffer);
    report_progress();
    call_.reached(offset_ / progress_step);
    return count;
  };
}

void Upload::rewind() {
  offset_ = 0;
  digester_.emplace(size_);
  if (size_ == 0) finish();
}

std::size_t Upload::read(std::span<char> buffer) {
  buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), size_ - offset_));
  const std::size_t count = reader_->read(offset_, buffer);
  if (count == 0) {
    if (!reader_->unchanged()) throw changed();
    throw Failure::final(ErrorCode::io,
                         fmt::format("it ended after {} of its {} bytes", offset_, size_));
  }
  digester_->add({buffer.data(), count});
  offset_ += count;
  if (offset_ == size_) finish();
  return count;
}

void Upload::finish() {
  const Sha1 digest = digester_->finish();
  if (!reader_->unchanged() || digest != digest_.value_or(digest)) throw changed();
  if (digest != options_.sha1.value_or(digest)) {
    throw Failure::final(ErrorCode::integrity,
                         fmt::format("its SHA-1 is {}, and {} was expected", to_string(digest),
                                     to_string(*options_.sha1)));
  }
  digest_ = digest;
}

void Upload::report_progress() const {
  if (options_.progress) options_.progress(offset_, size_);
  check(call_.context());
}

}  // namespace st5800::detail::client
