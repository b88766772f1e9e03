#pragma once

#include "sdk/bulk/export/listing.hpp"
#include "sdk/bulk/export/naming.hpp"
#include "sdk/bulk/export/staging.hpp"
#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/run/run.hpp"

namespace st5800::bulk {

/// Gets the records and files that the table `objects` lacks. Take the steps in their order here.
/// It must outlive the run's items.
class Fetching {
 public:
  Fetching(const Client& archive, const ExportOptions& options, const FileFields& file_fields,
           const Folder& bag, Journal& journal, Listing& listing, Naming& naming, Staging& staging,
           Run& run)
      : archive_{archive},
        remove_withdrawn_{options.remove_withdrawn},
        file_fields_{file_fields},
        bag_{bag},
        journal_{journal},
        database_{journal.database()},
        listing_{listing},
        naming_{naming},
        staging_{staging},
        run_{run},
        summary_{run.summary()} {}

  void read_records();
  /// Brings the bag's withdrawals up to date, makes the table `leaving`, and has `naming` name all
  /// that is to be payload.
  void sort_out();
  /// Files go straight to their names while there is no bag to keep whole, and no name is taken.
  void name_first_files();
  void fetch_files();

 private:
  void each_object(std::string_view condition, const std::function<void(const BagRecord&)>& visit);
  void run_stage(std::string_view stage, std::string_view condition,
                 const std::function<Run::Work(const ObjectId&, const Statement& row)>& work);
  void fail(const std::string& id, const Error& error);
  void check_reach(const ObjectId& id) const;
  void forget_unread_if_withdrawn();
  void fetch_records(std::string_view wanted);
  Sums download(const std::string& name, const Record& record, const std::string& loss,
                const Progress& progress) const;

  const Client& archive_;
  bool remove_withdrawn_;
  const FileFields& file_fields_;
  const Folder& bag_;
  Journal& journal_;
  const Database& database_;
  Listing& listing_;
  Naming& naming_;
  Staging& staging_;
  Run& run_;
  Summary& summary_;
};

}  // namespace st5800::bulk
