#include "record/engines/perf/engine.h"

#include "record/engines/perf/sampler.h"

static struct error *create(struct recording *recording, void **state)
{
    struct perf_sampler *sampler = NULL;
    TRY(perf_sampler_create(recording, &(struct perf_sampler_options){0}, &sampler));
    *state = sampler;
    return NULL;
}

const struct source_type perf_engine = {
    .name = "perf",
    .advantage = "the full rate, static programs and running processes",
    .create = create,
    .before_fork = perf_sampler_before_fork,
    .attach = perf_sampler_attach,
    .set_paused = perf_sampler_set_paused,
    .tick = perf_sampler_tick,
    .finish = perf_sampler_finish,
    .destroy = perf_sampler_destroy,
};
