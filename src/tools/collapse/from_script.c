/* Runs a counter on each core, and gathers what they counted. */
#include <inttypes.h>
#include <sched.h>

#include "tools/collapse/script_counter.h"
#include "tools/collapse/sources.h"

/* Reading is serial, and feeds no more than this many. */
enum { MAX_WORKERS = 4, SMALL_INPUT_BYTES = 128 << 10 };

struct worker {
    _Alignas(64) struct script_counter counter;
    struct perf_blocks *blocks;
    pthread_t thread;
    bool has_thread;
};

struct workers {
    struct worker items[MAX_WORKERS];
    size_t count;
};

static size_t count_workers(struct input *input)
{
    cpu_set_t cpus;
    if (input_peek(input, SMALL_INPUT_BYTES).size < SMALL_INPUT_BYTES || sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return 1;
    return (size_t)MIN(CPU_COUNT(&cpus), MAX_WORKERS);
}

static void *work(void *context)
{
    struct worker *worker = context;
    script_counter_run(&worker->counter, worker->blocks);
    return NULL;
}

/* A thread that cannot start leaves its share to the others. */
static void run_workers(struct workers *workers)
{
    struct worker *end = workers->items + workers->count;
    for (struct worker *worker = workers->items + 1; worker < end; worker++)
        worker->has_thread = pthread_create(&worker->thread, NULL, work, worker) == 0;
    work(&workers->items[0]);
    for (struct worker *worker = workers->items + 1; worker < end; worker++)
        if (worker->has_thread)
            pthread_join(worker->thread, NULL);
}

static const char *event_name(const struct script_counter *counter, const struct counted_event *event)
{
    return string_table_get(&counter->counts.names, event->name).data;
}

static const char *find_first_event(const struct workers *workers)
{
    const char *name = NULL;
    uint64_t block = UINT64_MAX;
    for (const struct worker *worker = workers->items; worker < workers->items + workers->count; worker++) {
        vector_for_each (event, &worker->counter.events) {
            if (event->name && event->samples && event->first_block < block) {
                name = event_name(&worker->counter, event);
                block = event->first_block;
            }
        }
    }
    return name;
}

static void warn_of_other_events(const struct collapse *collapse, const struct workers *workers, struct import *import)
{
    const char *asked = collapse->options->event;
    CLEANUP(string_table_deinit) struct string_table others;
    string_table_init(&others);
    uint64_t left_out = 0, counted = 0;
    for (const struct worker *worker = workers->items; worker < workers->items + workers->count; worker++) {
        vector_for_each (event, &worker->counter.events) {
            const char *name = event_name(&worker->counter, event);
            if (!event->samples || !event->name || (asked ? event->is_wanted : !strcmp(name, collapse->first_event))) {
                counted += event->samples;
                continue;
            }
            string_table_intern(&others, slice_from_string(name));
            left_out += event->samples;
        }
    }
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (string_id id = 1; id < MIN(others.entries.count, 10); id++)
        buffer_printf(&names, "%s%s", id > 1 ? ", " : "", others.entries.items[id].data);
    if (left_out && !asked)
        import_warn(import, "counted only %s, and left out %" PRIu64 " sample%s of %s; --event-filter chooses",
                    collapse->first_event, left_out, left_out == 1 ? "" : "s", buffer_string(&names));
    else if (left_out && !counted)
        import_warn(import, "no sample is of the event %s; it has %s", asked, buffer_string(&names));
}

static struct error *gather(struct collapse *collapse, struct workers *workers, struct import *import, bool *was_read)
{
    const char *first = collapse->first_event || collapse->options->event ? NULL : find_first_event(workers);
    if (first)
        collapse->first_event = memory_copy_string(first);
    for (struct worker *worker = workers->items; worker < workers->items + workers->count; worker++) {
        struct stack_counts *counts = &worker->counter.counts;
        *was_read |= counts->sums.count || worker->counter.events.count > 1;
        TRY(stack_counts_merge_below(collapse->counts, counts, 0));
        string_id event = string_table_intern(&counts->names, slice_from_string(collapse->first_event));
        if (event)
            TRY(stack_counts_merge_below(collapse->counts, counts, event));
    }
    warn_of_other_events(collapse, workers, import);
    return NULL;
}

struct error *collapse_script(struct collapse *collapse, struct import *import)
{
    const struct collapse_options *options = collapse->options;
    CLEANUP(inliner_deinit) struct inliner inliner;
    inliner_init(&inliner, import->options->debug_dirs, options->context);
    struct perf_blocks blocks;
    perf_blocks_init(&blocks, import);
    struct workers workers = {.count = count_workers(import->input)};
    for (size_t i = 0; i < workers.count; i++) {
        script_counter_init(&workers.items[i].counter, options, options->inlines ? &inliner : NULL);
        workers.items[i].blocks = &blocks;
    }
    run_workers(&workers);

    bool was_read = false;
    struct error *error = perf_blocks_finish(&blocks);
    if (!error)
        error = gather(collapse, &workers, import, &was_read);
    for (size_t i = 0; i < workers.count; i++)
        script_counter_deinit(&workers.items[i].counter);
    return import_end(import, error, was_read);
}
