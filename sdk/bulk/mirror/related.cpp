#include "sdk/bulk/mirror/related.hpp"

namespace st5800::bulk {
namespace {

/// Values to ask both hives for, each once.
template <typename Key>
struct Leads {
  std::set<Key> known;
  std::set<Key> fresh;

  void add(const Key& key) {
    if (known.insert(key).second) fresh.insert(key);
  }
};

void keep_shortfall(HiveList& listing, std::string shortfall) {
  if (!shortfall.empty()) listing.shortfall = std::move(shortfall);
}

}  // namespace

bool list_related(const std::set<ObjectId>& wanted, HiveList& source, HiveList& target,
                  const Context& context) {
  const auto read = [&](HiveList& hive, const Condition& condition) {
    keep_shortfall(hive, hive.holdings.read_where(hive.client, hive.schema, condition, context));
  };
  if (!wanted.empty()) read(source, field(fields::object_id).in(wanted));
  for (HiveList* hive : {&source, &target}) {
    if (keeps_items(hive->schema)) read(*hive, field(fields::withdrawn).is_not_null());
  }

  Leads<ObjectId> items;
  Leads<std::string> paths;
  Leads<Bytes> digests;
  const auto add_digest = [&](const Sha1& sha1) { digests.add({sha1.begin(), sha1.end()}); };
  while (true) {
    for (const HiveList* hive : {&source, &target}) {
      if (hive->holdings.size() > most_related) return false;
      hive->holdings.each([&](const Held& held) {
        items.add(held.place.item);
        if (!held.path.empty()) paths.add(held.path);
        if (!held.is_withdrawal) return add_digest(held.system.sha1);
        for (const Sha1& sha1 : hive->holdings.withdrawal(held).digests) add_digest(sha1);
      });
    }
    if (digests.known.size() > most_related) return false;
    if (items.fresh.empty() && paths.fresh.empty() && digests.fresh.empty()) return true;

    for (HiveList* hive : {&source, &target}) {
      Holdings& holdings = hive->holdings;
      if (!digests.fresh.empty()) read(*hive, field(fields::object_hash).in(digests.fresh));
      if (!paths.fresh.empty() && holdings.knows_paths(hive->schema)) {
        read(*hive, holdings.at_paths(hive->schema, {paths.fresh.begin(), paths.fresh.end()}));
      }
      keep_shortfall(*hive, holdings.read_items(hive->client, hive->schema, items.fresh, context));
    }
    items.fresh.clear();
    paths.fresh.clear();
    digests.fresh.clear();
  }
}

}  // namespace st5800::bulk
