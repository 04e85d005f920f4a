#include "record/runtime/timer_feed.h"

#include "base/clock.h"
#include "base/cursor.h"

enum { BYTES_PER_SAMPLE = 1 << 20, LIVENESS_CHECKS_PER_DRAIN = 64 };

#define DRAIN_INTERVAL_NS (20 * NS_PER_MS)
#define MAX_SAMPLE_NS (3600 * NS_PER_SECOND)

/* What goes before a record's payload in the collector's queue. */
struct queued_timer_record {
    uint64_t thread;
    uint32_t type, size;
};

static void count_lost(struct timer_feed *timer, uint64_t count)
{
    __atomic_fetch_add(&timer->lost, count, __ATOMIC_RELAXED);
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

/* Returns room for the padded payload, or NULL. */
static void *queue(struct timer_feed *timer, struct collector *collector, struct timer_record record)
{
    const struct feed *feed = record.type == TIMER_SAMPLE ? &timer->samples : &timer->tasks;
    struct queued_timer_record *queued =
        collector_reserve(collector, feed, record.time_ns, sizeof *queued + padded(record.size));
    if (!queued) {
        count_lost(timer, 1);
        return NULL;
    }
    *queued = (struct queued_timer_record){record.thread, record.type, record.size};
    return queued + 1;
}

static void follow_thread(struct timer_feed *timer, struct timer_record record)
{
    struct u64_entry *thread = u64_map_insert(&timer->threads, record.thread);
    if (!thread->value)
        vector_push(&timer->to_check, record.thread);
    thread->value = MAX(thread->value, 2 * (uint64_t)record.time_ns + (record.type == TIMER_THREAD_END));
}

/* False if the channel is damaged. */
static bool read_records(struct timer_feed *timer, struct collector *collector, struct pool_reader *reader)
{
    int64_t now_ns = clock_now_ns();
    while (pool_reader_left(reader) >= sizeof(struct timer_record)) {
        struct timer_record record;
        pool_reader_copy(reader, &record, sizeof record);
        if (padded(record.size) > pool_reader_left(reader))
            return false;
        /* A process in a time namespace has a clock of its own. */
        if (record.time_ns < timer->start_ns || record.time_ns > now_ns)
            record.time_ns = now_ns;
        if (record.type == TIMER_THREAD_START || record.type == TIMER_THREAD_END)
            follow_thread(timer, record);
        pool_reader_copy(reader, queue(timer, collector, record), padded(record.size));
    }
    return !pool_reader_left(reader);
}

static void read_channels(struct timer_feed *timer, struct collector *collector)
{
    const struct pool_reader *end = timer->readers + pool_used_channels(pool_of(&timer->memory));
    for (struct pool_reader *reader = timer->readers; reader < end; reader++) {
        if (pool_reader_refresh(reader) && (!pool_reader_left(reader) || read_records(timer, collector, reader)))
            continue;
        count_lost(timer, 1);
        pool_reader_skip(reader);
    }
}

/* Asks after the next few threads, and takes those that are gone off the list. Returns how many they are. */
static size_t find_vanished(struct timer_feed *timer, uint64_t vanished[LIVENESS_CHECKS_PER_DRAIN])
{
    size_t count = 0, checks_left = LIVENESS_CHECKS_PER_DRAIN;
    if (timer->checked_count >= timer->to_check.count)
        timer->checked_count = 0;
    while (checks_left && timer->checked_count < timer->to_check.count) {
        uint64_t *place = &timer->to_check.items[timer->checked_count], thread = *place;
        bool has_ended = u64_map_find(&timer->threads, thread)->value & 1;
        checks_left -= !has_ended;
        if (!has_ended && !runtime_thread_has_vanished(thread)) {
            timer->checked_count++;
            continue;
        }
        *place = vector_pop(&timer->to_check);
        if (has_ended)
            u64_map_remove(&timer->threads, thread);
        else
            vanished[count++] = thread;
    }
    return count;
}

/* Who is gone is asked first, so that all that they wrote is then in sight. */
static void drain(void *context, struct collector *collector)
{
    struct timer_feed *timer = context;
    uint64_t vanished[LIVENESS_CHECKS_PER_DRAIN];
    size_t count = runtime_memory_timer_fired(&timer->memory) ? find_vanished(timer, vanished) : 0;
    read_channels(timer, collector);
    for (size_t i = 0; i < count; i++) {
        struct timer_record record = {TIMER_THREAD_END, sizeof(struct timer_thread_end), clock_now_ns(), vanished[i]};
        bool has_ended = u64_map_find(&timer->threads, vanished[i])->value & 1;
        struct timer_thread_end *end = has_ended ? NULL : queue(timer, collector, record);
        if (end)
            *end = (struct timer_thread_end){.cpu_ns = -1};
        u64_map_remove(&timer->threads, vanished[i]);
    }
}

static void handle(void *context, struct slice bytes, int64_t time_ns)
{
    const struct timer_feed *timer = context;
    const struct queued_timer_record *queued = (const void *)bytes.data;
    struct task_moment at = {(uint32_t)(queued->thread >> 32), (uint32_t)queued->thread, time_ns};
    timer->take(timer->context, queued->type, at, (struct slice){(const char *)(queued + 1), queued->size});
}

struct error *timer_feed_init(struct timer_feed *timer, struct recording *recording, int64_t rate_hz)
{
    TRY(pool_init(&timer->memory, recording, "the timer engine", TIMER_LIBRARY, TIMER_VARIABLE));
    struct pool *pool = pool_of(&timer->memory);
    pool->timer_period_ns = MAX(NS_PER_SECOND / rate_hz, 1);
    pool->bytes_per_sample = BYTES_PER_SAMPLE;
    for (size_t i = 0; i < POOL_CHANNELS; i++)
        timer->readers[i] = (struct pool_reader){pool, &pool->channels[i]};
    return NULL;
}

void timer_feed_deinit(struct timer_feed *timer)
{
    u64_map_deinit(&timer->threads);
    vector_deinit(&timer->to_check);
    runtime_memory_deinit(&timer->memory);
}

void timer_feed_start(struct timer_feed *timer, struct collector *collector)
{
    timer->start_ns = clock_now_ns();
    timer->samples = (struct feed){drain, handle, timer};
    timer->tasks = (struct feed){NULL, handle, timer, .essential = true};
    collector_add_feed(collector, &timer->samples);
    runtime_memory_start_timer(&timer->memory, collector, DRAIN_INTERVAL_NS);
}

uint64_t timer_feed_take_lost(struct timer_feed *timer)
{
    return __atomic_exchange_n(&timer->lost, 0, __ATOMIC_RELAXED) + pool_take_dropped(pool_of(&timer->memory));
}

bool timer_copy_parse(struct timer_copy *copy, struct slice payload)
{
    struct cursor rest = cursor_over(payload.data, payload.size);
    const struct timer_sample *taken = cursor_bytes(&rest, sizeof *taken);
    if (!taken)
        return false;
    *copy = (struct timer_copy){{.segments = copy->segments, .segment_count = TIMER_SAMPLE_RANGES},
                                .cpu_ns = taken->cpu_ns};
    for (size_t i = 0; i < TIMER_SAMPLE_RANGES; i++) {
        struct timer_range range = {.address = cursor_u64(&rest)};
        range.size = cursor_u64(&rest);
        struct slice bytes = cursor_slice(&rest, range.size);
        copy->segments[i] = (struct stack_segment){range.address, bytes.data, bytes.size};
        cursor_bytes(&rest, -range.size % sizeof(uint64_t));
    }
    registers_from_signal_context(&copy->sample.registers, taken->context);
    return !rest.failed && copy->cpu_ns > 0 && copy->cpu_ns <= MAX_SAMPLE_NS;
}
