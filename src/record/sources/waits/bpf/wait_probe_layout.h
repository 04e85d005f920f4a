/* What the BPF programs on the scheduler share with us. Both sides include this. */
#pragma once

#include "linux/bpf/stack_ring_layout.h"

/* The one value of the map `wait_settings`. */
struct wait_settings {
    __u64 period_ns; /* a wait's chance to be sampled is its length over this; 0 while paused */
};

/* A record of the ring `wakeups`. Ids are those of our pid namespace. */
struct wakeup {
    __u64 time_ns;
    __u32 pid, tid;
    __u32 waker_pid, waker_tid; /* 0 for an interrupt, and for a thread that we cannot see */
};

/* Waits this long have their wake-up recorded even if they are not sampled. */
enum { WAKEUP_WORTH_NS = 500000 };

/* The `event_id` of a ring_sample, whose time is that of the wake-up and whose period is the wait's weight. */
enum wait_sample_kind {
    SAMPLE_OF_WAITER,  /* its details are those below */
    SAMPLE_OF_RELEASE, /* of the thread that wakes a futex. Its details are the waiter's pid and tid */
};

/* The file is the one that the call's first argument would name, if it were a descriptor. */
enum { DETAIL_LENGTH, DETAIL_INODE, DETAIL_MODE, DETAIL_SOCKET_FAMILY, DETAIL_SOCKET_TYPE };
