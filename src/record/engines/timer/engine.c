/* The runtime writes its records to a pool: see runtime/timer/layout.h. A drain copies them to the collector's queue,
 * and the recording thread then checks and handles them. */
#include "record/engines/timer/engine.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/u64_map.h"
#include "profile/builder.h"
#include "record/core/cpu_accounting.h"
#include "record/runtime/pool.h"
#include "runtime/timer/layout.h"

enum {
    BYTES_PER_SAMPLE = 1 << 20,
    USUAL_TICK_HZ = 250,
    MIN_SAMPLES_FOR_RATE = 20,
    LIVENESS_CHECKS_PER_DRAIN = 64,
};

#define DRAIN_INTERVAL_NS (20 * NS_PER_MS)
#define MAPPINGS_REQUEST_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_SAMPLE_NS (3600 * NS_PER_SECOND)

struct timer_sampler {
    struct recording *recording;
    struct runtime_memory memory;
    int64_t rate_hz;
    int64_t next_request_ns;
    int64_t sampled_ns;
    uint64_t sample_count;
    bool was_loaded;

    /* For drains. */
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

static void count_lost(struct timer_sampler *engine, uint64_t count)
{
    __atomic_fetch_add(&engine->lost, count, __ATOMIC_RELAXED);
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

/* Returns room for the padded payload, or NULL. */
static void *queue(struct timer_sampler *engine, struct collector *collector, struct timer_record record)
{
    const struct feed *feed = record.type == TIMER_SAMPLE ? &engine->feed : &engine->task_feed;
    struct queued_timer_record *queued =
        collector_reserve(collector, feed, record.time_ns, sizeof *queued + padded(record.size));
    if (!queued) {
        count_lost(engine, 1);
        return NULL;
    }
    *queued = (struct queued_timer_record){record.thread, record.type, record.size};
    return queued + 1;
}

static void follow_thread(struct timer_sampler *engine, struct timer_record record)
{
    struct u64_entry *thread = u64_map_insert(&engine->threads, record.thread);
    if (!thread->value)
        vector_push(&engine->to_check, record.thread);
    thread->value = MAX(thread->value, 2 * (uint64_t)record.time_ns + (record.type == TIMER_THREAD_END));
}

/* False if the channel is damaged. */
static bool read_records(struct timer_sampler *engine, struct collector *collector, struct pool_reader *reader)
{
    int64_t now_ns = clock_now_ns();
    while (pool_reader_left(reader) >= sizeof(struct timer_record)) {
        struct timer_record record;
        pool_reader_copy(reader, &record, sizeof record);
        if (padded(record.size) > pool_reader_left(reader))
            return false;
        /* A process in a time namespace has a clock of its own. */
        if (record.time_ns < engine->start_ns || record.time_ns > now_ns)
            record.time_ns = now_ns;
        if (record.type == TIMER_THREAD_START || record.type == TIMER_THREAD_END)
            follow_thread(engine, record);
        pool_reader_copy(reader, queue(engine, collector, record), padded(record.size));
    }
    return !pool_reader_left(reader);
}

static void read_channels(struct timer_sampler *engine, struct collector *collector)
{
    const struct pool_reader *end = engine->readers + pool_used_channels(pool_of(&engine->memory));
    for (struct pool_reader *reader = engine->readers; reader < end; reader++) {
        if (pool_reader_refresh(reader) && (!pool_reader_left(reader) || read_records(engine, collector, reader)))
            continue;
        count_lost(engine, 1);
        pool_reader_skip(reader);
    }
}

/* Asks after the next few threads, and takes those that are gone off the list. Returns how many they are. */
static size_t find_vanished(struct timer_sampler *engine, uint64_t vanished[LIVENESS_CHECKS_PER_DRAIN])
{
    size_t count = 0, checks_left = LIVENESS_CHECKS_PER_DRAIN;
    if (engine->checked_count >= engine->to_check.count)
        engine->checked_count = 0;
    while (checks_left && engine->checked_count < engine->to_check.count) {
        uint64_t *place = &engine->to_check.items[engine->checked_count], thread = *place;
        bool has_ended = u64_map_find(&engine->threads, thread)->value & 1;
        checks_left -= !has_ended;
        if (!has_ended && !runtime_thread_has_vanished(thread)) {
            engine->checked_count++;
            continue;
        }
        *place = vector_pop(&engine->to_check);
        if (has_ended)
            u64_map_remove(&engine->threads, thread);
        else
            vanished[count++] = thread;
    }
    return count;
}

/* Who is gone is asked first, so that all that they wrote is then in sight. A thread that vanishes gets a
 * TIMER_THREAD_END with no name and no time. */
static void drain(void *context, struct collector *collector)
{
    struct timer_sampler *engine = context;
    uint64_t vanished[LIVENESS_CHECKS_PER_DRAIN];
    size_t count = runtime_memory_timer_fired(&engine->memory) ? find_vanished(engine, vanished) : 0;
    read_channels(engine, collector);
    for (size_t i = 0; i < count; i++) {
        struct timer_record record = {TIMER_THREAD_END, sizeof(struct timer_thread_end), clock_now_ns(), vanished[i]};
        bool has_ended = u64_map_find(&engine->threads, vanished[i])->value & 1;
        struct timer_thread_end *end = has_ended ? NULL : queue(engine, collector, record);
        if (end)
            *end = (struct timer_thread_end){.cpu_ns = -1};
        u64_map_remove(&engine->threads, vanished[i]);
    }
}

static struct slice name_in(const struct timer_name *name)
{
    return (struct slice){name->text, strnlen(name->text, sizeof name->text)};
}

static void follow_name(struct recording *recording, struct task_moment at, const struct timer_name *name)
{
    if (name->text[0])
        tracker_rename(recording->tracker, at, name_in(name));
}

/* The library is loaded anew at each exec, and knows nothing of what the thread was before. */
static void start_thread(struct timer_sampler *engine, struct task_moment at, const struct timer_thread_start *start)
{
    engine->was_loaded = true;
    struct task_moment parent = {(uint32_t)(start->parent >> 32), (uint32_t)start->parent, at.time_ns};
    struct thread_event event = {start->parent ? THREAD_START : THREAD_EXEC, at, parent, name_in(&start->name),
                                 .is_new = !start->parent};
    sink_add_thread_event(&engine->recording->sink, &event);
}

static void end_thread(struct recording *recording, struct task_moment at, const struct timer_thread_end *end)
{
    /* The command's zombie will tell its time, the exit's own work included. */
    bool is_known = at.tid != (uint32_t)recording->launch.pid && end->cpu_ns <= PROFILE_MAX_TIME_NS;
    follow_name(recording, at, &end->name);
    sink_add_thread_event(&recording->sink,
                          &(struct thread_event){THREAD_EXIT, at, .cpu_ns = is_known ? end->cpu_ns : -1});
}

static void add_sample(struct timer_sampler *engine, struct task_moment at, const struct timer_sample *taken,
                       struct cursor *rest)
{
    struct recording *recording = engine->recording;
    struct stack_segment segments[TIMER_SAMPLE_RANGES];
    struct sample sample = {.segments = segments,
                            .segment_count = TIMER_SAMPLE_RANGES,
                            .may_lack_mappings = at.time_ns >= engine->next_request_ns};
    for (size_t i = 0; i < TIMER_SAMPLE_RANGES; i++) {
        struct timer_range range = {.address = cursor_u64(rest)};
        range.size = cursor_u64(rest);
        struct slice bytes = cursor_slice(rest, range.size);
        segments[i] = (struct stack_segment){range.address, bytes.data, bytes.size};
        cursor_bytes(rest, -range.size % sizeof(uint64_t));
    }
    if (rest->failed || taken->cpu_ns <= 0 || taken->cpu_ns > MAX_SAMPLE_NS) {
        recording->profile->quality.lost++;
        return;
    }
    registers_from_signal_context(&sample.registers, taken->context);
    struct tracked_stack found =
        sink_add_sample(&recording->sink, at, &sample, taken->cpu_ns, (struct sample_meaning){.is_cpu_time = true});
    engine->sampled_ns = MIN(engine->sampled_ns + taken->cpu_ns, PROFILE_MAX_TIME_NS);
    engine->sample_count++;

    /* The runtime notices other code than libraries only when a sample falls in it. */
    if (found.truncated && found.reason == TRUNCATION_NO_MAPPING && sample.may_lack_mappings) {
        __atomic_store_n(&pool_of(&engine->memory)->mappings_wanted, at.pid, __ATOMIC_RELAXED);
        engine->next_request_ns = at.time_ns + MAPPINGS_REQUEST_INTERVAL_NS;
    }
}

static void take_record(void *context, struct slice bytes, int64_t time_ns)
{
    struct timer_sampler *engine = context;
    const struct queued_timer_record *queued = (const void *)bytes.data;
    struct task_moment at = {(uint32_t)(queued->thread >> 32), (uint32_t)queued->thread, time_ns};
    uint32_t type = queued->type;
    struct slice payload = {(const char *)(queued + 1), queued->size};
    struct cursor rest = cursor_over(payload.data, payload.size);
    if (type == TIMER_MAPPINGS)
        tracker_map_listing(engine->recording->tracker, at, payload);
    else if (type == TIMER_THREAD_START && payload.size >= sizeof(struct timer_thread_start))
        start_thread(engine, at, (const void *)payload.data);
    else if (type == TIMER_THREAD_END && payload.size >= sizeof(struct timer_thread_end))
        end_thread(engine->recording, at, (const void *)payload.data);
    else if (type == TIMER_THREAD_NAME && payload.size >= sizeof(struct timer_name))
        follow_name(engine->recording, at, (const void *)payload.data);
    else if (type == TIMER_EXEC_CALL && payload.size >= sizeof(struct timer_exec_call))
        cpu_accounting_note_exec_call(engine->recording->accounting, at.pid, at.tid, cursor_u64(&rest) != 0);
    else if (type == TIMER_SAMPLE && cursor_bytes(&rest, sizeof(struct timer_sample)))
        add_sample(engine, at, (const void *)payload.data, &rest);
    else
        engine->recording->profile->quality.lost++;
}

static void destroy(void *state)
{
    struct timer_sampler *engine = state;
    u64_map_deinit(&engine->threads);
    vector_deinit(&engine->to_check);
    runtime_memory_deinit(&engine->memory);
    memory_free(engine);
}

static void set_paused(void *state, bool paused)
{
    struct timer_sampler *engine = state;
    runtime_memory_set_paused(&engine->memory, paused);
}

static struct error *create(struct recording *recording, void **state)
{
    if (recording->options->events.count)
        return error_create(ERROR_UNSUPPORTED, "the timer engine samples only CPU time, and not the events of -e");
    struct timer_sampler *engine = *state = memory_new(struct timer_sampler);
    engine->recording = recording;
    engine->rate_hz = record_options_rate(recording->options);
    TRY(pool_init(&engine->memory, recording, "the timer engine", "libsear-runtime.so", TIMER_VARIABLE));
    struct pool *pool = pool_of(&engine->memory);
    pool->timer_period_ns = MAX(NS_PER_SECOND / engine->rate_hz, 1);
    pool->bytes_per_sample = BYTES_PER_SAMPLE;
    for (size_t i = 0; i < POOL_CHANNELS; i++)
        engine->readers[i] = (struct pool_reader){pool, &pool->channels[i]};
    return NULL;
}

static struct error *attach(void *state)
{
    struct timer_sampler *engine = state;
    struct recording *recording = engine->recording;
    struct quality *quality = &recording->profile->quality;
    quality->event = profile_intern_string(recording->profile, "cpu-timer");
    quality->rate_hz = (uint32_t)MIN(engine->rate_hz, USUAL_TICK_HZ);
    cpu_accounting_open(recording->accounting,
                        &(struct cpu_accounting_options){NS_PER_SECOND / quality->rate_hz, .charge_unsampled = true});
    cpu_accounting_attach_thread(recording->accounting, (uint32_t)recording->launch.pid,
                                 (uint32_t)recording->launch.pid, 0);
    engine->start_ns = clock_now_ns();
    engine->feed = (struct feed){drain, take_record, engine};
    engine->task_feed = (struct feed){NULL, take_record, engine, .essential = true};
    collector_add_feed(recording->collector, &engine->feed);
    runtime_memory_start_timer(&engine->memory, recording->collector, DRAIN_INTERVAL_NS);
    return NULL;
}

/* The kernel's tick limits the rate, and only the samples tell what that is. */
static void tick(void *state, UNUSED int64_t time_ns)
{
    struct timer_sampler *engine = state;
    struct quality *quality = &engine->recording->profile->quality;
    quality->lost +=
        __atomic_exchange_n(&engine->lost, 0, __ATOMIC_RELAXED) + pool_take_dropped(pool_of(&engine->memory));
    if (engine->sample_count >= MIN_SAMPLES_FOR_RATE)
        quality->rate_hz = (uint32_t)MIN((double)engine->sample_count * 1e9 / (double)engine->sampled_ns + 0.5,
                                         (double)engine->rate_hz);
}

static void finish(void *state)
{
    struct timer_sampler *engine = state;
    struct profile *profile = engine->recording->profile;
    tick(engine, 0);
    if (!engine->was_loaded)
        profile_add_note(profile, NOTE_DENIED,
                         "The command did not load the timer's library: it runs a static or setuid program.",
                         "Allow perf events: sear doctor");
    pool_note_omissions(pool_of(&engine->memory), profile, "The timer engine");
}

const struct source_type timer_engine = {
    .name = "timer",
    .create = create,
    .attach = attach,
    .set_paused = set_paused,
    .tick = tick,
    .finish = finish,
    .destroy = destroy,
};
