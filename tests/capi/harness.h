// Each test gets a new cell and session, and must give back all that it took from the allocator.
#pragma once

#include "tests/capi/cell.h"

#include <hcclient.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEST(name)                                                                     \
  static void name(void);                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); } \
  static void name(void)

// A check that fails ends the program.
#define CHECK(condition) check_number(!!(condition), 1, #condition, __FILE__, __LINE__)
#define EQUAL(actual, expected) check_number(actual, expected, #actual, __FILE__, __LINE__)
#define SAME(actual, expected) check_text(actual, expected, #actual, __FILE__, __LINE__)
#define GIVES(call, expected) check_code(call, expected, #call, __FILE__, __LINE__)
#define OK(call) GIVES(call, HCERR_OK)
/// The session's status has this HTTP code, and text with these words in it.
#define STATUS(http, words) check_status(http, words, __FILE__, __LINE__)

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

void add_test(const char* name, void (*test)(void));
void check_number(long long actual, long long expected, const char* what, const char* file,
                  int line);
void check_text(const char* actual, const char* expected, const char* what, const char* file,
                int line);
void check_code(hcerr_t actual, hcerr_t expected, const char* what, const char* file, int line);
void check_status(int http, const char* words, const char* file, int line);

extern hc_session_t* session;
extern int port;
/// Replaces the session, which then has this environment variable.
void reconnect_with(const char* variable, const char* value);
/// Replaces the cell and the session.
void restart(int nodes, int cells);

/// Blocks that the tests' allocator has out. They cannot be passed to free.
extern atomic_long blocks_in_use;
/// Counts down with each allocation, and the one that finds 0 fails.
extern atomic_long allocations_before_failure;
void install_allocator(void);

/// Data whose byte i is i % 251, as a reader's or writer's cookie.
typedef struct {
  long at;
  long end;      ///< Where a reader stops.
  long fail_at;  ///< If not 0, where either refuses to go on.
  long largest_piece;
  long wrong_bytes;
} Pattern;
long read_pattern(void* cookie, char* buffer, long capacity);
long check_pattern(void* cookie, char* buffer, long length);

hc_nvr_t* new_record(void);
/// Stores a pattern, and frees `nvr` unless it is null.
hc_system_record_t store(long size, hc_nvr_t* nvr);
/// Frees `nvr`, and gives its fields as `name=value;` in a buffer that the next call reuses.
const char* consume(hc_nvr_t* nvr);
/// consume() of an object's metadata, without the system fields.
const char* fields_of(hc_oid* oid);
