#pragma once

#include "sdk/bulk/catalogue/catalogue_file.hpp"
#include "sdk/bulk/catalogue/compressor.hpp"
#include "sdk/bulk/hive/records.hpp"

#include <functional>
#include <map>
#include <optional>

namespace st5800::bulk {

/// The records of a catalogue, whole. Each is compressed alone, and found by its number there.
///
/// Entries and dictionaries have digests, so damage never gives a wrong record. It throws
/// `integrity` instead.
class Entries {
 public:
  explicit Entries(const CatalogueFile& file) : file_{file} {}

  AnyRecord read(std::int64_t number) const;
  /// Whether the entry was made from just this record, however damaged it is now.
  bool was_made_from(std::int64_t number, const AnyRecord& record) const;
  /// Call it within CatalogueFile::at_once().
  void write(std::int64_t number, const AnyRecord& record) const;

  std::int64_t size() const { return file_.number("SELECT max(number) FROM records"); }
  bool has_dictionary() const { return newest() != 0; }

  /// Adds a dictionary if one can be trained that does clearly better than the entries do now.
  bool train() const;

  /// What became of one entry in recompress().
  struct Visit {
    std::size_t json_bytes = 0;
    bool rewritten = false;
    std::optional<Error> damage{};
  };
  /// Moves each entry to the newest dictionary, if that makes it smaller.
  void recompress(const std::function<void(const Visit&)>& visit) const;
  /// Returns how many. The newest stays, for the entries to come.
  int drop_unused_dictionaries() const;

 private:
  struct Stored {
    std::string json;
    std::int64_t dictionary;
    std::size_t bytes;
  };

  Stored load(std::int64_t number) const;
  void store(std::int64_t number, std::int64_t dictionary, std::string_view json,
             const Bytes& data) const;
  /// 0 if there is none, or it is damaged.
  std::int64_t newest() const;
  /// Null if the dictionary is damaged or lost. 0 stands for none.
  const Compressor* compressor(std::int64_t dictionary) const;
  Error damage_to(std::int64_t number, std::string_view cause) const;

  const CatalogueFile& file_;
  mutable std::map<std::int64_t, std::optional<Compressor>> compressors_;
};

}  // namespace st5800::bulk
