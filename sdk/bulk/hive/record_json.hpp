#pragma once

// A record as bags and catalogues keep it.

#include "sdk/bulk/files/json.hpp"
#include "sdk/bulk/hive/records.hpp"

namespace st5800::bulk {

/// `json` with the record's keys.
Json write_record(const AnyRecord& record, Json json = {});
AnyRecord record_from(const Json& json);

}  // namespace st5800::bulk
