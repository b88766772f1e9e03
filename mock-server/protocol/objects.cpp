#include "mock-server/protocol/endpoints.hpp"
#include "mock-server/protocol/failure.hpp"
#include "mock-server/protocol/metadata.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"

namespace st5800::mock::endpoints {
namespace {

/// Applies the upload faults that lie in `piece`, which starts at `position` of the request's data.
/// Each piece takes the faults at its own end, so that a cut can follow the very last byte.
std::string_view damage(Call& call, std::uint64_t position, std::string_view piece,
                        std::string& copy) {
  const auto within = [&](const Fault& fault) {
    if (fault.offset < position) return false;
    const std::uint64_t at = fault.offset - position;
    if (fault.effect == Effect::flip_upload) return at < piece.size();
    return piece.empty() ? at == 0 : at > 0 && at <= piece.size();
  };
  for (const Fault& fault : call.fire(Stage::upload, within)) {
    if (fault.effect == Effect::reset_upload) call.reset();
    if (fault.effect == Effect::close_upload) {
      call.record("closed");
      call.depart();
      call.connection.socket().close();
    }
    piece = copy = std::string{piece};
    copy[fault.offset - position] ^= 1;
  }
  return piece;
}

NewRecord new_record(Call& call, Metadata fields) {
  std::string document = wire::write_metadata(fields);
  return {std::move(fields), std::move(document), call.fire(Stage::index).empty()};
}

Answer receipt_for(Call& call, const StoreResult& stored) {
  call.request.note.object = call.entry.subject = to_string(stored.system.id);
  return {.content_type = "text/xml",
          .content = Content{wire::write_receipt({stored.system, stored.data, stored.indexed})}};
}

/// With no `metadata_length` the body is bare data.
Answer store_body(Call& call, std::optional<std::uint64_t> metadata_length) {
  Archive& archive = *call.cell.archive;
  const std::unique_ptr<Upload> upload = archive.begin_upload();
  std::optional<Metadata> metadata;
  std::string document;
  std::string copy;
  bool in_data = false;
  const auto begin_data = [&] {
    in_data = true;
    if (metadata_length) {
      metadata = document.empty() ? Metadata{} : accept_metadata(document, call.hive.schema());
    }
    damage(call, 0, {}, copy);
  };

  if (metadata_length.value_or(0) == 0) begin_data();
  call.read_body([&](std::string_view piece) {
    if (!in_data) {
      const std::string_view part = piece.substr(0, *metadata_length - document.size());
      Call::append(document, part);
      piece.remove_prefix(part.size());
      if (document.size() == *metadata_length) begin_data();
    }
    if (piece.empty()) return;
    archive.require_room(upload->size() + piece.size());
    upload->add(damage(call, upload->size(), piece, copy));
  });
  if (!in_data) throw Failure{400, "{}: failed to read from stream", java::emd};
  if (!metadata) return receipt_for(call, upload->commit(std::nullopt));
  return receipt_for(call, upload->commit(new_record(call, *std::move(metadata))));
}

/// An answer with no content yet, limited to the request's range.
Answer ranged(const Call& call) {
  Answer answer{.content_type = octet_stream};
  const std::string header = call.request.header("Range").value_or("-");
  std::string_view range = header;
  if (range.starts_with("bytes=")) range.remove_prefix(6);
  const std::size_t dash = range.find('-');
  if (dash == std::string_view::npos) throw Failure{400, "{}: bad range", java::illegal_argument};

  const auto number = [](std::string_view which, std::string_view text) {
    if (const auto parsed = detail::parse_number<std::int64_t>(text)) return *parsed;
    throw Failure{400, "{}: Range {}-byte \"{}\" non-numeric", java::illegal_argument, which, text};
  };
  if (dash > 0) answer.first = number("first", range.substr(0, dash));
  if (dash + 1 < range.size()) {
    const std::int64_t last = number("last", range.substr(dash + 1));
    answer.end = last < 0 ? 0 : static_cast<std::uint64_t>(last) + 1;
  }
  return answer;
}

void require_record(const ObjectId& id) {
  if (!id.is_record()) throw Failure{400, "{}: Cannot give a data oid to openMetadata", java::emd};
}

}  // namespace

Answer get_configuration(Call& call) {
  call.require_metadata_type();
  return {.content_type = "text/plain", .content = Content{wire::write_schema(call.hive.schema())}};
}

Answer get_date(Call& call) {
  std::string bytes;
  wire::append_i64(bytes, call.cell.archive->now().time_since_epoch().count());
  return {.content = Content{bytes}};
}

Answer store(Call& call) {
  call.require_current();
  return store_body(call, std::nullopt);
}

Answer store_both(Call& call) {
  call.require_current();
  call.require_metadata_type();
  const std::string text = call.required_parameter("metadata-length");
  const auto length = detail::parse_number<std::int64_t>(text);
  if (!length) throw Failure{400, "{}: For input string: \"{}\"", java::number_format, text};
  return store_body(call, *length < 0 ? std::nullopt : std::optional<std::uint64_t>{*length});
}

Answer store_metadata(Call& call) {
  const ObjectId id = call.id();
  call.require_metadata_type();
  std::string document;
  std::string copy;
  damage(call, 0, {}, copy);
  call.read_body([&](std::string_view piece) {
    Call::append(document, damage(call, document.size(), piece, copy));
  });
  const NewRecord record = new_record(call, accept_metadata(document, call.hive.schema()));
  return receipt_for(call, call.cell.archive->link(id, record));
}

// For a reversed range, a cell does not even look the object up.
Answer retrieve(Call& call) {
  const ObjectId id = call.id();
  Answer answer = ranged(call);
  if (answer.first < answer.end)
    answer.content = call.cell.archive->open(id, {answer.first, answer.end});
  return answer;
}

Answer retrieve_metadata(Call& call) {
  const ObjectId id = call.id();
  Answer answer = ranged(call);
  require_record(id);
  if (answer.first >= answer.end) return answer;
  const auto [system, document] = call.cell.archive->record(id);
  answer.content = Content{document + wire::write_system_record(system)};
  return answer;
}

Answer remove(Call& call) {
  call.cell.archive->remove(call.id());
  return {};
}

Answer check_indexed(Call& call) {
  const ObjectId id = call.id();
  call.require_metadata_type();
  require_record(id);
  std::int32_t result = -1;
  if (!call.cell.archive->is_indexed(id)) result = call.fire(Stage::index).empty() ? 1 : 0;
  if (result == 1) call.cell.archive->index(id);
  std::string bytes;
  wire::append_i32(bytes, result);
  return {.content = Content{bytes}};
}

}  // namespace st5800::mock::endpoints
