#include "record/engines/perf/task_feed.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "record/core/cpu_accounting.h"

/* Pids are not removed one by one, since samples may follow an exit. */
enum { KNOWN_PIDS_LIMIT = 1 << 15 };

/* A ring with less room than this may have refused a mapping. */
enum { LARGE_RECORD = 1024 };

static int64_t record_time(const struct perf_layout *layout, const struct ring_record *record)
{
    uint64_t fields = PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    size_t from_end = sizeof(uint64_t) * (size_t)__builtin_popcountll(layout->sample_type & fields);
    return (int64_t)ring_record_word(record, record->header.size - from_end);
}

bool queue_whole_record(struct collector *collector, const struct feed *feed, const struct perf_layout *layout,
                        const struct ring_record *record)
{
    void *copy = collector_reserve(collector, feed, record_time(layout, record), record->header.size);
    if (copy)
        ring_record_copy(record, copy, record->header.size);
    return copy;
}

void task_feed_queue(void *context, struct collector *collector, const struct ring_record *record)
{
    struct task_feed *tasks = context;
    bool is_queued = queue_whole_record(collector, &tasks->feed, &tasks->layout, record);
    int64_t time_ns = record_time(&tasks->layout, record);
    uint32_t type = record->header.type;
    if (tasks->filter && (type == PERF_RECORD_FORK || type == PERF_RECORD_COMM || type == PERF_RECORD_EXIT))
        thread_filter_note(tasks->filter, ring_record_subject(record, time_ns), type == PERF_RECORD_EXIT);
    tasks->ring_was_full |= record->room_after < LARGE_RECORD;

    /* The kernel tells of a loss only with the ring's next record, which may never come. So an empty event marks each
     * end of the time for which a ring was full. */
    if (is_queued && record->room_after < LARGE_RECORD)
        is_queued = collector_reserve(collector, &tasks->feed, time_ns, 0) &&
                    collector_reserve(collector, &tasks->feed, clock_now_ns(), 0);
    if (!is_queued)
        __atomic_store_n(&tasks->queue_was_full, true, __ATOMIC_RELAXED);
}

static void drain(void *context, struct collector *collector)
{
    struct task_feed *tasks = context;
    tasks->drained_ns = clock_now_ns();
    tasks->ring_was_full = false;
    perf_rings_drain(&tasks->rings->tasks, collector, task_feed_queue, tasks);
    if (tasks->filter && tasks->ring_was_full)
        thread_filter_recover(tasks->filter);
    perf_rings_drain(&tasks->rings->exits, collector, task_feed_queue, tasks);
}

/* The record of a fork is in its ring before the child runs. */
bool task_feed_accepts(struct task_feed *tasks, struct collector *collector, struct task_moment at)
{
    if (at.time_ns >= tasks->drained_ns)
        drain(tasks, collector);
    return thread_filter_accepts(tasks->filter, at);
}

static void note_loss(struct task_feed *tasks, int64_t time_ns)
{
    tasks->has_lost_records = true;
    u64_map_clear(&tasks->known_pids);
    if (tasks->attachment->layout.is_on_whole_cpus && time_ns > tasks->family.recovered_ns)
        descendants_recover(&tasks->family, NULL);
    sink_add_thread_event(&tasks->recording->sink, &(struct thread_event){THREAD_EVENTS_LOST, {.time_ns = time_ns}});
}

static void mark_known(struct task_feed *tasks, uint32_t pid)
{
    if (tasks->known_pids.count >= KNOWN_PIDS_LIMIT)
        u64_map_clear(&tasks->known_pids);
    u64_map_insert(&tasks->known_pids, pid);
}

/* Reads a process's mappings from /proc if it is new to us, or records were lost. */
static void require_mappings(void *context, uint32_t pid, int64_t time_ns)
{
    struct task_feed *tasks = context;
    if (UNLIKELY(__atomic_exchange_n(&tasks->queue_was_full, false, __ATOMIC_RELAXED)))
        note_loss(tasks, time_ns);
    if (u64_map_find(&tasks->known_pids, pid))
        return;

    /* If it is gone, its stacks will end for want of a mapping, and are counted as that. */
    error_destroy(tracker_read_process(tasks->recording->tracker, pid, time_ns));
    mark_known(tasks, pid);
}

static bool is_exec(const struct perf_record *record)
{
    return record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void handle_change(struct task_feed *tasks, const struct perf_record *record)
{
    struct thread_event event = {.at = record->at};
    if (record->type == PERF_RECORD_FORK) {
        event.type = THREAD_START;
        event.cause = (struct task_moment){record->other.pid, record->other.tid, record->at.time_ns};
        if (event.at.pid != event.cause.pid) {
            require_mappings(tasks, event.cause.pid, event.at.time_ns);
            mark_known(tasks, event.at.pid);
        }
    } else if (is_exec(record)) {
        event.type = THREAD_EXEC;
        event.name = record->name;
        mark_known(tasks, event.at.pid);
    } else if (record->type == PERF_RECORD_EXIT) {
        event.type = THREAD_EXIT;
        event.cpu_ns = attachment_take_cpu_time(tasks->attachment, event.at.tid);
    } else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        event.type = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? THREAD_SWITCH_IN
                     : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED
                                                                          : THREAD_BLOCKED;
    } else {
        perf_record_track(record, tasks->recording->tracker); /* a mapping or a name */
        return;
    }
    sink_add_thread_event(&tasks->recording->sink, &event);
}

static void handle_final_time(struct task_feed *tasks, const struct perf_record *record)
{
    struct cursor counters = cursor_over(record->counters.data, record->counters.size);
    cursor_u64(&counters);
    int64_t running_ns = (int64_t)cursor_u64(&counters);
    const struct opened_event *event = attachment_find(tasks->attachment, record->id);
    if (counters.failed || !event || !event->shard)
        return;
    int64_t cpu_ns =
        final_times_add(&tasks->final_times, (struct final_time){record->at.tid, event->shard, record->at.time_ns,
                                                                 running_ns, tasks->rings->exits.rings_per_shard - 1});
    if (cpu_ns >= 0)
        cpu_accounting_end_thread(tasks->recording->accounting, record->at.tid, record->at.time_ns, cpu_ns);
}

static bool is_wanted(struct task_feed *tasks, const struct perf_record *record)
{
    if (tasks->attachment->layout.is_on_whole_cpus)
        return descendants_follow(&tasks->family, record->type, record->at, record->other.pid);
    const struct opened_event *event =
        tasks->attachment->may_overlap ? attachment_find(tasks->attachment, record->id) : NULL;
    return !event ||
           overlap_filter_accepts(&tasks->overlap, record->at.tid, event->cpu, 0, record->id, record->at.time_ns);
}

bool task_feed_is_stranger(const struct task_feed *tasks, uint32_t pid)
{
    return tasks->attachment->layout.is_on_whole_cpus && !descendants_include(&tasks->family, pid);
}

static void handle(void *context, struct slice bytes, int64_t time_ns)
{
    struct task_feed *tasks = context;
    struct perf_record record;
    if (!bytes.size)
        note_loss(tasks, time_ns);
    if (!bytes.size || !perf_record_parse(&tasks->layout, bytes, &record))
        return;
    record.at.time_ns = time_ns;
    if (tasks->awaits_exec && !is_exec(&record))
        return;
    tasks->awaits_exec = false;
    if (record.type == PERF_RECORD_LOST)
        note_loss(tasks, time_ns);
    else if (record.type == PERF_RECORD_READ)
        handle_final_time(tasks, &record);
    else if (is_wanted(tasks, &record))
        handle_change(tasks, &record);
}

static void ask_for_changes(const struct task_feed *tasks, struct perf_event_attr *changes)
{
    changes->mmap = changes->mmap2 = changes->comm = changes->comm_exec = changes->task = 1;
    /* The kernel leaves the flag for a build ID set in the records of the events that come after a CPU's. A perf that
     * follows some other process then crashes. */
    changes->build_id = tasks->with_build_ids && !tasks->attachment->layout.is_on_whole_cpus;
    changes->context_switch =
        target_is_processes(&tasks->recording->target) && sink_wants_switches(&tasks->recording->sink);
}

void task_feed_join(struct task_feed *tasks, struct perf_event_attr *sampled)
{
    ask_for_changes(tasks, sampled);
    tasks->layout = perf_layout_from(sampled);
}

void task_feed_mend_gap(struct task_feed *tasks)
{
    u64_map_clear(&tasks->known_pids);
}

size_t task_feed_init(struct task_feed *tasks, struct recording *recording, struct ring_set *rings,
                      struct attachment *attachment, bool build_ids, struct event_plan *plans)
{
    struct perf_event_attr common = perf_idle_attributes();
    common.sample_id_all = 1;
    common.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER;
    common.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    *tasks = (struct task_feed){
        .recording = recording,
        .rings = rings,
        .attachment = attachment,
        .feed = {drain, handle, tasks, .essential = true},
        .layout = perf_layout_from(&common),
        .family.start_ns = clock_now_ns(),
        .with_build_ids = build_ids,
        .awaits_exec = recording->target.kind == TARGET_COMMAND,
    };

    plans[0] = (struct event_plan){"for mappings", common, &rings->tasks, .writes_records = true, .bpf_program = -1};
    plans[0].is_on_whole_cpus = attachment->layout.is_on_whole_cpus;
    ask_for_changes(tasks, &plans[0].attributes);
    if (!target_is_processes(&recording->target) || !event_layout_is_whole(&attachment->layout))
        return !attachment->layout.joins_mappings;

    /* With inherit_stat, an inherited event reports at its thread's exit for how long it has run. Where the kernel
     * allows it, one event follows the thread; else there is one for each CPU. The time for which a single one of those
     * was enabled would not do. The kernel is late in adding that up while the thread runs on another CPU, and when
     * threads trade their events, what it has not yet added goes to the wrong one. */
    plans[1] = (struct event_plan){"for CPU time", common, .writes_records = true, .bpf_program = -1,
                                   .thread_rings = &rings->exits};
    plans[1].attributes.inherit_stat = 1;
    return 2;
}

void task_feed_deinit(struct task_feed *tasks)
{
    overlap_filter_deinit(&tasks->overlap);
    u64_map_deinit(&tasks->known_pids);
    descendants_deinit(&tasks->family);
    vector_deinit(&tasks->final_times);
}

struct error *task_feed_start(struct task_feed *tasks)
{
    struct recording *recording = tasks->recording;
    recording->sink.require_mappings = require_mappings;
    recording->sink.engine = tasks;
    collector_add_feed(recording->collector, &tasks->feed);
    perf_rings_watch(&tasks->rings->tasks, recording->collector);
    perf_rings_watch(&tasks->rings->exits, recording->collector);

    /* A command is still a copy of us, and gets its mappings and its thread at exec. */
    int64_t now_ns = clock_now_ns();
    vector_for_each (pid, &recording->target.pids) {
        if (tasks->awaits_exec) {
            cpu_accounting_start_thread(recording->accounting, *pid, *pid, 0);
        } else {
            TRY(error_wrap(tracker_read_process(recording->tracker, *pid, now_ns), "cannot attach to process %u",
                           *pid));
            cpu_accounting_attach_process(recording->accounting, *pid);
        }
        mark_known(tasks, *pid);
        descendants_add(&tasks->family, *pid, tasks->family.start_ns);
    }
    vector_for_each (thread, &tasks->attachment->threads) {
        /* It may have exited since its events were opened. */
        if (tasks->filter)
            thread_filter_note(tasks->filter, (struct task_moment){thread->pid, thread->tid, tasks->filter->start_ns},
                               false);
        thread->time_ns = now_ns;
        sink_add_thread_event(&recording->sink, &(struct thread_event){THREAD_FOUND, *thread});
    }
    return NULL;
}
