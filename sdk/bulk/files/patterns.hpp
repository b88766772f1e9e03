#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// Shell patterns for the files of a tree. One with no slash inside it matches a name at any depth,
/// and any other a path from the top. One that ends in a slash matches only folders.
class Patterns {
 public:
  /// Refuses an empty one.
  explicit Patterns(const std::vector<std::string>& patterns);

  /// Whether one matches `path`, or a folder on the way to it.
  bool match(std::string_view path, bool is_folder = false) const;

 private:
  struct Pattern {
    std::string text;
    bool from_top;
    bool only_folders;
  };
  std::vector<Pattern> patterns_;
};

}  // namespace st5800::bulk
