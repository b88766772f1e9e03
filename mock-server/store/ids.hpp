#pragma once

#include <st5800/object_id.hpp>

#include <string>

namespace st5800::mock {

/// New ids, scattered as a live cell's are: silo location and layout map come from a hash.
ObjectId new_data_id(CellId cell);
/// A record shares the cell and silo location of its data.
ObjectId new_record_id(const ObjectId& data);

/// The id that names nothing, as a cell writes it.
ObjectId null_id(CellId cell);

/// Hex in the internal form, which error messages use.
std::string internal_hex(const ObjectId& id);

}  // namespace st5800::mock
