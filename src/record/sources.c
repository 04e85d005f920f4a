#include "record/sources.h"

#include "base/buffer.h"
#include "profile/builder.h"
#include "record/core/trace_options.h"
#include "record/engines/bpf/engine.h"
#include "record/engines/perf/engine.h"
#include "record/engines/timer/engine.h"
#include "record/sources/heap/source.h"
#include "record/sources/trace/source.h"
#include "record/sources/waits/source.h"
#include "record/sources/zones/source.h"

/* Best first. */
static const struct source_type *const engines[] = {
    &bpf_engine,
    &perf_engine,
    &timer_engine,
    NULL,
};

static const struct source_type *const other_sources[] = {
    &heap_source, &zones_source, &wait_source, &trace_source, NULL,
};

const char *sources_engine_name(size_t index)
{
    if (!index)
        return "auto";
    return engines[index - 1] ? engines[index - 1]->name : NULL;
}

static struct error *add_source(source_list *sources, const struct source_type *type, struct recording *recording)
{
    void *state = NULL;
    TRY(type->create(recording, &state));
    vector_push(sources, (struct running_source){type, state});
    return NULL;
}

static struct error *add_other_source(source_list *sources, const struct source_type *type, struct recording *recording)
{
    struct error *error = add_source(sources, type, recording);
    if (!error || !type->is_optional)
        return error;
    AUTO_FREE char *text = string_printf("%s.", error->message);
    profile_add_note(recording->profile, NOTE_INFO, text, error->advice);
    error_destroy(error);
    return NULL;
}

static struct error *add_named_engine(source_list *sources, struct recording *recording, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (const struct source_type *const *engine = engines; *engine; engine++) {
        if (strcmp((*engine)->name, name) == 0)
            return add_source(sources, *engine, recording);
        buffer_printf(&names, ", %s", (*engine)->name);
    }
    return error_advise(error_create(ERROR_USAGE, "unknown engine '%s'", name), "The engines are auto%s.",
                        buffer_string(&names));
}

static void note_fallback(struct profile *profile, const struct source_type *better, const struct error *refusal)
{
    AUTO_FREE char *text =
        string_printf("The %s engine would add %s (%s).", better->name, better->advantage, refusal->message);
    profile_add_note(profile, NOTE_INFO, text, "sear doctor");
}

/* The last refusal is the error: it asks for the least. The others follow it, each with its own way out. */
static struct error *join_refusals(struct error **refusals, size_t count)
{
    struct error *error = refusals[count - 1];
    for (size_t i = count - 1; i-- > 0;) {
        if (strcmp(refusals[i]->message, refusals[i + 1]->message) == 0)
            continue;
        error_advise(error, "Nor does the %s engine work: %s", engines[i]->name, refusals[i]->message);
        if (refusals[i]->advice && i == count - 2)
            error_advise(error, "%s", refusals[i]->advice);
    }
    refusals[count - 1] = NULL;
    return error;
}

static struct error *add_best_engine(source_list *sources, struct recording *recording)
{
    struct error *refusals[ARRAY_COUNT(engines)] = {0}, *error = NULL;
    size_t count = 0;
    while (engines[count] && !sources->count && !error) {
        struct error *refusal = add_source(sources, engines[count], recording);
        if (refusal && refusal->kind == ERROR_USAGE)
            error = refusal;
        else if (refusal)
            refusals[count++] = refusal;
    }
    if (count && sources->count)
        note_fallback(recording->profile, engines[count - 1], refusals[count - 1]);
    else if (count && !error)
        error = join_refusals(refusals, count);
    for (size_t i = 0; i < count; i++)
        error_destroy(refusals[i]);
    return error;
}

struct error *sources_create(source_list *sources, struct recording *recording)
{
    const struct trace_options *trace = recording->options->trace;
    if (trace)
        TRY(trace_source_check());
    if (trace && !trace_options_need_samples(trace)) {
        recording->profile->quality.engine = profile_intern_string(recording->profile, trace_source.name);
        return add_source(sources, &trace_source, recording);
    }
    const char *name = recording->options->engine;
    TRY(name && strcmp(name, "auto") != 0 ? add_named_engine(sources, recording, name)
                                          : add_best_engine(sources, recording));
    vector_for_each (engine, sources) {
        recording->engine = engine->type;
        recording->profile->quality.engine = profile_intern_string(recording->profile, engine->type->name);
    }
    for (const struct source_type *const *type = other_sources; *type; type++)
        if ((*type)->is_wanted(recording->options))
            TRY(add_other_source(sources, *type, recording));
    return NULL;
}

void sources_destroy(source_list *sources)
{
    while (sources->count) {
        struct running_source source = vector_pop(sources);
        source.type->destroy(source.state);
    }
    vector_deinit(sources);
}

struct error *sources_before_fork(const source_list *sources)
{
    vector_for_each (source, sources)
        if (source->type->before_fork)
            TRY(source->type->before_fork(source->state));
    return NULL;
}

struct error *sources_attach(const source_list *sources)
{
    vector_for_each (source, sources)
        if (source->type->attach)
            TRY(source->type->attach(source->state));
    return NULL;
}

void sources_set_paused(const source_list *sources, bool paused)
{
    vector_for_each (source, sources)
        if (source->type->set_paused)
            source->type->set_paused(source->state, paused);
}

void sources_take_pause_requests(const source_list *sources, bool *paused)
{
    vector_for_each (source, sources)
        if (source->type->take_pause_request)
            source->type->take_pause_request(source->state, paused);
}

void sources_answer_pause_requests(const source_list *sources)
{
    vector_for_each (source, sources)
        if (source->type->answer_pause_request)
            source->type->answer_pause_request(source->state);
}

void sources_tick(const source_list *sources, int64_t time_ns)
{
    vector_for_each (source, sources)
        if (source->type->tick)
            source->type->tick(source->state, time_ns);
}

void sources_finish(const source_list *sources)
{
    vector_for_each (source, sources)
        if (source->type->finish)
            source->type->finish(source->state);
}
