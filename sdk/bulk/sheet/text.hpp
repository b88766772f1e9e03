#pragma once

#include "sdk/support/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/support/text/unicode.hpp"

#include <string>
#include <string_view>

namespace st5800::bulk::sheet {

using detail::is_digit;
using detail::quote;

using detail::refuse;

/// A file as UTF-8, from the encoding that its byte order mark names, or else from `encoding`.
/// It stops at a NUL too, which no field or path can hold, and which is the sign of UTF-16.
detail::DecodedText decode_sheet(std::string_view bytes, const std::string& encoding);

/// `text` with a plain space for each kind of white space, none at its ends, and a hyphen for a
/// typeset minus or dash.
std::string plain(std::string_view text);

bool is_blank(std::string_view text);

/// The letters and digits of `text` in one case, by which headings are compared.
std::string folded(std::string_view text);

}  // namespace st5800::bulk::sheet
