#pragma once

#include "sdk/bulk/bagit/tags.hpp"
#include "sdk/bulk/files/tree.hpp"
#include "sdk/bulk/verify/field_matcher.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace st5800::bulk {

/// An object of the cell, or a file of the bag.
struct Side {
  std::string name{};  ///< The object's id, or the file's name within `data/`.
  std::string path{};  ///< Its true one.
  std::string sums{};  ///< Packed. Empty if they are not known.
  std::optional<AnyRecord> record{};
};

/// Pairs a bag's files with a cell's objects, one to one, in a time that is linear however many
/// are alike.
class Pairing {
 public:
  /// What a pair has in common, from the best evidence to the worst.
  enum class By { id, origin, fields, fields_but_mtime, path, data };

  /// `algorithms` are those of the objects' sums.
  Pairing(const FieldMatcher& fields, const Algorithms& algorithms);

  void add_object(const Side& object);
  /// Of files that are alike, one that `comes_last` gets only what the others leave.
  void add_file(const Side& file, bool comes_last);

  void pair(const std::function<void(const Side& file, const Side& object, By by)>& visit);
  /// Those that pair() has left.
  void each_lone_file(const std::function<void(const Side&)>& visit) const;
  void each_lone_object(const std::function<void(const Side&)>& visit) const;

  /// The same for records with equal data and fields, whatever their mtimes.
  std::string content_of(const Record& record) const;

 private:
  std::vector<std::string> keys_of_object(const Side& object) const;
  std::vector<std::string> keys_of_file(const Side& file, By by) const;
  std::optional<Side> take_object(const Side& file, By by);

  const FieldMatcher& fields_;
  std::string first_algorithm_;
  Database database_;
  Statement add_;
  Statement add_key_;
  Statement find_;
  Statement remove_keys_;
  Statement mark_;
};

}  // namespace st5800::bulk
