/* The timeline of zones: its rows, and what each shows of a stretch of time. */
#include "base/u64_map.h"
#include "query/waits/waits.h"
#include "query/zones/zone_lanes.h"
#include "zones.h"

enum { MAX_PIXELS = 8192, COLORED_ZONES = 200, MAX_STATE_CELLS = 1 << 19 };

static const counter_list *counters_of(struct result *result)
{
    struct workspace *workspace = result->workspace;
    if (!workspace->counters.count)
        counter_list_init(&workspace->counters, workspace->profile);
    return &workspace->counters;
}

static void write_thread(const struct profile *profile, thread_id id, struct json *json)
{
    const struct thread *thread = &profile->threads.items[id];
    json_integer(json, "id", id);
    json_slice(json, "name", profile_slice(profile, thread->name));
    json_integer(json, "tid", thread->tid);
    json_integer(json, "start", thread->start_ns ? thread->start_ns - profile->run.start_ns : 0);
    json_integer(json, "end", (thread->end_ns ?: profile->run.end_ns) - profile->run.start_ns);
}

static void write_threads(const struct query *query, struct json *json)
{
    static const char *const kinds[LANE_KIND_COUNT] = {"frames", "marks", "nested", "detached"};
    size_t count;
    const struct lane *lanes = query_lanes(query, &count);
    json_begin_array(json, "threads");
    for (size_t at = 0; at < count;) {
        thread_id thread = lanes[at].thread;
        if (!query_keeps_thread(query, thread)) {
            at++;
            continue;
        }
        json_begin_object(json, NULL);
        write_thread(query->profile, thread, json);
        json_unsigned(json, "firstLane", at);
        json_begin_array(json, "lanes");
        for (; at < count && lanes[at].thread == thread; at++)
            json_string(json, NULL, kinds[lanes[at].kind]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *answer_zone_tracks(struct result *result, const struct request *request UNUSED, struct json *json)
{
    const struct profile *profile = result->query->profile;
    write_threads(result->query, json);
    json_begin_array(json, "counters");
    vector_for_each (counter, counters_of(result)) {
        json_begin_object(json, NULL);
        json_slice(json, "name", profile_slice(profile, counter->name));
        json_integer(json, "pid", counter->pid);
        json_number(json, "least", counter->range.least);
        json_number(json, "most", counter->range.most);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "names");
    for (span_kind_id id = 1; id < MIN(profile->span_kinds.count, COLORED_ZONES); id++)
        if (query_zone_of(result->query, id) == id)
            json_slice(json, NULL, profile_slice(profile, profile->span_kinds.items[id].name));
    json_end_array(json);

    /* The zone to show at first: the frames, or else an outermost one. */
    size_t count;
    const struct lane *lanes = query_lanes(result->query, &count), *best = NULL;
    for (size_t at = 0; at < count; at++)
        if (lanes[at].kind != LANE_MARKS && (!best || (lanes[at].kind == LANE_FRAMES && best->kind != LANE_FRAMES)))
            best = &lanes[at];
    string_id name = best ? span_name(profile, &profile->spans.items[best->items[best->count / 2]]) : 0;
    json_slice(json, "usualZone", profile_slice(profile, name));
    return NULL;
}

struct drawing {
    const struct query *query;
    int64_t from_ns, to_ns, resolution_ns;
    struct u64_map name_places; /* by string_id, plus 1 */
    u32_vector names;
};

static int64_t name_place(struct drawing *drawing, string_id name)
{
    struct u64_entry *place = u64_map_insert(&drawing->name_places, name);
    if (!place->value) {
        vector_push(&drawing->names, name);
        place->value = drawing->names.count;
    }
    return (int64_t)place->value - 1;
}

/* A box is four numbers: its start, from that of the drawing; its length; its name; and its count, which is negative if
 * the selection leaves it out. Crowds that touch and look alike are one box. */
static void write_lane(struct drawing *drawing, const struct lane *lane, struct json *json)
{
    const struct profile *profile = drawing->query->profile;
    CLEANUP(vector_deinit) lane_boxes boxes = {0};
    lane_draw(profile, lane, drawing->from_ns, drawing->to_ns, drawing->resolution_ns, &boxes);
    for (size_t at = 0; at < boxes.count;) {
        struct lane_box box = boxes.items[at++];
        const struct span *span = lane->kind == LANE_MARKS ? NULL : &profile->spans.items[box.item];
        bool is_kept = !span || query_keeps_span(drawing->query, span);
        for (; span && box.count > 1 && at < boxes.count; at++) {
            const struct lane_box *next = &boxes.items[at];
            const struct span *other = &profile->spans.items[next->item];
            if (next->count == 1 || next->start_ns - box.end_ns > drawing->resolution_ns || other->kind != span->kind ||
                query_keeps_span(drawing->query, other) != is_kept)
                break;
            box.end_ns = next->end_ns;
            box.count += next->count;
        }
        json_integer(json, NULL, box.start_ns - drawing->from_ns);
        json_integer(json, NULL, box.end_ns - box.start_ns);
        json_integer(json, NULL,
                     name_place(drawing, span ? span_name(profile, span) : profile->markers.items[box.item].text));
        json_integer(json, NULL, is_kept ? box.count : -(int64_t)box.count);
    }
}

/* A step is four numbers: its time, from the start of the drawing; its last value; its least; and its most. */
static void write_counter(const struct drawing *drawing, const struct counter *counter, struct json *json)
{
    CLEANUP(vector_deinit) counter_steps steps = {0};
    counter_draw(counter, drawing->from_ns, drawing->to_ns, drawing->resolution_ns, &steps);
    vector_for_each (step, &steps) {
        json_integer(json, NULL, step->time_ns - drawing->from_ns);
        json_number(json, NULL, step->value);
        json_number(json, NULL, step->range.least);
        json_number(json, NULL, step->range.most);
    }
}

/* The request names its rows in "lanes" and "counters", and the answer has each under its number. */
static void write_rows(struct drawing *drawing, struct result *result, const struct request *request, const char *kind,
                       struct json *json)
{
    size_t lane_count;
    const struct lane *lanes = query_lanes(drawing->query, &lane_count);
    const counter_list *counters = counters_of(result);
    bool are_lanes = strcmp(kind, "lanes") == 0;
    json_begin_object(json, kind);
    struct request rest = *request;
    for (const char *value; (value = request_next(&rest, kind));) {
        uint64_t row;
        if (!slice_to_u64(slice_from_string(value), 10, &row) || row >= (are_lanes ? lane_count : counters->count))
            continue;
        json_begin_array(json, value);
        if (are_lanes)
            write_lane(drawing, &lanes[row], json);
        else
            write_counter(drawing, &counters->items[row], json);
        json_end_array(json);
    }
    json_end_object(json);
}

struct error *answer_zone_boxes(struct result *result, const struct request *request, struct json *json)
{
    struct drawing drawing = {result->query, request_time(request, "from"), request_time(request, "to")};
    int64_t pixels = MAX(request_count(request, "pixels", MAX_PIXELS), 1);
    drawing.resolution_ns = (drawing.to_ns - drawing.from_ns) / pixels;
    json_integer(json, "from", drawing.from_ns);
    write_rows(&drawing, result, request, "lanes", json);
    write_rows(&drawing, result, request, "counters", json);
    json_begin_array(json, "names");
    vector_for_each (name, &drawing.names)
        json_slice(json, NULL, profile_slice(result->query->profile, *name));
    json_end_array(json);
    u64_map_deinit(&drawing.name_places);
    vector_deinit(&drawing.names);
    return NULL;
}

/* A digit for each bucket: the state that fills most of it. A thread runs whenever it does not wait. */
static void write_states(const double *values, size_t buckets, double bucket_ns, const char *key, struct json *json)
{
    CLEANUP(buffer_deinit) struct buffer digits = {0};
    for (const double *states = values; states < values + buckets * THREAD_STATE_COUNT; states += THREAD_STATE_COUNT) {
        enum thread_state longest = THREAD_RUNNABLE;
        double running_ns = bucket_ns;
        for (enum thread_state state = THREAD_RUNNABLE; state < THREAD_STATE_COUNT; state++) {
            running_ns -= states[state];
            longest = states[state] > states[longest] ? state : longest;
        }
        buffer_append_char(&digits, (char)('0' + (running_ns > states[longest] ? THREAD_RUNNING : longest)));
    }
    json_slice(json, key, buffer_slice(&digits));
}

struct error *answer_zone_states(struct result *result, const struct request *request, struct json *json)
{
    size_t thread_count = result->query->profile->threads.count;
    size_t buckets = request_count(request, "pixels", (uint32_t)MIN(MAX_PIXELS, MAX_STATE_CELLS / thread_count));
    int64_t from_ns = request_time(request, "from"), to_ns = request_time(request, "to");
    AUTO_FREE double *values = memory_new_array(double, thread_count *buckets *THREAD_STATE_COUNT);
    query_thread_waits(result->query, from_ns, to_ns, buckets, values);
    json_integer(json, "from", from_ns);
    json_integer(json, "to", to_ns);
    json_begin_object(json, "threads");
    struct request rest = *request;
    for (const char *value; (value = request_next(&rest, "threads"));) {
        uint64_t thread;
        if (slice_to_u64(slice_from_string(value), 10, &thread) && thread < thread_count)
            write_states(values + thread * buckets * THREAD_STATE_COUNT, buckets,
                         (double)(to_ns - from_ns) / (double)buckets, value, json);
    }
    json_end_object(json);
    return NULL;
}
