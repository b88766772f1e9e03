#include "sdk/bulk/verify/comparison.hpp"

#include "sdk/bulk/run/errors.hpp"

#include <fmt/ranges.h>

namespace st5800::bulk {

std::string true_path(const Tree::Listed& file) {
  return file.record.empty() ? file.path : parse_record(file.record).path;
}

Comparison::Comparison(const BagReader& bag, Tree& payload, const FieldMatcher& fields, Run& run)
    : bag_{bag},
      payload_{payload},
      fields_{fields},
      run_{run},
      pairing_{fields, bag.algorithms()} {}

std::string Comparison::list(const Client& archive, const Schema& schema,
                             const std::function<void(const ObjectId&)>& want) {
  std::string shortfall = in_cell_.read(archive, schema, run_.context());
  bag_.each_withdrawal([&](const BagRecord& entry) {
    in_bag_.add(entry.record);
    want(entry.record.system.id);
    for (const ObjectId& id : in_cell_.with_origin(place_of(entry.record).origin.id)) want(id);
  });
  for (auto file = payload_.after(""); file; file = payload_.after(file->path)) {
    Side side{.name = file->path, .path = file->path, .sums = file->sums};
    if (!file->record.empty()) {
      const BagRecord entry = parse_record(file->record);
      side.path = entry.path;
      side.record = entry.record;
      want(entry.record.system.id);
      for (const ObjectId& id : in_cell_.covering(entry.record)) want(id);
    }
    pairing_.add_file(side, is_withdrawn(side));
  }
  return shortfall;
}

void Comparison::add(const Check& check, const std::optional<AnyRecord>& record) {
  if (record) in_cell_.add(*record);
  pairing_.add_object({check.id, check.path, check.sums, record});
}

bool Comparison::is_withdrawn(const Side& side) const {
  return side.record &&
         !(in_cell_.covering(*side.record).empty() && in_bag_.covering(*side.record).empty());
}

void Comparison::finish(bool saw_all, const Fail& fail) {
  const auto fail_missing = [&](const std::string& path, const std::string& what) {
    fail({.verdict = saw_all ? Verdict::missing : Verdict::not_checked, .path = path},
         make_error(saw_all ? ErrorCode::not_found : ErrorCode::incomplete,
                    "no object {}matches the bag's {}", saw_all ? "" : "that was read ", what));
  };
  pairing_.pair([&](const Side& file, const Side& object, Pairing::By by) {
    compare(file, object, by, fail);
  });
  pairing_.each_lone_file([&](const Side& file) {
    if (is_withdrawn(file)) return note_withdrawn(file, "bag");
    if (!file.sums.empty()) fail_missing(file.path, "data/" + file.name);
  });
  pairing_.each_lone_object([&](const Side& object) { report_lone_object(object, fail); });
  if (fields_.without_items()) return;

  bag_.each_withdrawal([&](const BagRecord& entry) {
    if (!in_cell_.with_origin(place_of(entry.record).origin.id).empty()) return;
    fail_missing(entry.path, "withdrawal " + to_string(entry.record.system.id));
  });
  currency_.each_dispute([&](const std::string& id, const std::string& rival, bool in_bag) {
    fail(
        {.id = id, .verdict = Verdict::differs},
        make_error(ErrorCode::integrity, "it is the current version in the {}, and {} is in the {}",
                   in_bag ? "bag" : "cell", rival, in_bag ? "cell" : "bag"));
  });
}

void Comparison::compare(const Side& file, const Side& object, Pairing::By by, const Fail& fail) {
  if (!object.sums.empty() && !agree(unpack(object.sums), unpack(file.sums))) {
    fail({.id = object.name, .verdict = Verdict::corrupt},
         {ErrorCode::integrity, "the bag's manifest has another digest for it"});
  }
  if (!file.record || !object.record || file.record->unreadable || object.record->unreadable)
    return;

  const auto names = fields_.differences(file.record->fields, object.record->fields);
  if (!names.empty() && by != Pairing::By::fields_but_mtime) {
    fail({.id = object.name, .verdict = Verdict::differs},
         make_error(ErrorCode::integrity, "the bag's data/{} differs in {}", file.name,
                    fmt::join(names, ", ")));
  }
  if (is_withdrawn(file) || is_withdrawn(object)) return;
  // A copy that was made without paths cannot be asked which record has one.
  currency_.add(object.name, pairing_.content_of(*object.record),
                object.path.empty() ? "" : file.path, place_of(*file.record),
                place_of(*object.record));
}

void Comparison::report_lone_object(const Side& object, const Fail& fail) const {
  if (object.record && withdrawal_of(*object.record)) {
    if (!in_bag_.with_origin(place_of(*object.record).origin.id).empty()) return;
    return fail({.id = object.name, .verdict = Verdict::not_in_bag},
                {ErrorCode::incomplete, "the bag lacks this withdrawal"});
  }
  if (is_withdrawn(object)) return note_withdrawn(object, "cell");
  fail({.id = object.name, .verdict = Verdict::not_in_bag},
       {ErrorCode::incomplete, "the bag lacks it"});
}

void Comparison::note_withdrawn(const Side& side, std::string_view holder) const {
  run_.notice(fmt::format("{} was withdrawn, and only the {} still holds it, as {}",
                          side.path.empty() ? "an item" : side.path, holder, side.name));
}

}  // namespace st5800::bulk
