#include "sdk/python/native/call.hpp"
#include "sdk/python/native/module.hpp"
#include "sdk/python/native/values.hpp"

namespace st5800::python {
namespace {

constinit Imported error_maker{"_errors.make_error"};

std::string_view what_to_write(Remedy remedy) {
  switch (remedy) {
    case Remedy::address_map:
      return "behind a tunnel or proxy, give the Client address_map={FROM: TO} for each cell";
    case Remedy::gone_cells:
      return "if a cell is gone for good, give the Client gone_cells=[ID]";
    case Remedy::verbatim:
      return "st5800.Verbatim(text) sends a query as it is";
    case Remedy::journal:
      return "give another journal=";
    case Remedy::fields:
      return "give the cell's field for a name with fields={NAME: FIELD}, or leave it out with "
             "fields={NAME: ''}";
    case Remedy::encoding:
      return "only if the whole file is in another encoding, name it: encoding='windows-1252'";
    case Remedy::date_order:
      return "pass date_order='dmy' or date_order='mdy'";
    case Remedy::decimal:
      return "pass decimal='point' or decimal='comma'";
    case Remedy::time_zone:
      return "pass time_zone= with 'UTC', a zone like 'Europe/Oslo', or an offset like '+01:00'";
    case Remedy::as_before:
      return "to repeat the earlier run, give its where=, parameters= and fields=";
    case Remedy::plain:
      return "plain=True takes a bag as any other tree: it stores the tag files, and checks "
             "nothing";
    case Remedy::target:
      return "give another target";
    case Remedy::verify:
      return "bulk.verify() finds duplicates";
    case Remedy::item_fields:
      return "to keep versions and withdrawals, add st5800.ITEM_SCHEMA to the cell's schema";
    case Remedy::resolve:
      return "Client.resolve() gives the OID that it has now";
    case Remedy::accept_partial:
      return "accept_partial=True goes on all the same, and may make a conflict";
    case Remedy::prefix:
      return "prefix= keeps the paths of different trees apart, and as_versions=True makes a file "
             "the next version of what has its path; to use either now, first remove what this run "
             "stored";
    case Remedy::amend:
      return "Client.amend() sets or unsets a field whatever it held before, and Client.replace() "
             "makes a file current";
    case Remedy::remove_withdrawn:
      return "remove_withdrawn=True deletes withdrawn items from the copy";
    case Remedy::without_items:
      return "fields={'st5800.*': ''} copies records without their order and withdrawals";
    case Remedy::path_field:
      return "name the source's field for paths with fields={'file.path': FIELD}, or pass "
             "fields={'st5800.*': ''} if order does not matter";
    case Remedy::date_text:
      return "keep dates such as 1912 or ca. 1912 in the field dc.date_text";
    case Remedy::date_text_field:
      return "keep dates such as 1912 or ca. 1912 in a text field";
    case Remedy::select:
      return "name each field in select=";
    case Remedy::limit:
      return "limit=N stops a query after N rows";
    case Remedy::columns:
      return "give a column's field with columns={HEADING: FIELD}, or pass over it with "
             "columns={HEADING: ''}";
    case Remedy::worksheet:
      return "choose a sheet with worksheet=";
    case Remedy::key_column:
      return "or name that column with columns={HEADING: 'path'}";
    case Remedy::folder:
      return "bulk.get_files() fetches all that is in it";
    case Remedy::view:
      return "view= lays records out by other fields";
    case Remedy::catalogue:
      return "name the file with catalogue=";
    case Remedy::mend_catalogue:
      return "bulk.verify() writes a damaged entry anew if the hive still has its record";
    case Remedy::accept_loss:
      return "restore what is lost from a bag or a mirror, or accept the loss or change with "
             "bulk.accept_losses(); if this is another hive than before, give it its own "
             "catalogue=";
  }
  return "";
}

void set_exception(const Error& error) try {
  const py::object raised = error_to_python(error);
  PyErr_SetObject(py::type::handle_of(raised).ptr(), raised.ptr());
} catch (py::error_already_set& instead) {
  instead.restore();  // A signal's handler has raised meanwhile.
}

}  // namespace

py::object hints_to_python(const std::set<Remedy>& remedies) {
  py::list hints;
  for (const Remedy remedy : remedies) hints.append(what_to_write(remedy));
  return hints;
}

py::object error_to_python(const Error& error) {
  using namespace py::literals;
  // A Context ends a call by its stop token, be it cancelled or out of time.
  const bool timed_out = error.code() == ErrorCode::cancelled && is_past_deadline();
  const ErrorDetail& detail = error.detail();
  py::dict attributes{"cell_message"_a = message_to_python(detail.cell_message),
                      "node"_a = message_to_python(detail.node), "attempts"_a = detail.attempts,
                      "http_status"_a = detail.http_status,
                      "may_have_stored"_a = detail.may_have_stored};
  return error_maker.get()(
      to_string(timed_out ? ErrorCode::deadline_exceeded : error.code()),
      message_to_python(error.what() + std::string{timed_out ? " (its time was up)" : ""}),
      detail.os_error, hints_to_python(detail.remedies), attributes);
}

void define_errors() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      set_exception(error);
    }
  });
}

}  // namespace st5800::python
