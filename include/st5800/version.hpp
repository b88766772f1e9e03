#pragma once

/// The release that these headers belong to. A program that compiles with one release compiles with
/// each later one of the same major number, unless the changelog gives an upgrade step. Structs
/// grow between minor releases, so compile again for each: the libraries' file names have both
/// numbers.
#define ST5800_VERSION_MAJOR 1
#define ST5800_VERSION_MINOR 1
#define ST5800_VERSION_PATCH 0

/// For `#if ST5800_VERSION_AT_LEAST(1, 1)`.
#define ST5800_VERSION_AT_LEAST(major, minor) \
  (ST5800_VERSION_MAJOR > (major) ||          \
   (ST5800_VERSION_MAJOR == (major) && ST5800_VERSION_MINOR >= (minor)))
