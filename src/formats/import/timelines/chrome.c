/* Chrome's trace events, and V8's profiles. Events are streamed; names and frames may come after their use, so stacks
 * are built when the file ends. */
#include "base/buffer.h"
#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"
#include "formats/import/json/json_reader.h"
#include "formats/import/timelines/spans.h"
#include "formats/import/timelines/track_origin.h"
#include "formats/import/timelines/v8_profile.h"
#include "query/numeric/arrays.h"

enum { US_TO_NS = 3 };

/* How far a search for a partner goes, and how many slices can outlast their parent. It keeps the work linear. */
enum { REACH = 64 };

struct trace_slice {
    int64_t start, end; /* the same, for one that only begins or ends */
    location_id frame;  /* 0 for an end without a name */
    uint32_t order;     /* in the file */
};

typedef VECTOR(struct trace_slice) trace_slice_vector;

struct trace_thread {
    thread_id id;
    uint64_t process;                       /* its key */
    trace_slice_vector whole, begins, ends; /* in any order */
};

struct trace_sample {
    struct metric *metric;
    struct decimal weight;
    int64_t time_ns;
    thread_id thread;
    uint64_t frame; /* its key */
};

struct chunked_profile {
    struct v8_profile v8;
    thread_id thread;
};

struct chrome_reader {
    struct import *import;
    struct profile *profile;
    VECTOR(struct trace_thread) threads;
    VECTOR(struct trace_sample) samples;
    VECTOR(struct chunked_profile) profiles;
    struct u64_map thread_numbers, process_names, profile_numbers;
    struct open_spans async;
    uint32_t event_count;
    int64_t last_ns;
    struct error *first_unusable;
};

static void trace_thread_deinit(struct trace_thread *thread)
{
    vector_deinit(&thread->whole);
    vector_deinit(&thread->begins);
    vector_deinit(&thread->ends);
}

static void chrome_reader_deinit(struct chrome_reader *reader)
{
    vector_for_each (thread, &reader->threads)
        trace_thread_deinit(thread);
    vector_for_each (chunked, &reader->profiles)
        v8_profile_deinit(&chunked->v8);
    vector_deinit(&reader->threads);
    vector_deinit(&reader->samples);
    vector_deinit(&reader->profiles);
    u64_map_deinit(&reader->thread_numbers);
    u64_map_deinit(&reader->process_names);
    u64_map_deinit(&reader->profile_numbers);
    open_spans_deinit(&reader->async);
    error_destroy(reader->first_unusable);
}

static string_id id_as_name(struct profile *profile, const struct json_value *id)
{
    struct decimal number;
    return json_as_decimal(id, &number) ? 0 : profile_intern(profile, json_as_text(id));
}

static thread_id add_thread(struct profile *profile, const struct json_value *pid, const struct json_value *tid)
{
    return profile_add_thread(profile,
                              (struct thread){(uint32_t)json_as_integer(pid, 0), (uint32_t)json_as_integer(tid, 0),
                                              id_as_name(profile, tid), id_as_name(profile, pid)});
}

static struct trace_thread *find_thread(struct chrome_reader *reader, const struct json_value *event)
{
    const struct json_value *pid = json_member(event, "pid"), *tid = json_member(event, "tid");
    uint64_t process = json_as_key(pid), key = hash_combine(hash_u64(process), json_as_key(tid));
    return vector_intern(&reader->threads, &reader->thread_numbers, key,
                         {add_thread(reader->profile, pid, tid), process});
}

static string_id event_name(struct chrome_reader *reader, const struct json_value *event)
{
    return profile_intern(reader->profile, json_member_text(event, "name"));
}

static void take_metadata(struct chrome_reader *reader, const struct json_value *event)
{
    string_id name = event_name(reader, json_member(event, "args"));
    if (slice_is(json_member_text(event, "name"), "process_name")) {
        u64_map_insert(&reader->process_names, json_as_key(json_member(event, "pid")))->value = name;
    } else if (slice_is(json_member_text(event, "name"), "thread_name")) {
        thread_id id = find_thread(reader, event)->id;
        struct thread thread = reader->profile->threads.items[id];
        thread.name = name;
        profile_update_thread(reader->profile, id, thread);
    }
}

static void take_slice(struct chrome_reader *reader, const struct json_value *event, char phase, int64_t time_ns)
{
    struct foreign_frame frame = {json_member_text(event, "name"), NAME_AS_WRITTEN};
    if (slice_is(json_member_text(event, "cat"), "sear")) {
        const struct json_value *details = json_member(event, "args");
        frame.module = import_module(reader->import, json_member_text(details, "module"));
        frame.file = json_member_text(details, "file");
        frame.line = (uint32_t)json_member_integer(details, "line", 0);
    }
    if (!frame.name.size && phase != 'E')
        frame.name = SLICE(FRAME_UNKNOWN);
    struct trace_slice slice = {time_ns, time_ns, frame.name.size ? import_frame(reader->import, frame) : 0,
                                reader->event_count++};
    struct trace_thread *thread = find_thread(reader, event);
    int64_t length_ns = 0;
    if (phase == 'X' && (json_as_time(json_member(event, "dur"), US_TO_NS, &length_ns) ||
                         json_as_time(json_member(event, "tdur"), US_TO_NS, &length_ns)))
        slice.end = json_time_add(time_ns, MAX(length_ns, 0));
    /* Chrome leaves out the duration of a slice that had not ended when tracing stopped. */
    else if (phase == 'X')
        slice.end = INT64_MAX;
    reader->last_ns = MAX(reader->last_ns, slice.end == INT64_MAX ? time_ns : slice.end);
    trace_slice_vector *list = phase == 'X' ? &thread->whole : phase == 'B' ? &thread->begins : &thread->ends;
    vector_push(list, slice);
}

static void take_async(struct chrome_reader *reader, const struct json_value *event, bool is_end, int64_t time_ns)
{
    const struct json_value *scoped = json_member(event, "id2");
    uint64_t key = json_as_key(json_member(event, "id")) ^ json_as_key(json_member(scoped, "global"));
    if (json_has(scoped, "local"))
        key = hash_combine(json_as_key(json_member(scoped, "local")), json_as_key(json_member(event, "pid")));
    string_id name = event_name(reader, event);
    key = hash_combine(hash_combine(key, name), json_as_key(json_member(event, "cat")));
    int64_t start_ns;
    if (!is_end)
        open_spans_start(&reader->async, key, time_ns);
    else if (open_spans_end(&reader->async, key, &start_ns))
        import_span(reader->profile, find_thread(reader, event)->id, name, start_ns, time_ns);
}

static void take_counters(struct chrome_reader *reader, const struct json_value *event, int64_t time_ns)
{
    const struct json_value *series = json_member(event, "args");
    for (size_t at = 0; series->type == JSON_OBJECT && at < series->size; at += 2) {
        struct decimal value;
        if (!json_as_decimal(&series->items[at + 1], &value) || abs(value.exponent) > 200)
            continue;
        struct slice name = json_member_text(event, "name");
        AUTO_FREE char *full_name = string_printf("%.*s %s", SLICE_ARGUMENTS(name), series->items[at].text);
        AUTO_FREE char *digits = string_printf("%llde%d", (long long)value.digits, value.exponent);
        string_id id = profile_intern(reader->profile, series->size > 2 ? slice_from_string(full_name) : name);
        vector_push(&reader->profile->counter_values,
                    (struct counter_value){time_ns, strtod(digits, NULL), id, find_thread(reader, event)->id});
    }
}

/* Chunks come from the profiler's own thread, so only the event that starts a profile tells whose it is. */
static void take_profile_event(struct chrome_reader *reader, const struct json_value *event)
{
    const struct json_value *data = json_member(json_member(event, "args"), "data");
    uint64_t key = hash_combine(json_as_key(json_member(event, "id")), json_as_key(json_member(event, "pid")));
    bool is_whole = slice_is(json_member_text(event, "name"), "CpuProfile");
    if (is_whole)
        u64_map_remove(&reader->profile_numbers, key);
    struct chunked_profile *chunked = vector_intern(&reader->profiles, &reader->profile_numbers, key, {0});
    bool is_start = slice_is(json_member_text(event, "name"), "Profile");
    if (is_start || !chunked->thread)
        chunked->thread = find_thread(reader, event)->id;
    if (is_start)
        json_as_time(json_member(data, "startTime"), US_TO_NS, &chunked->v8.start_ns);
    const struct json_value *part = json_member(data, "cpuProfile");
    v8_profile_add(&chunked->v8, reader->import, part, json_member(is_whole ? part : data, "timeDeltas"));
}

static struct error *take_sample(void *context, const struct json_value *json)
{
    struct chrome_reader *reader = context;
    struct trace_sample sample = {
        .weight = {1, 0}, .thread = find_thread(reader, json)->id, .frame = json_as_key(json_member(json, "sf"))};
    struct slice name = json_member_text(json, "name");
    TRY(json_locate(json, foreign_metric(reader->profile, name.size ? name : SLICE("samples"), FOREIGN_COUNT,
                                         METRIC_TIMED, &sample.metric)));
    json_as_decimal(json_member(json, "weight"), &sample.weight);
    json_as_time(json_member(json, "ts"), US_TO_NS, &sample.time_ns);
    vector_push(&reader->samples, sample);
    return NULL;
}

static void note_unusable(struct chrome_reader *reader, const struct json_value *event)
{
    reader->profile->quality.skipped_lines++;
    if (!reader->first_unusable)
        reader->first_unusable = json_error(event, "an event has no usable time (ts)");
}

static struct error *take_event(void *context, const struct json_value *event)
{
    struct chrome_reader *reader = context;
    struct slice name = json_member_text(event, "name"), phase_text = json_member_text(event, "ph");
    char phase = phase_text.size ? phase_text.data[0] : '?';
    int64_t time_ns;
    if (phase == 'M')
        take_metadata(reader, event);
    else if ((phase == 'P' && (slice_is(name, "Profile") || slice_is(name, "ProfileChunk"))) ||
             slice_is(name, "CpuProfile"))
        take_profile_event(reader, event);
    else if (phase == 'P' && json_has(event, "sf"))
        return take_sample(reader, event);
    else if (!phase || !strchr("BEXbeSFiIRC", phase))
        return NULL;
    else if (!json_as_time(json_member(event, "ts"), US_TO_NS, &time_ns))
        note_unusable(reader, event);
    else if (strchr("BEX", phase))
        take_slice(reader, event, phase, time_ns);
    else if (strchr("beSF", phase))
        take_async(reader, event, phase == 'e' || phase == 'F', time_ns);
    else if (phase == 'C')
        take_counters(reader, event, time_ns);
    else
        import_marker(reader->profile, find_thread(reader, event)->id, event_name(reader, event), time_ns);
    return NULL;
}

static struct error *add_samples(struct chrome_reader *reader, const struct json_value *root)
{
    CLEANUP(v8_profile_deinit) struct v8_profile frames = {0};
    TRY(v8_profile_read_stack_frames(&frames, reader->import, json_member(root, "stackFrames")));
    vector_for_each (sample, &reader->samples) {
        struct row row = {sample->time_ns, sample->thread, v8_profile_stack(&frames, sample->frame), .samples = 1};
        TRY(json_locate(root, import_add_decimal(sample->metric, row, sample->weight)));
    }
    vector_for_each (chunked, &reader->profiles)
        TRY(json_locate(root, v8_profile_finish(&chunked->v8, reader->import, chunked->thread)));
    return NULL;
}

/* Outer slices first. */
static int compare_slices(const void *left, const void *right)
{
    const struct trace_slice *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: COMPARE(a->order, b->order);
}

static string_id frame_name(const struct profile *profile, location_id frame)
{
    return profile->functions.items[profile->symbols.items[profile->locations.items[frame].symbol].function].name;
}

/* The innermost open slice that `end` names, or NULL. */
static struct trace_slice *find_open(const struct profile *profile, trace_slice_vector *open,
                                     const struct trace_slice *end)
{
    for (size_t depth = 1; depth <= MIN(open->count, REACH); depth++)
        if (!end->frame ||
            frame_name(profile, open->items[open->count - depth].frame) == frame_name(profile, end->frame))
            return &open->items[open->count - depth];
    return NULL;
}

/* Joins begins and ends into whole slices. One that never ends lasts until `last_time`. Returns how many had no
 * partner. */
static size_t pair_slices(struct trace_thread *thread, const struct profile *profile, int64_t last_time)
{
    vector_sort(&thread->begins, compare_slices);
    vector_sort(&thread->ends, compare_slices);
    CLEANUP(vector_deinit) trace_slice_vector open = {0};
    const struct trace_slice *begins = thread->begins.items;
    size_t next = 0, count = thread->begins.count, unpaired = 0;
    vector_for_each (end, &thread->ends) {
        while (next < count && (begins[next].start < end->start ||
                                (begins[next].start == end->start && begins[next].order < end->order)))
            vector_push(&open, begins[next++]);
        struct trace_slice *partner = find_open(profile, &open, end);
        /* An empty slice may have its end listed first. */
        while (!partner && next < count && begins[next].start == end->start) {
            vector_push(&open, begins[next++]);
            partner = find_open(profile, &open, end);
        }
        /* The format does not ask that the names match, so where the counts do, they are not held to it. */
        if (!partner && open.count && count == thread->ends.count)
            partner = vector_last(&open);
        if (!partner) {
            unpaired++;
            continue;
        }
        partner->end = end->start;
        vector_push(&thread->whole, *partner);
        vector_remove(&open, (size_t)(partner - open.items), 1);
    }
    while (next < count)
        vector_push(&open, begins[next++]);
    vector_for_each (slice, &open) {
        slice->end = last_time;
        vector_push(&thread->whole, *slice);
    }
    return unpaired + open.count;
}

struct stacked_slice {
    const struct trace_slice *slice;
    int64_t until; /* its end, or that of an outer slice if that comes first */
    stack_id stack;
};

struct slice_sweep {
    struct profile *profile;
    struct metric *metric;
    thread_id thread;
    int64_t now;
    VECTOR(struct stacked_slice) open;
};

static void open_slice(struct slice_sweep *sweep, const struct trace_slice *slice)
{
    struct stacked_slice outer =
        sweep->open.count ? *vector_last(&sweep->open) : (struct stacked_slice){.until = INT64_MAX};
    stack_id stack = profile_intern_stack(sweep->profile, outer.stack, slice->frame);
    vector_push(&sweep->open, (struct stacked_slice){slice, MIN(outer.until, slice->end), stack});
}

/* Slices need not nest. When one ends, so do all that were stacked on it; those of them that last longer are then
 * opened again, on what remains. */
static void close_slices(struct slice_sweep *sweep)
{
    const struct trace_slice *outlasting[REACH];
    size_t count = 0;
    while (sweep->open.count && vector_last(&sweep->open)->until <= sweep->now) {
        const struct trace_slice *slice = vector_pop(&sweep->open).slice;
        if (slice->end > sweep->now && count < REACH)
            outlasting[count++] = slice;
        else if (slice->end > sweep->now && slice->end > outlasting[REACH - 1]->end)
            outlasting[REACH - 1] = slice;
    }
    while (count)
        open_slice(sweep, outlasting[--count]);
}

static struct error *advance(struct slice_sweep *sweep, int64_t time)
{
    while (sweep->open.count && sweep->now < time) {
        struct stacked_slice inner = *vector_last(&sweep->open);
        int64_t until = MIN(inner.until, time);
        TRY(import_add_row(sweep->metric, (struct row){sweep->now, sweep->thread, inner.stack, until - sweep->now}));
        sweep->now = until;
        close_slices(sweep);
    }
    sweep->now = time;
    return NULL;
}

/* Adds a row for each stretch of time, with the whole slices that cover it as its stack. Slices that overlap without
 * nesting go in the order of their starts. */
static struct error *add_slice_rows(struct trace_thread *thread, struct profile *profile, struct metric *metric)
{
    struct slice_sweep sweep = {profile, metric, thread->id, INT64_MIN};
    struct error *error = NULL;
    vector_sort(&thread->whole, compare_slices);
    for (size_t at = 0; at < thread->whole.count && !error; at++) {
        const struct trace_slice *slice = &thread->whole.items[at];
        error = advance(&sweep, slice->start) ?: import_check_depth(sweep.open.count + 1);
        if (slice->end > slice->start)
            open_slice(&sweep, slice);
    }
    error = error ?: advance(&sweep, INT64_MAX);
    vector_deinit(&sweep.open);
    return error;
}

/* In sear's own traces, slices are samples laid end to end, in microseconds that may stand for another unit. */
static struct error *add_own_slices(struct chrome_reader *reader, struct trace_thread *thread, struct metric *metric,
                                    int64_t scale)
{
    if (scale || !slice_is(profile_slice(reader->profile, metric->unit), UNIT_NANOSECONDS)) {
        metric_drop_times(metric);
        TRY(metric_raise_scale(metric, (uint32_t)MAX(0, MIN(scale, METRIC_MAX_SCALE))));
        vector_for_each (slice, &thread->whole) {
            slice->start /= NS_PER_US;
            slice->end /= NS_PER_US;
        }
    }
    return add_slice_rows(thread, reader->profile, metric);
}

static struct error *add_foreign_slices(struct profile *profile, struct trace_thread *thread)
{
    if (!thread->whole.count)
        return NULL;
    struct metric *metric = import_metric(profile, "time", UNIT_NANOSECONDS, METRIC_TIMED | METRIC_INTERVALS);
    TRY(add_slice_rows(thread, profile, metric));
    vector_for_each (slice, &thread->whole)
        import_span(profile, thread->id, frame_name(profile, slice->frame), slice->start, slice->end);
    return NULL;
}

static struct error *finish_threads(struct chrome_reader *reader, const struct json_value *root)
{
    struct profile *profile = reader->profile;
    const struct json_value *other = json_member(root, "otherData");
    struct metric *own_metric;
    TRY(track_origin_metric(profile, other, true, &own_metric));
    size_t unpaired = 0;
    vector_for_each (thread, &reader->threads) {
        struct thread named = profile->threads.items[thread->id];
        named.process_name =
            (string_id)u64_map_insert(&reader->process_names, thread->process)->value ?: named.process_name;
        profile_update_thread(profile, thread->id, named);
        vector_for_each (slice, &thread->whole)
            slice->end = MIN(slice->end, reader->last_ns);
        unpaired += pair_slices(thread, profile, reader->last_ns);
        TRY(json_locate(root, own_metric ? add_own_slices(reader, thread, own_metric,
                                                          json_member_integer(json_member(other, "sear"), "scale", 0))
                                         : add_foreign_slices(profile, thread)));
        trace_thread_deinit(thread);
    }
    if (unpaired && !profile->quality.unfinished)
        import_warn(reader->import,
                    "%zu begin or end events have no partner; a slice that never ends lasts to the end of the trace",
                    unpaired);
    return NULL;
}

struct error *chrome_read(struct import *import)
{
    static const struct json_stream streams[] = {{"", 0, take_event}, {"traceEvents", 1, take_event}, {0}};
    CLEANUP(chrome_reader_deinit)
    struct chrome_reader reader = {import, import->profile, .last_ns = -PROFILE_MAX_TIME_NS};
    CLEANUP(json_document_deinit) struct json_document document = {0};
    TRY(json_document_read(&document, import, streams, &reader));
    const struct json_value *root = &document.root, *samples = json_member(root, "samples");
    const struct json_value *v8 = json_has(root, "profile") ? json_member(root, "profile") : root;
    if (json_has(v8, "nodes") || json_has(v8, "head")) {
        vector_push(&reader.profiles, (struct chunked_profile){0});
        v8_profile_add(&vector_last(&reader.profiles)->v8, import, v8, json_member(v8, "timeDeltas"));
    } else {
        for (size_t at = 0; at < json_length(samples); at++)
            TRY(take_sample(&reader, json_item(samples, at)));
    }
    if (reader.first_unusable)
        import_warn(import, "skipped %zu events; the first is at %s", (size_t)import->profile->quality.skipped_lines,
                    reader.first_unusable->message);
    TRY(add_samples(&reader, root));
    return finish_threads(&reader, root);
}

enum match chrome_detect(struct slice start)
{
    start = json_find_start(start);
    char first = json_first_character(start);
    if (first == '{' && slice_find(start, "\"traceEvents\""))
        return MATCH_CERTAIN;
    if (first == '[')
        return json_first_character(slice_skip(slice_trim(start), 1)) == '{' && slice_find(start, "\"ph\"")
                   ? MATCH_CERTAIN
                   : MATCH_NONE;
    bool is_v8 =
        slice_find(start, "\"functionName\"") && (slice_find(start, "\"nodes\"") || slice_find(start, "\"head\""));
    return first == '{' && (is_v8 || slice_find(start, "\"stackFrames\"")) ? MATCH_LIKELY : MATCH_NONE;
}
