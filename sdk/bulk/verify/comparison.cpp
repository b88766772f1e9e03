#include "sdk/bulk/verify/comparison.hpp"

#include "sdk/bulk/run/errors.hpp"

#include <fmt/ranges.h>

namespace st5800::bulk {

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
  // Only data that was found good is held against the bag.
  Sums sums = check.verdict == Verdict::good ? unpack(check.seen) : Sums{};
  std::erase_if(sums, [&](const auto& sum) { return !bag_.algorithms().contains(sum.first); });
  pairing_.add_object({check.id, check.path, pack(sums), record});
}

bool Comparison::is_withdrawn(const Side& side) const {
  return side.record &&
         !(in_cell_.covering(*side.record).empty() && in_bag_.covering(*side.record).empty());
}

void Comparison::finish(bool saw_all, Findings& findings, const Fail& fail) {
  const auto fail_missing = [&](Check check, const std::string& what) {
    check.verdict = saw_all ? Verdict::missing : Verdict::not_checked;
    fail(std::move(check),
         make_error(saw_all ? ErrorCode::not_found : ErrorCode::incomplete,
                    "no object {}matches the bag's {}", saw_all ? "" : "that was read ", what));
  };
  pairing_.pair([&](const Side& file, const Side& object, Pairing::By by) {
    if (std::optional<Check> check = findings.find(object.name)) {
      Sums expected = unpack(file.sums);
      expected.merge(unpack(check->expected));
      if (check->verdict == Verdict::good) check->expected = pack(expected);
      findings.put(*check);
    }
    compare(file, object, by, fail);
  });
  pairing_.each_lone_file([&](const Side& file) {
    if (is_withdrawn(file)) return note_withdrawn(file, "bag");
    if (file.sums.empty()) return;
    fail_missing(
        {.path = file.path, .size = payload_.get(file.name).value().size, .expected = file.sums},
        "data/" + file.name);
  });
  pairing_.each_lone_object([&](const Side& object) { report_lone_object(object, fail); });
  if (fields_.without_items()) return;

  bag_.each_withdrawal([&](const BagRecord& entry) {
    if (!in_cell_.with_origin(place_of(entry.record).origin.id).empty()) return;
    fail_missing({.path = entry.path, .size = 0},
                 "withdrawal " + to_string(entry.record.system.id));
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

void check_bag_files(const BagReader& bag, Tree& payload, Run& run, const Comparison::Fail& fail) {
  run.begin("reading the bag", payload.files(), payload.bytes());
  for (auto file = payload.after(""); file && !run.stopped(); file = payload.after(file->path)) {
    const auto check = std::make_shared<Check>(Check{.size = file->size, .expected = file->sums});
    const auto work = [&bag, &run, file = *file, check](const Progress&) -> Run::Finish {
      if (const auto fault = BagReader::fault_of(file)) throw Error{*fault};
      const detail::File data = bag.files().open_payload(file);
      try {
        BagReader::check(file, data, {}, run.context());
      } catch (const Error& error) {
        if (error.code() != ErrorCode::integrity) throw;
        check->seen = pack(sums_of(data, bag.algorithms(), run.context()));
        throw;
      }
      return [] {};
    };
    const auto on_failure = [fail, file = *file, check](const Error& error) {
      check->verdict =
          error.code() == ErrorCode::integrity ? Verdict::corrupt : Verdict::not_checked;
      check->path = file.record.empty() ? file.path : parse_record(file.record).path;
      fail(*check, prefixed("data/" + file.path, error));
    };
    run.submit({.bytes = file->size, .work = work, .on_failure = on_failure});
  }
  run.wait();
}

}  // namespace st5800::bulk
