// Results, as rows that Python can keep.

#include "sdk/python/native/convert.hpp"
#include "sdk/python/native/module.hpp"

#include <st5800/client.hpp>

namespace st5800::python {

void members(QueryOptions& it, auto& visit) {
  MEMBER(page_size), MEMBER(limit), MEMBER(accept_partial), MEMBER(resume_from), MEMBER(current);
  visit("sort", it.sort.field), visit("descending", it.sort.descending);
}

void members(ChangeOptions& it, auto& visit) { MEMBER(since), MEMBER(accept_partial); }

namespace {

constinit Imported row_type{"_records.Row"};

class Rows {
 public:
  /// `start` makes the results, with a context that lasts as long as they do.
  Rows(const Query& query, const std::function<Results(const Context&)>& start) {
    for (const std::string& name : query.columns()) keys_.push_back(text_to_python(name));
    without_gil([&](const Context& context) { results_.emplace(start(context)); }, stop_);
  }
  ~Rows() {
    destroy_without_gil([&] { results_.reset(); });
  }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  bool is_ready() { return has_waited_ || results().ready(); }

  /// Waits for a row or the end, and reads nothing. So no row is lost if it is interrupted.
  void wait() {
    if (is_ready()) return;
    const Turn turn = take_turn();
    without_gil(
        [&](const Context& /*context*/) { std::ignore = results_->begin() == Results::end(); },
        stop_);
    has_waited_ = true;
  }

  /// None at the end.
  py::object next() {
    wait();
    const Turn turn = take_turn();
    has_waited_ = false;
    const Row* const found = results_->next();
    if (found == nullptr) return py::none{};
    py::object row = row_type.get()();
    set(row, id_key_, id_to_python(found->id()));
    for (std::size_t i = 0; i < keys_.size(); ++i)
      set(row, keys_[i], to_python(found->values()[i]));
    return row;
  }

  Results& results() {
    if (is_busy_) throw Error{ErrorCode::busy, "another thread or task is reading these results"};
    return *results_;
  }

 private:
  struct Lower {
    void operator()(bool* flag) const { *flag = false; }
  };
  /// Other threads run during a wait, and may whenever an object is made.
  using Turn = std::unique_ptr<bool, Lower>;
  Turn take_turn() { return Turn{&(is_busy_ = true)}; }

  static void set(py::handle row, py::handle key, const py::object& value) {
    if (PyDict_SetItem(row.ptr(), key.ptr(), value.ptr()) != 0) throw py::error_already_set{};
  }

  py::object id_key_ = text_to_python(fields::object_id);
  std::vector<py::object> keys_;
  std::stop_source stop_;
  std::optional<Results> results_;
  bool is_busy_ = false;
  bool has_waited_ = false;
};

}  // namespace

void define_rows(py::module_& module) {
  py::class_<Rows> rows{module, "Rows"};
  define(rows, "is_ready", &Rows::is_ready);
  define(rows, "wait", &Rows::wait);
  define(rows, "next", &Rows::next);
  define(rows, "position", [](Rows& it) { return it.results().position(); });
  define(rows, "shortfall", [](Rows& it) { return it.results().shortfall(); });
  define(rows, "integrity_time", [](Rows& it) { return to_python(it.results().integrity_time()); });

  define(module, "query", [](const Client& client, const Query& query, const py::dict& keywords) {
    auto options = read_options<QueryOptions>(keywords);
    if (options.sort.descending && options.sort.field.empty())
      detail::refuse("descending needs a sort");
    return std::make_unique<Rows>(query, [&](const Context& context) {
      return client.query(query, within(context, options));
    });
  });
  define(module, "changes", [](const Client& client, const Query& query, const py::dict& keywords) {
    auto options = read_options<ChangeOptions>(keywords);
    return std::make_unique<Rows>(query, [&](const Context& context) {
      return client.changes(query, within(context, options));
    });
  });
}

}  // namespace st5800::python
