#pragma once

#include "mock-server/cluster/postgres/session.hpp"
#include "mock-server/cluster/s3/bucket.hpp"
#include "mock-server/store/manifest.hpp"

namespace st5800::mock {

enum class Purpose { serve, rebuild };

/// Checks that a database and a bucket hold one hive, in formats that this release reads, and
/// returns the bucket's manifest. It creates the tables in an empty database. Only for `serve` does
/// it start a hive in an empty bucket, and only for `rebuild` may the bucket alone have objects.
/// Throws invalid_argument.
Manifest join_places(PostgresSession& session, std::string_view database_name, Bucket& bucket,
                     Purpose purpose);

/// Gives each cell the tables for the manifest's fields. Stores wait until the transaction ends.
void create_indexes(SqlSession& session, const Manifest& manifest);

/// 0 if nothing has been written.
std::int64_t epoch_in(Bucket& bucket);

/// Throws invalid_argument while another adopt or rebuild runs. It lasts as long as the session.
void lock_out_others(SqlSession& session);

}  // namespace st5800::mock
