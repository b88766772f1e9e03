// Client::amend() and Client::replace().

#include "sdk/client/call.hpp"
#include "sdk/client/io/streams.hpp"
#include "sdk/client/items/index.hpp"
#include "sdk/client/items/place.hpp"
#include "sdk/client/items/records.hpp"
#include "sdk/client/transfer/transfer.hpp"
#include "sdk/support/digest.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/wire/documents.hpp"

#include <st5800/client.hpp>

#include <set>
#include <vector>

namespace st5800 {

using namespace detail::client;

namespace {

Metadata own_fields(Metadata values) {
  std::erase_if(values, [](const auto& field) { return fields::is_automatic(field.first); });
  return values;
}

/// One step from a record to the next version of its item.
class NextVersion {
 public:
  NextVersion(const Client& client, std::shared_ptr<Session> session, Call& call,
              const ObjectId& id, const Amendment& amendment, const ItemOptions& options,
              const Record* known = nullptr)
      : client_{client}, session_{std::move(session)}, call_{call}, options_{options} {
    call.with_schema([&](const Schema& schema) { check(amendment, schema); });
    if (!keeps_items(call.schema()) && !options.known_current) client.schema(options.context);
    read(id, known);
    schema_ = call.schema();
    fields_ = own_fields(old_.fields);
    for (const std::string& name : amendment.unset) fields_.erase(name);
    for (auto& [name, value] : schema_.fit(amendment.set)) fields_.insert_or_assign(name, value);
    if (const Value* path = old_.find(options.path_field); path && !has_path(fields_, *path)) {
      require_items(schema_, "tell that a record replaces one with another path");
    }
    if (!options.known_current) find_current();
  }

  Stored with_same_data() const {
    if (const auto done = find_done([&](const Record& record) {
          return record.system.sha1 == old_.system.sha1 && has_fields(record, fields_);
        })) {
      return *done;
    }
    check_sha256();
    StoreOptions storing = how(place_of(old_).amended());
    if (!keeps_items(schema_) && has_store_id(schema_) && !old_.find(options_.path_field)) {
      // Nothing else leads from the old record to one that an earlier call made.
      storing.store_id = store_id_from("amend " + to_string(old_.system.id) +
                                       detail::wire::write_metadata(fields_));
      storing.resume = !options_.known_current;
    }
    return client_.store_metadata(old_.system.id, fields_, storing);
  }

  Stored with_data(Reader& source, const Amendment& amendment) {
    if (old_.find(options_.path_field) == nullptr) {
      require_items(schema_, "tell that other data replaces a record with no path");
    }
    for (const std::string& name : {options_.sha256_field, options_.mtime_field}) {
      if (!amendment.set.contains(name)) fields_.erase(name);
    }
    StoreOptions storing = how(place_of(old_).replaced());
    if (schema_.find(options_.sha256_field)) storing.sha256_field = options_.sha256_field;

    return store(call_, source, fields_, storing, [&](const Sha1& data) {
      return find_done([&](Record record) {
        Metadata wanted = fields_;
        for (const std::string& name : {options_.sha256_field, options_.mtime_field}) {
          if (!wanted.contains(name)) record.fields.erase(name);
        }
        return record.system.sha1 == data && has_fields(record, wanted);
      });
    });
  }

 private:
  static void check(const Amendment& amendment, const Schema& schema) {
    const auto check_name = [&](const std::string& name) {
      if (fields::is_automatic(name)) detail::refuse("{} is filled in automatically", name);
      return schema.at(name).writable || name.starts_with("system.test.");
    };
    for (const auto& [name, value] : amendment.set) check_name(name);
    schema.fit(amendment.set);
    for (const std::string& name : amendment.unset) {
      if (!check_name(name)) detail::refuse("{} is read-only in the schema", name);
      if (amendment.set.contains(name)) detail::refuse("{} is both set and unset", name);
    }
  }

  /// A digest that the old record does not have must be that of its data.
  void check_sha256() const {
    const auto given = fields_.find(options_.sha256_field);
    const Value* const before = old_.find(options_.sha256_field);
    if (given == fields_.end() || (before != nullptr && *before == given->second)) return;
    std::optional<detail::Sha256Hasher> hasher{std::in_place};
    client_.retrieve(old_.system,
                     Sink::callback([&](std::string_view data) { hasher->add(data); },
                                    [&] { hasher.emplace(); }),
                     {.context = options_.context});
    const std::string digest = hasher->finish_hex();
    const std::string text = to_string(given->second);
    if (detail::from_hex(text) == detail::from_hex(digest)) return;
    call_.fail(ErrorCode::integrity, fmt::format("its SHA-256 is {}, and the new {} says {}",
                                                 digest, given->first, detail::quote(text)));
  }

  /// Compared as they are sent, since NaN is not equal to itself.
  static bool has_fields(const Record& record, const Metadata& wanted) {
    return detail::wire::write_metadata(own_fields(record.fields)) ==
           detail::wire::write_metadata(wanted);
  }

  bool has_path(const Metadata& values, const Value& path) const {
    const auto found = values.find(options_.path_field);
    return found != values.end() && found->second == path;
  }

  void read(const ObjectId& id, const Record* known) {
    try {
      old_ = known != nullptr ? *known : client_.retrieve_metadata(id, options_.context);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::not_found && keeps_items(call_.schema())) {
        ItemIndex index{session_, call_, true};
        if (const auto item = index.item_that_knows(id)) members_unless_withdrawn(index, *item);
      }
      throw;
    }
    if (withdrawal_of(old_)) refuse_as_withdrawn(id);
  }

  [[noreturn]] void refuse_as_withdrawn(const ObjectId& withdrawal) const {
    call_.fail(ErrorCode::superseded, "its item was withdrawn; see " + to_string(withdrawal));
  }

  std::vector<ItemIndex::Member> members_unless_withdrawn(ItemIndex& index,
                                                          const ObjectId& item) const {
    std::vector<ItemIndex::Member> members = index.members({item})[item];
    for (const ItemIndex::Member& member : members) {
      if (member.is_withdrawal) refuse_as_withdrawn(member.id);
    }
    return members;
  }

  void find_current() {
    const bool linked = keeps_items(schema_);
    std::vector<ObjectId> later;
    try {
      later = linked ? later_in_item() : later_with_path();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::incomplete) throw;
      ErrorDetail detail = error.detail();
      detail.remedies.insert(Remedy::accept_partial);
      throw Error{error.code(), error.what(), std::move(detail)};
    }
    // One may have been deleted meanwhile, and a query takes no account of trailing blanks.
    for (; !later.empty() && !current_; later.pop_back()) {
      auto record = find_record(client_, later.back(), options_.context);
      if (record && (linked || record->fields.empty() ||
                     has_path(record->fields, *old_.find(options_.path_field)))) {
        current_ = std::move(record);
      }
    }
  }

  /// These give the records that come after the old one, in order.
  std::vector<ObjectId> later_in_item() const {
    const Place place = place_of(old_);
    ItemIndex::Claim claim{old_.system.id, place.item};
    if (old_.find(fields::item) != nullptr) claim.version = place.version;
    ItemIndex index{session_, call_, options_.accept_partial};
    if (index.are_current({&claim, 1}).front()) return {};
    std::vector<ObjectId> later;
    for (const ItemIndex::Member& member : members_unless_withdrawn(index, place.item)) {
      if (place.is_before(member.place)) later.push_back(member.id);
    }
    return later;
  }

  std::vector<ObjectId> later_with_path() const {
    const Value* const path = old_.find(options_.path_field);
    if (path == nullptr || !schema_.at(options_.path_field).queryable) return {};
    std::set<Origin> origins;
    ItemIndex{session_, call_, options_.accept_partial}.each_row(
        with_places(field(options_.path_field) == *path, schema_),
        [&](const Row& row) { origins.insert(place_of(row).origin); });
    std::vector<ObjectId> later;
    for (const Origin& origin : origins) {
      if (origin.id != old_.system.id && origin > place_of(old_).origin) later.push_back(origin.id);
    }
    return later;
  }

  /// The current record, if it is what the call asks for. Otherwise the old one must be current.
  std::optional<Stored> find_done(const std::function<bool(const Record&)>& is_wanted) const {
    const Record& current = current_ ? *current_ : old_;
    if (is_wanted(current)) {
      const bool indexed =
          current_ || options_.known_current ||
          client_.check_indexed(old_.system.id, options_.context) != IndexState::not_indexed;
      return Stored{current.system, indexed, true};
    }
    if (!current_) return std::nullopt;
    call_.fail(ErrorCode::superseded,
               fmt::format("it is no longer current; {} is {}",
                           keeps_items(schema_) ? "its item's current version"
                                                : "the newest record of its path",
                           to_string(current.system.id)));
  }

  /// Read-only fields that the record has are kept, though none may be set.
  StoreOptions how(const Place& next) const {
    StoreOptions options{
        .allow_read_only = true, .progress = options_.progress, .context = options_.context};
    options.place = next;
    if (!keeps_items(schema_)) options.after = old_.system.created;
    return options;
  }

  const Client& client_;
  std::shared_ptr<Session> session_;
  Call& call_;
  const ItemOptions& options_;
  Schema schema_;
  Record old_;
  std::optional<Record> current_;  // Unset if that is the old record.
  Metadata fields_;                // Of the next version.
};

}  // namespace

Stored Client::amend(const ObjectId& id, const Amendment& amendment,
                     const ItemOptions& options) const {
  Call call{*session_, "amend " + to_string(id), options.context};
  return NextVersion{*this, session_, call, id, amendment, options}.with_same_data();
}

Stored Client::amend(const Record& record, const Amendment& amendment,
                     const ItemOptions& options) const {
  const ObjectId& id = record.system.id;
  Call call{*session_, "amend " + to_string(id), options.context};
  return NextVersion{*this, session_, call, id, amendment, options, &record}.with_same_data();
}

Stored Client::replace(const ObjectId& id, Source source, const Amendment& amendment,
                       const ItemOptions& options) const {
  const auto reader = take_stream(source.reader_, "Source");
  Call call{*session_, "replace the data of " + to_string(id), options.context};
  return NextVersion{*this, session_, call, id, amendment, options}.with_data(*reader, amendment);
}

}  // namespace st5800
