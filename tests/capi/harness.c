#include "tests/capi/harness.h"

#include <stddef.h>

hc_session_t* session;
int port;
atomic_long blocks_in_use;
atomic_long allocations_before_failure = -1;

static struct {
  const char* name;
  void (*run)(void);
} tests[128];
static int test_count;

void add_test(const char* name, void (*test)(void)) {
  CHECK(test_count < COUNT(tests));
  tests[test_count].name = name;
  tests[test_count++].run = test;
}

void check_text(const char* actual, const char* expected, const char* what, const char* file,
                int line) {
  if (strcmp(actual, expected) == 0) return;
  fprintf(stderr, "%s:%d: %s\n  gave     %s\n  expected %s\n", file, line, what, actual, expected);
  int32_t http = 0;
  char* text = NULL;
  if (hc_session_get_status(session, &http, &text) == HCERR_OK) {
    fprintf(stderr, "  status   %d %s\n", http, text);
  }
  _Exit(1);
}

void check_number(long long actual, long long expected, const char* what, const char* file,
                  int line) {
  char texts[2][24];
  snprintf(texts[0], sizeof texts[0], "%lld", actual);
  snprintf(texts[1], sizeof texts[1], "%lld", expected);
  check_text(texts[0], texts[1], what, file, line);
}

void check_code(hcerr_t actual, hcerr_t expected, const char* what, const char* file, int line) {
  check_text(hc_decode_hcerr(actual), hc_decode_hcerr(expected), what, file, line);
}

void check_status(int http, const char* words, const char* file, int line) {
  int32_t actual = -1;
  char* text = NULL;
  OK(hc_session_get_status(session, &actual, &text));
  check_number(actual, http, "the HTTP status", file, line);
  if (*words == '\0' || strstr(text, words) == NULL)
    check_text(text, words, "its text", file, line);
}

// Each block starts past what malloc gave, so mixing the two allocators is a crash.
enum { offset = _Alignof(max_align_t) };

static void* counted_alloc(size_t size) {
  if (allocations_before_failure-- == 0) return NULL;
  ++blocks_in_use;
  char* start = malloc(size + offset);
  return start + offset;
}

static void counted_free(void* block) {
  --blocks_in_use;
  free((char*)block - offset);
}

static void* counted_realloc(void* block, size_t size) {
  char* start = realloc((char*)block - offset, size + offset);
  return start + offset;
}

void install_allocator(void) { hc_init(counted_alloc, counted_free, counted_realloc); }

void reconnect_with(const char* variable, const char* value) {
  OK(hc_session_free(session));
  setenv(variable, value, 1);
  OK(hc_session_create_ez("127.0.0.1", port, &session));
  unsetenv(variable);
}

void restart(int nodes, int cells) {
  if (session != NULL) OK(hc_session_free(session));
  port = cell_start(nodes, cells);
  OK(hc_session_create_ez("127.0.0.1", port, &session));
}

long read_pattern(void* cookie, char* buffer, long capacity) {
  Pattern* pattern = cookie;
  if (pattern->fail_at != 0 && pattern->at >= pattern->fail_at) return -7;
  long count = 0;
  while (count < capacity && count < 7001 && pattern->at < pattern->end) {
    buffer[count++] = (char)(pattern->at++ % 251);
  }
  return count;
}

long check_pattern(void* cookie, char* buffer, long length) {
  Pattern* pattern = cookie;
  if (pattern->fail_at != 0 && pattern->at >= pattern->fail_at) return length - 1;
  if (length > pattern->largest_piece) pattern->largest_piece = length;
  for (long i = 0; i < length; ++i)
    pattern->wrong_bytes += buffer[i] != (char)(pattern->at++ % 251);
  memset(buffer, 0, length);  // A writer may do as it likes with its buffer.
  return length;
}

hc_nvr_t* new_record(void) {
  hc_nvr_t* nvr = NULL;
  OK(hc_nvr_create(session, 0, &nvr));
  return nvr;
}

hc_system_record_t store(long size, hc_nvr_t* nvr) {
  hc_system_record_t record;
  OK(hc_store_both_ez(session, read_pattern, &(Pattern){.end = size}, nvr, &record));
  if (nvr != NULL) OK(hc_nvr_free(nvr));
  return record;
}

static char fields[4096];

const char* consume(hc_nvr_t* nvr) {
  char** names = NULL;
  char** values = NULL;
  int count = -1;
  OK(hc_nvr_convert_to_string_arrays(nvr, &names, &values, &count));
  fields[0] = '\0';
  for (int i = 0; i < count; ++i) {
    const size_t used = strlen(fields);
    snprintf(fields + used, sizeof fields - used, "%s=%s;", names[i], values[i]);
    hc_free(names[i]);
    hc_free(values[i]);
  }
  hc_free(names);
  hc_free(values);
  return fields;
}

const char* fields_of(hc_oid* oid) {
  hc_nvr_t* nvr = NULL;
  OK(hc_retrieve_metadata_ez(session, oid, &nvr));
  *strstr(consume(nvr), "system.object_layoutMapId") = '\0';
  return fields;
}

/// What only a process that has not yet used the library can show.
static void check_first_use(void) {
  GIVES(hc_cleanup(), HCERR_NOT_INITED);
  free(hc_realloc(hc_alloc(1), 100));
  OK(hc_cleanup());
}

int main(int argc, char** argv) {
  unsetenv("ST5800_NODES");
  unsetenv("ST5800_RETRY_FOR");
  unsetenv("ST5800_SPOOL_DIR");
  unsetenv("ST5800_PROXY");
  setenv("TZ", "PST8PDT", 1);  // No result may depend on it.
  check_first_use();
  int run = 0;
  for (int i = 0; i < test_count; ++i) {
    int wanted = argc == 1;
    for (int k = 1; k < argc; ++k) wanted |= strcmp(argv[k], tests[i].name) == 0;
    if (!wanted) continue;
    fprintf(stderr, "%s\n", tests[i].name);
    install_allocator();
    restart(16, 1);
    tests[i].run();
    OK(hc_session_free(session));
    session = NULL;
    cell_stop();
    EQUAL(blocks_in_use, 0);
    ++run;
  }
  CHECK(run > 0);
  fprintf(stderr, "%d tests passed\n", run);
  return 0;
}
