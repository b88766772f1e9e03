#include "mock-server/adopt/family_data.hpp"

namespace st5800::mock {
namespace {

Bytes finish_sha256(detail::Sha256Hasher& hasher) {
  const auto digest = hasher.finish();
  return {digest.begin(), digest.end()};
}

/// Nothing if it is lost, or has just been deleted.
std::optional<Bytes> sha256_in(Archive& archive, const ObjectId& id) try {
  constexpr std::uint64_t piece = 64 << 10;
  const Content content = archive.open(id, {});
  detail::Sha256Hasher hasher;
  for (std::uint64_t offset = 0; offset < content.size(); offset += piece) {
    hasher.add(content.read(offset, std::min(piece, content.size() - offset)));
  }
  return finish_sha256(hasher);
} catch (const Error& error) {
  if (error.code() == ErrorCode::integrity || error.code() == ErrorCode::not_found)
    return std::nullopt;
  throw;
}

}  // namespace

FamilyData::Kept FamilyData::adopt(const NewRecord& record) {
  const SystemRecord& system = record.adopted.value();
  Archive& archive = hive_.archive_of(system.id);
  const auto read_into = [&](Upload* upload) {
    detail::Sha256Hasher hasher;
    old_.read(system, [&](std::string_view bytes) {
      hasher.add(bytes);
      if (upload != nullptr) upload->add(bytes);
    });
    return finish_sha256(hasher);
  };
  if (!unread_.empty() || !holders_.empty()) {
    const Bytes sha256 = read_into(nullptr);
    if (const auto holder = holder_of(sha256)) {
      archive.link(*holder, record);
      return {sha256, true};
    }
  }
  const std::unique_ptr<Upload> upload = archive.begin_upload();
  const Bytes sha256 = read_into(upload.get());
  upload->commit(record);
  holders_.emplace(sha256, system.id);
  return {sha256, false};
}

std::optional<ObjectId> FamilyData::holder_of(const Bytes& sha256) {
  for (; !holders_.contains(sha256) && !unread_.empty(); unread_.pop_back()) {
    const ObjectId& id = unread_.back();
    if (const auto kept = sha256_in(hive_.archive_of(id), id)) holders_.emplace(*kept, id);
  }
  const auto found = holders_.find(sha256);
  return found != holders_.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace st5800::mock
