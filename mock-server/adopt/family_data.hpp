#pragma once

#include "mock-server/adopt/survey.hpp"

namespace st5800::mock {

/// Stores the lacking records of one family. Two share their data only if it has one SHA-256, since
/// different data can have one SHA-1.
class FamilyData {
 public:
  FamilyData(const OldHive& old, const NewHive& hive, std::vector<ObjectId> held)
      : old_{old}, hive_{hive}, unread_{std::move(held)} {}

  struct Kept {
    Bytes sha256;
    bool is_shared = false;
  };
  /// Reads the record's data from the old hive, whether or not the new one has it.
  Kept adopt(const NewRecord& record);

 private:
  /// Nothing if no record has this data, whole.
  std::optional<ObjectId> holder_of(const Bytes& sha256);

  const OldHive& old_;
  const NewHive& hive_;
  std::vector<ObjectId> unread_;
  std::map<Bytes, ObjectId> holders_;
};

}  // namespace st5800::mock
