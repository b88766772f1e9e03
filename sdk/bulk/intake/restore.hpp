#pragma once

#include "sdk/bulk/copy/copier.hpp"
#include "sdk/bulk/intake/delivery.hpp"
#include "sdk/bulk/intake/filer.hpp"

#include <optional>
#include <string>

namespace st5800::bulk {

/// Copies the records of a bag that st5800 exported, as mirror copies those of a hive.
class Restore : public Originals {
 public:
  /// Reads the bag's records. The arguments must outlive it.
  Restore(Delivery& delivery, const CopyMap& map, const IngestOptions& options, Run& run);

  /// Whether `file` is one of its own. One that is absent or not in a manifest is not.
  static bool takes(const Tree::Listed& file) {
    return !file.record.empty() && file.exists && !file.sums.empty();
  }

  const Holdings& holdings() const override { return holdings_; }

  /// Runs its stages. `copies` lists `archive`, and `stores` is its journal.
  void run(const Client& archive, Holdings& copies, StoreLog& stores, const Filer& filer);

 private:
  void note_deleted_versions();
  /// Its path is empty for a withdrawal.
  Tree::Listed file_of(const Held& record);

  Original open(const Held& record) override;
  std::optional<std::string> former_key(const Held& record) override;
  void announce(const Held& record, const Outcome& outcome) override;

  void check_rows();
  void correct_copies(const Filer& filer);
  bool is_current(const Held& record) const;
  Run::Finish correct(const Filer& filer, const Tree::Listed& file, const Held& copy);

  Delivery& delivery_;
  const CopyMap& map_;
  const IngestOptions& options_;
  Run& run_;
  Holdings holdings_;
  Database database_;
  Statement find_;
  std::optional<Copier> copier_;
};

}  // namespace st5800::bulk
