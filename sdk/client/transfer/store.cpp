#include "sdk/client/transfer/transfer.hpp"

#include "sdk/client/items/place.hpp"
#include "sdk/client/operations.hpp"
#include "sdk/client/transfer/duplicates.hpp"
#include "sdk/client/transfer/upload.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>
#include <set>

namespace st5800::detail::client {
namespace {

using namespace std::chrono_literals;

// A descriptor's capacities can be five minutes old.
constexpr Clock::Duration avoid_full_cell = 5min;
constexpr Clock::Duration avoid_failing_cell = 10s;
// If every reply is lost, each further attempt only adds a copy.
constexpr std::size_t most_visible_copies = 3;
constexpr std::chrono::milliseconds most_wait_for_clock = 5s;

/// One store, carried through lost replies and damaged copies to a single record.
///
/// The cell picks the OID and tells only the reply, so sending again can make a duplicate. With a
/// store id we look before sending again, and delete our duplicates afterwards. Without one we
/// cannot tell a duplicate from another writer's object, so we only report it.
class Store {
 public:
  Store(Call& call, Metadata metadata, const StoreOptions& options)
      : call_{call}, options_{options}, began_{call.session().options.clock->now()} {
    std::erase_if(metadata, [&](const auto& field) {
      return field.first == fields::store_id || fields::is_place(field.first) ||
             (fields::is_withdrawal(field.first) && !options.place);
    });
    call.with_schema([&](const Schema& schema) {
      for (const auto& [name, value] : metadata) schema.at(name);  // Before it is given away.
      if (!options.sha256_field.empty()) sha256_field_ = schema.at(options.sha256_field);
      metadata_ = schema.fit(std::move(metadata), options.allow_read_only);
      if (options.place && keeps_items(schema)) metadata_.merge(fields_of(*options.place));
      if (!has_store_id(schema)) return;
      const StoreId id = options.store_id ? *options.store_id : random_store_id();
      store_id_ = Bytes{id.begin(), id.end()};
      metadata_.emplace(fields::store_id, *store_id_);
    });
    if (options.resume && !options.store_id) {
      call.fail(ErrorCode::invalid_argument, "to resume a store, give the store_id that it used");
    }
  }

  Stored of_data(Reader& source, const std::function<std::optional<Stored>(const Sha1&)>& instead) {
    cell_ = options_.cell;
    if (cell_ && !call_.has_cell(*cell_)) {
      call_.fail(ErrorCode::invalid_argument, fmt::format("the hive has no cell {}", *cell_));
    }
    Sha1 digest{};
    call_.retry([&] {
      upload_.emplace(call_, source, options_);
      if (sha256_field_) fill_in_sha256(*sha256_field_);
      if (instead) digest = upload_->digest();
      request_ = wire::store_request(metadata_);
      upload_->attach_if_small(request_);
    });
    if (const auto other = instead ? instead(digest) : std::nullopt) return *other;
    return run();
  }

  Stored of_metadata(const ObjectId& original) {
    original_ = original;
    cell_ = original.cell();
    request_ = wire::store_metadata_request(original, metadata_);
    return run();
  }

 private:
  void fill_in_sha256(const Field& field) {
    const std::string digest = upload_->sha256();
    const std::string given =
        to_string(metadata_.emplace(field.name, field.fit(digest)).first->second);
    if (from_hex(given) == from_hex(digest)) return;
    throw Failure::final(ErrorCode::integrity, fmt::format("its SHA-256 is {}, and its {} says {}",
                                                           digest, field.name, quote(given)));
  }

  Stored run() {
    if (options_.resume) {
      if (cell_) suspects_ = {*cell_};
      must_look_ = true;
    }
    call_.retry([&] { attempt(); }, [&](Failure& last) { explain(last); });

    // The record exists now, so nothing that fails from here on may hide its OID.
    if (!suspects_.empty()) try_to([&] { settle(); });
    if (!stored_.indexed) index();
    const int accounted_for = own_records_ + static_cast<int>(stored_.possible_duplicates.size());
    stored_.unsettled_attempts =
        std::max(0, lost_replies_ - accounted_for) + (stored_.earlier_run_unsettled ? 1 : 0);
    return stored_;
  }

  void attempt() {
    do {
      discard_damaged_copy();
      discard_early_copy();
      if (must_look_ && look_before_sending()) return;
    } while (early_ || !send());
  }

  /// False to go round again at once: in another cell, or after a damaged copy.
  bool send() {
    const auto cell = cell_ ? cell_ : hive().choose(full_cells_, call_.session().random);
    if (!cell) throw Failure::final(ErrorCode::full, "every cell is full");
    wire::Receipt receipt;
    const std::chrono::seconds for_size{upload_ ? upload_->size() >> 24 : 0};
    Exchange exchange{.request = request_,
                      .cell = cell,
                      .reply_timeout = call_.session().options.timeouts.commit + for_size,
                      .stores = true,
                      .decode = [&](std::string_view data) { receipt = wire::read_receipt(data); }};
    if (upload_) upload_->stream_in(exchange);
    try {
      call_.send(exchange);
    } catch (Failure& failure) {
      if (failure.code == ErrorCode::full && try_another_cell(*cell)) return false;
      if (failure.code == ErrorCode::unavailable) hive().avoid(*cell, avoid_failing_cell);
      if (failure.maybe_done) note_lost_reply(*cell, failure);
      throw;
    }
    if (!has_our_data(receipt.record)) {
      damaged_ = receipt.record.id;
      ++damaged_copies_;
      return false;
    }
    if (options_.after >= receipt.record.created) {
      early_ = receipt.record;
      return false;
    }
    static_cast<SystemRecord&>(stored_) = receipt.record;
    stored_.indexed = receipt.indexed;
    return true;
  }

  bool try_another_cell(CellId full) {
    hive().avoid(full, avoid_full_cell);
    full_cells_.insert(full);
    return !cell_ && hive().choose(full_cells_, call_.session().random).has_value();
  }

  void note_lost_reply(CellId cell, Failure& failure) {
    ++lost_replies_;
    suspects_.insert(cell);
    must_look_ = store_id_ || std::cmp_greater_equal(lost_replies_, most_visible_copies);
    if (options_.at_most_once && !store_id_ && failure.outlook != Failure::Outlook::final) {
      failure.outlook = Failure::Outlook::final;
      failure.code = ErrorCode::outcome_unknown;
    }
  }

  void discard_damaged_copy() {
    if (!damaged_) return;
    discard(*damaged_);
    damaged_.reset();
    if (damaged_copies_ < 2) return call_.note_retry(1, "the cell's copy was damaged on the way");
    throw Failure::final(ErrorCode::integrity,
                         "twice the cell's size or SHA-1 differed from what was sent, and both "
                         "copies were deleted; check the network path");
  }

  /// Then waits for the cell's clock to pass StoreOptions::after.
  void discard_early_copy() {
    if (!early_) return;
    discard(early_->id);
    const auto wait = options_.after.value() - early_->created + 1ms;
    early_.reset();
    waited_for_clock_ += wait;
    if (waited_for_clock_ > most_wait_for_clock) {
      throw Failure::final(ErrorCode::rejected,
                           fmt::format("it must be newer than a record of {}, and the cell's clock "
                                       "is behind that; check the clocks of the hive",
                                       to_string(*options_.after)));
    }
    call_.pause(wait);
  }

  void discard(const ObjectId& id) {
    try {
      delete_record(call_, id);
    } catch (const Failure& failure) {
      if (failure.code != ErrorCode::not_found) throw;
    }
  }

  /// True if it found the record, and so nothing needs sending.
  bool look_before_sending() {
    const Duplicates found = look();
    const auto ours = std::ranges::find_if(found.records, [&](auto& r) { return is_copy(r); });
    const bool adopt = store_id_ && ours != found.records.end();
    if (adopt && lost_replies_ != 0 && options_.after >= ours->system.created) {
      early_ = ours->system;
      ++own_records_;
      return false;
    }
    if (adopt) {
      static_cast<SystemRecord&>(stored_) = ours->system;
      stored_.indexed = false;  // Being found by one field does not prove it.
      stored_.found = lost_replies_ == 0;
      own_records_ += stored_.found ? 0 : 1;
    }
    note_duplicates(found);
    // A cell can go for half a day without vouching for its index, so this does not wait for it.
    stored_.earlier_run_unsettled = options_.resume && !adopt && !found.complete;
    if (adopt) return true;

    if (options_.at_most_once && !found.complete) {
      throw Failure::final(ErrorCode::outcome_unknown,
                           "an earlier attempt cannot be ruled out, since a cell is missing or "
                           "does not vouch for its index, as for some 12 hours after a power-on");
    }
    if (const auto& copies = stored_.possible_duplicates; !store_id_ && !copies.empty()) {
      const std::string example = to_string(copies.front());
      if (options_.at_most_once) {
        throw Failure::final(ErrorCode::outcome_unknown,
                             "an earlier run may have stored it as " + example);
      }
      if (lost_replies_ != 0 && copies.size() >= most_visible_copies) {
        throw Failure::final(
            ErrorCode::outcome_unknown,
            "its replies keep getting lost, yet there are copies such as " + example);
      }
    }
    must_look_ = false;
    return false;
  }

  /// Lists the other records that were found, and picks those that this call must have made.
  void note_duplicates(const Duplicates& found) {
    auto& duplicates = stored_.possible_duplicates;
    for (const Record& record : found.records) {
      const ObjectId& id = record.system.id;
      if (id == stored_.id || id == original_ || std::ranges::count(duplicates, id) != 0) continue;
      if (!store_id_ && !is_copy(record)) continue;
      duplicates.push_back(id);
      // A caller's id may also be on a record that was acknowledged to an earlier call.
      if (store_id_ && (!options_.store_id || (!options_.resume && is_copy(record)))) {
        own_duplicates_.push_back(id);
      }
    }
  }

  /// Deals with whatever else the lost attempts, or an earlier run, have left. Duplicates are kept
  /// between attempts, since a delete that fails halfway leaves one that no query finds.
  void settle() {
    note_duplicates(look());
    for (; !own_duplicates_.empty() && own_records_ < lost_replies_; ++own_records_) {
      discard(own_duplicates_.back());
      std::erase(stored_.possible_duplicates, own_duplicates_.back());
      own_duplicates_.pop_back();
    }
  }

  Duplicates look() {
    Duplicates found;
    std::set<CellId> done;
    while (const auto cell = next_suspect(done)) {
      look_in(*cell, found);
      done.insert(*cell);
    }
    return found;
  }

  /// An earlier run may have used any cell, even one that only the last reply has told of.
  std::optional<CellId> next_suspect(const std::set<CellId>& done) {
    if (options_.resume && !cell_) {
      suspects_.merge(hive().known());
      if (const auto listed = hive().first_except(done)) suspects_.insert(*listed);
    }
    const auto next = std::ranges::find_if(suspects_, [&](CellId c) { return !done.contains(c); });
    return next == suspects_.end() ? std::nullopt : std::optional{*next};
  }

  bool can_look_in(CellId cell) try {
    return call_.is_listed(cell);
  } catch (const Failure& failure) {
    // The missing cell may be the very one that is asked, and the others can take the store.
    if (failure.code != ErrorCode::unavailable) throw;
    return false;
  }

  void look_in(CellId cell, Duplicates& found) {
    if (!can_look_in(cell)) {
      found.complete = false;
      return;
    }
    if (store_id_) return find_by_store_id(call_, cell, *store_id_, found);
    const SystemRecord data = upload_
                                  ? SystemRecord{.size = upload_->size(), .sha1 = upload_->digest()}
                                  : fetch_system_record(call_, original_);
    find_by_data(call_, cell, data, options_.resume ? std::nullopt : std::optional{began_}, found);
  }

  bool has_our_data(const SystemRecord& record) {
    return !upload_ || (record.size == upload_->size() && record.sha1 == upload_->digest());
  }

  bool is_copy(const Record& record) {
    // Compared as they are sent, since NaN is not equal to itself.
    return wire::write_metadata(record.fields) == wire::write_metadata(metadata_) &&
           has_our_data(record.system);
  }

  /// Tried once more at most: the index may be down for hours, and the object is safe.
  void index() {
    int tries = 0;
    try_to([&] {
      if (++tries > 2) return;
      stored_.indexed = check_indexed(call_, stored_.id) != IndexState::not_indexed;
    });
  }

  void try_to(const std::function<void()>& step) {
    try {
      call_.retry(step);
    } catch (const Error&) {
      return;  // The result shows what was left undone.
    }
  }

  /// Says what a store that is giving up may leave behind.
  void explain(Failure& last) const {
    if (damaged_) last.note += "; a damaged copy is left as " + to_string(*damaged_);
    if (early_) last.note += "; a copy that was made too early is left as " + to_string(early_->id);
    if (lost_replies_ == 0) return;
    last.detail.may_have_stored = true;
    last.note += fmt::format("; it may have been stored, since {} attempt{} got no clear answer",
                             lost_replies_, lost_replies_ == 1 ? "" : "s");
    if (last.code == ErrorCode::unavailable) last.code = ErrorCode::outcome_unknown;
  }

  Hive& hive() const { return call_.session().hive; }

  Call& call_;
  const StoreOptions& options_;
  Clock::TimePoint began_;
  Metadata metadata_;
  std::optional<Value> store_id_;
  std::optional<Field> sha256_field_;
  wire::Request request_;
  std::optional<Upload> upload_;  // Unset for a new record of existing data,
  ObjectId original_;             // which is this one's.
  std::optional<CellId> cell_;    // Unset if any will do.

  std::set<CellId> full_cells_;
  std::set<CellId> suspects_;  // Cells that may hold a record that we were not told of.
  bool must_look_ = false;
  int lost_replies_ = 0;
  int own_records_ = 0;  // Records of lost replies that were adopted or deleted.
  std::vector<ObjectId> own_duplicates_;
  std::optional<ObjectId> damaged_;
  int damaged_copies_ = 0;
  std::optional<SystemRecord> early_;
  std::chrono::milliseconds waited_for_clock_{};
  Stored stored_;
};

}  // namespace

Stored store(Call& call, Reader& source, Metadata metadata, const StoreOptions& options,
             const std::function<std::optional<Stored>(const Sha1&)>& instead) {
  return Store{call, std::move(metadata), options}.of_data(source, instead);
}

Stored store_metadata(Call& call, const ObjectId& original, Metadata metadata,
                      const StoreOptions& options) {
  return Store{call, std::move(metadata), options}.of_metadata(original);
}

}  // namespace st5800::detail::client
