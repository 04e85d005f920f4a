/* Locks ranked by the time that threads waited for them, and deadlocks. Takes any query, as waits.h does. */
#pragma once

#include "query/waits/waits.h"

/* Stacks with the same frames and lines are one. Expand it with query_wait_frames(). */
struct lock_stack {
    stack_id stack;
    struct wait_place place;
    int64_t wait_ns;   /* for a holder: how long others waited while it was here */
    uint64_t count;    /* of waits that began meanwhile */
    string_id state;   /* for a holder, its usual one: "running", or the class of its own wait; else 0 */
    uint64_t state_ns; /* the part of `wait_ns` in that state */
};

typedef VECTOR(struct lock_stack) lock_stacks;

struct lock {
    string_id name, kind; /* see LABEL_LOCK and LABEL_LOCK_KIND */
    uint64_t address;
    bool is_idle; /* nearly all of its waits were, as for a pool's condition variable */
    int64_t wait_ns, longest_ns;
    uint64_t count;
    const char *pool;             /* that waited longest, like "worker-*"; foreign text */
    uint32_t thread_count;        /* of all that waited */
    lock_stacks waiters, holders; /* longest first. Holders are known for mutexes, and for part of the time */
};

/* A thread of a cycle. It waits for a lock that the next one holds, and the last for one that the first holds. */
struct deadlock_link {
    thread_id thread;
    string_id lock;
    stack_id stack;
    struct wait_place place;
};

struct deadlock {
    int64_t start_ns; /* from the start of the run */
    int64_t duration_ns;
    VECTOR(struct deadlock_link) links; /* one, if a thread waits for a lock of its own */
};

struct lock_table {
    VECTOR(struct lock) locks;         /* longest wait first, and the idle ones after the others */
    VECTOR(struct deadlock) deadlocks; /* the earliest first */
    struct arena names;
};

void query_locks(const struct query *query, struct lock_table *table);
void lock_table_deinit(struct lock_table *table);
