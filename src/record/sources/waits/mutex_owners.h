/* Reads who holds the mutexes that threads wait for, and finds the cycles among them. Whether such a futex is a mutex
 * at all is decided later, from the waiter's stack (classify.h). */
#pragma once

#include "record/sources/waits/sched_table.h"

/* The monitor's thread alone uses it. Start with the table. */
struct mutex_owners {
    struct sched_table *table;
    u32_vector waiters; /* tids, of which some may wait no longer */
    int64_t due_ns;
    int64_t last_wait_ns; /* when a thread was last known to wait */
};

/* With the table's lock, after a snapshot has been sent: follows the wait, if `call` may be for a mutex. */
void mutex_owners_note_wait(struct mutex_owners *owners, struct sched_thread *thread, const struct blocked_call *call);

/* Takes the table's lock. */
void mutex_owners_tick(struct mutex_owners *owners);
