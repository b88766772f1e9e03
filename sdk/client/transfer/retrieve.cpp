#include "sdk/client/transfer/transfer.hpp"

#include "sdk/client/operations.hpp"
#include "sdk/client/transfer/digester.hpp"
#include "sdk/client/transfer/ranges.hpp"

#include <algorithm>
#include <utility>

namespace st5800::detail::client {
namespace {

/// Few enough to leave a sink streaming, and enough that a small object comes whole or not at all.
constexpr std::uint64_t tail_bytes = 4096;

constexpr int most_passes = 4;

/// How a pass differed from its record.
struct Mismatch {
  SystemRecord record;
  std::optional<Sha1> digest;  ///< Of what came. Unset if too much did.

  friend bool operator==(const Mismatch&, const Mismatch&) = default;
};

/// One pass over a range of an object, checked as it goes.
class Download {
 public:
  Download(Call& call, const SystemRecord& record, Writer& sink, const RetrieveOptions& options)
      : call_{call},
        record_{record},
        sink_{sink},
        progress_{options.progress},
        first_{std::min(options.range.first, record.size)},
        end_{options.range.last && *options.range.last < record.size ? *options.range.last + 1
                                                                     : record.size},
        next_{first_},
        digester_{whole() ? record.size : 0} {}

  /// Nothing if the data matched the record.
  std::optional<Mismatch> run() {
    if (sink_.expect) sink_.expect(end_ - first_);
    if (!fetch_data(call_, record_, first_, end_, [&](std::string_view data) { take(data); })) {
      return Mismatch{record_, std::nullopt};
    }
    if (const Sha1 digest = digester_.finish(); whole() && digest != record_.sha1) {
      return Mismatch{record_, digest};
    }
    if (!tail_.empty()) sink_.write(tail_);
    return std::nullopt;
  }

  std::string describe(const Mismatch& mismatch) const {
    if (!mismatch.digest) {
      return fmt::format("the cell sent more than the {} bytes expected", end_ - first_);
    }
    return fmt::format("its data has the SHA-1 {}, and its record says {}",
                       to_string(*mismatch.digest), to_string(record_.sha1));
  }

 private:
  bool whole() const { return first_ == 0 && end_ == record_.size; }

  void take(std::string_view data) {
    if (whole()) digester_.add(data);
    // Whoever reads from the sink, and knows the size, must not see a bad object end.
    const std::uint64_t tail_start = end_ - std::min(tail_bytes, end_ - first_);
    const std::string_view body = data.substr(0, tail_start - std::min(next_, tail_start));
    if (!body.empty()) sink_.write(body);
    tail_ += data.substr(body.size());
    next_ += data.size();
    if (progress_) progress_(next_ - first_, end_ - first_);
  }

  Call& call_;
  const SystemRecord& record_;
  Writer& sink_;
  const Progress& progress_;
  std::uint64_t first_;
  std::uint64_t end_;  // One past the last byte wanted.
  std::uint64_t next_;
  std::string tail_;  // Held back until all is checked.
  Digester digester_;
};

}  // namespace

SystemRecord retrieve(Call& call, const ObjectId& id, const std::optional<SystemRecord>& known,
                      Writer& sink, const RetrieveOptions& options) {
  if (sink.begin) sink.begin(options.context);
  if (const Range& range = options.range; range.last && *range.last < range.first) {
    call.fail(ErrorCode::invalid_argument,
              fmt::format("the range {}-{} ends before it starts", range.first, *range.last));
  }
  call.check_record(id);
  std::optional<Mismatch> last;
  for (int pass = 1;; ++pass) {
    // Fetched on each pass, since it may be the record that was damaged on the way.
    SystemRecord record = known.value_or(SystemRecord{});
    if (!known) call.retry([&] { record = fetch_system_record(call, id); });

    Download download{call, record, sink, options};
    const auto mismatch = download.run();
    if (!mismatch) {
      sink.commit();
      return record;
    }
    // The same wrong data twice is what the cell holds, and no accident on the way.
    const bool settled = pass == most_passes || std::exchange(last, mismatch) == mismatch;
    const std::string cause = download.describe(*mismatch);
    if (settled || !sink.restart) call.fail(ErrorCode::integrity, cause, {.attempts = pass});
    sink.restart();
    call.note_retry(pass, cause);
  }
}

}  // namespace st5800::detail::client
