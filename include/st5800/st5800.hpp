#pragma once

/// The whole SDK. Start at Client.

#include <st5800/async.hpp>
#include <st5800/client.hpp>
#include <st5800/condition.hpp>
#include <st5800/error.hpp>
#include <st5800/functions.hpp>
#include <st5800/items.hpp>
#include <st5800/query.hpp>
#include <st5800/schema_design.hpp>
