// Client::history(), Client::withdraw() and Client::resolve().

#include "tests/support/item_rig.hpp"

#include <set>

namespace st5800::test::item_history_test {
namespace {

using mock::Effect;
using mock::Fault;
using mock::Operation;

class Items : public ::testing::Test {
 protected:
  /// Expects that the hive holds nothing but withdrawals, which list each of `ids` once.
  void expect_withdrawn(const Ids& ids) const {
    const History history = archive.history(ids.front());
    EXPECT_TRUE(history.versions.empty());
    Ids withdrawals;
    Ids listed;
    for (const Withdrawal& each : history.withdrawals) {
      withdrawals.push_back(each.id);
      listed.insert(listed.end(), each.ids.begin(), each.ids.end());
    }
    EXPECT_EQ(rig.cell.records(), in_order(withdrawals));
    EXPECT_EQ(in_order(listed), in_order(ids));
  }

  ItemRig rig;
  const Client& archive = rig.archive;
};

TEST_F(Items, HistoryIsTheSameFromAnyVersionOrOrigin) {
  rig.make_item(2);
  Ids ids;
  for (int i = 1; i <= 3; ++i) ids.push_back(rig.put_at({foreign_origin(i), foreign_id(1), i}));
  ids.push_back(archive.amend(ids.back(), titled("4")).id);
  for (const ObjectId& id : {ids[0], ids[1], ids[3], foreign_id(1), foreign_id(3)}) {
    const History history = archive.history(id);
    EXPECT_EQ(history.item, foreign_id(1));
    ASSERT_EQ(history.versions.size(), 4);
    for (std::size_t i = 0; i < 4; ++i) {
      const Version& version = history.versions[i];
      EXPECT_EQ(version.record.fields, rig.record(ids[i]).fields);
      EXPECT_EQ(version.place, rig.place(ids[i]));
      EXPECT_EQ(version.current, i == 3);
      EXPECT_FALSE(version.conflict);
    }
  }
  EXPECT_ERROR(not_found, "no such object", archive.history(foreign_id(9)));
  EXPECT_ERROR(not_found, "no such object", archive.history(foreign_id(9, 1)));
  EXPECT_ERROR(invalid_argument, "not the OID of a record", archive.history({}));
}

TEST_F(Items, HistoryOutlivesTheDeleteOfTheFirstVersion) {
  const Ids ids = rig.make_item(3);
  archive.remove(ids[0]);
  EXPECT_EQ(rig.versions(ids[0]), (Ids{ids[1], ids[2]}));
}

TEST_F(Items, AFirstVersionThatIsNotIndexedIsListedAndWithdrawn) {
  rig.skip_index();
  const Ids ids = rig.make_item(2);
  ASSERT_EQ(rig.find(), Ids{ids[1]});
  for (const ObjectId& id : ids) EXPECT_EQ(rig.versions(id), ids);
  archive.withdraw(ids[1], "why");
  expect_withdrawn(ids);
}

TEST_F(Items, RecordsThatCannotBeReadKeepTheirPlaces) {
  const Ids ids = rig.make_item(3);
  rig.cell.rewrite_record(ids[1], "<relationalMD><attrib");
  for (const ObjectId& id : ids) EXPECT_EQ(rig.versions(id), ids);
  EXPECT_TRUE(archive.history(ids[0]).versions.at(1).record.fields.empty());
  archive.withdraw(ids[1], "why");
  expect_withdrawn(ids);

  const Ids withdrawals = rig.cell.records();
  for (const ObjectId& id : withdrawals) rig.cell.rewrite_record(id, "<relationalMD><attrib");
  EXPECT_TRUE(archive.withdraw(ids[0], "why").deleted.empty());
  EXPECT_EQ(rig.cell.records(), withdrawals);
}

TEST_F(Items, EveryCallSettlesAnItemTheSameWay) {
  struct Made {
    int origin;
    int version;
    bool current = false;
    bool conflict = false;
  };
  // The item is named by the origin 5.
  const std::vector<std::vector<Made>> cases{
      {{5, 1}, {7, 2, true, true}, {6, 2, false, true}},
      {{5, 1}, {6, 2, false, true}, {7, 2, false, true}, {1, 3, true}},
      {{5, 1, true}, {8, 0}, {9, -1}},
      {{8, 0, true}, {9, -1}},
      {{8, 0, false, true}, {9, 0, true, true}},
      {{5, 1, true, true}, {4, 1, false, true}},
      {{5, 1, false, true}, {6, 1, true, true}},
      {{5, 1, true}, {5, 1, true}},
      {{5, 1}, {6, 2, true}, {6, 2, true}},
      {{6, 2, false, true}, {6, 2, false, true}, {7, 2, true, true}, {7, 2, true, true}}};
  for (const std::vector<Made>& records : cases) {
    SCOPED_TRACE(&records - cases.data());
    std::map<ObjectId, Made> made;
    for (const Made& each : records) {
      made.emplace(rig.put_at({foreign_origin(each.origin), foreign_id(5), each.version},
                              {{"dc.title", std::to_string(each.origin)}}),
                   each);
    }
    const History history = archive.history(made.begin()->first);
    EXPECT_EQ(history.versions.size(), records.size());
    Ids current;
    for (const Version& version : history.versions) {
      const ObjectId& id = version.record.system.id;
      EXPECT_EQ(version.current, made.at(id).current);
      EXPECT_EQ(version.conflict, made.at(id).conflict);
      if (version.current) {
        current.push_back(id);
        EXPECT_EQ(archive.amend(id, {}).id, id);
      } else {
        EXPECT_ERROR(superseded, to_string(history.versions.back().record.system.id),
                     archive.amend(id, {}));
      }
    }
    EXPECT_EQ(rig.current(), in_order(current));
    EXPECT_EQ(rig.current({}, {.page_size = 1}), in_order(current));
    for (const ObjectId& id : rig.cell.records()) archive.remove(id);
  }
}

TEST_F(Items, OfTwoWritersTheLaterWinsUntilTheNextVersion) {
  const ObjectId first = rig.put("data").id;
  const ObjectId ours = archive.amend(first, titled("ours")).id;
  const ObjectId theirs = archive.amend(first, titled("theirs"), {.known_current = true}).id;
  EXPECT_EQ(rig.current(), Ids{theirs});
  EXPECT_ERROR(superseded, to_string(theirs), archive.amend(first, titled("ours")));
  const ObjectId last = archive.amend(theirs, titled("both")).id;
  EXPECT_EQ(rig.versions(ours), (Ids{first, ours, theirs, last}));
}

TEST_F(Items, WithdrawingAnyVersionDeletesAll) {
  for (int given = 0; given < 3; ++given) {
    const Ids ids = rig.make_item(3);
    std::set<Sha1> digests;
    for (const ObjectId& id : ids) digests.insert(rig.record(id).system.sha1);
    const auto [withdrawal, deleted] = archive.withdraw(ids[given], "Rights expired");
    expect_withdrawn(ids);
    ASSERT_EQ(deleted.size(), 3);
    EXPECT_EQ(deleted.back().system.id, ids[given]);
    EXPECT_EQ(withdrawal.item, ids[0]);
    EXPECT_EQ(withdrawal.reason, "Rights expired");
    EXPECT_EQ(withdrawal.digests, digests);
    EXPECT_EQ(rig.get(withdrawal.id), "");
    EXPECT_EQ(rig.own_fields(withdrawal.id), (Metadata{{"file.path", "a.tif"}}));
    EXPECT_EQ(rig.current(), Ids{});

    for (const ObjectId& id : {ids[0], ids[2], withdrawal.id}) {
      const Withdrawn again = archive.withdraw(id, "Another reason");
      EXPECT_EQ(again.withdrawal.id, withdrawal.id);
      EXPECT_TRUE(again.deleted.empty());
      EXPECT_ERROR(superseded, to_string(withdrawal.id), archive.amend(id, titled("back")));
      EXPECT_ERROR(superseded, "withdrawn", archive.replace(id, Source::memory("back")));
    }
    archive.remove(withdrawal.id);
  }
}

TEST_F(Items, EachPathGetsAWithdrawalAndALongListGetsSeveral) {
  Ids ids = rig.make_item(45);
  ids.push_back(archive.amend(ids.back(), {.set = {{"file.path", "b.tif"}}}).id);
  ids.push_back(archive.amend(ids.back(), {.unset = {"file.path"}}).id);
  archive.withdraw(ids[20], "why");
  expect_withdrawn(ids);
  EXPECT_EQ(rig.cell.records().size(), 4);
  EXPECT_EQ(archive.distinct("file.path"), (std::vector<Value>{"a.tif", "b.tif"}));
  EXPECT_EQ(archive.history(ids[44]).withdrawals.size(), 4);
}

TEST_F(Items, AWithdrawnItemHasNoCurrentVersionThoughOneIsCopiedBack) {
  const ObjectId copy = rig.put_at({foreign_origin(2), foreign_id(1), 2});
  const ObjectId withdrawal = archive.withdraw(foreign_id(2), "why").withdrawal.id;
  expect_withdrawn({foreign_id(2), copy});
  const ObjectId back = rig.put_at({foreign_origin(9), foreign_id(1), 9});
  EXPECT_FALSE(archive.history(copy).versions.at(0).current);
  EXPECT_EQ(rig.current(), Ids{});
  rig.cell.inject({.effect = Effect::rebuild_index, .count = Fault::always});
  for (const ObjectId& id : {back, withdrawal}) {
    EXPECT_ERROR(superseded, "withdrawn", archive.amend(id, titled("x"), {.accept_partial = true}));
  }
  rig.cell.clear_faults();
  archive.withdraw(back, "why");
  expect_withdrawn({foreign_id(2), copy, foreign_id(9), back});
}

TEST(Withdraw, FinishesWhicheverRequestFails) {
  ItemRig rig{{.cells = 2}};
  Ids ids;
  rig.at_every_request(
      [&] {
        ids = rig.make_item(2);
        ids.push_back(rig.put_at({.item = ids[0], .version = 3}, {{"file.path", "b.tif"}}, 1));
      },
      [&] { rig.archive.withdraw(ids[1], "why"); },
      [&] {
        EXPECT_EQ(rig.cell.records().size(), 2);
        EXPECT_EQ(rig.find(field(fields::withdrawn).is_not_null()), rig.cell.records());
      });
}

TEST_F(Items, AVersionThatAWithdrawalListsIsDeletedThoughTheIndexLacksIt) {
  Ids ids = rig.make_item(1);
  rig.skip_index();
  ids.push_back(archive.amend(ids[0], titled("2")).id);
  rig.cell.inject({.operation = Operation::remove, .count = Fault::always});
  EXPECT_ERROR(unavailable, "delete", archive.withdraw(ids[1], "why"));
  rig.cell.clear_faults();
  EXPECT_EQ(archive.withdraw(ids[0], "why").deleted.size(), 2);
  expect_withdrawn(ids);
}

TEST_F(Items, NothingIsDeletedUnlessTheHiveIsWholeAndIndexesTheWithdrawal) {
  const Ids ids = rig.make_item(3);
  for (const auto& [fault, part] : std::vector<std::pair<Fault, std::string>>{
           {{.effect = Effect::skip_index, .count = Fault::always}, "nothing is deleted"},
           {{.effect = Effect::rebuild_index, .cell = 3, .count = Fault::always}, "does not vouch"},
           {{.effect = Effect::vanish, .cell = 3, .count = Fault::always}, "cell 3"}}) {
    rig.cell.inject(fault);
    expect_error(ErrorCode::incomplete, part,
                 [&] { archive.withdraw(ids[0], "why", {.accept_partial = true}); });
    rig.cell.clear_faults();
    EXPECT_EQ(rig.cell.records(), in_order(ids));
  }
  EXPECT_ERROR(invalid_argument, "give a reason", archive.withdraw(ids[0], " "));
  EXPECT_ERROR(invalid_argument, "st5800.reason", archive.withdraw(ids[0], std::string(1001, 'x')));
  EXPECT_ERROR(not_found, "no such object", archive.withdraw(foreign_id(1), "why"));
  EXPECT_EQ(rig.cell.records(), in_order(ids));
}

TEST(Withdraw, WorksUnderTheSmallestByteLimit) {
  const ItemRig rig{{.cells = 2, .byte_limit = 128}, {.byte_limit = 128}};
  const Ids ids = rig.make_item(3);
  EXPECT_EQ(rig.archive.withdraw(ids[0], "why").deleted.size(), 3);
  EXPECT_EQ(rig.archive.history(ids[2]).withdrawals.size(), 1);
}

TEST(Withdraw, IsRefusedWithoutTheFieldsAsAreHistoryAndCurrentQueries) {
  const ItemRig rig{{.schema = schema_without_items()}};
  const ObjectId id = rig.put("data").id;
  expect_remedy(Remedy::item_fields, "withdrawal", [&] { rig.archive.withdraw(id, "why"); });
  expect_remedy(Remedy::item_fields, "versions", [&] { rig.archive.history(id); });
  expect_remedy(Remedy::item_fields, "current", [&] { rig.current(); });
}

using Found = std::vector<std::optional<ObjectId>>;

std::string old_oid(const ObjectId& id) { return "010000" + to_string(id).substr(10); }

TEST_F(Items, ResolveKnowsARecordByEveryNameThatItHad) {
  const ObjectId own = rig.put("own").id;
  rig.put_at({.origin = rig.place(own).origin});
  const ObjectId copy = rig.put_at({.origin = foreign_origin(1)});
  const ObjectId unlinked = rig.put("data", {}, {.store_id = store_id_of_copy(foreign_id(2))}).id;
  const ObjectId withdrawn = rig.put("gone").id;
  archive.withdraw(withdrawn, "why");
  rig.skip_index();
  const ObjectId unindexed = rig.put("new").id;

  const std::vector<std::pair<std::string, std::optional<ObjectId>>> cases{
      {to_string(own), own},
      {to_string(own), own},
      {old_oid(own), own},
      {to_string(foreign_id(1)), copy},
      {old_oid(foreign_id(1)), copy},
      {to_string(foreign_id(2)), unlinked},
      {to_string(unindexed), unindexed},
      {to_string(withdrawn), {}},
      {to_string(foreign_id(3)), {}},
      {to_string(foreign_id(3, 1)), {}},
      {old_oid(foreign_id(3)), {}},
      {"020001" + std::string(54, '0'), {}}};
  std::vector<std::string> names;
  Found expected;
  for (const auto& [name, id] : cases) {
    EXPECT_EQ(archive.resolve({name}), Found{id}) << name;
    names.push_back(name);
    expected.push_back(id);
  }
  for (int skip = 0; skip < 20; ++skip) {
    rig.cell.inject({.effect = Effect::lose_reply, .skip = skip});
    EXPECT_EQ(archive.resolve(names), expected);
    rig.cell.clear_faults();
  }
  EXPECT_EQ(archive.resolve({}), Found{});
  EXPECT_ERROR(invalid_argument, "is not an OID", archive.resolve({"01ab"}));
}

TEST(Resolve, FindsCopiesByStoreIdWithoutTheFields) {
  const ItemRig rig{{.schema = schema_without_items()}};
  const ObjectId copy = rig.put("data", {}, {.store_id = store_id_of_copy(foreign_id(1))}).id;
  EXPECT_EQ(rig.archive.resolve({to_string(foreign_id(1)), old_oid(copy), old_oid(foreign_id(2))}),
            (Found{copy, copy, {}}));
}

TEST_F(Items, ResolveAsksAboutThousandsAtOnce) {
  std::vector<std::string> names;
  Found expected(5000);
  for (int i = 0; i < 5000; ++i) {
    names.push_back(i % 7 == 0 ? old_oid(foreign_id(i)) : to_string(foreign_id(i)));
    if (i % 50 == 0) expected[i] = rig.put_at({.origin = foreign_origin(i)});
  }
  rig.cell.reset_counters();
  EXPECT_EQ(archive.resolve(names), expected);
  EXPECT_LT(rig.cell.counters().requests, 150);
}

TEST_F(Items, ResolveSaysNoOnlyIfTheHiveIsWhole) {
  const ObjectId near = rig.put("data", {}, {.cell = 1}).id;
  const ObjectId far = rig.put("data", {}, {.cell = 3}).id;
  rig.cell.inject({.effect = Effect::rebuild_index, .count = Fault::always});
  EXPECT_EQ(archive.resolve({to_string(near), old_oid(far)}), (Found{near, far}));
  EXPECT_ERROR(incomplete, "does not vouch", archive.resolve({to_string(foreign_id(1))}));
  rig.cell.clear_faults();
  rig.cell.inject({.effect = Effect::vanish, .cell = 3, .count = Fault::always});
  EXPECT_EQ(archive.resolve({to_string(near)}), Found{near});
  const Error error =
      expect_error(ErrorCode::incomplete, "cell 3", [&] { archive.resolve({to_string(far)}); });
  EXPECT_EQ(error.detail().remedies, std::set{Remedy::gone_cells});
}

}  // namespace
}  // namespace st5800::test::item_history_test
