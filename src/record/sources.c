#include "record/sources.h"

#include "base/buffer.h"
#include "profile/builder.h"
#include "record/engines/perf/engine.h"
#include "record/engines/timer/engine.h"

/* Best first, and last the one that takes no samples. */
static const struct source_type *const engines[] = {&bpf_engine, &perf_engine, &timer_engine, &task_engine};

/* The build lists the folders in record/sources, but for those that it leaves out. */
#define SOURCE(name) extern const struct source_type name##_source;
#include "source_list.inc"
#undef SOURCE

static const struct source_type *const other_sources[] = {
#define SOURCE(name) &name##_source,
#include "source_list.inc"
#undef SOURCE
};

typedef VECTOR(const struct source_type *) engine_list;

const char *sources_engine_name(size_t index)
{
    if (!index)
        return "auto";
    return engines[index - 1]->takes_no_samples ? NULL : engines[index - 1]->name;
}

/* Those to try. */
static struct error *list_engines(const struct record_options *options, engine_list *candidates)
{
    const char *name = record_options_engine(options);
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(engines); i++) {
        if (engines[i]->takes_no_samples == record_options_need_samples(options))
            continue;
        buffer_printf(&names, ", %s", engines[i]->name);
        if (!name || strcmp(engines[i]->name, name) == 0)
            vector_push(candidates, engines[i]);
    }
    if (candidates->count)
        return NULL;
    return error_advise(error_create(ERROR_USAGE, "unknown engine '%s'", name), "The engines are auto%s.",
                        buffer_string(&names));
}

/* After a failure it has no state. */
static struct error *create_source(struct running_source *source, struct recording *recording)
{
    struct error *error = source->type->create(recording, &source->state);
    if (error && source->state) {
        source->type->destroy(source->state);
        source->state = NULL;
    }
    return error;
}

static void note_fallback(struct profile *profile, const struct source_type *better, const struct error *refusal)
{
    AUTO_FREE char *text =
        string_printf("The %s engine would add %s (%s).", better->name, better->advantage, refusal->message);
    profile_add_note(profile, NOTE_INFO, text, "sear doctor");
}

/* The last refusal is the error: it asks for the least. The others follow it, each with its own way out. */
static struct error *join_refusals(const engine_list *tried, struct error **refusals, size_t count)
{
    struct error *error = refusals[count - 1];
    for (size_t i = count - 1; i-- > 0;) {
        if (strcmp(refusals[i]->message, refusals[i + 1]->message) == 0)
            continue;
        error_advise(error, "Nor does the %s engine work: %s", tried->items[i]->name, refusals[i]->message);
        if (refusals[i]->advice && i == count - 2)
            error_advise(error, "%s", refusals[i]->advice);
    }
    refusals[count - 1] = NULL;
    return error;
}

static struct error *create_engine(struct running_source *engine, const engine_list *candidates,
                                   struct recording *recording)
{
    struct error *refusals[ARRAY_COUNT(engines)] = {0}, *error = NULL;
    size_t count = 0;
    while (count < candidates->count && !engine->state && !error) {
        engine->type = recording->engine = candidates->items[count];
        struct error *refusal = create_source(engine, recording);
        if (refusal && refusal->kind == ERROR_USAGE)
            error = refusal;
        else if (refusal)
            refusals[count++] = refusal;
    }
    if (count && engine->state)
        note_fallback(recording->profile, candidates->items[count - 1], refusals[count - 1]);
    else if (count && !error)
        error = join_refusals(candidates, refusals, count);
    for (size_t i = 0; i < count; i++)
        error_destroy(refusals[i]);
    return error;
}

/* One that is optional and fails leaves the list. */
static struct error *create_others(source_list *sources, struct recording *recording)
{
    for (size_t i = 1; i < sources->count; i++) {
        struct error *error = create_source(&sources->items[i], recording);
        if (!error)
            continue;
        if (!sources->items[i].type->is_optional)
            return error;
        AUTO_FREE char *text = string_printf("%s.", error->message);
        profile_add_note(recording->profile, sources->items[i].type->absence, text, error->advice);
        error_destroy(error);
        vector_remove(sources, i--, 1);
    }
    return NULL;
}

static int compare_ranks(const void *left, const void *right)
{
    return ((const struct running_source *)left)->type->rank - ((const struct running_source *)right)->type->rank;
}

struct error *sources_create(source_list *sources, struct recording *recording)
{
    CLEANUP(vector_deinit) engine_list candidates = {0};
    TRY(list_engines(recording->options, &candidates));
    recording->engine = candidates.items[0];
    vector_push(sources, {recording->engine});
    for (size_t i = 0; i < ARRAY_COUNT(other_sources); i++)
        if (other_sources[i]->is_wanted(recording))
            vector_push(sources, {other_sources[i]});
    qsort(sources->items + 1, sources->count - 1, sizeof *sources->items, compare_ranks);

    vector_for_each (source, sources)
        if (source->type->before_engine)
            TRY(source->type->before_engine(recording, &source->state));
    TRY(create_engine(&sources->items[0], &candidates, recording));
    recording->profile->quality.engine = profile_intern_string(recording->profile, recording->engine->name);
    return create_others(sources, recording);
}

void sources_destroy(source_list *sources)
{
    while (sources->count) {
        struct running_source source = vector_pop(sources);
        if (source.state)
            source.type->destroy(source.state);
    }
    vector_deinit(sources);
}
