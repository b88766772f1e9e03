#include "sdk/bulk/bagit/bag_writer.hpp"

#include "sdk/bulk/bagit/staged.hpp"
#include "sdk/bulk/bagit/syntax.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace st5800::bulk {
namespace {

constexpr std::size_t buffer_size = std::size_t{64} << 10;

std::string draft_of(std::string_view name) { return fmt::format("{}/{}", staged::drafts, name); }

std::string completeness(const Provenance& provenance) {
  if (!provenance.whole) return "no";
  return provenance.coverage.complete_until() ? provenance.coverage.caveat() : "yes";
}

}  // namespace

const Algorithms& bag_algorithms() {
  // Never destroyed, since work may go on during the exit.
  static const Algorithms& algorithms = *new Algorithms{"sha256", "sha512"};
  return algorithms;
}

bool BagWriter::writes(std::string_view label) {
  return label == "bag-software-agent" || label == "bagging-date" || label == "payload-oxum" ||
         label.starts_with("st5800-");
}

BagWriter::BagWriter(const Folder& bag, Additions additions, Context context)
    : bag_{bag}, additions_{std::move(additions)}, context_{std::move(context)} {
  for (const std::string& algorithm : bag_algorithms()) append(payload_manifest(algorithm), "");
  append(tag_files::records, "");
  append(tag_files::withdrawals, "");
  append(tag_files::failures, "");
}

void BagWriter::add(const BagRecord& entry, const Sums& sums) {
  for (const std::string& algorithm : bag_algorithms()) {
    if (!sums.contains(algorithm)) {
      throw make_error(ErrorCode::integrity,
                       "data/{} cannot be read or fetched, and {} lacks its digest; put one of "
                       "them back, or give a new directory",
                       entry.file, payload_manifest(algorithm));
    }
    append(payload_manifest(algorithm),
           fmt::format("{}  data/{}\n", sums.at(algorithm), path_for_manifest(entry.file)));
  }
  append(tag_files::records, to_json(entry));
  ++files_;
  bytes_ += entry.record.system.size;
}

void BagWriter::add_withdrawal(const BagRecord& entry) {
  append(tag_files::withdrawals, to_json(entry));
}

void BagWriter::add_failure(std::string_view id, std::string_view message) {
  append(tag_files::failures, failure_json(id, message));
}

bool BagWriter::finish(const Provenance& provenance, const Schema& schema, bool only_if_changed) {
  append(tag_files::declaration, "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n");
  const std::optional<Timestamp>& integrity_time = provenance.coverage.integrity_time;
  append(
      tag_files::info,
      fmt::format("Bag-Software-Agent: st5800\nBagging-Date: {}\nPayload-Oxum: {}.{}\n"
                  "St5800-Integrity-Time: {}\nSt5800-Complete: {}\n",
                  to_string(Date{std::chrono::floor<std::chrono::days>(now())}), bytes_, files_,
                  integrity_time ? to_string(*integrity_time) : "none", completeness(provenance)));
  append(tag_files::info, additions_.info);
  append(tag_files::provenance, to_json(provenance));
  append(tag_files::schema, "");
  for (const Field& field : schema.fields()) append(tag_files::schema, to_json(field));

  std::map<std::string, Sums> tags;
  for (auto& [name, tag] : tags_) tags[name] = tag.digests.finish();
  if (only_if_changed && is_in_bag(tags)) return false;
  for (const std::string& name : additions_.tag_files) {
    if (!tags.contains(name)) tags[name] = sums_of(bag_.open(name), bag_algorithms(), context_);
  }
  for (const std::string& algorithm : bag_algorithms()) {
    const std::string name = "tag" + payload_manifest(algorithm);
    for (const auto& [tag, sums] : tags) {
      append(name, fmt::format("{}  {}\n", sums.at(algorithm), path_for_manifest(tag)));
    }
  }

  for (const auto& [name, tag] : tags_) {
    File file = bag_.extend(draft_of(name));
    file.write(tag.unwritten);
    detail::keep_access(file, bag_.path() / name);
    file.finish();
  }
  for (const char* directory : {"st5800", ""}) bag_.make_directory(draft_of(directory)).sync();
  return true;
}

void BagWriter::append(std::string_view name, std::string_view text) {
  const auto [found, is_new] = tags_.try_emplace(std::string{name});
  if (is_new) bag_.create(draft_of(name)).close();
  TagFile& tag = found->second;
  tag.digests.add(text);
  tag.unwritten += text;
  if (tag.unwritten.size() < buffer_size) return;
  File file = bag_.extend(draft_of(name));
  file.write(std::exchange(tag.unwritten, {}));
  file.close();
}

bool BagWriter::is_in_bag(const std::map<std::string, Sums>& tags) const {
  for (const std::string& algorithm : bag_algorithms()) {
    if (!bag_.has("tag" + payload_manifest(algorithm))) return false;
  }
  return bag_.has("data") && std::ranges::all_of(tags, [&](const auto& tag) {
           const auto& [name, sums] = tag;
           if (!bag_.has(name)) return false;
           return name == tag_files::info || name == tag_files::provenance ||
                  sums_of(bag_.open(name), bag_algorithms(), context_) == sums;
         });
}

}  // namespace st5800::bulk
