#include "sdk/model/schema_miss.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/wire/documents.hpp"
#include "sdk/wire/page_reader.hpp"
#include "sdk/wire/reply.hpp"
#include "sdk/wire/values.hpp"
#include "tests/fuzz/target.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace st5800::fuzz {

using namespace detail;
namespace {

/// Nothing if `read` refuses. The client retries or reports only these two kinds of refusal.
template <typename Read>
auto decoded(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const wire::Malformed&) {
    return std::nullopt;
  } catch (const SchemaMiss&) {
    return std::nullopt;
  }
}

/// Whether `read` takes `bytes`. If so, what is written from the result must read back the same.
template <typename Read, typename Write>
bool round_trip(std::string_view bytes, Read read, Write write) {
  const auto first = decoded([&] { return read(bytes); });
  if (!first) return false;
  const std::string written = write(*first);
  require(write(read(written)) == written, "a document reads back as it was written");
  return true;
}

/// The page written again, or its fault, when it arrives `step` bytes at a time.
std::string page_in_steps(std::string_view bytes, const std::vector<std::string>& select,
                          std::size_t step) {
  wire::Page page;
  wire::PageReader reader{select, page};
  for (std::size_t at = 0; at < bytes.size(); at += step) reader.add(bytes.substr(at, step));
  try {
    reader.finish();
  } catch (const wire::Malformed& error) {
    return error.what();
  }
  return wire::write_binary_page(page, select);
}

bool page(std::string_view bytes, const std::vector<std::string>& select) {
  require(page_in_steps(bytes, select, 7) == page_in_steps(bytes, select, bytes.size()),
          "a page is the same however it is divided");
  return round_trip(
      bytes, [&](std::string_view text) { return wire::read_binary_page(text, select); },
      [&](const wire::Page& read) {
        require(read.values.size() == read.ids.size() * select.size(), "every row is whole");
        return wire::write_binary_page(read, select);
      });
}

/// All that the client learns from a reply whose body arrives `step` bytes at a time.
std::string receive(std::string_view bytes, std::size_t step) {
  wire::Reply reply;
  const auto take_lines = [&](std::string_view& text) {
    for (bool ended = false; !ended && !text.empty() && !reply.hopeless();) {
      const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
      text.remove_prefix(line.size());
      reply.take_line(line);
      ended = line == "\r\n" || line == "\n";
    }
  };
  take_lines(bytes);
  std::string_view trailer = bytes.substr(std::min(bytes.find("trailer-"), bytes.size()));
  bytes.remove_suffix(trailer.size());

  std::string learnt;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    learnt += reply.take_body(bytes.substr(at, step));
  }
  take_lines(trailer);
  if (const auto complaint = reply.complaint()) {
    const wire::Diagnosis diagnosis = wire::diagnose(*complaint);
    require(decode_utf8(diagnosis.message).has_value(), "a diagnosis is UTF-8");
    learnt += diagnosis.message;
  }
  return learnt + (reply.framed() ? "framed" : "cut") + std::string{reply.descriptor()};
}

}  // namespace

bool reply(std::string_view bytes) {
  const auto whole = decoded([&] { return receive(bytes, bytes.size()); });
  require(whole == decoded([&] { return receive(bytes, 7); }),
          "a reply means the same however its body is cut up");
  return whole.has_value();
}

bool document(std::string_view bytes) {
  static const ObjectId id =
      ObjectId::parse("02000000009c7cf8a203e011f2b598cafecafecafe000000000200000000");
  return std::max({
      round_trip(bytes, wire::read_receipt, wire::write_receipt),
      round_trip(bytes, wire::read_schema, wire::write_schema),
      round_trip(
          bytes, [](auto text) { return wire::read_statement(text, wire::decode_value); },
          wire::write_statement),
      round_trip(bytes, wire::read_descriptor, wire::write_descriptor),
      round_trip(bytes, wire::decode_value, wire::encode_value),
      round_trip(bytes, wire::decode_base64, wire::encode_base64),
      page(bytes, {}),
      page(bytes, {"t.s"}),
      page(bytes, {"t.s", "t.c"}),
      page(bytes, {"t.d"}),
      decoded([&] { return wire::read_system_record(bytes, id); }).has_value(),
      decoded([&] { return wire::read_record(bytes, id, recorded_schema()); }).has_value(),
  });
}

}  // namespace st5800::fuzz
