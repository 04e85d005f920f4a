/* Chrome's trace events, and V8's profiles. Events are streamed; names and frames may come after their use, so stacks
 * are built when the file ends. */
#include "base/buffer.h"
#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"
#include "formats/import/json/json_reader.h"
#include "formats/import/timelines/spans.h"
#include "formats/import/timelines/trace_slices.h"
#include "formats/import/timelines/track_origin.h"
#include "formats/import/timelines/v8_profile.h"
#include "query/numeric/arrays.h"

enum { US_TO_NS = 3 };

struct trace_thread {
    thread_id id;
    uint64_t process; /* its key */
    struct trace_slices slices;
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

static void chrome_reader_deinit(struct chrome_reader *reader)
{
    vector_for_each (thread, &reader->threads)
        trace_slices_deinit(&thread->slices);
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
    struct trace_slices *slices = &find_thread(reader, event)->slices;
    int64_t length_ns = 0;
    if (phase == 'X' && (json_as_time(json_member(event, "dur"), US_TO_NS, &length_ns) ||
                         json_as_time(json_member(event, "tdur"), US_TO_NS, &length_ns)))
        slice.end = json_time_add(time_ns, MAX(length_ns, 0));
    /* Chrome leaves out the duration of a slice that had not ended when tracing stopped. */
    else if (phase == 'X')
        slice.end = INT64_MAX;
    reader->last_ns = MAX(reader->last_ns, slice.end == INT64_MAX ? time_ns : slice.end);
    trace_slice_vector *list = phase == 'X' ? &slices->whole : phase == 'B' ? &slices->begins : &slices->ends;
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

/* In sear's own traces, slices are samples laid end to end, in microseconds that may stand for another unit. */
static struct error *add_own_slices(struct chrome_reader *reader, struct trace_thread *thread, struct metric *metric,
                                    int64_t scale)
{
    if (scale || !slice_is(profile_slice(reader->profile, metric->unit), UNIT_NANOSECONDS)) {
        metric_drop_times(metric);
        TRY(metric_raise_scale(metric, (uint32_t)MAX(0, MIN(scale, METRIC_MAX_SCALE))));
        vector_for_each (slice, &thread->slices.whole) {
            slice->start /= NS_PER_US;
            slice->end /= NS_PER_US;
        }
    }
    return trace_slices_add_rows(&thread->slices, reader->profile, metric, thread->id);
}

static struct error *add_foreign_slices(struct profile *profile, struct trace_thread *thread)
{
    if (!thread->slices.whole.count)
        return NULL;
    struct metric *metric = import_metric(profile, "time", UNIT_NANOSECONDS, METRIC_TIMED | METRIC_INTERVALS);
    TRY(trace_slices_add_rows(&thread->slices, profile, metric, thread->id));
    vector_for_each (slice, &thread->slices.whole) {
        function_id function = profile->symbols.items[profile->locations.items[slice->frame].symbol].function;
        import_span(profile, thread->id, profile->functions.items[function].name, slice->start, slice->end);
    }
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
        vector_for_each (slice, &thread->slices.whole)
            slice->end = MIN(slice->end, reader->last_ns);
        unpaired += trace_slices_pair(&thread->slices, profile, reader->last_ns);
        TRY(json_locate(root, own_metric ? add_own_slices(reader, thread, own_metric,
                                                          json_member_integer(json_member(other, "sear"), "scale", 0))
                                         : add_foreign_slices(profile, thread)));
        trace_slices_deinit(&thread->slices);
    }
    if (unpaired && !profile->quality.unfinished)
        import_warn(reader->import,
                    "%zu begin or end events have no partner; a slice that never ends lasts to the end of the trace",
                    unpaired);
    return NULL;
}

static struct error *read_chrome(struct import *import)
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

static enum match detect_chrome(struct slice start)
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

const struct importer chrome_importer = {"chrome", "Chrome's trace events, .cpuprofile and .heapprofile", detect_chrome,
                                         read_chrome};
