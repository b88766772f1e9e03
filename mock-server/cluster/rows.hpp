#pragma once

#include "mock-server/cluster/bucket_files.hpp"
#include "mock-server/index/index.hpp"

/// The changes to a database's tables that both a node and a rebuild make. Each is part of the
/// caller's transaction.
namespace st5800::mock {

std::string index_prefix_of(CellId cell);

/// Above 0, and never the same twice.
std::int64_t random_token();

void add_to_ledger(SqlSession& session, const ObjectId& id);
/// Does nothing if the data is there.
void add_data_row(SqlSession& session, const RecordFile& file);
/// Does not index it.
void add_record_row(SqlSession& session, const RecordFile& file);

void remove_data_row(SqlSession& session, const ObjectId& id);
void remove_record_row(SqlSession& session, const Index& index, const ObjectId& id);

}  // namespace st5800::mock
