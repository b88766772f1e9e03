#pragma once

// What a client is told of a file or folder, wherever it asks.

#include "mock-server/webdav/tree.hpp"

#include <string>
#include <vector>

namespace st5800::mock {

/// The fields of a record that the rest of these read.
std::vector<std::string> attribute_fields(bool file_attributes);

/// The path of its URL. A folder's ends with a slash.
std::string href(const Path& path, bool is_folder);
inline std::string href(const Resource& resource) { return href(resource.path, !resource.record); }

/// With its quotes.
std::string etag(const Record& record);
/// It is safe in a header, and a browser cannot read it as another.
std::string content_type(const Resource& file);
Timestamp last_modified(const Resource& file);

}  // namespace st5800::mock
