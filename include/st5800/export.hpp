#pragma once

#include <st5800/version.hpp>

/// Marks what the shared libraries export. Everything else in them is hidden.
#define ST5800_API __attribute__((visibility("default")))
