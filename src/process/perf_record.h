/* The records of perf_event_open, from a ring or a perf.data file, for every sample_type. The bytes are foreign and
 * need no alignment. What is parsed points into them. */
#pragma once

#include <linux/perf_event.h>

#include "process/tracker.h"

/* The part of an event's attributes that shapes its records. */
struct perf_layout {
    uint64_t sample_type, read_format, branch_sample_type, user_register_mask;
    uint64_t fixed_period; /* for samples that carry none; 1 if the event has a frequency */
    bool sample_id_all;
    const struct unwind_cpu *cpu; /* of the registers: this machine's at first. With NULL they are passed over */
};

struct perf_layout perf_layout_from(const struct perf_event_attr *attributes);

struct perf_sample {
    struct sample sample; /* points at `segment` and `address`, so do not copy this structure */
    struct stack_segment segment;
    uint64_t address; /* PERF_SAMPLE_IP */
    uint64_t period, stream_id;
    struct slice raw;      /* PERF_SAMPLE_RAW */
    struct slice counters; /* PERF_SAMPLE_READ: see perf_counter_at() */
};

struct perf_record {
    uint32_t type; /* enum perf_event_type; the header and the fields below are all there is of other types */
    uint16_t misc;
    struct task_moment at; /* 0 where the record does not say */
    uint64_t id;           /* of the event */
    uint32_t cpu;
    union {
        struct perf_sample sample; /* PERF_RECORD_SAMPLE */
        struct map_event map;      /* PERF_RECORD_MMAP and MMAP2; PERF_RECORD_KSYMBOL, with the name as its path */
        struct slice name;         /* PERF_RECORD_COMM */
        struct {
            uint32_t pid, tid;
        } other;               /* the parent in PERF_RECORD_FORK and EXIT; the peer in PERF_RECORD_SWITCH_CPU_WIDE */
        uint64_t lost;         /* PERF_RECORD_LOST and LOST_SAMPLES */
        struct slice counters; /* PERF_RECORD_READ */
    };
};

/* `bytes` is one whole record, from its header on; the size in the header is not used. False if it is too short for its
 * fields. What follows the user stack is not read, and a copier may shorten the stack if it sets the size before it. */
bool perf_record_parse(const struct perf_layout *layout, struct slice bytes, struct perf_record *record) MUST_CHECK;

/* The time alone, or 0; and the event's id alone, or 0. */
int64_t perf_record_time(const struct perf_layout *layout, struct slice bytes);
uint64_t perf_record_id(const struct perf_layout *layout, struct slice bytes);

struct perf_counter {
    uint64_t value, id;
};

/* One of the counters that a record has read: the only one, or a member of the group. False past the last. */
bool perf_counter_at(const struct perf_layout *layout, struct slice counters, size_t index,
                     struct perf_counter *counter);

/* Passes a record of a mapping, name, exec, fork or exit to the tracker, and ignores any other. */
void perf_record_track(const struct perf_record *record, struct tracker *tracker);
