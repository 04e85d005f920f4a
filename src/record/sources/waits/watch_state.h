/* The inside of a watch. Private to this folder. Its lock covers everything, and is never held while a target is read,
 * which may block. So a pointer to a thread is good only until the lock is let go. */
#pragma once

#include <pthread.h>

#include "base/u64_map.h"
#include "process/time_queue.h"
#include "record/sources/waits/look.h"
#include "record/sources/waits/watch.h"

/* Shorter waits are summed, unless they were looked at. */
#define LONG_WAIT_NS NS_PER_MS

enum { LOOKS_PER_ROUND = 64 };

enum activity {
    ACTIVITY_UNKNOWN,
    ACTIVITY_READY, /* not blocked, and its next switch will tell whether it had a CPU */
    ACTIVITY_RUNNING,
    ACTIVITY_RUNNABLE, /* from here on, they are waits */
    ACTIVITY_BLOCKED,
};

/* The counters of /proc/PID/task/TID/schedstat. */
struct schedule_counts {
    int64_t cpu_ns, runnable_ns;
    uint64_t runs;
};

struct watched_thread {
    uint32_t pid, tid;
    enum activity activity;
    int64_t since_ns;
    uint64_t serial; /* changes with each change of activity, and no other thread has the same */

    bool is_reported; /* the ledger knows of the wait that goes on */
    bool is_unseen_listed, is_lock_listed, is_denied;
    struct wait_sum blocked, preempted;
    int64_t sums_start_ns; /* 0 while they are empty */

    struct stack_hint stack;
    uint32_t inner_tid; /* 0 until it is needed */

    /* Of the wait that goes on, if it may be for a mutex. */
    struct awaited_mutex {
        uint64_t address;
        bool owner_is_in_word, has_timeout;
        bool is_deadlocked, holder_was_reported;
        int64_t checked_ns;
        uint32_t holder;
        uint64_t holder_serial; /* if the holder was blocked all through the check; else 0 */
    } mutex;

    /* When polling. */
    struct schedule_counts counts;
    int64_t polled_ns;
    int64_t blocked_balance_ns; /* time that is neither on the counters nor reported yet */
};

struct watch {
    wait_event_handler *handler;
    void *context;
    struct feed feed;
    const struct perf_rings *rings; /* NULL when polling */
    bool looks_for_short_waits;
    const uint32_t *itemizes; /* or NULL */
    pthread_t thread, recording_thread;
    int epoll_fd, stop_fd;
    bool is_running;

    pthread_mutex_t lock;
    bool is_paused;
    struct watch_troubles troubles;
    struct buffer outbox;
    struct u64_map threads; /* by tid */
    uint64_t last_serial;
    struct ring_reader *ring_readers;
    struct time_queue ring_order;

    /* Tids, of which some may no longer belong here. */
    u32_vector unseen, lock_waiters, summed, polled;
    size_t next_polled;
    int64_t sums_due_ns, holders_due_ns;
    int64_t long_wait_ns;       /* LONG_WAIT_NS, or more among very many busy threads */
    int64_t itemized_until_ns;  /* each short wait that is sent by itself moves it on, up to the present */
    int64_t missed_waits_ns;    /* that more frequent looks could have seen; the watch's thread resets it */
    int64_t last_brief_wait_ns; /* when one ended that the slow pace may miss */
    int64_t last_lock_wait_ns;  /* when a thread was last known to wait for what may be a mutex */

    /* The watch's thread alone uses these. */
    struct look look;
    struct task_files count_files;
    int64_t look_credit_ns;
    uint64_t random;
};

static inline uint64_t watch_random(struct watch *watch)
{
    return hash_u64(++watch->random);
}

/* watched_threads.c */
static inline struct watched_thread *watch_find(const struct watch *watch, uint32_t tid)
{
    const struct u64_entry *entry = u64_map_find(&watch->threads, tid);
    return entry ? entry->pointer : NULL;
}

/* The thread, if its activity has not changed since it had this serial. */
static inline struct watched_thread *watch_find_unchanged(const struct watch *watch, uint32_t tid, uint64_t serial)
{
    struct watched_thread *thread = watch_find(watch, tid);
    return thread && thread->serial == serial ? thread : NULL;
}

struct watched_thread *watch_add_thread(struct watch *watch, struct task_moment at, enum activity activity);
void watch_remove_thread(struct watch *watch, struct watched_thread *thread, int64_t time_ns);

/* Removes every thread of the process, as an exec does. */
void watch_remove_process(struct watch *watch, uint32_t pid, int64_t time_ns);

/* Reports or sums the wait that this ends, if any. */
void watch_change(struct watch *watch, struct watched_thread *thread, enum activity activity, int64_t time_ns);

/* Ends every wait, and starts it anew. */
void watch_cut_all(struct watch *watch, int64_t time_ns, bool forget_activities);

void watch_add_to_sum(struct watch *watch, struct watched_thread *thread, struct wait_sum *sum, int64_t start_ns,
                      struct wait_sum more);
void watch_send_sums(struct watch *watch, int64_t now_ns);

/* Reports the watch's latest look as the wait that goes on. */
void watch_send_look(struct watch *watch, struct watched_thread *thread, struct look_odds odds, int64_t now_ns);
void watch_send_unseen(struct watch *watch, struct watched_thread *thread, int64_t now_ns);

/* outbox.c */
void watch_send(struct watch *watch, const struct wait_event *event, struct slice first, struct slice second);
bool watch_outbox_is_crowded(const struct watch *watch);
void watch_feed_start(struct watch *watch, struct collector *collector);

/* switches.c: brings the threads up to now, which it returns. When polling, it only tells the time. */
int64_t watch_read_switches(struct watch *watch);

/* These three take the lock themselves. `elapsed_ns` is the time since the last round. */
void watch_look_round(struct watch *watch, int64_t elapsed_ns); /* look_round.c */
void watch_poll_round(struct watch *watch);                     /* poll_round.c */
void watch_holder_round(struct watch *watch);                   /* holder_round.c */

/* A scope guard: `WATCH_LOCKED(watch);`. */
static inline struct watch *watch_lock(struct watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    return watch;
}

static inline void watch_unlock_at(struct watch **watch)
{
    pthread_mutex_unlock(&(*watch)->lock);
}

#define WATCH_LOCKED(of) CLEANUP(watch_unlock_at) UNUSED struct watch *locked_ = watch_lock(of)
