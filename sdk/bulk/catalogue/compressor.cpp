#include "sdk/bulk/catalogue/compressor.hpp"

#include "sdk/bulk/run/errors.hpp"

#include <zdict.h>
#include <zstd.h>

#include <algorithm>

namespace st5800::bulk {
namespace {

/// Much of a record is hex, where short matches come by chance and cost more than they save. A
/// higher level gains nothing.
constexpr int shortest_match = 6;
constexpr std::size_t smallest_dictionary = 2 << 10;
constexpr std::size_t largest_dictionary = 64 << 10;
/// Far above any record, so that a damaged size cannot take all the memory.
constexpr std::uint64_t largest_text = 256 << 20;

std::size_t zstd_checked(std::size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  throw make_error(ErrorCode::io, "zstd failed: {}", ZSTD_getErrorName(result));
}

}  // namespace

Bytes train_dictionary(const std::vector<std::string>& samples) {
  std::string joined;
  std::vector<std::size_t> sizes;
  for (const std::string& sample : samples) {
    joined += sample;
    sizes.push_back(sample.size());
  }
  Bytes dictionary(std::clamp(joined.size() / 30, smallest_dictionary, largest_dictionary));
  const std::size_t size =
      ZDICT_trainFromBuffer(dictionary.data(), dictionary.size(), joined.data(), sizes.data(),
                            static_cast<unsigned>(sizes.size()));
  dictionary.resize(ZDICT_isError(size) != 0 ? 0 : size);
  return dictionary;
}

struct Compressor::Contexts {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> in{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> out{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

Compressor::Compressor(std::span<const std::uint8_t> dictionary)
    : contexts_{std::make_unique<Contexts>()} {
  const auto& [in, out] = *contexts_;
  if (!in || !out) throw std::bad_alloc{};
  zstd_checked(ZSTD_CCtx_setParameter(in.get(), ZSTD_c_minMatch, shortest_match));
  zstd_checked(ZSTD_CCtx_setParameter(in.get(), ZSTD_c_dictIDFlag, 0));  // An entry names its own.
  zstd_checked(ZSTD_CCtx_loadDictionary(in.get(), dictionary.data(), dictionary.size()));
  zstd_checked(ZSTD_DCtx_loadDictionary(out.get(), dictionary.data(), dictionary.size()));
}

Compressor::~Compressor() = default;

Bytes Compressor::compress(std::string_view text) const {
  Bytes data(ZSTD_compressBound(text.size()));
  data.resize(zstd_checked(
      ZSTD_compress2(contexts_->in.get(), data.data(), data.size(), text.data(), text.size())));
  return data;
}

std::optional<std::string> Compressor::expand(std::span<const std::uint8_t> data) const {
  const std::uint64_t size = ZSTD_getFrameContentSize(data.data(), data.size());
  if (size > largest_text) return std::nullopt;
  std::string text(size, '\0');
  const std::size_t result =
      ZSTD_decompressDCtx(contexts_->out.get(), text.data(), text.size(), data.data(), data.size());
  return result == size ? std::optional{std::move(text)} : std::nullopt;
}

}  // namespace st5800::bulk
