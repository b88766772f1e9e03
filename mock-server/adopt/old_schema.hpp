#pragma once

#include "mock-server/store/manifest.hpp"

namespace st5800::mock {

/// Gives a manifest every field of the old hive's schema, and makes it keep its schema files. To
/// those it adds `files`, and the built-in one if the old hive has that and they do not.
///
/// A cell tells its clients nothing of tables, indexes or views. So a field that is in no file gets
/// a table and an index to itself. Returns what the user should know. Throws invalid_argument if
/// the manifest has a field that cannot hold the old hive's values, or answer its queries.
std::vector<std::string> take_schema(Manifest& manifest, const Schema& old,
                                     const std::vector<SchemaFile>& files, std::string_view place);

}  // namespace st5800::mock
