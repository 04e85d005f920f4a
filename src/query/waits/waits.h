/* Where threads waited. See profile/wait.h for the model, and query/waits/locks.h for locks.
 *
 * These take a query of any metric, and apply its selection to the rows of `wait` (and of `cpu`). A profile without
 * waits gives empty results. For a flame graph or a function table, query the metric `wait` or `wall` as any other;
 * `--where idle=no` leaves the idle waits out of either. */
#pragma once

#include "profile/wait.h"
#include "query/select/rows.h"

bool query_has_waits(const struct query *query);

/* Replaces the content of `frames` with a stack of the profile, such as a lock's holder's, root first. It need have no
 * rows. Of the selection, --no-inline, --merge-templates and --hide-library apply. */
void query_wait_frames(const struct query *query, stack_id stack, frame_vector *frames);

/* The line of the user's own code that a stack ends in, and what it calls there. */
struct wait_place {
    function_id function; /* the innermost of the user's own, with a name if any has one; or 0 */
    string_id file;
    uint32_t line;
    function_id callee; /* such as std::thread::join; the leaf if `function` is 0; 0 if `function` is the leaf */
};

struct wait_place query_wait_place(const struct query *query, stack_id stack);

/* The waits of one pool of threads that have the same place, class, kind of file and idleness. */
struct wait_site {
    struct wait_place place;
    int64_t wait_ns, longest_ns;
    uint64_t count;
    const char *pool; /* like "worker-*", as in query/timeline/threads.h; foreign text */
    uint32_t thread_count;
    stack_id stack;          /* the costliest */
    struct wait_facts facts; /* the costliest: class, is_idle and file_kind hold for all */
};

typedef VECTOR(struct wait_site) wait_sites;

struct wait_summary {
    bool is_estimated;                   /* from the timer engine */
    int64_t active_ns[WAIT_CLASS_COUNT]; /* without the idle waits; WAIT_PREEMPTED is the wait for a CPU */
    int64_t idle_ns[WAIT_CLASS_COUNT];
    int64_t unseen_ns;       /* the part of active_ns[WAIT_OTHER] that has no stack */
    wait_sites active, idle; /* longest first; without WAIT_PREEMPTED and `unseen_ns` */
    struct arena names;
};

void query_wait_summary(const struct query *query, struct wait_summary *summary);
void wait_summary_deinit(struct wait_summary *summary);

/* What a thread was doing. Idle waits are one state, whatever their class. */
enum thread_state {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_LOCK,
    THREAD_IO,
    THREAD_SLEEP,
    THREAD_BLOCKED, /* in any other wait that is not idle */
    THREAD_IDLE,
    THREAD_STATE_COUNT
};

extern const char *const thread_state_names[THREAD_STATE_COUNT + 1]; /* and then NULL */

enum thread_state thread_state_in_wait(const struct wait_facts *facts);

/* Adds nanoseconds to `totals[thread * THREAD_STATE_COUNT + state]`, for every thread of the profile. */
void query_thread_state_totals(const struct query *query, int64_t *totals);

/* Adds nanoseconds to `values[(thread * bucket_count + bucket) * THREAD_STATE_COUNT + state]`, as query_timeline()
 * does. CPU time is sampled, so the states of a bucket add up to about its width: draw them as shares of their sum. */
void query_thread_states(const struct query *query, int64_t from_ns, int64_t to_ns, size_t bucket_count,
                         double *values);

/* The same without THREAD_RUNNING. It is quick for a query of `wait`. */
void query_thread_waits(const struct query *query, int64_t from_ns, int64_t to_ns, size_t bucket_count, double *values);
