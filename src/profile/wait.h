/* How time off the CPU sits in a profile. docs/waits.md says how it is measured.
 *
 * Each row of the metric `wait` is an interval in which a thread was blocked, or ready and without a CPU. Together with
 * its rows of `cpu` they fill the thread's lifetime, and the query engine derives `wall` from the two.
 *
 * A row's count of samples is the number of waits that begin in it:
 *   1     one wait, or its first slice;
 *   0     a further slice of the wait whose row ends where this one starts. A wait is cut while it lasts, and when
 *         the holder of its lock moves on;
 *   more  the sum of that many short waits from around the row's time.
 * Time without a stack is under FRAME_SHORT_WAITS, FRAME_PREEMPTED or FRAME_UNSEEN_WAITS. */
#pragma once

#include "profile/profile.h"

#define METRIC_NAME_WAIT "wait"
#define METRIC_NAME_WALL "wall"

#define FRAME_SHORT_WAITS "[short waits]"   /* over before they could be inspected */
#define FRAME_PREEMPTED "[preempted]"       /* ready to run */
#define FRAME_UNSEEN_WAITS "[unseen waits]" /* inspecting was not allowed, or the records were lost */

/* Every row has the first two labels. */
#define LABEL_WAIT "wait"                 /* text: wait_class_name() */
#define LABEL_IDLE "idle"                 /* text: "yes" if the thread had nothing to do, else "no" */
#define LABEL_WAIT_CALL "syscall"         /* text: such as "read" */
#define LABEL_FILE_KIND "file-kind"       /* text: file, pipe, tcp, udp, unix, socket, terminal, device or event */
#define LABEL_FILE "file"                 /* text: the path, where there is one */
#define LABEL_LOCK "lock"                 /* text: "cache.mu"; without a symbol, the kind and address: "mutex 0x5a10" */
#define LABEL_LOCK_KIND "lock-kind"       /* text: mutex, rwlock, condition, semaphore, barrier, once or futex */
#define LABEL_LOCK_ADDRESS "lock-address" /* number: in the ELF file for a global lock, else in the process */
#define LABEL_HOLDER "holder"             /* thread: who held the lock */
#define LABEL_HOLDER_STACK "holder-stack" /* stack: where the holder was meanwhile */
#define LABEL_HOLDER_STATE "holder-state" /* text: "running", "unlocking", or the class of its own wait */
#define LABEL_DEADLOCK "deadlock"         /* text: "yes" while the holders form a cycle that leads back here */
#define LABEL_WAKER "waker"               /* thread: who ended the wait. On its last slice, and only with BPF */

enum wait_class {
    WAIT_LOCK,
    WAIT_CONDITION,
    WAIT_IO,
    WAIT_SLEEP,
    WAIT_POLL,
    WAIT_JOIN,
    WAIT_PREEMPTED,
    WAIT_OTHER,
    WAIT_CLASS_COUNT
};

/* "lock", "condition", "io", "sleep", "poll", "join", "preempted" or "other". */
const char *wait_class_name(enum wait_class class);

/* What the labels of a row say. Whatever they leave out is 0. */
struct wait_facts {
    enum wait_class class; /* WAIT_OTHER if they do not say */
    bool is_idle, is_deadlocked;
    string_id call, file_kind, file;
    string_id lock, lock_kind;
    uint64_t lock_address;
    thread_id holder, waker;
    stack_id holder_stack;
    string_id holder_state;
};

struct wait_facts wait_facts_read(const struct profile *profile, labels_id labels);
labels_id wait_facts_intern(struct profile *profile, const struct wait_facts *facts);
