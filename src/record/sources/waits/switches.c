/* Context switches, births and deaths, read where they lie in perf's rings, in order of time. */
#include <unistd.h>

#include "base/clock.h"
#include "record/sources/waits/watch_state.h"

enum { WORD = sizeof(uint64_t), HEADER_SIZE = sizeof(struct perf_event_header), SUFFIX_SIZE = 2 * WORD };

/* A ring with less room than this may have refused a record. */
enum { LARGE_RECORD = 128 };

struct perf_event_attr watch_switch_attributes(void)
{
    struct perf_event_attr attributes = perf_idle_attributes();
    attributes.context_switch = attributes.task = attributes.comm = attributes.comm_exec = 1;
    attributes.sample_id_all = 1;
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    return attributes;
}

/* A command counts from its exec. */
static bool is_our_own_fork(const struct ring_record *record)
{
    return (pid_t)(ring_record_word(record, HEADER_SIZE) >> 32) == getpid();
}

/* A thread that was born while we attached may write each record twice. The second changes nothing. */
static void take_switch(struct watch *watch, struct watched_thread *thread, uint16_t flags, int64_t time_ns)
{
    if (!(flags & PERF_RECORD_MISC_SWITCH_OUT)) {
        if (thread->activity < ACTIVITY_RUNNING)
            thread->activity = thread->activity == ACTIVITY_READY ? ACTIVITY_RUNNABLE : ACTIVITY_BLOCKED;
        watch_change(watch, thread, ACTIVITY_RUNNING, time_ns);
    } else if (thread->activity <= ACTIVITY_RUNNING) {
        watch_change(watch, thread, flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? ACTIVITY_RUNNABLE : ACTIVITY_BLOCKED,
                     time_ns);
    }
}

static void note_loss(struct watch *watch, int64_t time_ns)
{
    watch->troubles.has_lost_records = true;
    watch_cut_all(watch, time_ns, true);
}

static void take_record(struct watch *watch, const struct ring_record *record, int64_t time_ns)
{
    uint32_t type = record->header.type;
    if (type == PERF_RECORD_LOST) {
        note_loss(watch, time_ns);
        return;
    }
    struct task_moment at = ring_record_subject(record, time_ns);
    struct watched_thread *thread = watch_find(watch, at.tid);
    if (type == PERF_RECORD_SWITCH) {
        /* Until then, only a command that is yet to call exec is unknown. */
        if (!thread && watch->troubles.has_lost_records)
            thread = watch_add_thread(watch, at, ACTIVITY_RUNNING);
        if (thread)
            take_switch(watch, thread, record->header.misc, time_ns);
    } else if (type == PERF_RECORD_FORK && !thread && !is_our_own_fork(record)) {
        watch_add_thread(watch, at, ACTIVITY_RUNNABLE);
    } else if (type == PERF_RECORD_EXIT && thread) {
        watch_remove_thread(watch, thread, time_ns);
    } else if (type == PERF_RECORD_COMM && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
        watch_remove_process(watch, at.pid, time_ns);
        watch_add_thread(watch, at, ACTIVITY_RUNNING);
        watch_send(watch, &(struct wait_event){WAIT_EVENT_EXEC, at}, SLICE(""), SLICE(""));
    }
}

struct ring_reader {
    struct perf_event_mmap_page *control;
    uint64_t tail, head;
    struct ring_record record; /* at the tail */
    int64_t time_ns;           /* its time; INT64_MAX at the head */
};

static void peek(struct ring_reader *reader)
{
    struct ring_record *record = &reader->record;
    reader->time_ns = INT64_MAX;
    if (reader->tail == reader->head)
        return;
    record->start = reader->tail & (record->ring_size - 1);
    memcpy(&record->header, record->data + record->start, HEADER_SIZE);
    size_t size = record->header.size;
    if (size < HEADER_SIZE + SUFFIX_SIZE || size % WORD || size > reader->head - reader->tail)
        reader->tail = reader->head;
    else
        reader->time_ns = (int64_t)ring_record_word(record, size - WORD);
}

/* A thread's record is in its ring before the thread can cause another on any CPU. So if the time is read first, no
 * record from before it lacks its predecessor. */
int64_t watch_read_switches(struct watch *watch)
{
    int64_t now_ns = clock_now_ns();
    if (!watch->rings)
        return now_ns;
    size_t count = watch->rings->each.count;
    if (!watch->ring_readers)
        watch->ring_readers = memory_new_array(struct ring_reader, count);
    bool was_full = false;
    for (size_t i = 0; i < count; i++) {
        struct perf_event_mmap_page *control = watch->rings->each.items[i].control;
        struct ring_reader *reader = &watch->ring_readers[i];
        *reader = (struct ring_reader){
            control,
            control->data_tail,
            __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE),
            {.data = (const char *)control + getpagesize(), .ring_size = watch->rings->size},
        };
        was_full |= reader->head - reader->tail + LARGE_RECORD > watch->rings->size;
        peek(reader);
        if (reader->time_ns <= now_ns)
            time_queue_push(&watch->ring_order, reader->time_ns, reader);
    }
    for (struct ring_reader *reader; (reader = time_queue_pop(&watch->ring_order, now_ns));) {
        take_record(watch, &reader->record, reader->time_ns);
        reader->tail += reader->record.header.size;
        peek(reader);
        if (reader->time_ns <= now_ns)
            time_queue_push(&watch->ring_order, reader->time_ns, reader);
        else
            __atomic_store_n(&reader->control->data_tail, reader->tail, __ATOMIC_RELEASE);
    }

    /* The kernel tells of a loss only with the ring's next record, which may never come. */
    if (was_full)
        note_loss(watch, now_ns);
    return now_ns;
}
