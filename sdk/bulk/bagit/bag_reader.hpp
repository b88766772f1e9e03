#pragma once

#include "sdk/bulk/bagit/bag_files.hpp"
#include "sdk/bulk/bagit/manifests.hpp"
#include "sdk/bulk/bagit/tags.hpp"
#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/tree.hpp"

namespace st5800::bulk {

/// A finished BagIt bag, from any tool.
class BagReader {
 public:
  /// Refuses what is no bag, and throws `integrity` if a tag file does not match a tag manifest.
  BagReader(const Folder& folder, const Context& context);
  BagReader(const BagReader&) = delete;
  BagReader& operator=(const BagReader&) = delete;

  const BagFiles& files() const noexcept { return files_; }
  /// Those of the payload manifests.
  const Algorithms& algorithms() const noexcept { return manifests_.algorithms(); }
  /// Those that a tag manifest lists, and that are there.
  std::set<std::string> listed_tag_files() const { return manifests_.listed_tag_files(); }
  /// Set if st5800 exported the bag.
  const std::optional<Provenance>& provenance() const noexcept { return provenance_; }

  /// Set if the export that wrote the bag was not whole.
  std::optional<Error> incompleteness() const;
  /// A notice, if that export was whole only up to some time.
  std::optional<std::string> caveat() const;
  /// The hive that it was exported from. It has no cells if another tool made the bag.
  KnownHive hive() const;

  /// Adds the manifests' digests, and any records, to a tree of the payload. Call it once.
  void annotate(Tree& payload);
  /// Whole once annotate() has run.
  const BagFindings& findings() const noexcept { return manifests_.findings(); }
  /// Tells `run` the findings, before it stores anything from the bag. A breach throws `integrity`,
  /// but only counts as a failure if st5800 exported the bag, which may be a hive's last copy.
  void admit(Run& run) const;

  void each_withdrawal(const std::function<void(const BagRecord&)>& visit) const;

  /// The fields of the cell that it was exported from.
  std::vector<Field> schema() const;
  /// The part of the bag's schema that its records use, each field as long as its longest value.
  std::vector<Field> fields_in_use() const;

  /// Reads a file, and throws `integrity` unless it has the digests that are listed for it.
  /// Returns those, with those of `also`.
  static Sums check(const Tree::Listed& listed, const File& file, Algorithms also,
                    const Context& context, const TakeBytes& take = {});
  /// The same for a file that must also match its record. The result has its SHA-256.
  static Sums check_object(const Tree::Listed& listed, const File& file, const SystemRecord& record,
                           const Context& context, const TakeBytes& take = {});
  /// Set unless the file is both in the payload and in a manifest.
  static std::optional<Error> fault_of(const Tree::Listed& listed);

 private:
  void add_records(Tree& payload) const;

  BagFiles files_;
  std::optional<Provenance> provenance_;  // Before the rest: a newer format may differ in any way.
  Manifests manifests_;
};

}  // namespace st5800::bulk
