#pragma once

#include "examples/cli/command.hpp"

namespace st5800::cli {

// store.cpp
Command put_command();
Command annotate_command();

// retrieve.cpp
Command get_command();
Command meta_command();

// maintain.cpp
Command rm_command();
Command reindex_command();
Command status_command();

// query.cpp
Command query_command();
Command explain_command();

// stats.cpp
Command stats_command();

// collections.cpp
Command ingest_command();
Command export_command();
Command verify_command();
Command mirror_command();

// schema.cpp
Command schema_command();
Command schema_check_command();

}  // namespace st5800::cli
