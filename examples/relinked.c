/* A program written for Sun's C API. Linked with this libhoneycomb, it needs no change, and gains
 * retries through a failover and checked digests. It stores its input, finds it and prints it.
 *
 *     cc relinked.c $(pkg-config --cflags --libs honeycomb) -o relinked
 *     echo hello | ./relinked localhost 8080 */

#include <stdio.h>
#include <stdlib.h>

#include "hc.h"
#include "hcclient.h"

static hc_session_t* session;

static void check(hcerr_t result) {
  int32_t status;
  char* reason = "";
  if (result == HCERR_OK) return;
  if (session != NULL) hc_session_get_status(session, &status, &reason);
  fprintf(stderr, "%s %s\n", hc_decode_hcerr(result), reason);
  exit(1);
}

static long read_file(void* file, char* buffer, long capacity) {
  const size_t count = fread(buffer, 1, (size_t)capacity, file);
  return ferror(file) ? -1 : (long)count;
}

static long write_file(void* file, char* buffer, long length) {
  return (long)fwrite(buffer, 1, (size_t)length, file);
}

int main(int argc, char** argv) {
  hc_nvr_t* fields;
  hc_system_record_t stored;
  hc_query_result_set_t* results;
  hc_oid oid;
  int finished;

  if (argc != 3) {
    fprintf(stderr, "usage: relinked HOST PORT < FILE\n");
    return 2;
  }
  check(hc_init(malloc, free, realloc));
  check(hc_session_create_ez(argv[1], atoi(argv[2]), &session));

  check(hc_nvr_create(session, 1, &fields));
  check(hc_nvr_add_string(fields, "dc.title", "Relinked"));
  check(hc_store_both_ez(session, read_file, stdin, fields, &stored));
  check(hc_nvr_free(fields));
  printf("stored %ld bytes as %s\n", (long)stored.size, stored.oid);

  check(hc_query_ez(session, "dc.title = 'Relinked'", NULL, 0, 100, &results));
  for (;;) {
    check(hc_qrs_next_ez(results, &oid, NULL, &finished));
    if (finished) break;
    check(hc_retrieve_ez(session, write_file, stdout, &oid));
  }
  check(hc_qrs_free(results));

  check(hc_session_free(session));
  hc_cleanup();
  return 0;
}
