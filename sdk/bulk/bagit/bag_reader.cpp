#include "sdk/bulk/bagit/bag_reader.hpp"

#include "sdk/bulk/run/errors.hpp"

#include <fmt/ranges.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <ranges>

namespace st5800::bulk {
namespace {

/// As a schema counts it.
std::size_t length_of(const Value& value) {
  if (const auto* text = value.get_if<std::string>())
    return icu::UnicodeString::fromUTF8(*text).length();
  return value.type() == Type::binary ? value.as<Bytes>().size() : 0;
}

std::optional<Provenance> provenance_of(const BagFiles& bag) {
  std::optional<Provenance> provenance;
  if (bag.has(tag_files::provenance)) {
    bag.each_line(tag_files::provenance, [&](auto line) { provenance = parse_provenance(line); });
  }
  return provenance;
}

}  // namespace

BagReader::BagReader(const Folder& folder, const Context& context)
    : files_{folder, context}, provenance_{provenance_of(files_)}, manifests_{files_} {}

std::optional<Error> BagReader::incompleteness() const {
  if (!provenance_ || provenance_->whole) return std::nullopt;
  return make_error(
      ErrorCode::integrity,
      "the export of {} was incomplete, so the bag may lack objects; see its {} and {}, "
      "and export again if the cell is still there",
      files_.path().string(), tag_files::provenance, tag_files::failures);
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
  files_.each_line(tag_files::records,
                   [&](auto line) { hive.add(parse_record(line).record.system.id); });
  files_.each_line(tag_files::failures, [&](auto line) { hive.add(parse_failure(line)); });
  return hive;
}

void BagReader::annotate(Tree& payload) {
  manifests_.annotate(payload);
  if (provenance_) add_records(payload);
  manifests_.check_oxum(payload);
}

void BagReader::add_records(Tree& payload) const {
  files_.each_line(tag_files::records, [&](std::string_view line) {
    const std::string name = parse_record(line).file;
    if (name.empty()) refuse("it names no file");
    const auto found = payload.find(name);
    Tree::Listed file = payload.get(found.size() == 1 ? found.front() : name)
                            .value_or(Tree::Listed{.path = name, .exists = false});
    if (!file.record.empty()) refuse("data/{} has two records", name);
    file.record = line;
    payload.put(file);
  });
}

void BagReader::admit(Run& run) const {
  const auto& [notices, breaches, wrong_size] = findings();
  for (const auto& [name, words] : notices) run.notice(words);
  if (!provenance_ && !breaches.empty()) {
    const auto messages = std::views::transform(breaches, &Error::what);
    throw with_remedy(Remedy::plain, make_error(ErrorCode::integrity, "the bag is not valid: {}",
                                                fmt::join(messages, "; ")));
  }
  for (const Error& breach : breaches) run.fail(breach);
  if (wrong_size) run.fail(*wrong_size);
}

void BagReader::each_withdrawal(const std::function<void(const BagRecord&)>& visit) const {
  if (!provenance_ || !files_.has(tag_files::withdrawals)) return;
  files_.each_line(tag_files::withdrawals,
                   [&](std::string_view line) { visit(parse_record(line)); });
}

std::vector<Field> BagReader::schema() const {
  std::vector<Field> fields;
  files_.each_line(tag_files::schema,
                   [&](std::string_view line) { fields.push_back(parse_field(line)); });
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
  files_.each_line(tag_files::records, [&](std::string_view line) { note(parse_record(line)); });
  each_withdrawal(note);
  const auto fields = std::views::values(used);
  return {fields.begin(), fields.end()};
}

std::optional<Error> BagReader::fault_of(const Tree::Listed& listed) {
  if (!listed.exists) return Error{ErrorCode::integrity, "the bag lists it, but has no such file"};
  if (!listed.sums.empty()) return std::nullopt;
  return Error{ErrorCode::integrity, "it is in the bag, but in no manifest"};
}

Sums BagReader::check(const Tree::Listed& listed, const File& file, Algorithms also,
                      const Context& context, const TakeBytes& take) {
  const Sums expected = unpack(listed.sums);
  for (const auto& [algorithm, hex] : expected) also.insert(algorithm);
  Sums sums = sums_of(file, also, context, take);
  for (const auto& [algorithm, hex] : expected) {
    if (sums.at(algorithm) == hex) continue;
    throw make_error(ErrorCode::integrity, "the bag's file has the {} {}, and its manifest says {}",
                     algorithm, sums.at(algorithm), hex);
  }
  return sums;
}

Sums BagReader::check_object(const Tree::Listed& listed, const File& file,
                             const SystemRecord& record, const Context& context,
                             const TakeBytes& take) {
  Sums sums = check(listed, file, {"sha1", "sha256"}, context, take);
  if (const std::string sha1 = to_string(record.sha1); sums.at("sha1") != sha1) {
    throw make_error(ErrorCode::integrity,
                     "the bag's file has the SHA-1 {}, and its record says {}", sums.at("sha1"),
                     sha1);
  }
  return sums;
}

}  // namespace st5800::bulk
