#pragma once

#include "sdk/bulk/copy/copy_plan.hpp"
#include "sdk/bulk/copy/originals.hpp"
#include "sdk/bulk/journal/store_log.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// As Entry::marks, it marks a copy whose original's fields cannot be read.
inline constexpr std::string_view no_fields = "unreadable";

/// Gives a hive the records of a source that it lacks, each in its place in its item.
class Copier {
 public:
  /// `holdings` lists `target`, and `stores` is its journal.
  Copier(Originals& source, const Client& target, Holdings& holdings, StoreLog& stores,
         const CopyMap& map, CopyOptions options, Run& run);

  /// The copy of a record, once there is one.
  std::optional<Pairs::Pair> copy_of(const Held& original) const { return pairs_.of(original); }

  /// Runs its own stages, and leaves `stores` to be finished.
  void copy(std::string_view stage);

 private:
  struct Task;

  void pair_by_journal();
  void recall_equals();
  void read_candidates();
  void doubt(const Held& record, const Error& error);

  void plan_chain(const std::vector<CopyStep>& chain);
  void keep(const Held& original, const Pairs::Pair& pair, bool is_settled);
  void announce_repeats();
  void pass_over(const CopyStep& step, bool is_first_of_item);
  void note_if_only_target_withdrew(const CopyStep& step);
  void note_conflict(std::span<const CopyStep> item);

  void submit_planned();
  void break_chain(const Task& task);
  void submit(const Task& task);
  Run::Finish copy_one(const Task& task, const Originals::Original& original, Entry entry,
                       const Progress& progress);

  Originals& source_;
  const Client& target_;
  Holdings& holdings_;
  StoreLog& stores_;
  const CopyMap& map_;
  CopyOptions options_;
  Run& run_;

  Pairs pairs_;
  CopyPlan plan_;
  Database database_;
  Statement add_task_;
  Statement chain_;
  Statement update_chain_;
  Statement is_in_doubt_;
  std::int64_t chains_ = 0;
  bool in_order_;  // The target has only creation times to order a chain by.
};

}  // namespace st5800::bulk
