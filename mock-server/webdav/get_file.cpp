#include "mock-server/protocol/reply.hpp"
#include "mock-server/webdav/attributes.hpp"
#include "mock-server/webdav/exchange.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>

namespace st5800::mock {
namespace {

/// A number that is too large is as good as the largest.
std::optional<std::uint64_t> position_in(std::string_view text) {
  if (text.empty() || !std::ranges::all_of(text, detail::is_digit)) return std::nullopt;
  return detail::parse_number<std::int64_t>(text).value_or(
      std::numeric_limits<std::int64_t>::max());
}

/// Nothing for the whole file, which HTTP also allows for a range that is malformed or one of many.
std::optional<ByteRange> wanted_part(const Request& request, const Record& file) {
  const std::string header = detail::lower_case(request.header("Range").value_or(""));
  if (request.header("If-Range").value_or(etag(file)) != etag(file)) return std::nullopt;
  std::string_view range = header;
  if (range.starts_with("bytes=")) range.remove_prefix(6);
  const std::size_t dash = range.find('-');
  if (dash == std::string_view::npos) return std::nullopt;

  const std::uint64_t size = file.system.size;
  const auto first = position_in(range.substr(0, dash));
  const auto last = position_in(range.substr(dash + 1));
  ByteRange part{0, size};
  if (first && (last ? *last >= *first : dash + 1 == range.size())) {
    part = {*first, std::min(size, last.value_or(size) + 1)};
  } else if (dash == 0 && last) {
    part.first = size - std::min(size, *last);
  }
  if (part.first == 0 && part.end == size) return std::nullopt;
  if (part.first < size) return part;
  throw Refusal{"416 Range Not Satisfiable", fmt::format("the file has {} bytes", size),
                fmt::format("Content-Range: bytes */{}\r\n", size)};
}

/// A stored file is not the mock's own page. In a sandbox it runs no script, sends no form, and has
/// an origin of its own. Types that cannot do those things are spared, since the sandbox would also
/// stop a browser's viewer for them.
std::string_view policy_for(const std::string& type) {
  const std::string essence = detail::lower_case(type.substr(0, type.find(';')));
  const bool is_media = essence.starts_with("image/") || essence.starts_with("audio/") ||
                        essence.starts_with("video/");
  if (essence == "application/pdf" || (is_media && essence.find("xml") == std::string::npos)) {
    return "Content-Security-Policy: frame-ancestors 'none'\r\n";
  }
  return "Content-Security-Policy: sandbox; default-src 'none'; style-src 'unsafe-inline'; "
         "img-src data:; frame-ancestors 'none'\r\n";
}

}  // namespace

bool check_conditions(const Request& request, const Record& file) {
  const auto names_file = [&](const std::string& header) -> std::optional<bool> {
    const auto tags = request.header(header);
    if (!tags) return std::nullopt;
    return *tags == "*" || tags->find(etag(file)) != std::string::npos;
  };
  const bool is_held = names_file("If-None-Match").value_or(false);
  const bool reads = request.method() == "GET" || request.method() == "HEAD";
  if (names_file("If-Match").value_or(true) && (!is_held || reads)) return !is_held;
  throw Refusal{"412 Precondition Failed", "the file's ETag is " + etag(file)};
}

void get_file(Exchange& exchange, const Resource& file) {
  const Record& record = file.record.value();
  const std::uint64_t size = record.system.size;
  std::string headers = fmt::format("ETag: {}\r\n", etag(record));
  if (!check_conditions(exchange.request, record)) {
    return exchange.answer("304 Not Modified", headers, size);
  }
  const std::optional<ByteRange> part = wanted_part(exchange.request, record);
  const ByteRange sent = part.value_or(ByteRange{0, size});
  const Content content =
      exchange.hive.member(record.system.id.cell()).archive->open(record.system.id, sent);

  const std::string type = content_type(file);
  headers += fmt::format("Content-Type: {}\r\nLast-Modified: {}\r\nAccept-Ranges: bytes\r\n{}",
                         type, http_date(last_modified(file)), policy_for(type));
  if (part)
    headers += fmt::format("Content-Range: bytes {}-{}/{}\r\n", sent.first, sent.end - 1, size);
  exchange.answer(part ? "206 Partial Content" : "200 OK", headers, sent.end - sent.first,
                  [&](const Exchange::Write& write) {
                    constexpr std::uint64_t piece = std::uint64_t{128} << 10;
                    for (std::uint64_t at = sent.first; at < sent.end; at += piece) {
                      write(content.read(at, std::min(piece, sent.end - at)));
                    }
                  });
}

}  // namespace st5800::mock
