#include "sdk/bulk/verify/reading.hpp"

#include "sdk/bulk/hive/record_json.hpp"

#include <fmt/ranges.h>

namespace st5800::bulk {
namespace {

/// The names of what is no longer as it was. Fields that could not be read then prove nothing.
std::set<std::string> changes_from(const AnyRecord& before, const AnyRecord& after) {
  std::set<std::string> names;
  if (is_placeholder(before)) return names;
  if (before.system.created != after.system.created) names.emplace(fields::object_ctime);
  if (after.unreadable) {
    const bool is_same =
        before.unreadable && before.unreadable->document == after.unreadable->document;
    if (!is_same) names.emplace("its bytes, which cannot be read");
    return names;
  }
  if (before.unreadable) return names;
  for (const auto& [one, other] : {std::pair{&before, &after}, {&after, &before}}) {
    for (const auto& [name, value] : one->fields) {
      // As text, since NaN is not equal to itself, and 1 is to 1.0.
      const Value* const there = other->find(name);
      if (there == nullptr || there->type() != value.type() ||
          to_string(*there) != to_string(value)) {
        names.insert(name);
      }
    }
  }
  return names;
}

}  // namespace

std::string variant_of(const AnyRecord& record) { return fingerprint(line(write_record(record))); }

ObjectReader::ObjectReader(const Client& archive, const FileFields& fields, Algorithms more,
                           Context context)
    : archive_{archive},
      fields_{fields},
      algorithms_{std::move(more)},
      context_{std::move(context)} {
  algorithms_.insert({"sha1", "sha256"});
}

void ObjectReader::describe(Reading& check, const AnyRecord& record) const {
  const AnyRecord& first = check.baseline ? *check.baseline : record;
  check.path = fields_.path(record.fields);
  check.created = record.system.created;
  check.size = first.system.size;
  Sums expected{{"sha1", to_string(first.system.sha1)}};
  for (const std::string& digest : {fields_.sha256(record.fields), fields_.sha256(first.fields),
                                    check.known ? check.known->sha256 : ""}) {
    if (!digest.empty()) expected["sha256"] = digest;
  }
  check.expected = pack(expected);
  // A store id alone is not enough: a resumed store may have used it again for an edited file.
  if (const Value* store_id = record.find(fields::store_id)) {
    check.twin_key = fingerprint(to_string(*store_id) + essence_of(record));
  }
}

void ObjectReader::read(Reading& check, const Progress& progress) const {
  const ObjectId id = ObjectId::parse(check.id);
  if (!check.is_earlier) check.checked = now();
  AnyRecord& record = check.record.emplace(read_record(archive_, id, context_));
  std::set<std::string> names;
  if (check.baseline) names = changes_from(*check.baseline, record);
  // A record has no digest, so only a second reading tells that it was not damaged on the way.
  if (check.baseline && (!names.empty() || record.system != check.baseline->system)) {
    record = read_record(archive_, id, context_);
    names = changes_from(*check.baseline, record);
  }
  describe(check, record);
  if (!check.is_earlier) {
    read_data(check, progress);
    compare_digests(check);
  }
  if (!names.empty()) {
    check.variant = variant_of(record);
    if (check.variant != check.known.value().accepted_variant) {
      check.verdict = Verdict::differs;
      throw Error{
          ErrorCode::integrity,
          fmt::format("its record differs from the catalogue's in {}", fmt::join(names, ", ")),
          {.remedies = {Remedy::accept_loss}}};
    }
  }
  check.verdict = Verdict::good;
}

void ObjectReader::read_data(Reading& check, const Progress& progress) const {
  const SystemRecord system = check.record.value().system;
  Digests digests{algorithms_};
  std::uint64_t taken = 0;
  const auto write = [&](std::string_view data) {
    digests.add(data);
    taken += data.size();
  };
  const auto restart = [&] {
    digests = Digests{algorithms_};
    taken = 0;
  };
  try {
    archive_.retrieve(system, Sink::callback(write, restart),
                      {.progress = progress, .context = context_});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::integrity && read_end(system, taken, write)) {
      Sums seen = digests.finish();
      if (seen.at("sha1") != to_string(system.sha1)) check.seen = pack(seen);
    }
    const bool is_deleted =
        error.code() == ErrorCode::not_found && !find_record(archive_, system.id, context_);
    if (is_deleted) check.record.reset();
    throw;
  }
  check.seen = pack(digests.finish());
}

/// A sink never gets the end of a bad object. Only a part of an object goes unchecked, so this asks
/// for it as a part of a longer one.
bool ObjectReader::read_end(SystemRecord system, std::uint64_t first,
                            const std::function<void(std::string_view)>& write) const try {
  if (first >= system.size) return false;
  const Range rest{first, system.size - 1};
  ++system.size;
  archive_.retrieve(system, Sink::callback(write), {.range = rest, .context = context_});
  return true;
} catch (const Error&) {
  return false;  // The verdict stands without it.
}

void ObjectReader::compare_digests(const Reading& check) const {
  const Sums seen = unpack(check.seen);
  const auto compare = [&](const std::string& algorithm, const std::string& expected,
                           std::string_view whose) {
    if (expected.empty() || seen.at(algorithm) == expected) return;
    throw make_error(ErrorCode::integrity, "its data has the SHA-{} {}, and {} says {}",
                     algorithm.substr(3), seen.at(algorithm), whose, expected);
  };
  compare("sha256", fields_.sha256(check.record.value().fields), "its record");
  for (const auto& [algorithm, digest] : unpack(check.expected)) {
    compare(algorithm, digest, "the catalogue");
  }
}

}  // namespace st5800::bulk
