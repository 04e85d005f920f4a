#include "record/engines/timer/engine.h"

#include "base/clock.h"
#include "profile/builder.h"
#include "record/core/cpu_accounting.h"
#include "record/runtime/timer_feed.h"

enum { USUAL_TICK_HZ = 250, MIN_SAMPLES_FOR_RATE = 20 };

#define MAPPINGS_REQUEST_INTERVAL_NS (10 * NS_PER_MS)

struct timer_sampler {
    struct recording *recording;
    struct timer_feed timer;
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

static void add_sample(struct timer_sampler *engine, struct task_moment at, struct timer_copy *copy)
{
    copy->sample.may_lack_mappings = at.time_ns >= engine->next_request_ns;
    struct tracked_stack found = sink_add_sample(&engine->recording->sink, at, &copy->sample, copy->cpu_ns,
                                                 (struct sample_meaning){.is_cpu_time = true});
    engine->sampled_ns = MIN(engine->sampled_ns + copy->cpu_ns, PROFILE_MAX_TIME_NS);
    engine->sample_count++;

    /* The runtime notices other code than libraries only when a sample falls in it. */
    if (found.truncated && found.reason == TRUNCATION_NO_MAPPING && copy->sample.may_lack_mappings) {
        __atomic_store_n(&pool_of(&engine->timer.memory)->mappings_wanted, at.pid, __ATOMIC_RELAXED);
        engine->next_request_ns = at.time_ns + MAPPINGS_REQUEST_INTERVAL_NS;
    }
}

static void take_record(void *context, uint32_t type, struct task_moment at, struct slice payload)
{
    struct timer_sampler *engine = context;
    struct timer_copy copy;
    if (type == TIMER_MAPPINGS)
        tracker_map_listing(engine->recording->tracker, at, payload);
    else if (type == TIMER_THREAD_START && payload.size >= sizeof(struct timer_thread_start))
        start_thread(engine, at, (const void *)payload.data);
    else if (type == TIMER_THREAD_END && payload.size >= sizeof(struct timer_thread_end))
        end_thread(engine->recording, at, (const void *)payload.data);
    else if (type == TIMER_THREAD_NAME && payload.size >= sizeof(struct timer_name))
        follow_name(engine->recording, at, (const void *)payload.data);
    else if (type == TIMER_EXEC_CALL && payload.size >= sizeof(struct timer_exec_call))
        cpu_accounting_note_exec_call(engine->recording->accounting, at.pid, at.tid,
                                      ((const struct timer_exec_call *)(const void *)payload.data)->has_failed != 0);
    else if (type == TIMER_SAMPLE && timer_copy_parse(&copy, payload))
        add_sample(engine, at, &copy);
    else
        engine->recording->profile->quality.lost++;
}

static void destroy(void *state)
{
    struct timer_sampler *engine = state;
    timer_feed_deinit(&engine->timer);
    memory_free(engine);
}

static void set_paused(void *state, bool paused)
{
    struct timer_sampler *engine = state;
    runtime_memory_set_paused(&engine->timer.memory, paused);
}

static struct error *create(struct recording *recording, void **state)
{
    if (recording->options->events.count)
        return error_create(ERROR_UNSUPPORTED, "the timer engine samples only CPU time, and not the events of -e");
    struct timer_sampler *engine = *state = memory_new(struct timer_sampler);
    engine->recording = recording;
    engine->rate_hz = record_options_rate(recording->options);
    engine->timer.take = take_record;
    engine->timer.context = engine;
    return timer_feed_init(&engine->timer, recording, engine->rate_hz);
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
    timer_feed_start(&engine->timer, recording->collector);
    return NULL;
}

/* The kernel's tick limits the rate, and only the samples tell what that is. */
static void tick(void *state, UNUSED int64_t time_ns)
{
    struct timer_sampler *engine = state;
    struct quality *quality = &engine->recording->profile->quality;
    quality->lost += timer_feed_take_lost(&engine->timer);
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
                         "The command did not load the timer's library: it runs a static or setuid program, or one of "
                         "a glibc before 2.17.",
                         "Allow perf events: sear doctor");
    pool_note_omissions(pool_of(&engine->timer.memory), profile, "The timer engine");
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
