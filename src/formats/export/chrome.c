/* Chrome's trace events. The default metric becomes nested slices on each thread, and spans become async slices beside
 * them. A metric that is not a time is drawn with one of its units to a microsecond. */
#include "base/u64_map.h"
#include "formats/export/frames.h"
#include "formats/export/tracks.h"

enum { NS_TO_US = 3, FIRST_SPARE_TID = 1 << 30, MAX_JITTER_NS = 5000000 };

struct chrome_writer {
    struct export_job *job;
    const struct profile *profile;
    struct json json;
    export_frame_vector open, wanted;
    struct u64_map tids;       /* by thread */
    struct u64_map tids_taken; /* by pid and tid */
    stack_id empty_stack;
};

static void chrome_writer_deinit(struct chrome_writer *writer)
{
    vector_deinit(&writer->open);
    vector_deinit(&writer->wanted);
    u64_map_deinit(&writer->tids);
    u64_map_deinit(&writer->tids_taken);
}

static void begin_object(struct chrome_writer *writer, const char *phase, struct slice name, uint32_t pid, uint64_t tid)
{
    export_flush(writer->job);
    json_begin_object(&writer->json, NULL);
    json_string(&writer->json, "ph", phase);
    json_slice(&writer->json, "name", name);
    json_integer(&writer->json, "pid", pid);
    json_unsigned(&writer->json, "tid", tid);
}

static void write_name(struct chrome_writer *writer, const char *kind, uint32_t pid, uint64_t tid, string_id name)
{
    if (!name)
        return;
    begin_object(writer, "M", slice_from_string(kind), pid, tid);
    json_begin_object(&writer->json, "args");
    json_slice(&writer->json, "name", profile_slice(writer->profile, name));
    json_end_object(&writer->json);
    json_end_object(&writer->json);
}

/* Names the thread on first use. Two threads with the same ids would share a track, so the second gets a spare tid. */
static void begin_event(struct chrome_writer *writer, const char *phase, string_id name, thread_id id, int64_t time,
                        unsigned places)
{
    const struct thread *thread = &writer->profile->threads.items[id];
    struct u64_entry *tid = u64_map_find(&writer->tids, id);
    if (!tid) {
        tid = u64_map_insert(&writer->tids, id);
        bool is_taken = u64_map_insert(&writer->tids_taken, pack_ids(thread->pid, thread->tid))->value++;
        tid->value = is_taken ? FIRST_SPARE_TID + id : thread->tid;
        write_name(writer, "process_name", thread->pid, tid->value, thread->process_name);
        write_name(writer, "thread_name", thread->pid, tid->value, thread->name);
    }
    begin_object(writer, phase, profile_slice(writer->profile, name), thread->pid, tid->value);
    json_decimal(&writer->json, "ts", time, places);
}

/* Ends and begins slices until exactly those of `stack` are open. */
static void move_to(struct chrome_writer *writer, thread_id thread, stack_id stack, int64_t time, unsigned places)
{
    const struct profile *profile = writer->profile;
    struct json *json = &writer->json;
    export_frames_between(profile, 0, stack, &writer->wanted);
    size_t shared = 0;
    while (shared < MIN(writer->open.count, writer->wanted.count) &&
           export_frame_function(profile, writer->open.items[shared]) ==
               export_frame_function(profile, writer->wanted.items[shared]))
        shared++;
    while (writer->open.count > shared) {
        function_id ended = export_frame_function(profile, vector_pop(&writer->open));
        begin_event(writer, "E", profile->functions.items[ended].name, thread, time, places);
        json_end_object(json);
    }
    for (size_t at = shared; at < writer->wanted.count; at++) {
        const struct function *function =
            &profile->functions.items[export_frame_function(profile, writer->wanted.items[at])];
        vector_push(&writer->open, writer->wanted.items[at]);
        begin_event(writer, "B", function->name, thread, time, places);
        json_string(json, "cat", "sear");
        json_begin_object(json, "args");
        if (function->module)
            json_slice(json, "module", profile_slice(profile, profile->modules.items[function->module].path));
        if (function->file) {
            json_slice(json, "file", profile_slice(profile, function->file));
            json_integer(json, "line", function->line);
        }
        json_end_object(json);
        json_end_object(json);
    }
}

/* Each row lasts for its value, so totals are exact. A sample that follows the last one closely joins it, or the jitter
 * of the timer would cut every slice into pieces. */
static void write_track(struct chrome_writer *writer, const struct track *track)
{
    const struct metric *metric = track->metric;
    bool is_time = export_unit_is(writer->profile, metric, UNIT_NANOSECONDS) && !metric->scale;
    unsigned places = is_time ? NS_TO_US : 0;
    int64_t now = 0, left = track->total;
    for (size_t at = 0; at < track->row_count; at++) {
        struct row row = metric_row(metric, track->rows[at]);
        if (!row.value)
            continue;
        int64_t start = is_time ? MIN(export_time(writer->profile, row.time_ns), INT64_MAX - left) : 0;
        if (metric->times_ns &&
            start - now > (metric->flags & METRIC_INTERVALS ? 0 : MIN(row.value / 2, MAX_JITTER_NS))) {
            move_to(writer, track->thread, 0, now, places);
            now = start;
        }
        move_to(writer, track->thread, row.stack ?: writer->empty_stack, now, places);
        now += row.value;
        left -= row.value;
    }
    move_to(writer, track->thread, 0, now, places);
}

static void write_activity(struct chrome_writer *writer)
{
    const struct profile *profile = writer->profile;
    struct json *json = &writer->json;
    vector_for_each (span, &profile->spans) {
        for (int is_end = 0; is_end < 2; is_end++) {
            int64_t time = is_end ? export_span_end(profile, span) : export_time(profile, span->start_ns);
            begin_event(writer, is_end ? "e" : "b", profile->span_kinds.items[span->kind].name, span->thread, time,
                        NS_TO_US);
            json_string(json, "cat", "span");
            json_integer(json, "id", span - profile->spans.items + 1);
            json_end_object(json);
        }
    }
    vector_for_each (marker, &profile->markers) {
        begin_event(writer, "i", marker->text, marker->thread, export_time(profile, marker->time_ns), NS_TO_US);
        json_string(json, "s", "t");
        json_end_object(json);
    }
    vector_for_each (counter, &profile->counter_values) {
        begin_event(writer, "C", counter->name, counter->thread, export_time(profile, counter->time_ns), NS_TO_US);
        json_begin_object(json, "args");
        json_number(json, "value", counter->value);
        json_end_object(json);
        json_end_object(json);
    }
}

static struct error *write_chrome(struct export_job *job)
{
    CLEANUP(chrome_writer_deinit)
    struct chrome_writer writer = {
        job, job->profile, {.out = &job->out}, .empty_stack = export_empty_stack(job->profile)};
    struct json *json = &writer.json;
    job->metrics.count = MIN(job->metrics.count, 1);
    json_begin_object(json, NULL);
    json_begin_object(json, "otherData");
    json_string(json, "version", "sear " SEAR_VERSION);
    if (job->metrics.count)
        track_write_origin(json, job->profile, job->metrics.items[0], 0);
    json_end_object(json);

    json_begin_array(json, "traceEvents");
    CLEANUP(track_reader_deinit) struct track_reader tracks = {job};
    for (struct track track; track_reader_next(&tracks, &track);)
        write_track(&writer, &track);
    write_activity(&writer);
    json_end_array(json);
    json_end_object(json);
    buffer_append_char(&job->out, '\n');
    return NULL;
}

const struct exporter chrome_exporter = {"chrome", ".chrome.json .trace.json .trace", .refuses_negatives = true,
                                         .write = write_chrome};
