/* What the tracing programs and their reader share. Both sides include this.
 *
 * The programs add each call to a sum in one of two hash maps. The reader ends a *period* by changing `epoch`, which
 * turns them to the other map, and then empties the first. All else comes as events, and stacks by the bpf engine's
 * ring. */
#pragma once

#include <linux/types.h>

/* A probe is one thing that is traced. That of a system call has its number. */
enum {
    PROBE_UNKNOWN_SYSCALL = 510,
    PROBE_COMPAT_SYSCALL = 511,
    PROBE_FIRST_OTHER = 512,
    PROBE_MAX_OTHERS = 64,
    PROBE_COUNT = PROBE_FIRST_OTHER + PROBE_MAX_OTHERS,
};

enum {
    CALL_ARGUMENTS = 6,
    TRACE_CPU_SLOTS = 256,
    PROBE_TALLIES = 1024, /* PROBE_COUNT, up to a power of two */
    SUM_CAPACITY = 32768,
    /* As a map fills, new sums leave out the file, and then the thread. */
    SUM_LIMIT_WITH_FILES = SUM_CAPACITY / 2,
    SUM_LIMIT_WITH_THREADS = SUM_CAPACITY * 3 / 4,
    NEGATIVE_BIN = 65,
    MAX_ERRNO = 4095,
};

enum probe_flags {
    PROBE_IS_ON = 1 << 0,
    PROBE_MOVES_BYTES = 1 << 1,
    PROBE_FILE_AT_EXIT = 1 << 2,   /* the call gives its socket an address */
    PROBE_FILE_IS_RESULT = 1 << 3, /* it returns a descriptor */
    PROBE_NEVER_RETURNS = 1 << 4,
    PROBE_EXECUTES = 1 << 5, /* its arguments and its caller are gone when it returns */
    PROBE_RESTORES = 1 << 6, /* it returns to other registers than it came with */
};

/* What the log needs of the memory that an argument points to. */
enum capture {
    CAPTURE_NOTHING,
    CAPTURE_STRING,
    CAPTURE_STRINGS, /* a list of them, ended by NULL */
    CAPTURE_INPUT,   /* the next argument has its size */
    CAPTURE_OUTPUT,  /* the result has its size */
    CAPTURE_STRUCT,  /* CAPTURED_BYTES or less, as there are */
};

enum { CAPTURED_BYTES = 112, SHOWN_BUFFER_BYTES = 32, CAPTURED_STRINGS = 32, SHORT_TEXT = 256, LONG_TEXT = 4096 };

struct probe_rule {
    __u8 flags;       /* enum probe_flags */
    __u8 fd_argument; /* 1 plus its index; or 0 */
    __u8 captures[CALL_ARGUMENTS];

    /* Of a tracepoint's record: its fixed part, where its last string is described, and the field for the histogram. */
    __u16 record_size, last_string_at, field_at;
    __u8 field_size, field_is_signed;
};

enum trace_scope { SCOPE_PROCESSES, SCOPE_CGROUP, SCOPE_MACHINE };

/* Values of the map of processes. A held one is traced from its exec on. */
enum { PROCESS_RUNNING = 1, PROCESS_HELD };

enum trace_loss { LOST_CALLS, LOST_EVENTS, LOST_KINDS };

struct trace_cpu {
    __u64 busy; /* programs that are adding to a sum */
    __u32 epoch, load, earlier_load, favours;
    __u8 taken[PROBE_TALLIES]; /* stacks in this period, by probe */
} __attribute__((aligned(64)));

struct trace_control {
    __u64 resumed_ns; /* 0 while paused */
    __u64 slower_than_ns;
    __u32 epoch;
    __u32 scope; /* enum trace_scope */
    __u32 own_pid, pid_namespace_inode;
    __u8 logs, tells_forks, binned_argument;
    struct probe_rule rules[PROBE_COUNT];

    __u64 last_serial __attribute__((aligned(64)));
    __u64 sum_counts[2];
    __u64 lost[LOST_KINDS];
    struct trace_cpu cpus[TRACE_CPU_SLOTS];
};

/* The first four are those of enum call_flags. */
enum sum_flags { SUM_SIZED = 1, SUM_UNFINISHED = 2, SUM_NESTED = 4, SUM_INSTANT = 8, SUM_TOO_FAST = 16 };

struct call_sum_key {
    __u64 file;   /* as an EVENT_FILE has told; or 0 */
    __u32 serial; /* of the thread, as an EVENT_THREAD has told; or 0 */
    __u16 probe, error;
    __u16 latency_bin;
    __u8 size_bin, argument_bin; /* the value's length in bits */
    __u32 flags;                 /* enum sum_flags */
};

struct call_sum_value {
    __u64 count, total_ns, max_ns, bytes;
};

/* The `details` of a sample in the ring, whose `period` is the number of calls that it stands for. */
struct stack_detail {
    struct call_sum_key key;
    __u64 duration_ns, bytes;
    __u32 epoch, is_span;
};

/* A call that has been entered. */
struct pending_call {
    __u64 start_ns; /* 0 for none */
    __u64 arguments[CALL_ARGUMENTS];
    __u64 file;
    __u32 serial, pid, tid;
    __u16 probe, flags; /* enum sum_flags */

    /* For a function. `enclosing` has a bit for its own probe, and for that of each call around it. */
    __u64 entry, sp, return_address, enclosing;
};

enum { KNOWN_FILE_SLOTS = 8 };

/* By the address of the task. */
struct thread_state {
    struct pending_call syscall;
    __u64 known_files[KNOWN_FILE_SLOTS]; /* by descriptor */
    __u32 serial;                        /* new after each exec; 0 until the reader has been told */
    __u32 pid, tid;
    __u32 is_held;
    __u32 depths[2]; /* of its open functions: the user's, and the kernel's */
};

struct pending_call_key {
    __u64 task;
    __u32 in_kernel, depth;
};

enum event_type { EVENT_THREAD, EVENT_FORK, EVENT_FILE, EVENT_TEXT, EVENT_CALL };

struct event_header {
    __u64 time_ns;
    __u32 type; /* enum event_type */
    __u32 serial, pid, tid;
};

/* `text` has the path's names from the last to the first, each ended by a NUL; or a Unix socket's address. */
struct file_event {
    struct event_header header;
    __u64 id, inode;
    __u32 magic; /* of the file system */
    __u16 mode, family, protocol, local_port, peer_port;
    __u8 is_cut;
    __u8 local_address[16], peer_address[16];
    __u32 size;
    char text[];
};

/* Memory for the log. It comes before the call that began at `start_ns`. */
struct text_event {
    struct event_header header;
    __u64 start_ns;
    __u32 argument, size;
    char text[];
};

struct call_event {
    struct event_header header;
    __u64 start_ns, arguments[CALL_ARGUMENTS], file;
    __s64 result;
    __u16 probe, flags;
    __u32 is_span;
};

/* A uprobe's cookie is its probe, and above that the one process that it is for, or 0. */
enum { COOKIE_PID_SHIFT = 32 };
