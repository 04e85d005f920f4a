/* Mappings, names, forks and exits, from perf's rings to the sink. They have rings of their own, so
 * that a flood of samples cannot push them out. */
#pragma once

#include "linux/perf_event/descendants.h"
#include "process/perf_record.h"
#include "record/engines/perf/attachment.h"
#include "record/engines/perf/final_times.h"
#include "record/engines/perf/overlap_filter.h"
#include "record/engines/perf/ring_budget.h"
#include "record/engines/perf/thread_filter.h"

struct task_feed {
    struct recording *recording;
    const struct ring_set *rings;
    struct attachment *attachment;
    struct feed feed;
    struct perf_layout layout;
    struct overlap_filter overlap;
    final_times final_times;
    struct u64_map known_pids; /* processes all of whose mappings the tracker has */
    struct descendants family; /* the target, if the layout is on whole CPUs */
    bool queue_was_full;       /* atomic */
    bool has_lost_records, with_build_ids;
    bool awaits_exec; /* the command is still a copy of us */

    /* For a sampler that sees other processes too. It sets the filter before the start. Only drains use these. */
    struct thread_filter *filter;
    int64_t drained_ns; /* the filter knows of all that happened before */
    bool ring_was_full;
};

enum { TASK_FEED_MAX_PLANS = 2 };

/* Fills `plans` with the events to open, and returns how many they are. `tasks` must not move afterwards. */
size_t task_feed_init(struct task_feed *tasks, struct recording *recording, struct ring_set *rings,
                      struct attachment *attachment, bool build_ids, struct event_plan *plans);
void task_feed_deinit(struct task_feed *tasks);

/* For a layout that joins mappings: has this sampled event tell of them, in place of the feed's plan. Pass its other
 * records than samples to task_feed_queue(), and call task_feed_mend_gap() when it has been stopped for a while. */
void task_feed_join(struct task_feed *tasks, struct perf_event_attr *sampled);
void task_feed_queue(void *context, struct collector *collector, const struct ring_record *record);
void task_feed_mend_gap(struct task_feed *tasks);

/* On the recording thread: whether a sample is another process's, which the layout has let in. */
bool task_feed_is_stranger(const struct task_feed *tasks, uint32_t pid);

/* Once the events are open: takes from /proc what came before them. */
struct error *task_feed_start(struct task_feed *tasks) MUST_CHECK;

/* From a drain function: whether a sample is the target's, by the filter. */
bool task_feed_accepts(struct task_feed *tasks, struct collector *collector, struct task_moment at);

/* Queues a record that is no sample, as it is. False if the queue is full. */
bool queue_whole_record(struct collector *collector, const struct feed *feed, const struct perf_layout *layout,
                        const struct ring_record *record);
