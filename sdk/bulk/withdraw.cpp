#include <st5800/corrections.hpp>

#include "sdk/bulk/catalogue/removals.hpp"
#include "sdk/bulk/corrections/outlines.hpp"
#include "sdk/bulk/corrections/remains.hpp"
#include "sdk/bulk/corrections/survey.hpp"
#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/run/run.hpp"
#include "sdk/support/text/ascii.hpp"

namespace st5800::bulk {
namespace {

constexpr std::size_t most_records_shown = 40;

/// Of the items that have matched, those to withdraw, each with the record that it was chosen by.
constexpr const char* withdrawal_tables = R"(
  CREATE TABLE matched (item TEXT UNIQUE);
  CREATE TABLE items (item TEXT UNIQUE, anchor TEXT))";

class Withdrawing {
 public:
  Withdrawing(const Client& archive, const WithdrawOptions& options)
      : archive_{archive},
        options_{options},
        survey_{archive, options.fields, Survey::Partial::refuse, options.run.context},
        run_{options.run, {archive}, summary_} {}

  Summary run() {
    check_request();
    choose_items();
    confirm();
    run_.begin(options_.dry_run ? "checking" : "withdrawing",
               count(items_, "SELECT count(*) FROM items"), 0);
    each_item([&](const ObjectId& anchor, const HeldItem& item) {
      run_.submit(
          {.work = [this, anchor, item](const Progress&) { return withdraw(anchor, item); }});
    });
    run_.wait();
    if (!run_.stopped()) note_remains();
    return summary_;
  }

 private:
  void check_request() const {
    if (!options_.ids.empty() && options_.query) {
      refuse("give the items to withdraw in one way: by OIDs or by a query");
    }
    if (!survey_.keeps_items()) {
      refuse(Remedy::item_fields,
             "the cell's schema lacks the fields that link records into items, so it cannot keep "
             "a withdrawal");
    }
    if (detail::trim(options_.reason).empty()) refuse("the reason is empty; give one");
    survey_.schema().at(fields::reason).fit(options_.reason);
  }

  void choose_ids() {
    for (const ObjectId& id : survey_.choose(options_.ids)) {
      if (const auto withdrawal = survey_.withdrawal_listing(id)) {
        survey_.choose(*withdrawal);
      } else {
        run_.fail(make_error(ErrorCode::not_found, "cannot withdraw {}: there is no such object",
                             to_string(id)));
      }
    }
  }

  void choose_items() {
    options_.query ? survey_.choose(*options_.query) : choose_ids();
    survey_.read_versions();
    if (options_.query) static_cast<Coverage&>(summary_) = survey_.coverage();

    // A version is the better anchor, since it is deleted last: the query finds it until then.
    Statement add = items_.prepare(
        "INSERT INTO items VALUES (?1, ?2) ON CONFLICT (item) DO UPDATE SET anchor = ?2 WHERE ?3");
    Statement match = items_.prepare("INSERT OR IGNORE INTO matched VALUES (?)");
    survey_.each_chosen([&](const Held& record) {
      const std::string item = to_string(record.place.item);
      const std::optional<Held> current = survey_.current_of(record);
      match.with(item).step();
      if (options_.query && current && record.place.origin.id != current->place.origin.id) return;
      if (!current) survey_.read_withdrawals();  // For the digests of what is gone already.
      add.with(item, to_string(record.id()), !record.is_withdrawal).step();
    });
    const std::uint64_t left =
        count(items_, "SELECT (SELECT count(*) FROM matched) - (SELECT count(*) FROM items)");
    if (left == 0) return;
    run_.notice(fmt::format("items that match only by an older version, and are left: {}", left));
  }

  void each_item(const std::function<void(const ObjectId& anchor, const HeldItem&)>& visit) const {
    Statement rows = items_.prepare("SELECT item, anchor FROM items ORDER BY rowid");
    while (!run_.stopped() && rows.step()) {
      visit(ObjectId::parse(rows.text(1)), survey_.held().item(ObjectId::parse(rows.text(0))));
    }
  }

  void confirm() const {
    if (!options_.confirm || options_.dry_run) return;
    WithdrawalPlan plan;
    each_item([&](const ObjectId& /*anchor*/, const HeldItem& item) {
      plan.items += item.versions.empty() ? 0 : 1;
      for (const Held& version : item.versions) {
        if (++plan.records <= most_records_shown) plan.first.push_back(outline_of(version));
      }
    });
    if (plan.records == 0 || options_.confirm(plan)) return;
    throw Error{ErrorCode::cancelled, "nothing is withdrawn"};
  }

  /// Runs on a worker.
  Run::Finish withdraw(const ObjectId& anchor, const HeldItem& item) {
    WithdrawnItem result;
    if (item.is_withdrawn()) result.withdrawal = item.withdrawals.front().id();
    if (options_.dry_run) {
      for (const Held& version : item.versions) result.deleted.push_back(outline_of(version));
    } else if (!item.versions.empty()) {
      std::set<ObjectId> deleted = withdraw_by(anchor, result);
      // A version that is not indexed is found only by its own OID.
      for (const Held& version : item.versions) {
        if (!deleted.contains(version.id())) deleted.merge(withdraw_by(version.id(), result));
      }
    }
    return [this, result] {
      ++(result.deleted.empty() ? summary_.unchanged : summary_.done);
      if (options_.on_item) options_.on_item(result);
    };
  }

  /// Adds what it does to `result`, and returns the OIDs that it has deleted.
  std::set<ObjectId> withdraw_by(const ObjectId& id, WithdrawnItem& result) const {
    const std::string paths = FileFields{survey_.schema(), options_.fields}.name_of("file.path");
    const Withdrawn done =
        archive_.withdraw(id, options_.reason, {.path_field = paths, .context = run_.context()});
    result.withdrawal = done.withdrawal.id;
    std::set<ObjectId> ids;
    for (const Record& record : done.deleted) {
      ids.insert(record.system.id);
      note_removal(record.system.id);  // The withdrawal may be gone before a catalogue sees it.
      result.deleted.push_back(
          {record.system, place_of(record), survey_.held().path_in(record.fields)});
    }
    return ids;
  }

  /// Records that were stored apart are not linked, though people take them for the same item.
  Remains find_other_items() const {
    RemainsSearch search{archive_, survey_.schema(), survey_.path_field(), run_.context()};
    Statement chosen = items_.prepare("SELECT 1 FROM items WHERE item = ?");
    const auto is_other = [&](const Outline& record) {
      return !chosen.with(to_string(record.place.item)).step();
    };
    Batches<Sha1> digests{[&](const auto& some) { search.add(holding(some), is_other); }};
    Batches<std::string> paths{
        [&](const auto& some) { search.add(field(survey_.path_field()).in(some), is_other); }};
    const Sha1 of_nothing = parse_sha1("da39a3ee5e6b4b0d3255bfef95601890afd80709");
    each_item([&](const ObjectId& /*anchor*/, const HeldItem& item) {
      for (const auto* records : {&item.versions, &item.withdrawals}) {
        for (const Held& record : *records) {
          if (!record.path.empty()) paths.add(record.path);
          for (const Sha1& digest : record.is_withdrawal ? survey_.held().withdrawal(record).digests
                                                         : std::set{record.system.sha1}) {
            if (digest != of_nothing) digests.add(digest);
          }
        }
      }
    });
    digests.finish();
    paths.finish();
    return search.found();
  }

  void note_remains() const {
    Remains remains;
    try {
      remains = find_other_items();
    } catch (const Error& error) {
      return run_.notice(fmt::format(
          "cannot tell whether other items have the same data or path: {}", error.what()));
    }
    if (remains.records.empty()) return;
    run_.notice("these records of other items have the same data or path, and are not withdrawn:");
    for (const Outline& record : remains.records) {
      run_.notice(fmt::format("  {}{}{}", to_string(record.system.id),
                              record.path.empty() ? "" : "  ", record.path));
    }
    if (remains.more) run_.notice("  and more");
  }

  const Client& archive_;
  const WithdrawOptions& options_;
  Summary summary_;
  Survey survey_;
  Database items_ = scratch_database(withdrawal_tables);
  Run run_;
};

}  // namespace

Summary withdraw(const Client& archive, const WithdrawOptions& options) {
  return Withdrawing{archive, options}.run();
}

}  // namespace st5800::bulk
