#include "record/engines/timer/records.h"

#include "base/clock.h"
#include "base/u64_map.h"

enum { LIVENESS_CHECKS_PER_DRAIN = 64 };

#define DRAIN_INTERVAL_NS (20 * NS_PER_MS)

struct timer_records {
    timer_record_handler *handler;
    void *context;
    const struct runtime_memory *memory;
    struct feed feed, task_feed;
    int64_t start_ns;
    uint64_t lost; /* atomic */
    struct pool_reader readers[POOL_CHANNELS];

    /* Channels are read in no order of time, so a thread's end may come before its start. */
    struct u64_map threads; /* the time of each one's latest start or end, times 2, plus 1 for an end */
    VECTOR(uint64_t) to_check;
    size_t checked_count;
};

/* What goes before a record's payload in the collector's queue. */
struct queued_timer_record {
    uint64_t thread;
    uint32_t type, size;
};

void timer_records_destroy(struct timer_records *records)
{
    if (!records)
        return;
    u64_map_deinit(&records->threads);
    vector_deinit(&records->to_check);
    memory_free(records);
}

static void count_lost(struct timer_records *records, uint64_t count)
{
    __atomic_fetch_add(&records->lost, count, __ATOMIC_RELAXED);
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

/* Returns room for the padded payload, or NULL. */
static void *queue(struct timer_records *records, struct collector *collector, struct timer_record record)
{
    const struct feed *feed = record.type == TIMER_SAMPLE ? &records->feed : &records->task_feed;
    struct queued_timer_record *queued =
        collector_reserve(collector, feed, record.time_ns, sizeof *queued + padded(record.size));
    if (!queued) {
        count_lost(records, 1);
        return NULL;
    }
    *queued = (struct queued_timer_record){record.thread, record.type, record.size};
    return queued + 1;
}

static void follow_thread(struct timer_records *records, struct timer_record record)
{
    struct u64_entry *thread = u64_map_insert(&records->threads, record.thread);
    if (!thread->value)
        vector_push(&records->to_check, record.thread);
    thread->value = MAX(thread->value, 2 * (uint64_t)record.time_ns + (record.type == TIMER_THREAD_END));
}

/* False if the channel is damaged. */
static bool read_records(struct timer_records *records, struct collector *collector, struct pool_reader *reader)
{
    int64_t now_ns = clock_now_ns();
    while (pool_reader_left(reader) >= sizeof(struct timer_record)) {
        struct timer_record record;
        pool_reader_copy(reader, &record, sizeof record);
        if (padded(record.size) > pool_reader_left(reader))
            return false;
        /* A process in a time namespace has a clock of its own. */
        if (record.time_ns < records->start_ns || record.time_ns > now_ns)
            record.time_ns = now_ns;
        if (record.type == TIMER_THREAD_START || record.type == TIMER_THREAD_END)
            follow_thread(records, record);
        pool_reader_copy(reader, queue(records, collector, record), padded(record.size));
    }
    return !pool_reader_left(reader);
}

static void read_channels(struct timer_records *records, struct collector *collector)
{
    const struct pool_reader *end = records->readers + pool_used_channels(pool_of(records->memory));
    for (struct pool_reader *reader = records->readers; reader < end; reader++) {
        if (pool_reader_refresh(reader) && (!pool_reader_left(reader) || read_records(records, collector, reader)))
            continue;
        count_lost(records, 1);
        pool_reader_skip(reader);
    }
}

/* Asks after the next few threads, and takes those that are gone off the list. Returns how many they are. */
static size_t find_vanished(struct timer_records *records, uint64_t vanished[LIVENESS_CHECKS_PER_DRAIN])
{
    size_t count = 0, checks_left = LIVENESS_CHECKS_PER_DRAIN;
    if (records->checked_count >= records->to_check.count)
        records->checked_count = 0;
    while (checks_left && records->checked_count < records->to_check.count) {
        uint64_t *place = &records->to_check.items[records->checked_count], thread = *place;
        bool has_ended = u64_map_find(&records->threads, thread)->value & 1;
        checks_left -= !has_ended;
        if (!has_ended && !runtime_thread_has_vanished(thread)) {
            records->checked_count++;
            continue;
        }
        *place = vector_pop(&records->to_check);
        if (has_ended)
            u64_map_remove(&records->threads, thread);
        else
            vanished[count++] = thread;
    }
    return count;
}

/* Who is gone is asked first, so that all that they wrote is then in sight. */
static void drain(void *context, struct collector *collector)
{
    struct timer_records *records = context;
    uint64_t vanished[LIVENESS_CHECKS_PER_DRAIN];
    size_t count = runtime_memory_timer_fired(records->memory) ? find_vanished(records, vanished) : 0;
    read_channels(records, collector);
    for (size_t i = 0; i < count; i++) {
        struct timer_record record = {TIMER_THREAD_END, sizeof(struct timer_thread_end), clock_now_ns(), vanished[i]};
        bool has_ended = u64_map_find(&records->threads, vanished[i])->value & 1;
        struct timer_thread_end *end = has_ended ? NULL : queue(records, collector, record);
        if (end)
            *end = (struct timer_thread_end){.cpu_ns = -1};
        u64_map_remove(&records->threads, vanished[i]);
    }
}

static void handle(void *context, struct slice bytes, int64_t time_ns)
{
    struct timer_records *records = context;
    const struct queued_timer_record *queued = (const void *)bytes.data;
    struct task_moment at = {(uint32_t)(queued->thread >> 32), (uint32_t)queued->thread, time_ns};
    records->handler(records->context, queued->type, at, (struct slice){(const char *)(queued + 1), queued->size});
}

struct timer_records *timer_records_create(const struct runtime_memory *memory, struct collector *collector,
                                           timer_record_handler *handler, void *context)
{
    struct timer_records *records = memory_new(struct timer_records);
    records->handler = handler;
    records->context = context;
    records->memory = memory;
    records->start_ns = clock_now_ns();
    for (size_t i = 0; i < POOL_CHANNELS; i++)
        records->readers[i] = (struct pool_reader){pool_of(memory), &pool_of(memory)->channels[i]};
    records->feed = (struct feed){drain, handle, records};
    records->task_feed = (struct feed){NULL, handle, records, .essential = true};
    collector_add_feed(collector, &records->feed);
    runtime_memory_start_timer(memory, collector, DRAIN_INTERVAL_NS);
    return records;
}

uint64_t timer_records_take_lost(struct timer_records *records)
{
    return __atomic_exchange_n(&records->lost, 0, __ATOMIC_RELAXED) + pool_take_dropped(pool_of(records->memory));
}
