#pragma once

#include <st5800/export.hpp>

#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

namespace st5800 {

enum class ErrorCode {
  invalid_argument,   ///< Bad input, refused before it was sent. Nothing was changed.
  not_found,          ///< There is no such object.
  rejected,           ///< The cell refused the request, and would refuse it again.
  full,               ///< No cell that may take the object has room for it.
  unavailable,        ///< The cell kept failing until the retries ran out.
  outcome_unknown,    ///< A store may or may not have happened.
  integrity,          ///< Data did not match its size or digest.
  incomplete,         ///< Rows may be missing: a cell vouches for nothing, or has vanished.
  protocol,           ///< The reply is not one that a 5800 gives.
  io,                 ///< A local file or stream failed.
  busy,               ///< A call made from inside a source or sink found no free connection.
  cancelled,          ///< The call's stop token fired.
  deadline_exceeded,  ///< The call's deadline passed.
  superseded,         ///< The record is not its item's current version. Nothing was changed.
};

/// The enumerator's own name, such as "not_found".
ST5800_API std::string_view to_string(ErrorCode code);

/// A way past an error that is open to the caller. A message names no option, since each front end
/// has its own words for them.
enum class Remedy {
  address_map,       ///< ClientOptions::address_map
  gone_cells,        ///< ClientOptions::gone_cells
  verbatim,          ///< Query::verbatim()
  journal,           ///< Another `journal` in the options of a bulk run
  fields,            ///< A bulk::FieldMap
  encoding,          ///< bulk::SheetOptions::encoding
  date_order,        ///< bulk::SheetOptions::date_order
  decimal,           ///< bulk::SheetOptions::decimal
  time_zone,         ///< bulk::SheetOptions::time_zone
  as_before,         ///< The `where` or `query`, and the `fields`, that an earlier bulk run had
  plain,             ///< bulk::IngestOptions::plain
  target,            ///< Another `target` for bulk::mirror()
  verify,            ///< A later bulk::verify()
  item_fields,       ///< Adding item_schema() to the cell
  resolve,           ///< Client::resolve()
  accept_partial,    ///< ItemOptions::accept_partial
  prefix,            ///< bulk::IngestOptions::prefix or `as_versions`
  amend,             ///< Client::amend() or bulk::annotate()
  remove_withdrawn,  ///< `remove_withdrawn` in the options of a bulk run
  without_items,     ///< A bulk::FieldMap that leaves out `st5800.*`
  path_field,        ///< A bulk::FieldMap that says where the source keeps `file.path`
  date_text,         ///< The field `dc.date_text`, for a date as it is written
  date_text_field,   ///< Adding that field to the cell's schema
  select,            ///< Query::select()
  limit,             ///< QueryOptions::limit
  columns,           ///< bulk::SheetOptions::columns
  worksheet,         ///< bulk::SheetOptions::worksheet
  key_column,        ///< bulk::SheetOptions::columns, to say which column has the paths
  folder,            ///< bulk::get_files(), for all that is in a folder
  view,              ///< bulk::FileTree::view
  catalogue,         ///< Another `catalogue` in the options of a bulk run
  mend_catalogue,    ///< A bulk::verify(), which writes damaged entries anew
  accept_loss,       ///< bulk::accept_losses()
};

/// What is known about the last exchange behind an Error. Zero or empty where it does not apply.
struct ErrorDetail {
  std::string cell_message{};    ///< The cell's own words. They may quote metadata values.
  std::string node{};            ///< The node that answered.
  int attempts = 0;              ///< How often the call was tried.
  int http_status = 0;           ///< From the status line, or from the trailer of a late failure.
  int transport_error = 0;       ///< A libcurl result code.
  int os_error = 0;              ///< An errno value.
  bool may_have_stored = false;  ///< A store failed, but may have left a whole object behind.
  std::set<Remedy> remedies{};
};

/// The one exception that the library throws. what() says what failed, why, and what to do.
/// An exception from the application's own source, sink or progress callback passes unchanged.
class ST5800_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, ErrorDetail detail = {});

  ErrorCode code() const noexcept { return code_; }
  const ErrorDetail& detail() const noexcept { return *detail_; }

 private:
  ErrorCode code_;
  std::shared_ptr<const ErrorDetail> detail_;  // Shared, so that copying cannot throw.
};

}  // namespace st5800
