#include "record/engines/timer/engine.h"

#include "base/cursor.h"
#include "profile/builder.h"
#include "record/core/cpu_accounting.h"
#include "record/engines/timer/records.h"

enum {
    BYTES_PER_SAMPLE = 1 << 20,
    USUAL_TICK_HZ = 250,
    MIN_SAMPLES_FOR_RATE = 20,
};

#define MAPPINGS_REQUEST_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_SAMPLE_NS (3600 * NS_PER_SECOND)

struct timer_sampler {
    struct recording *recording;
    struct runtime_memory memory;
    struct timer_records *records;
    int64_t rate_hz;
    int64_t next_request_ns;
    int64_t sampled_ns;
    uint64_t sample_count;
    bool was_loaded;
};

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
    struct tracked_stack found = sink_add_sample(&recording->sink, at, &sample, taken->cpu_ns,
                                                 (struct sample_meaning){.kind = SAMPLE_IS_CPU_TIME});
    engine->sampled_ns = MIN(engine->sampled_ns + taken->cpu_ns, PROFILE_MAX_TIME_NS);
    engine->sample_count++;

    /* The runtime notices other code than libraries only when a sample falls in it. */
    if (found.truncated && found.reason == TRUNCATION_NO_MAPPING && sample.may_lack_mappings) {
        __atomic_store_n(&pool_of(&engine->memory)->mappings_wanted, at.pid, __ATOMIC_RELAXED);
        engine->next_request_ns = at.time_ns + MAPPINGS_REQUEST_INTERVAL_NS;
    }
}

static void take_record(void *context, uint32_t type, struct task_moment at, struct slice payload)
{
    struct timer_sampler *engine = context;
    struct cursor rest = cursor_over(payload.data, payload.size);
    if (type == TIMER_MAPPINGS)
        tracker_map_listing(engine->recording->tracker, at, payload);
    else if (type == TIMER_THREAD_START && payload.size >= sizeof(struct timer_thread_start))
        start_thread(engine, at, (const void *)payload.data);
    else if (type == TIMER_THREAD_END && payload.size >= sizeof(struct timer_thread_end))
        end_thread(engine->recording, at, (const void *)payload.data);
    else if (type == TIMER_THREAD_NAME && payload.size >= sizeof(struct timer_name))
        follow_name(engine->recording, at, (const void *)payload.data);
    else if (type == TIMER_SAMPLE && cursor_bytes(&rest, sizeof(struct timer_sample)))
        add_sample(engine, at, (const void *)payload.data, &rest);
    else
        engine->recording->profile->quality.lost++;
}

static void destroy(void *state)
{
    struct timer_sampler *engine = state;
    timer_records_destroy(engine->records);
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
    *engine = (struct timer_sampler){recording, .rate_hz = record_options_rate(recording->options)};
    TRY(pool_init(&engine->memory, recording, "the timer engine", "libsear-runtime.so", TIMER_VARIABLE));
    struct pool *pool = pool_of(&engine->memory);
    pool->timer_period_ns = MAX(NS_PER_SECOND / engine->rate_hz, 1);
    pool->bytes_per_sample = BYTES_PER_SAMPLE;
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
    engine->records = timer_records_create(&engine->memory, recording->collector, take_record, engine);
    return NULL;
}

/* The kernel's tick limits the rate, and only the samples tell what that is. */
static void tick(void *state, UNUSED int64_t time_ns)
{
    struct timer_sampler *engine = state;
    struct quality *quality = &engine->recording->profile->quality;
    quality->lost += timer_records_take_lost(engine->records);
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
