#include <st5800/client.hpp>

#include "sdk/client/session.hpp"
#include "sdk/client/sorting/sort_key.hpp"
#include "sdk/query/tree.hpp"
#include "sdk/support/files/sorter.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <map>

namespace st5800 {
namespace {

using detail::Sorter;
using detail::client::append_key;
using detail::client::append_value;
using detail::client::take_last;
using detail::query::Access;

/// Adds up the counts of each value, and gives the sums in order of value. Counts gather in memory
/// first, so that a field with few values never needs the disk.
class Sums {
 public:
  Sums(const std::filesystem::path& spool_directory, bool descending)
      : sorter_{{.spool_directory = spool_directory}}, descending_{descending} {}

  void add(const Value* value) {
    constexpr std::size_t most_bytes = std::size_t{2} << 20;
    key_.clear();
    append_key(key_, value, descending_);
    const auto [sum, is_new] = recent_.try_emplace(key_);
    ++sum->second.count;
    if (!is_new) return;
    if (value != nullptr) sum->second.value = *value;
    bytes_ += sizeof(*sum) + 2 * key_.size();
    if (bytes_ > most_bytes) set_aside();
  }

  /// `visit` gets each value's key too.
  void each(const std::function<void(std::string_view key, const Count&)>& visit) {
    set_aside();
    Count sum;
    while (std::optional<std::string_view> entry = sorter_.next()) {
      Count part = take_count(*entry);
      if (sum.count != 0 && *entry == key_) {
        sum.count += part.count;
        continue;
      }
      if (sum.count != 0) visit(key_, sum);
      key_ = *entry;
      sum = std::move(part);
    }
    if (sum.count != 0) visit(key_, sum);
  }

  static std::string with_count(std::string key, const Count& count) {
    const Value number{count.count};
    append_value(key, count.value ? &*count.value : nullptr);
    append_value(key, &number);
    return key;
  }

  static Count take_count(std::string_view& entry) {
    const std::uint64_t number = take_last(entry).value().as<std::int64_t>();
    return {take_last(entry), number};
  }

 private:
  void set_aside() {
    for (const auto& [key, sum] : recent_) sorter_.add(with_count(key, sum));
    recent_.clear();
    bytes_ = 0;
  }

  Sorter sorter_;
  bool descending_;
  std::string key_;
  std::map<std::string, Count> recent_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::uint64_t Client::count(const Query& query, const CountOptions& options) const {
  Results rows = this->query(Access::without_columns(query),
                             {.context = options.context, .current = options.current});
  std::uint64_t count = 0;
  while (rows.next() != nullptr) ++count;
  return count;
}

void Client::count_by(std::string_view name, const Query& query, const CountByOptions& options,
                      const std::function<void(const Count&)>& visit) const {
  const std::filesystem::path& spool_directory = session_->options.spool_directory;
  Sums sums{spool_directory, options.order == CountOrder::descending};
  for (const Row& row : this->query(Access::without_columns(query).select({std::string{name}}),
                                    {.context = options.context, .current = options.current})) {
    sums.add(row.find(name));
  }

  Sorter ranked{{spool_directory, options.limit.value_or(Sorter::Options{}.limit)}};
  sums.each([&](std::string_view key, const Count& sum) {
    detail::throw_if_ended(options.context);
    const Value number{sum.count};
    std::string entry;
    if (options.order == CountOrder::commonest_first) append_key(entry, &number, true);
    ranked.add(Sums::with_count(entry.append(key), sum));
  });
  while (std::optional<std::string_view> entry = ranked.next()) {
    detail::throw_if_ended(options.context);
    visit(Sums::take_count(*entry));
  }
}

std::vector<Count> Client::count_by(std::string_view name, const Query& query,
                                    const CountByOptions& options) const {
  std::vector<Count> counts;
  count_by(name, query, options, [&](const Count& count) { counts.push_back(count); });
  return counts;
}

}  // namespace st5800
