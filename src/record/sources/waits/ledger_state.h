/* The inside of a ledger of waits. Private to this folder. */
#pragma once

#include "record/sources/waits/ledger.h"
#include "record/sources/waits/short_waits.h"

struct wait_account {
    /* The wait that goes on. The draft's row is the part that is not written yet, and has no value. */
    bool is_open;
    struct wait_draft draft;
    int64_t start_ns;
    struct look_odds odds;
    int64_t holder_since_ns, holder_seen_ns; /* the first and the latest check that found it */
    uint32_t holder_tid;

    /* From BPF, and perhaps about an earlier wait, which ended without an event: their times tell. */
    int64_t woken_ns;
    thread_id waker;
    struct holding releaser;
    struct wait_draft sampled; /* a value of 0 for none */
    int64_t sampled_weight_ns;

    int64_t last_end_ns;
    claim_list claims;

    int64_t cpu_sample_ns;
    stack_id cpu_sample_stack;
};

struct wait_ledger {
    struct profile *profile;
    struct tracker *tracker;
    struct row_queue rows;
    struct u64_map accounts;    /* by tid */
    int64_t sampling_period_ns; /* 0 without BPF */
    int64_t slices_due_ns;
    int64_t handovers_ns[256]; /* when a wait for a lock last ended, by a hash of its address */
    bool is_estimated, awaits_command;
    struct task_moment mappings_read; /* the last time, without switch records */
};

/* NULL if it has none. */
static inline struct wait_account *ledger_find(const struct wait_ledger *ledger, uint32_t tid)
{
    const struct u64_entry *entry = u64_map_find(&ledger->accounts, tid);
    return entry ? entry->pointer : NULL;
}

static inline int64_t *ledger_handover_time(struct wait_ledger *ledger, const struct wait_cause *cause)
{
    return &ledger->handovers_ns[hash_u64(cause->call.arguments[0]) % ARRAY_COUNT(ledger->handovers_ns)];
}

struct wait_account *ledger_account(struct wait_ledger *ledger, uint32_t tid);

/* Writes the open wait up to `time_ns`. */
void ledger_write_slice(struct wait_ledger *ledger, struct wait_account *account, int64_t time_ns);

struct wait_cause ledger_find_cause(struct wait_ledger *ledger, struct task_moment at, const struct blocked_call *call,
                                    const struct sample *sample, struct slice path);

/* ledger_holders.c */
void ledger_take_holder(struct wait_ledger *ledger, struct wait_account *account, const struct wait_event *event);

/* At the end of a wait: gives the holder a stack, if it has none and was sampled between the last check and then. */
void ledger_complete_holder(const struct wait_ledger *ledger, struct wait_account *account);

/* ledger_wakeups.c: turns a sampled wait that has had no event of its own into a claim. */
void ledger_claim_sampled(struct wait_account *account);
