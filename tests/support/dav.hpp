#pragma once

// Reading WebDAV's replies, with none of the product's code.

#include "tests/support/raw_http.hpp"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::test {

/// Those with the status 200, by their names as written. The values are XML.
using Properties = std::map<std::string, std::string>;

/// What follows `/webdav` in a URL, decoded once and with no final slash.
std::string plain_path(std::string_view url);
/// By plain_path().
std::map<std::string, Properties> read_multistatus(std::string_view xml);
/// The targets of a page's links that lead into `/webdav`.
std::vector<std::string> links_in(std::string_view html);

/// `path` follows `/webdav`. `headers` are whole lines.
std::string dav_request(std::string_view method, std::string_view path,
                        std::string_view headers = {}, std::string_view body = {});

}  // namespace st5800::test
