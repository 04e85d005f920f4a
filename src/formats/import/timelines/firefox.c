/* The Firefox Profiler's formats: Gecko's, and the processed one that samply writes too. Tables refer to one another in
 * any order, so the whole document is read first. */
#include "formats/import/foreign_unit.h"
#include "formats/import/json_reader.h"
#include "formats/import/timeline.h"
#include "formats/import/timelines/firefox_stacks.h"
#include "formats/import/timelines/spans.h"
#include "formats/import/timelines/track_origin.h"

enum { MS_TO_NS = 6, NEWEST_KNOWN_VERSION = 77 };

enum marker_phase { PHASE_INSTANT, PHASE_INTERVAL, PHASE_START, PHASE_END };

/* A profile, or in Gecko's format one of its processes. */
struct firefox_process {
    struct import *import;
    const struct json_value *json;
    int64_t start_ns; /* from that of the whole profile */
    struct mapped_code code;
    u32_vector shared_stacks;
};

struct firefox_thread {
    const struct firefox_process *process;
    const struct json_value *json, *strings;
    thread_id id;
    const u32_vector *stacks;
};

/* Where a table's values are, and which metric they go to. */
struct firefox_values {
    const struct json_value *table;
    struct firefox_column column; /* where it is empty, each row counts 1 */
    int places;
    struct metric *metric;
    bool counts_samples, skips_frees;
};

static struct error *read_values(const struct firefox_thread *thread, struct firefox_values values)
{
    struct firefox_column stacks = firefox_column(values.table, "stack"), times = firefox_column(values.table, "time"),
                          deltas = firefox_column(values.table, "timeDeltas");
    int64_t time_ns = 0;
    for (size_t at = 0; at < firefox_length(stacks); at++) {
        int64_t delta_ns, stack = json_as_integer(firefox_cell(stacks, at), -1), whole;
        if (json_as_time(firefox_cell(deltas, at), MS_TO_NS, &delta_ns))
            time_ns = json_time_add(time_ns, delta_ns);
        else
            json_as_time(firefox_cell(times, at), MS_TO_NS, &time_ns);
        if (stack >= (int64_t)thread->stacks->count)
            return json_error(values.table, "sample %zu has stack %lld, which is not defined", at, (long long)stack);
        struct decimal value = {1, 0};
        if (firefox_length(values.column) && (!json_as_decimal(firefox_cell(values.column, at), &value) ||
                                              !value.digits || (values.skips_frees && value.digits < 0)))
            continue;
        value = decimal_shift(value, values.places);
        struct row row = {json_time_add(thread->process->start_ns, time_ns), thread->id,
                          stack < 0 ? 0 : thread->stacks->items[stack], .samples = 1};
        bool is_whole = decimal_round(value, &whole);
        if (is_whole && values.places)
            value = (struct decimal){whole};
        if (is_whole && values.counts_samples && whole > 0)
            row.samples = (uint64_t)whole;
        TRY(json_locate(values.table, import_add_decimal(values.metric, row, value)));
    }
    return NULL;
}

static struct error *read_samples(const struct firefox_thread *thread)
{
    struct profile *profile = thread->process->import->profile;
    const struct json_value *table = json_member(thread->json, "samples");
    struct slice type = json_member_text(table, "weightType");
    bool is_time = slice_is(type, "tracing-ms"), is_bytes = slice_is(type, "bytes");
    struct firefox_values values = {table, firefox_column(table, "weight"), is_time ? MS_TO_NS : 0,
                                    .counts_samples = !is_time && !is_bytes};
    TRY(track_origin_metric(profile, thread->json, true, &values.metric));
    if (!values.metric) {
        const char *name = is_time    ? "time"
                           : is_bytes ? "bytes"
                                      : "samples",
                   *unit = is_time    ? UNIT_NANOSECONDS
                           : is_bytes ? UNIT_BYTES
                                      : UNIT_COUNT;
        values.metric = profile_intern_metric(profile, slice_from_string(name), slice_from_string(unit), METRIC_TIMED);
    }
    TRY(read_values(thread, values));

    /* On Windows, Firefox counts "variable CPU cycles". */
    struct foreign_unit unit = foreign_unit_find(
        json_member_text(json_member(json_member(thread->process->json, "meta"), "sampleUnits"), "threadCPUDelta"));
    struct firefox_values cpu = {table, firefox_column(table, "threadCPUDelta"), unit.places};
    if (!firefox_length(cpu.column) || json_has(thread->json, "sear"))
        return NULL;
    bool is_cpu_time = slice_is(unit.name, UNIT_NANOSECONDS);
    TRY(foreign_metric(profile, is_cpu_time ? SLICE("cpu") : SLICE("cycles"),
                       is_cpu_time ? unit : foreign_unit_find(SLICE("")), METRIC_TIMED, &cpu.metric));
    return read_values(thread, cpu);
}

static struct error *read_allocations(const struct firefox_thread *thread, const char *key, struct slice name)
{
    const struct json_value *table = json_member(thread->json, key);
    struct firefox_values values = {table, firefox_column(table, "weight"), .skips_frees = true};
    if (!firefox_length(values.column))
        return NULL;
    values.metric = profile_intern_metric(thread->process->import->profile, name, SLICE(UNIT_BYTES),
                                          METRIC_TIMED | METRIC_ESTIMATED);
    return read_values(thread, values);
}

static void read_markers(const struct firefox_thread *thread)
{
    struct profile *profile = thread->process->import->profile;
    const struct json_value *table = json_member(thread->json, "markers");
    struct firefox_column names = firefox_column(table, "name"), phases = firefox_column(table, "phase"),
                          ends = firefox_column(table, "endTime");
    struct firefox_column starts = firefox_column(table, firefox_length(phases) ? "startTime" : "time");
    CLEANUP(open_spans_deinit) struct open_spans begun = {0};
    for (size_t at = 0; at < firefox_length(names); at++) {
        string_id name = profile_intern(
            profile, json_as_text(json_item(thread->strings, (uint64_t)json_as_integer(firefox_cell(names, at), -1))));
        int64_t start_ns = 0, end_ns = 0, phase = json_as_integer(firefox_cell(phases, at), PHASE_INSTANT);
        json_as_time(firefox_cell(starts, at), MS_TO_NS, &start_ns);
        json_as_time(firefox_cell(ends, at), MS_TO_NS, &end_ns);
        start_ns = json_time_add(thread->process->start_ns, start_ns);
        end_ns = json_time_add(thread->process->start_ns, end_ns);
        if (phase == PHASE_INSTANT)
            import_marker(profile, thread->id, name, start_ns);
        else if (phase == PHASE_START)
            open_spans_start(&begun, name, start_ns);
        else if (phase == PHASE_INTERVAL || open_spans_end(&begun, name, &start_ns))
            import_span(profile, thread->id, name, start_ns, end_ns);
    }
}

/* samply tells a reused id from the first with a suffix: "123.1". */
static uint32_t read_id(const struct json_value *id)
{
    return id->type == JSON_STRING ? (uint32_t)strtoul(id->text, NULL, 10) : (uint32_t)json_as_integer(id, 0);
}

static thread_id add_thread(struct profile *profile, const struct json_value *json)
{
    if (json_has(json, "sear"))
        return track_origin_thread(profile, json);
    struct thread thread = {read_id(json_member(json, "pid")), read_id(json_member(json, "tid")),
                            profile_intern(profile, json_member_text(json, "name")),
                            profile_intern(profile, json_member_text(json, "processName"))};
    return profile_add_thread(profile, thread);
}

static const struct json_value *find_strings(const struct json_value *thread, const struct json_value *shared)
{
    if (json_has(thread, "stringArray") || json_has(thread, "stringTable"))
        return json_member(thread, json_has(thread, "stringArray") ? "stringArray" : "stringTable");
    return json_member(shared, "stringArray");
}

static struct error *read_thread(struct firefox_process *process, const struct json_value *json)
{
    const struct json_value *shared = json_member(process->json, "shared");
    CLEANUP(vector_deinit) u32_vector own_stacks = {0};
    CLEANUP(mapped_code_deinit) struct mapped_code own_code = {process->import};
    firefox_add_libraries(&own_code, json_member(json, "libs"));
    struct firefox_source source = {json, find_strings(json, shared), json_member(shared, "sources"),
                                    own_code.mappings.count ? &own_code : &process->code, json_has(json, "sear")};
    if (source.strings->type != JSON_ARRAY)
        return json_error(json, "a thread has no strings");
    TRY(firefox_read_stacks(&source, &own_stacks));

    struct firefox_thread thread = {process, json, source.strings, add_thread(process->import->profile, json),
                                    json_has(json, "stackTable") ? &own_stacks : &process->shared_stacks};
    TRY(read_samples(&thread));
    TRY(read_allocations(&thread, "nativeAllocations", SLICE("native-allocations")));
    TRY(read_allocations(&thread, "jsAllocations", SLICE("js-allocations")));
    read_markers(&thread);
    return NULL;
}

static void firefox_process_deinit(struct firefox_process *process)
{
    mapped_code_deinit(&process->code);
    vector_deinit(&process->shared_stacks);
}

static struct error *read_process(struct import *import, const struct json_value *json)
{
    CLEANUP(firefox_process_deinit) struct firefox_process process = {import, json, .code.import = import};
    int64_t start_unix_ns;
    if (json_as_time(json_member(json_member(json, "meta"), "startTime"), MS_TO_NS, &start_unix_ns))
        process.start_ns = start_unix_ns - import->profile->run.start_unix_ns;
    firefox_add_libraries(&process.code, json_member(json, "libs"));
    const struct json_value *shared = json_member(json, "shared"), *threads = json_member(json, "threads");
    struct firefox_source source = {shared, json_member(shared, "stringArray"), json_member(shared, "sources"),
                                    &process.code};
    TRY(firefox_read_stacks(&source, &process.shared_stacks));
    for (size_t at = 0; at < json_length(threads); at++)
        TRY(read_thread(&process, json_item(threads, at)));
    return NULL;
}

static struct error *read_processes(struct import *import, const struct json_value *root)
{
    CLEANUP(vector_deinit) VECTOR(const struct json_value *) waiting = {0};
    vector_push(&waiting, root);
    for (size_t next = 0; next < waiting.count; next++) {
        const struct json_value *children = json_member(waiting.items[next], "processes");
        TRY(read_process(import, waiting.items[next]));
        for (size_t at = 0; at < json_length(children); at++)
            vector_push(&waiting, json_item(children, at));
    }
    return NULL;
}

static struct error *read_firefox(struct import *import)
{
    struct profile *profile = import->profile;
    CLEANUP(json_document_deinit) struct json_document document = {0};
    TRY(json_document_read(&document, import, NULL, NULL));
    const struct json_value *meta = json_member(&document.root, "meta");
    if (!document.is_cut && !json_has(&document.root, "threads"))
        return json_error(&document.root, "there is no list of threads");
    int64_t version = json_member_integer(meta, "preprocessedProfileVersion", 0);
    if (version > NEWEST_KNOWN_VERSION)
        import_warn(import, "its version, %lld, is newer than %d, the last that sear knows; check the result",
                    (long long)version, NEWEST_KNOWN_VERSION);
    profile->run.title = profile_intern(profile, json_member_text(meta, "product"));
    json_as_time(json_member(meta, "startTime"), MS_TO_NS, &profile->run.start_unix_ns);

    /* A cut leaves the last thread without some of its tables. Those before it stand. */
    struct error *error = read_processes(import, &document.root);
    if (!document.is_cut)
        TRY(error);
    error_destroy(error);
    profile_finish(profile);
    if (profile->run.start_unix_ns)
        profile->run.start_unix_ns = json_time_add(profile->run.start_unix_ns, profile->run.start_ns);
    return NULL;
}

static enum match detect_firefox(struct slice start)
{
    start = json_without_preamble(start);
    if (json_first_character(start) != '{')
        return MATCH_NONE;
    if (slice_find(start, "\"preprocessedProfileVersion\""))
        return MATCH_CERTAIN;
    bool has_meta = slice_find(start, "\"meta\"") && slice_find(start, "\"interval\"");
    return has_meta || slice_find(start, "\"breakpadId\"") || slice_find(start, "\"stackTable\"") ||
                   slice_find(start, "\"frameTable\"")
               ? MATCH_LIKELY
               : MATCH_NONE;
}

const struct importer firefox_importer = {"firefox", "the Firefox Profiler's JSON, as samply writes it too",
                                          detect_firefox, read_firefox};
