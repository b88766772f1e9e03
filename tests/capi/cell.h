// One mock cell at a time, for tests written in C. See st5800/mock.hpp.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// Replaces the running cell, and returns the port. It has Sun's quirks, and the schema of the
/// recordings over the default one.
int cell_start(int nodes, int cells);
void cell_stop(void);

/// `fault` is written as for `st5800-cell --fault`.
int cell_inject(const char* fault);
int cell_fired(int fault);
void cell_clear_faults(void);
void cell_stop_node(int node);
void cell_extend_schema(const char* xml);
void cell_corrupt(const char* oid);

typedef struct {
  long records;
  long requests;
  long peak_requests;
  long largest_page;
  long largest_budget;
} CellCounts;
CellCounts cell_counts(void);

/// A reader or writer such as a C++ program might pass.
long throwing_callback(void* cookie, char* buffer, long length);

#ifdef __cplusplus
}
#endif
