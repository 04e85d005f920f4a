/* Cost by thread, by pool of threads and by process. */
#pragma once

#include "query/timeline/threads.h"
#include "views/model/report.h"

/* A row starts with its cost. For a pool of several threads, the ids are 0. */
struct thread_row {
    struct thread_cost cost;
    uint32_t pid, tid;
    const char *labels;
};

extern const struct table_type threads_table, pools_table;

/* The threads to draw over time: those of `threads_table`, and then those that only ever waited. */
extern const struct table_type tracks_table;
