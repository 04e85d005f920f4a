/* The Firefox Profiler's processed format, in a version that it upgrades on loading: one track for each metric and
 * thread. Spans and markers go on a thread's first track. */
#include "formats/export/frames.h"
#include "formats/export/tracks.h"
#include "query/numeric/arrays.h"

enum { PROCESSED_VERSION = 55, GECKO_VERSION = 24, NS_TO_MS = 6, PHASE_INSTANT = 0, PHASE_INTERVAL = 1 };

/* Numbers 64-bit keys from 0, in order of arrival. */
struct numbering {
    struct u64_map numbers;
    u64_vector keys;
};

/* Each thread has tables of its own, with only the entries that it uses. Library N is module N + 1. */
struct firefox_tables {
    const struct profile *profile;
    struct numbering stacks, frames, functions, resources, strings;
    struct u64_map known_stacks;
};

struct firefox_marker {
    int64_t start_ns, end_ns;
    string_id name;
    int phase;
};

typedef VECTOR(struct firefox_marker) marker_vector;

struct firefox_writer {
    struct export_job *job;
    const struct profile *profile;
    struct json json;
    marker_vector *markers; /* by thread; emptied once written */
    struct u64_map tids_taken;
};

/* By enum module_kind. They give frames their colours. */
static const struct {
    const char *name, *color;
} categories[MODULE_KIND_COUNT] = {
    [MODULE_UNKNOWN] = {"Other", "grey"},  [MODULE_USER] = {"User", "yellow"},
    [MODULE_SYSTEM] = {"Library", "blue"}, [MODULE_KERNEL] = {"Kernel", "orange"},
    [MODULE_JIT] = {"JIT", "green"},       [MODULE_SYNTHETIC] = {"No code", "grey"},
};

#define RESOURCE_IS_LIBRARY "1"

static uint32_t number_of(struct numbering *numbering, uint64_t key)
{
    const uint64_t *known = vector_intern(&numbering->keys, &numbering->numbers, key, key);
    return (uint32_t)(known - numbering->keys.items);
}

static void firefox_tables_deinit(struct firefox_tables *tables)
{
    struct numbering *all[] = {&tables->stacks, &tables->frames, &tables->functions, &tables->resources,
                               &tables->strings};
    for (size_t at = 0; at < ARRAY_COUNT(all); at++) {
        u64_map_deinit(&all[at]->numbers);
        vector_deinit(&all[at]->keys);
    }
    u64_map_deinit(&tables->known_stacks);
}

/* The index in the stack table; -1 for the empty stack. */
static int64_t firefox_tables_add_stack(struct firefox_tables *tables, stack_id stack)
{
    const struct stack *stacks = tables->profile->stacks.items;
    CLEANUP(vector_deinit) u32_vector missing = {0};
    CLEANUP(vector_deinit) export_frame_vector frames = {0};
    const struct u64_entry *known = NULL;
    for (; stack && !(known = u64_map_find(&tables->known_stacks, stack)); stack = stacks[stack].parent)
        vector_push(&missing, stack);
    uint32_t prefix = known ? (uint32_t)known->value : 0; /* from 1 */
    while (missing.count) {
        stack = vector_pop(&missing);
        export_frames_between(tables->profile, stacks[stack].parent, stack, &frames);
        vector_for_each (frame, &frames) {
            uint32_t number = number_of(&tables->frames, pack_ids(frame->location, frame->symbol));
            prefix = number_of(&tables->stacks, pack_ids(prefix, number)) + 1;
        }
        u64_map_insert(&tables->known_stacks, stack)->value = prefix;
    }
    return (int64_t)prefix - 1;
}

/* null for a negative `index`. */
static void write_index(struct json *json, const char *key, int64_t index)
{
    if (index < 0)
        json_null(json, key);
    else
        json_integer(json, key, index);
}

/* A column of `count` times the same JSON text. */
static void write_constant(struct json *json, const char *key, size_t count, const char *text)
{
    json_begin_array(json, key);
    while (count--) {
        json_begin_raw(json, NULL);
        buffer_append_string(json->out, text);
    }
    json_end_array(json);
}

/* An array of `count` items, each written by `write` from the last arguments, expressions of the item's number `at`. */
#define WRITE_ARRAY(name, count, write, ...)                                                                           \
    do {                                                                                                               \
        json_begin_array(json, name);                                                                                  \
        for (size_t at = 0; at < (count); at++)                                                                        \
            write(json, NULL, __VA_ARGS__);                                                                            \
        json_end_array(json);                                                                                          \
    } while (0)

static void begin_table(struct json *json, const char *name, size_t length)
{
    json_begin_object(json, name);
    json_unsigned(json, "length", length);
}

static int64_t inline_depth(const struct profile *profile, symbol_id symbol)
{
    int64_t depth = 0;
    while ((symbol = profile->symbols.items[symbol].inlined_into))
        depth++;
    return depth;
}

/* Addresses are 31 bits wide there, which leaves out the kernel's. */
static int64_t frame_address(const struct location *location)
{
    return location->address && location->address <= INT32_MAX ? (int64_t)location->address : -1;
}

static void write_frames(struct firefox_tables *tables, struct json *json)
{
    const struct profile *profile = tables->profile;
    const struct location *locations = profile->locations.items;
    const struct symbol *symbols = profile->symbols.items;
    const uint64_t *keys = tables->frames.keys.items;
    size_t count = tables->frames.keys.count;
    begin_table(json, "frameTable", count);
    WRITE_ARRAY("address", count, json_integer, frame_address(&locations[keys[at] >> 32]));
    WRITE_ARRAY("inlineDepth", count, json_integer, inline_depth(profile, (symbol_id)keys[at]));
    WRITE_ARRAY("category", count, json_integer, profile->modules.items[locations[keys[at] >> 32].module].kind);
    WRITE_ARRAY("func", count, json_integer, number_of(&tables->functions, symbols[(symbol_id)keys[at]].function));
    WRITE_ARRAY("line", count, write_index, (int64_t)symbols[(symbol_id)keys[at]].line ?: -1);
    write_constant(json, "subcategory", count, "0");
    write_constant(json, "nativeSymbol", count, "null");
    write_constant(json, "innerWindowID", count, "0");
    write_constant(json, "column", count, "null");
    json_end_object(json);
}

static int64_t optional_number(struct numbering *numbering, uint32_t id)
{
    return id ? (int64_t)number_of(numbering, id) : -1;
}

static void write_functions(struct firefox_tables *tables, struct json *json)
{
    const struct function *functions = tables->profile->functions.items;
    /* Frames have no file there, so a function without one takes that of a frame. */
    CLEANUP(u64_map_deinit) struct u64_map files = {0};
    vector_for_each (frame, &tables->frames.keys) {
        const struct symbol *symbol = &tables->profile->symbols.items[(symbol_id)*frame];
        struct u64_entry *file = u64_map_insert(&files, symbol->function);
        file->value = file->value ?: functions[symbol->function].file ?: symbol->file;
    }
    const uint64_t *keys = tables->functions.keys.items;
    size_t count = tables->functions.keys.count;
    begin_table(json, "funcTable", count);
    WRITE_ARRAY("name", count, json_integer, number_of(&tables->strings, functions[keys[at]].name));
    WRITE_ARRAY("resource", count, json_integer, optional_number(&tables->resources, functions[keys[at]].module));
    WRITE_ARRAY("fileName", count, write_index,
                optional_number(&tables->strings, (string_id)u64_map_insert(&files, keys[at])->value));
    WRITE_ARRAY("lineNumber", count, write_index, (int64_t)functions[keys[at]].line ?: -1);
    write_constant(json, "columnNumber", count, "null");
    write_constant(json, "isJS", count, "false");
    write_constant(json, "relevantForJS", count, "false");
    json_end_object(json);
}

static void firefox_tables_write(struct firefox_tables *tables, struct json *json)
{
    const struct profile *profile = tables->profile;
    const u64_vector *stacks = &tables->stacks.keys, *modules = &tables->resources.keys,
                     *strings = &tables->strings.keys;
    begin_table(json, "stackTable", stacks->count);
    WRITE_ARRAY("prefix", stacks->count, write_index, (int64_t)(stacks->items[at] >> 32) - 1);
    WRITE_ARRAY("frame", stacks->count, json_integer, (uint32_t)stacks->items[at]);
    json_end_object(json);
    write_frames(tables, json);
    write_functions(tables, json);

    begin_table(json, "resourceTable", modules->count);
    WRITE_ARRAY("lib", modules->count, json_integer, (int64_t)modules->items[at] - 1);
    WRITE_ARRAY("name", modules->count, json_integer,
                number_of(&tables->strings, profile->modules.items[modules->items[at]].name));
    write_constant(json, "host", modules->count, "null");
    write_constant(json, "type", modules->count, RESOURCE_IS_LIBRARY);
    json_end_object(json);

    json_begin_raw(json, "nativeSymbols");
    buffer_append_string(json->out, "{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}");
    WRITE_ARRAY("stringArray", strings->count, json_slice, profile_slice(profile, (string_id)strings->items[at]));
}

static void write_categories(struct json *json)
{
    json_begin_array(json, "categories");
    for (size_t kind = 0; kind < MODULE_KIND_COUNT; kind++) {
        json_begin_object(json, NULL);
        json_string(json, "name", categories[kind].name);
        json_string(json, "color", categories[kind].color);
        write_constant(json, "subcategories", 1, "\"Other\"");
        json_end_object(json);
    }
    json_end_array(json);
}

static void collect_markers(struct firefox_writer *writer)
{
    const struct profile *profile = writer->profile;
    writer->markers = memory_new_array(marker_vector, profile->threads.count);
    vector_for_each (span, &profile->spans) {
        int64_t start = export_time(profile, span->start_ns), end = export_span_end(profile, span);
        vector_push(&writer->markers[span->thread],
                    (struct firefox_marker){start, end, profile->span_kinds.items[span->kind].name, PHASE_INTERVAL});
    }
    vector_for_each (marker, &profile->markers) {
        int64_t time = export_time(profile, marker->time_ns);
        vector_push(&writer->markers[marker->thread], (struct firefox_marker){time, time, marker->text, PHASE_INSTANT});
    }
}

static void write_markers(struct json *json, struct firefox_tables *tables, marker_vector *markers)
{
    begin_table(json, "markers", markers->count);
    WRITE_ARRAY("name", markers->count, json_integer, number_of(&tables->strings, markers->items[at].name));
    WRITE_ARRAY("phase", markers->count, json_integer, markers->items[at].phase);
    WRITE_ARRAY("startTime", markers->count, json_decimal, markers->items[at].start_ns, NS_TO_MS);
    WRITE_ARRAY("endTime", markers->count, json_decimal, markers->items[at].end_ns, NS_TO_MS);
    write_constant(json, "category", markers->count, "0");
    write_constant(json, "data", markers->count, "null");
    json_end_object(json);
    vector_deinit(markers);
}

/* Rows without times are laid out a millisecond apart. */
static void write_samples(struct firefox_writer *writer, struct firefox_tables *tables, const struct track *track)
{
    const struct profile *profile = writer->profile;
    const struct metric *metric = track->metric;
    const uint64_t *rows = track->rows;
    size_t count = track->row_count;
    struct json *json = &writer->json;
    bool is_time = export_unit_is(profile, metric, UNIT_NANOSECONDS),
         is_bytes = export_unit_is(profile, metric, UNIT_BYTES);
    begin_table(json, "samples", count);
    json_string(json, "weightType", is_time ? "tracing-ms" : is_bytes ? "bytes" : "samples");
    WRITE_ARRAY("stack", count, write_index, firefox_tables_add_stack(tables, metric->stacks[rows[at]]));
    WRITE_ARRAY("time", count, json_decimal,
                metric->times_ns ? export_time(profile, metric->times_ns[rows[at]]) : (int64_t)at * NS_PER_MS,
                NS_TO_MS);
    WRITE_ARRAY("weight", count, json_decimal, metric->values[rows[at]],
                MIN(metric->scale + (is_time ? NS_TO_MS : 0), METRIC_MAX_SCALE));
    /* This gives the track's graph its height. */
    if (is_time && metric->times_ns && metric == profile_find_metric(profile, "cpu"))
        WRITE_ARRAY("threadCPUDelta", count, json_decimal, metric->values[rows[at]], metric->scale);
    json_end_object(json);
}

static void write_thread(struct firefox_writer *writer, const struct track *track)
{
    const struct profile *profile = writer->profile;
    const struct thread *thread = &profile->threads.items[track->thread];
    struct json *json = &writer->json;
    /* A tid there may be any text, but no two tracks may share one. */
    uint64_t earlier = u64_map_insert(&writer->tids_taken, thread->tid)->value++;
    AUTO_FREE char *tid =
        earlier ? string_printf("%u.%zu", thread->tid, (size_t)earlier) : string_printf("%u", thread->tid);
    AUTO_FREE char *pid = string_printf("%u", thread->pid);
    AUTO_FREE char *title = track_title(writer->job, track);

    json_begin_object(json, NULL);
    json_string(json, "name", title);
    json_slice(json, "processName", profile_slice(profile, thread->process_name ?: profile->run.title));
    json_string(json, "processType", "default");
    json_string(json, "pid", pid);
    json_string(json, "tid", tid);
    json_bool(json, "isMainThread", false);
    json_bool(json, "showMarkersInTimeline", writer->markers[track->thread].count);
    track_write_origin(json, profile, track->metric, track->thread);
    json_integer(json, "processStartupTime", 0);
    json_null(json, "processShutdownTime");
    json_integer(json, "registerTime", 0);
    json_null(json, "unregisterTime");
    write_constant(json, "pausedRanges", 0, "");

    CLEANUP(firefox_tables_deinit) struct firefox_tables tables = {profile};
    write_samples(writer, &tables, track);
    write_markers(json, &tables, &writer->markers[track->thread]);
    firefox_tables_write(&tables, json);
    json_end_object(json);
    export_flush(writer->job);
}

static void write_meta(struct json *json, const struct profile *profile)
{
    json_begin_object(json, "meta");
    json_integer(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_integer(json, "version", GECKO_VERSION);
    json_string(json, "importedFrom", "sear " SEAR_VERSION);
    json_slice(json, "product", profile->run.title ? profile_slice(profile, profile->run.title) : SLICE("sear"));
    json_slice(json, "arguments", profile_slice(profile, profile->run.command));
    json_decimal(json, "interval",
                 profile->quality.rate_hz ? MAX(1, NS_PER_SECOND / profile->quality.rate_hz) : NS_PER_MS, NS_TO_MS);
    json_decimal(json, "startTime", profile->run.start_unix_ns, NS_TO_MS);
    json_integer(json, "processType", 0);
    json_bool(json, "symbolicated", true);
    json_bool(json, "symbolicationNotSupported", true);
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    write_constant(json, "markerSchema", 0, "");
    write_categories(json);
    json_begin_object(json, "sampleUnits");
    json_string(json, "time", "ms");
    json_string(json, "eventDelay", "ms");
    json_string(json, "threadCPUDelta", "ns");
    json_end_object(json);
    json_end_object(json);
}

static void write_libraries(struct json *json, const struct profile *profile)
{
    json_begin_array(json, "libs");
    for (module_id id = 1; id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        json_begin_object(json, NULL);
        json_slice(json, "name", profile_slice(profile, module->name));
        json_slice(json, "path", profile_slice(profile, module->path));
        json_slice(json, "debugName", profile_slice(profile, module->name));
        json_slice(json, "debugPath", profile_slice(profile, module->path));
        json_slice(json, "codeId", profile_slice(profile, module->build_id));
        json_string(json, "breakpadId", "");
        json_null(json, "arch");
        json_end_object(json);
    }
    json_end_array(json);
}

static struct error *write_firefox(struct export_job *job)
{
    struct firefox_writer writer = {job, job->profile, {.out = &job->out}};
    struct json *json = &writer.json;
    collect_markers(&writer);
    json_begin_object(json, NULL);
    write_meta(json, job->profile);
    write_libraries(json, job->profile);
    write_constant(json, "pages", 0, "");

    json_begin_array(json, "threads");
    CLEANUP(track_reader_deinit) struct track_reader tracks = {job};
    for (struct track track; track_reader_next(&tracks, &track);)
        write_thread(&writer, &track);
    for (thread_id thread = 0; thread < job->profile->threads.count; thread++) {
        if (writer.markers[thread].count && job->metrics.count)
            write_thread(&writer, &(struct track){job->metrics.items[0], thread});
        vector_deinit(&writer.markers[thread]);
    }
    json_end_array(json);
    json_end_object(json);
    buffer_append_char(&job->out, '\n');
    memory_free(writer.markers);
    u64_map_deinit(&writer.tids_taken);
    return NULL;
}

const struct exporter firefox_exporter = {"firefox", ".firefox.json .gecko.json", .write = write_firefox};
