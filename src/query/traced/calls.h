/* The exact figures of traced system calls, functions and tracepoints, and their callers. See profile/calls.h.
 *
 * These take a query of any metric, and apply its threads, labels and time. Sums have no stacks, so transforms and
 * --zone change the callers alone; and a sum counts whole if the middle of its period lies in the selected time. */
#pragma once

#include "profile/calls.h"
#include "query/waits/waits.h"

static inline bool query_has_calls(const struct query *query)
{
    return query->profile->call_sums.count;
}

bool query_keeps_call_sum(const struct query *query, const struct call_sum *sum);

struct call_figures {
    int64_t count, errors, unfinished;
    int64_t total_ns;     /* a call inside another of its kind counts once */
    int64_t bytes, sized; /* `sized` calls moved them */
};

/* Rounded; 0 if none moved bytes. */
static inline int64_t call_mean_size(const struct call_figures *figures)
{
    return figures->sized
               ? figures->bytes / figures->sized + (figures->bytes % figures->sized > (figures->sized - 1) / 2)
               : 0;
}

/* The calls that have one file, or one error. */
struct call_part {
    string_id name, file_kind;
    struct call_figures figures;
};

typedef VECTOR(struct call_part) call_parts;

/* A percentile is the mean of the bin that holds it, and so within an eighth of the true one. */
struct call_cost {
    span_kind_id kind;
    const char *name; /* foreign text */
    bool is_syscall, is_instant;
    struct call_figures figures;
    int64_t p50_ns, p99_ns, p999_ns, max_ns;
    call_parts files, errors; /* by time, and by count */
};

typedef VECTOR(struct call_cost) call_table;

/* The costliest first. `table` is overwritten. */
void query_call_costs(const struct query *query, call_table *table);
void call_table_deinit(call_table *table);

/* Bin 0 has the value 0, and bin N those from 2^(N-1) to below 2^N. */
enum { CALL_BINS = 64 };

struct call_histogram {
    int64_t counts[CALL_BINS];
    int64_t negative, total;
};

/* "latency", "size", "arg0" to "arg5", and then NULL. */
extern const char *const call_histogram_keys[];

void query_call_histogram(const struct query *query, span_kind_id kind, const char *key,
                          struct call_histogram *histogram);

/* The calls of one kind that come from one line of the user's code. They are estimates where stacks were sampled. */
struct call_site {
    string_id call;
    struct wait_place place;
    int64_t count, total_ns, bytes;
};

typedef VECTOR(struct call_site) call_sites;

/* The user's function; where the stack has none, its leaf. */
static inline function_id call_site_function(const struct call_site *site)
{
    return site->place.function ? site->place.function : site->place.callee;
}

/* Replaces the content of `sites`, the costliest first. `call` and `file` narrow them, unless they are 0. */
void query_call_sites(const struct query *query, string_id call, string_id file, call_sites *sites);

/* Whether some calls have no stack of their own. */
bool query_call_sites_are_estimated(const struct query *query);

/* Sets `counts` to the calls of one kind in even buckets between two times, which count from the start of the run.
 * Calls are placed by their stacks; where those leave some out, as with --slower-than, a period's are spread evenly
 * over it. */
void query_call_rate(const struct query *query, span_kind_id kind, double from_ns, double to_ns, size_t bucket_count,
                     double *counts);
