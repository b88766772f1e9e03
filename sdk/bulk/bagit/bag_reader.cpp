#include "sdk/bulk/bagit/bag_reader.hpp"

#include "sdk/bulk/bagit/lines.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/ascii.hpp"
#include "sdk/support/bytes.hpp"

#include <unicode/unistr.h>

#include <algorithm>
#include <ranges>

namespace st5800::bulk {
namespace {

/// The ALGORITHM of a file called `PREFIX-ALGORITHM.txt`. Empty for any other name.
std::string algorithm_of(const std::string& name, std::string_view prefix) {
  constexpr std::string_view suffix = ".txt";
  if (!name.starts_with(prefix) || !name.ends_with(suffix)) return "";
  return name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
}

/// As a schema counts it.
std::size_t length_of(const Value& value) {
  if (const auto* text = value.get_if<std::string>())
    return icu::UnicodeString::fromUTF8(*text).length();
  return value.type() == Type::binary ? value.as<Bytes>().size() : 0;
}

/// The file that a manifest means, or the name that it would have if there is none.
std::string resolve(Tree& payload, std::string_view spelling) {
  if (spelling.starts_with("./") || spelling.starts_with(".\\")) spelling.remove_prefix(2);
  if (!spelling.starts_with("data/") && !spelling.starts_with("data\\")) {
    refuse("{} is not under data/", spelling);
  }
  spelling.remove_prefix(5);
  if (spelling.empty()) refuse("data/ is not a file");
  const std::string_view bare = spelling.substr(0, spelling.find_last_not_of(" \t") + 1);
  for (const std::string& reading :
       {path_from_manifest(spelling, true), path_from_manifest(spelling, false),
        std::string{spelling}, path_from_manifest(bare, true)}) {
    if (const auto found = payload.find(reading); found.size() == 1) return found.front();
  }
  return path_from_manifest(spelling, true);
}

}  // namespace

BagReader::BagReader(const Folder& folder, const Context& context)
    : folder_{folder}, context_{context} {
  const std::string bag = folder.path().string();
  if (!folder.has(tag_files::declaration)) {
    if (folder.has(tag_files::staging))
      refuse("{} is an unfinished bag; run its export again", bag);
    refuse("{} is not a bag: it has no bagit.txt", bag);
  }
  read_declaration();
  // First, since a newer format may differ in any other way.
  if (std::error_code ignored; exists(folder.path() / tag_files::provenance, ignored)) {
    each_line(tag_files::provenance,
              [&](std::string_view line) { provenance_ = parse_provenance(line); });
  }
  for (const std::string& name : folder.list("")) {
    const std::string payload = algorithm_of(name, "manifest-");
    const std::string tags = algorithm_of(name, "tagmanifest-");
    if (payload.empty() && tags.empty()) continue;
    if (detail::Hasher::size_of(payload + tags) == 0)
      refuse("{}/{} is for an unknown algorithm", bag, name);
    if (!payload.empty()) algorithms_.insert(payload);
    if (!tags.empty()) check_tag_files(name, tags);
  }
  if (algorithms_.empty()) refuse("the bag {} has no manifest", bag);
}

std::optional<Error> BagReader::incompleteness() const {
  if (!provenance_ || provenance_->whole) return std::nullopt;
  return make_error(
      ErrorCode::integrity,
      "the export of {} was incomplete, so the bag may lack objects; see its {} and {}, "
      "and export again if the cell is still there",
      folder_.path().string(), tag_files::provenance, tag_files::failures);
}

std::optional<std::string> BagReader::caveat() const {
  if (!provenance_ || !provenance_->whole || !provenance_->coverage.complete_until())
    return std::nullopt;
  return fmt::format("the bag's export was complete {}; it may lack what was stored later",
                     provenance_->coverage.caveat());
}

KnownHive BagReader::hive() const {
  if (!provenance_) return {};
  if (!provenance_->hive.cells.empty()) return provenance_->hive;
  KnownHive hive{.first_address = provenance_->cell};
  each_line(tag_files::records, [&](auto line) { hive.add(parse_record(line).record.system.id); });
  each_line(tag_files::failures, [&](auto line) { hive.add(parse_failure(line)); });
  return hive;
}

void BagReader::read_declaration() {
  std::string version;
  std::string encoding = encoding_;
  each_line(tag_files::declaration, [&](std::string_view line) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) refuse("expected LABEL: VALUE");
    const std::string label = normalised(detail::trim(line.substr(0, colon)), true);
    if (label == "bagit-version") version = detail::trim(line.substr(colon + 1));
    if (label == "tag-file-character-encoding") encoding = detail::trim(line.substr(colon + 1));
  });
  encoding_ = encoding;
  if (!version.starts_with("0.9") && version != "1.0") {
    refuse("{} gives the BagIt-Version '{}', and only 0.9x and 1.0 can be read",
           (folder_.path() / tag_files::declaration).string(), version);
  }
}

void BagReader::each_line(std::string_view name,
                          const std::function<void(std::string_view)>& take) const {
  for_each_line(folder_.open(name), encoding_, [&](std::string_view line) {
    throw_if_ended(context_);
    take(line);
  });
}

void BagReader::read_manifest(const std::string& name, const std::string& algorithm,
                              const TakeEntry& take) const {
  const std::size_t digits = 2 * detail::Hasher::size_of(algorithm);
  each_line(name, [&](std::string_view line) {
    line.remove_prefix(line.find_first_not_of(" \t"));
    if (line.starts_with('#')) return;
    const std::size_t gap = line.find_first_of(" \t");
    // sha256sum and its like put a star before the name of a binary file.
    const std::size_t path = line.find_first_not_of(" \t*", gap);
    const auto digest = detail::from_hex(line.substr(0, gap));
    if (gap != digits || !digest || path == std::string_view::npos) {
      refuse("expected {} hex digits, a space and a path", digits);
    }
    take(detail::to_hex(*digest), line.substr(path));
  });
}

void BagReader::check_tag_files(const std::string& manifest, const std::string& algorithm) const {
  read_manifest(manifest, algorithm, [&](const std::string& hex, std::string_view spelling) {
    const File file = folder_.open(path_from_manifest(detail::trim(spelling), true));
    if (sums_of(file, {algorithm}, context_).at(algorithm) == hex) return;
    throw make_error(ErrorCode::integrity,
                     "{} does not match {}; restore it, or if it was changed on purpose, update "
                     "the tag manifests",
                     file.path().string(), manifest);
  });
}

void BagReader::annotate(Tree& payload) const {
  const auto listed = [&](const std::string& path) {
    return payload.get(path).value_or(Tree::Listed{.path = path, .exists = false});
  };
  for (const std::string& algorithm : algorithms_) {
    const auto take = [&](const std::string& hex, std::string_view spelling) {
      Tree::Listed file = listed(resolve(payload, spelling));
      Sums sums = unpack(file.sums);
      if (sums.emplace(algorithm, hex).first->second != hex) {
        refuse("{} is listed twice, with different digests", spelling);
      }
      file.sums = pack(sums);
      payload.put(file);
    };
    read_manifest("manifest-" + algorithm + ".txt", algorithm, take);
  }
  if (!provenance_) return;
  each_line(tag_files::records, [&](std::string_view line) {
    const std::string name = parse_record(line).file;
    if (name.empty()) refuse("it names no file");
    const auto found = payload.find(name);
    Tree::Listed file = listed(found.size() == 1 ? found.front() : name);
    if (!file.record.empty()) refuse("data/{} has two records", name);
    file.record = line;
    payload.put(file);
  });
}

void BagReader::each_withdrawal(const std::function<void(const BagRecord&)>& visit) const {
  std::error_code ignored;
  if (!provenance_ || !exists(folder_.path() / tag_files::withdrawals, ignored)) return;
  each_line(tag_files::withdrawals, [&](std::string_view line) { visit(parse_record(line)); });
}

std::vector<Field> BagReader::schema() const {
  std::vector<Field> fields;
  each_line(tag_files::schema, [&](std::string_view line) { fields.push_back(parse_field(line)); });
  return fields;
}

std::vector<Field> BagReader::fields_in_use() const {
  std::map<std::string, Field> used;
  std::map<std::string, Type> types;
  for (const Field& field : schema()) types[field.name] = field.type;
  const auto note = [&](const BagRecord& entry) {
    for (const auto& [name, value] : entry.record.fields) {
      const Type type = types.try_emplace(name, value.type()).first->second;
      Field& field = used.try_emplace(name, Field{name, type}).first->second;
      field.length = std::max(field.length, length_of(value));
    }
  };
  each_line(tag_files::records, [&](std::string_view line) { note(parse_record(line)); });
  each_withdrawal(note);
  const auto fields = std::views::values(used);
  return {fields.begin(), fields.end()};
}

void BagReader::check_listed(const Tree::Listed& listed) {
  if (!listed.exists) throw Error{ErrorCode::integrity, "the bag lists it, but has no such file"};
  if (listed.sums.empty())
    throw Error{ErrorCode::integrity, "it is in the bag, but in no manifest"};
}

Sums BagReader::check(const Tree::Listed& listed, const File& file, Algorithms also) const {
  also.insert(algorithms_.begin(), algorithms_.end());
  Sums sums = sums_of(file, also, context_);
  for (const auto& [algorithm, hex] : unpack(listed.sums)) {
    if (sums.at(algorithm) == hex) continue;
    throw make_error(ErrorCode::integrity, "the bag's file has the {} {}, and its manifest says {}",
                     algorithm, sums.at(algorithm), hex);
  }
  return sums;
}

}  // namespace st5800::bulk
