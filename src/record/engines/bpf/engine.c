#include "record/engines/bpf/engine.h"

#include "base/file.h"
#include "record/engines/bpf/stack_ring.h"
#include "record/engines/bpf/wait_probe.h"
#include "record/engines/perf/sampler.h"
#include "record/sources/waits/source.h"

extern const char sampler_bpf[];
extern const size_t sampler_bpf_size;

struct engine {
    struct recording *recording;
    struct bpf_object *object;
    struct stack_ring ring;
    struct perf_sampler *sampler;
    struct wait_probe *wait_probe; /* or NULL */
};

static void destroy(void *state)
{
    struct engine *engine = state;
    if (engine->sampler)
        perf_sampler_destroy(engine->sampler);
    wait_probe_destroy(engine->wait_probe);
    stack_ring_deinit(&engine->ring);
    bpf_object__close(engine->object);
    memory_free(engine);
}

static void take_sample(void *context, const struct ring_sample *taken, const struct sample *sample)
{
    struct engine *engine = context;
    struct sample_origin origin = {
        .at = {taken->pid, taken->tid, (int64_t)taken->time_ns},
        .period = taken->period,
        .cpu = taken->cpu,
        .event_id = taken->event_id,
    };
    if (perf_sampler_find_event(engine->sampler, taken->event_id, &origin.event_index))
        perf_sampler_add(engine->sampler, &origin, sample);
}

static int find_program(void *context, UNUSED size_t event_index)
{
    struct engine *engine = context;
    return bpf_program__fd(bpf_object__find_program_by_name(engine->object, "take_sample"));
}

static struct error *load(struct engine *engine)
{
    struct recording *recording = engine->recording;
    CLEANUP(fd_close) int types_fd = -1;
    TRY(embedded_bpf_open_with_types((struct slice){sampler_bpf, sampler_bpf_size}, &engine->object, &types_fd));
    if (recording_wants_waits(recording))
        engine->wait_probe = wait_probe_create(recording->cpus.online.count);
    TRY(stack_ring_load(&engine->ring, engine->object, recording->cpus.online.count,
                        record_options_rate(recording->options)));
    return perf_sampler_create(recording, &(struct perf_sampler_options){find_program, engine, engine->wait_probe},
                               &engine->sampler);
}

static struct error *create(struct recording *recording, void **state)
{
    struct engine *engine = memory_new(struct engine);
    *engine = (struct engine){.recording = recording, .ring = {.take = take_sample, .context = engine}};
    struct error *error = load(engine);
    if (engine->wait_probe)
        wait_probe_await(engine->wait_probe);
    if (error)
        destroy(engine);
    else
        *state = engine;
    return error;
}

static struct error *before_fork(void *state)
{
    struct engine *engine = state;
    return perf_sampler_before_fork(engine->sampler);
}

static struct error *attach(void *state)
{
    struct engine *engine = state;
    TRY(perf_sampler_attach(engine->sampler));
    stack_ring_start(&engine->ring, engine->recording->collector);
    return NULL;
}

static void set_paused(void *state, bool paused)
{
    struct engine *engine = state;
    perf_sampler_set_paused(engine->sampler, paused);
}

static void tick(void *state, int64_t time_ns)
{
    struct engine *engine = state;
    engine->recording->profile->quality.lost += stack_ring_take_lost(&engine->ring);
    perf_sampler_tick(engine->sampler, time_ns);
}

static void finish(void *state)
{
    struct engine *engine = state;
    tick(engine, 0);
    perf_sampler_finish(engine->sampler);
}

const struct source_type bpf_engine = {
    .name = "bpf",
    .advantage = "whole stacks deeper than 64 KiB",
    .create = create,
    .before_fork = before_fork,
    .attach = attach,
    .set_paused = set_paused,
    .tick = tick,
    .finish = finish,
    .destroy = destroy,
};
