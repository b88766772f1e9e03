#pragma once

#include <string_view>

namespace st5800::mock {

/// How each of the mock's own pages begins. A page goes on with more style, and then `</style>`.
inline constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem 1rem .25rem 0; border-bottom: 1px solid #8884; text-align: left; vertical-align: top; }
)";

/// The header that keeps such a page from running a script, loading an asset, or being framed.
inline constexpr std::string_view page_policy =
    "Content-Security-Policy: default-src 'none'; style-src 'unsafe-inline'; frame-ancestors "
    "'none'\r\n";

}  // namespace st5800::mock
