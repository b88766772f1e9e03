#pragma once

#include "sdk/client/paging/fetcher.hpp"
#include "sdk/support/files/sorter.hpp"

namespace st5800::detail::client {

/// The rows of a query in the order of QueryOptions::sort. It reads every match before it gives the
/// first. An entry of its Sorter is the key, the OID, and then the row's values.
class SortedRows final : public Rows {
 public:
  SortedRows(const std::shared_ptr<Session>& session, const Query& query,
             const QueryOptions& options);

  bool has_next() override;
  bool is_ready() const override { return is_sorted_; }
  const Row& take() override;
  std::string position() const override;
  const Fetcher& fetcher() const override { return matches_; }

 private:
  void read_matches();

  std::shared_ptr<Session> session_;
  Sort sort_;
  std::string identity_;
  Context context_;
  Call call_;
  std::string last_;  // The key and OID of the last row that was read.
  Fetcher matches_;
  Sorter sorter_;
  bool has_all_ = false;
  bool is_sorted_ = false;
  std::optional<std::string_view> next_;
  Row row_;
};

}  // namespace st5800::detail::client
