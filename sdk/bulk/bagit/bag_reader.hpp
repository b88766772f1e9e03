#pragma once

#include "sdk/bulk/bagit/tags.hpp"
#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/tree.hpp"

namespace st5800::bulk {

/// A finished BagIt bag, from any tool.
class BagReader {
 public:
  /// Refuses what is no bag, and throws `integrity` if a tag file does not match a tag manifest.
  BagReader(const Folder& folder, const Context& context);

  /// Those of the payload manifests.
  const Algorithms& algorithms() const noexcept { return algorithms_; }
  /// Set if st5800 exported the bag.
  const std::optional<Provenance>& provenance() const noexcept { return provenance_; }

  /// Set if the export that wrote the bag was not whole.
  std::optional<Error> incompleteness() const;
  /// A notice, if that export was whole only up to some time.
  std::optional<std::string> caveat() const;
  /// The hive that it was exported from. It has no cells if another tool made the bag.
  KnownHive hive() const;

  /// Adds the manifests' digests, and any records, to a tree of the payload.
  void annotate(Tree& payload) const;

  void each_withdrawal(const std::function<void(const BagRecord&)>& visit) const;

  /// The fields of the cell that it was exported from.
  std::vector<Field> schema() const;
  /// The part of the bag's schema that its records use, each field as long as its longest value.
  std::vector<Field> fields_in_use() const;

  /// Reads a file of the payload, and throws `integrity` unless it is as the manifests say.
  /// Returns its digests, with those of `also`. Thread-safe.
  Sums check(const Tree::Listed& listed, const File& file, Algorithms also) const;
  /// Throws `integrity` unless the file is both in the payload and in a manifest.
  static void check_listed(const Tree::Listed& listed);

 private:
  using TakeEntry = std::function<void(const std::string& hex, std::string_view spelling)>;

  void read_declaration();
  void read_manifest(const std::string& name, const std::string& algorithm,
                     const TakeEntry& take) const;
  void check_tag_files(const std::string& manifest, const std::string& algorithm) const;
  void each_line(std::string_view name, const std::function<void(std::string_view)>& take) const;

  const Folder& folder_;
  Context context_;
  std::string encoding_ = "UTF-8";
  Algorithms algorithms_;
  std::optional<Provenance> provenance_;
};

}  // namespace st5800::bulk
