/* The scheduling state of each of the target's threads. A change of state that ends a wait gives an event.
 *
 * This is what the monitor's thread and the recording thread share, and its lock guards all of it. Every function here
 * but the first two needs that lock. A drain takes it inside the collector's, and no other is taken inside it.
 *
 * Reading a target's memory may block for as long as the target does, so the lock is let go for that. A pointer to a
 * thread is then void. The reader keeps the thread's generation instead, and afterwards locks, catches up and asks
 * sched_table_find_unchanged(): if that finds the thread, it has not run meanwhile, and what was read is one state. */
#pragma once

#include <pthread.h>

#include "base/u64_map.h"
#include "linux/perf_event/descendants.h"
#include "linux/perf_event/ring_merge.h"
#include "record/sources/waits/snapshot.h"

enum sched_state {
    STATE_UNKNOWN,
    STATE_NOT_BLOCKED, /* its next switch will tell whether it had a CPU */
    STATE_RUNNING,
    STATE_RUNNABLE, /* from here on, they are waits */
    STATE_BLOCKED,
};

struct sched_thread {
    uint32_t pid, tid;
    enum sched_state state;
    int64_t since_ns;
    uint64_t generation; /* changes with each change of state, and no other thread has the same */
    bool is_reported;    /* an event has told of the wait that goes on */

    struct wait_sum blocked, preempted; /* short waits that are not sent yet */
    int64_t sums_start_ns;              /* 0 while they are empty */

    /* For snapshots. */
    struct stack_hint stack;
    bool is_listed_as_unseen, is_denied;

    /* For mutex_owners.c. */
    bool is_listed_as_waiter;
    uint32_t inner_tid; /* 0 until it is needed */
    struct awaited_mutex {
        uint64_t address; /* 0 unless the wait that goes on may be for a mutex */
        bool owner_is_in_word, has_timeout;
        bool is_deadlocked, holder_was_reported;
        int64_t checked_ns;
        uint32_t holder;
        uint64_t holder_generation; /* if the holder was blocked all through the check; else 0 */
    } mutex;

    /* For schedstat_poller.c. */
    struct schedstat {
        int64_t cpu_ns, runnable_ns;
        uint64_t runs;
    } counts;
    int64_t polled_ns;
    int64_t unreported_ns; /* that is neither on the counters nor in an event yet */
};

struct sched_table {
    pthread_mutex_t lock;
    bool is_paused, was_denied, has_lost_records;
    struct u64_map threads;    /* by tid */
    struct descendants family; /* the target, if the rings have strangers */
    bool may_lack_births;      /* for records that were lost */
    uint64_t last_generation;
    u32_vector unseen;          /* the tids that need a snapshot, and some that no longer do */
    struct ring_merge switches; /* whether it has rings never changes once the monitor runs; without, it polls */

    /* Only a feed's drain may add to the collector, while events arise at any time and on two threads. So they wait
     * here: each with what follows it, padded to 8. */
    struct buffer events;

    /* An event for each short wait would cost more than the wait, so they are summed for each thread. */
    struct {
        u32_vector tids;
        int64_t due_ns;
        int64_t long_wait_ns;         /* from here on, a wait is not short */
        const uint32_t *wants_detail; /* or NULL. While it is not 0, short waits get events too, at a limited rate */
        int64_t limited_until_ns;     /* each such event moves it on, up to the present */
    } sums;

    /* The monitor sets its rate by these. */
    int64_t missed_waits_ns;    /* that more frequent snapshots could have seen */
    int64_t last_brief_wait_ns; /* when one ended that a slow rate may miss */
};

void sched_table_init(struct sched_table *table, bool paused);
void sched_table_deinit(struct sched_table *table);

static inline void sched_table_unlock_at(struct sched_table **table)
{
    pthread_mutex_unlock(&(*table)->lock);
}

/* Holds the lock up to the end of the scope. */
#define SCHED_TABLE_LOCKED(table)                                                                                      \
    CLEANUP(sched_table_unlock_at) UNUSED struct sched_table *locked_ = (pthread_mutex_lock(&(table)->lock), (table))

/* Applies the switch records up to now, which it returns. When polling, it only tells the time. */
int64_t sched_table_catch_up(struct sched_table *table);

static inline struct sched_thread *sched_table_find(const struct sched_table *table, uint32_t tid)
{
    const struct u64_entry *entry = u64_map_find(&table->threads, tid);
    return entry ? entry->pointer : NULL;
}

struct sched_thread *sched_table_find_unchanged(const struct sched_table *table, uint32_t tid, uint64_t generation);

struct sched_thread *sched_table_add(struct sched_table *table, struct task_moment at, enum sched_state state);

/* The second removes all of a process's threads, as an exec does. Neither minds if there is none. */
void sched_table_remove(struct sched_table *table, uint32_t tid, int64_t time_ns);
void sched_table_remove_process(struct sched_table *table, uint32_t pid, int64_t time_ns);

/* Reports or sums the wait that this ends, if any. */
void sched_table_change(struct sched_table *table, struct sched_thread *thread, enum sched_state state,
                        int64_t time_ns);

/* Ends every wait, and starts it anew. */
void sched_table_split_waits(struct sched_table *table, int64_t time_ns, bool forget_states);

void sched_table_add_to_sum(struct sched_table *table, struct sched_thread *thread, struct wait_sum *sum,
                            int64_t start_ns, struct wait_sum more);
void sched_table_send_sums(struct sched_table *table, int64_t now_ns);

/* Both report that the thread is blocked: with where, or without. */
void sched_table_send_snapshot(struct sched_table *table, struct sched_thread *thread,
                               const struct thread_snapshot *snapshot, struct snapshot_odds odds, int64_t now_ns);
void sched_table_send_unseen(struct sched_table *table, struct sched_thread *thread, int64_t now_ns);

void sched_table_send(struct sched_table *table, const struct wait_event *event);

/* Whether snapshots should stop, so that there stays room for the small events that keep the totals right. */
bool sched_table_is_crowded(const struct sched_table *table);

/* From `feed`'s drain: moves as many events as the collector has room for. */
void sched_table_drain(struct sched_table *table, struct collector *collector, const struct feed *feed);
