#pragma once

#include "sdk/bulk/hive/withdrawals.hpp"
#include "sdk/bulk/verify/currency.hpp"
#include "sdk/bulk/verify/findings.hpp"
#include "sdk/bulk/verify/pairing.hpp"

#include <functional>
#include <optional>
#include <string>

namespace st5800::bulk {

/// Compares the objects that verify has read with a bag, both ways.
class Comparison {
 public:
  /// Takes a verdict with an object's id, or with the path of something that only the bag has.
  using Fail = std::function<void(Check, const Error&)>;

  Comparison(const BagReader& bag, Tree& payload, const FieldMatcher& fields, Run& run);

  /// Gives `want` the ids that bear on the bag, whether a query lists them or not: its own, and
  /// those of the hive's withdrawals of its items. Returns why there may be more, or nothing.
  std::string list(const Client& archive, const Schema& schema,
                   const std::function<void(const ObjectId&)>& want);

  /// Each object of the cell, with its record if that was read.
  void add(const Check& check, const std::optional<AnyRecord>& record);

  /// Unless the run `saw_all` of the cell, nothing is called missing. Each object's line in
  /// `findings` gains what the manifests expect.
  void finish(bool saw_all, Findings& findings, const Fail& fail);

 private:
  bool is_withdrawn(const Side& side) const;
  void compare(const Side& file, const Side& object, Pairing::By by, const Fail& fail);
  void report_lone_object(const Side& object, const Fail& fail) const;
  void note_withdrawn(const Side& side, std::string_view holder) const;

  const BagReader& bag_;
  Tree& payload_;
  const FieldMatcher& fields_;
  Run& run_;
  Withdrawals in_cell_;
  Withdrawals in_bag_;
  Pairing pairing_;
  Currency currency_;
};

/// Checks each file of the bag against its manifests, as a stage of `run`.
void check_bag_files(const BagReader& bag, Tree& payload, Run& run, const Comparison::Fail& fail);

}  // namespace st5800::bulk
