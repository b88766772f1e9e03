#pragma once

#include "sdk/support/files/file.hpp"

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::detail {

/// Sorts strings by their bytes, in bounded memory. What does not fit waits in a spool file, as
/// sorted runs that are merged at the end.
class Sorter {
 public:
  struct Options {
    std::filesystem::path spool_directory{};  ///< As for spool_file().
    /// Only so many of the lowest are wanted, so the others need not be kept.
    std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
    std::size_t memory = std::size_t{16} << 20;
  };

  explicit Sorter(Options options) : options_{std::move(options)} {}

  void add(std::string_view entry);
  /// The lowest that has not been given yet, which is valid until the next call. Nothing may be
  /// added after the first call. After a failure of the disk, every call throws that again.
  std::optional<std::string_view> next();

 private:
  struct Span {
    std::size_t start = 0;
    std::size_t size = 0;
  };
  /// A part of the file, in which each entry follows its size.
  struct Run {
    std::uint64_t offset = 0;
    std::uint64_t end = 0;
    std::string buffer{};
    std::size_t used = 0;
    std::string head{};  ///< Its lowest entry.
  };

  std::string_view text(Span span) const { return {held_.data() + span.start, span.size}; }
  std::size_t memory_used() const { return held_.size() + spans_.size() * sizeof(Span); }
  void sort_held();
  void make_room();
  void spill();
  std::string_view take_bytes(Run& run, std::size_t count) const;
  bool advance(Run& run) const;
  std::optional<std::string_view> merge_next();

  Options options_;
  std::string held_;
  std::vector<Span> spans_;
  std::optional<File> file_;
  std::vector<Run> runs_;
  std::vector<Run*> heap_;  // Has the lowest head on top, but for the last, which has been given.
  std::uint64_t given_ = 0;
  std::optional<Error> failure_;
};

}  // namespace st5800::detail
