#include "sdk/support/files/sorter.hpp"

#include <algorithm>
#include <cstring>

namespace st5800::detail {
namespace {

constexpr std::size_t spool_piece = std::size_t{16} << 10;
/// With a limit, entries gather until there are this many more than twice the limit.
constexpr std::uint64_t spare_entries = 1024;

}  // namespace

void Sorter::add(std::string_view entry) {
  if (failure_) throw Error{*failure_};
  spans_.push_back({held_.size(), entry.size()});
  held_ += entry;
  const bool has_many =
      spans_.size() > spare_entries && (spans_.size() - spare_entries) / 2 > options_.limit;
  if (!has_many && memory_used() < options_.memory) return;
  try {
    make_room();
  } catch (const Error& error) {
    failure_ = error;
    throw;
  }
}

void Sorter::sort_held() {
  std::ranges::sort(spans_, {}, [&](Span span) { return text(span); });
  spans_.resize(std::min<std::uint64_t>(spans_.size(), options_.limit));
}

void Sorter::make_room() {
  const std::size_t before = spans_.size();
  sort_held();
  if (spans_.size() < before) {
    std::string kept;
    for (Span& span : spans_) {
      kept += text(span);
      span.start = kept.size() - span.size;
    }
    held_ = std::move(kept);
  }
  if (memory_used() > options_.memory / 2) spill();
}

void Sorter::spill() {
  if (!file_) file_ = spool_file(options_.spool_directory);
  const std::uint64_t start = runs_.empty() ? 0 : runs_.back().end;
  std::uint64_t end = start;
  std::string piece;
  for (const Span& span : spans_) {
    const auto size = static_cast<std::uint32_t>(span.size);
    piece.append(reinterpret_cast<const char*>(&size), sizeof size).append(text(span));
    if (piece.size() < spool_piece && &span != &spans_.back()) continue;
    file_->write(piece);
    end += piece.size();
    piece.clear();
  }
  runs_.push_back({start, end});
  held_.clear();
  spans_.clear();
}

std::string_view Sorter::take_bytes(Run& run, std::size_t count) const {
  while (run.buffer.size() - run.used < count) {
    run.buffer.erase(0, std::exchange(run.used, 0));
    const std::size_t had = run.buffer.size();
    run.buffer.resize(had + std::min<std::uint64_t>(spool_piece, run.end - run.offset));
    const std::size_t got = file_.value().read_at(run.offset, std::span{run.buffer}.subspan(had));
    if (got == 0) throw Error{ErrorCode::io, "the spool file of a sort ends early"};
    run.buffer.resize(had + got);
    run.offset += got;
  }
  run.used += count;
  return std::string_view{run.buffer}.substr(run.used - count, count);
}

/// False at the end of the run.
bool Sorter::advance(Run& run) const {
  if (run.offset == run.end && run.used == run.buffer.size()) return false;
  std::uint32_t size = 0;
  std::memcpy(&size, take_bytes(run, sizeof size).data(), sizeof size);
  run.head = take_bytes(run, size);
  return true;
}

std::optional<std::string_view> Sorter::merge_next() {
  const auto is_higher = [](const Run* left, const Run* right) { return left->head > right->head; };
  if (given_ == 0) {
    spill();
    for (Run& run : runs_) {
      if (advance(run)) heap_.push_back(&run);
    }
    std::ranges::make_heap(heap_, is_higher);
  } else if (!heap_.empty() && advance(*heap_.back())) {
    std::ranges::push_heap(heap_, is_higher);
  } else if (!heap_.empty()) {
    heap_.pop_back();
  }
  if (heap_.empty()) return std::nullopt;
  std::ranges::pop_heap(heap_, is_higher);
  return heap_.back()->head;
}

std::optional<std::string_view> Sorter::next() try {
  if (failure_) throw Error{*failure_};
  if (given_ == options_.limit) return std::nullopt;
  if (given_ == 0) sort_held();
  std::optional<std::string_view> entry;
  if (file_) {
    entry = merge_next();
  } else if (given_ < spans_.size()) {
    entry = text(spans_[given_]);
  }
  if (entry) ++given_;
  return entry;
} catch (const Error& error) {
  failure_ = error;
  throw;
}

}  // namespace st5800::detail
