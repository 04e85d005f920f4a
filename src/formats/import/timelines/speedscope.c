/* speedscope's file format. The frames may come last, so stacks are kept by frame number until the file ends. */
#include <inttypes.h>

#include "base/buffer.h"
#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"
#include "formats/import/json/json_reader.h"
#include "formats/import/timelines/track_origin.h"
#include "query/numeric/arrays.h"

/* A node of a trie of frame numbers. Node 0 is the empty stack. */
struct speedscope_stack {
    uint32_t parent, frame;
};

/* Of an evented profile, `value` is the time from which the stack holds. */
struct pending_row {
    struct decimal value;
    uint32_t stack;
};

struct pending_profile {
    struct metric *metric;
    thread_id thread;
    string_id name;
    bool is_evented;
    int places;
    int64_t start_ns;
    size_t row_end;
};

struct speedscope_reader {
    struct import *import;
    VECTOR(struct speedscope_stack) stacks;
    struct u64_map children;
    VECTOR(struct pending_row) rows;
    VECTOR(struct pending_profile) profiles;
    uint32_t highest_frame; /* plus 1 */

    /* Of the profile being read. */
    size_t first_row, depth;
    uint32_t open;
    VECTOR(struct decimal) weights;
};

static void speedscope_reader_deinit(struct speedscope_reader *reader)
{
    vector_deinit(&reader->stacks);
    u64_map_deinit(&reader->children);
    vector_deinit(&reader->rows);
    vector_deinit(&reader->profiles);
    vector_deinit(&reader->weights);
}

static struct error *push_frame(struct speedscope_reader *reader, const struct json_value *number, uint32_t *stack)
{
    int64_t frame = json_as_integer(number, -1);
    if (frame < 0 || frame >= INT32_MAX)
        return error_create(ERROR_BAD_INPUT, "a frame is not given by its number");
    struct speedscope_stack *child =
        vector_intern(&reader->stacks, &reader->children, pack_ids(*stack, (uint32_t)frame), {*stack, (uint32_t)frame});
    *stack = (uint32_t)(child - reader->stacks.items);
    reader->highest_frame = MAX(reader->highest_frame, (uint32_t)frame + 1);
    return NULL;
}

static struct error *take_sample(void *context, const struct json_value *sample)
{
    struct speedscope_reader *reader = context;
    struct pending_row row = {{1, 0}};
    TRY(json_locate(sample, import_check_depth(json_length(sample))));
    for (size_t at = 0; at < json_length(sample); at++)
        TRY(json_locate(sample, push_frame(reader, json_item(sample, at), &row.stack)));
    vector_push(&reader->rows, row);
    return NULL;
}

static struct error *take_weight(void *context, const struct json_value *weight)
{
    struct speedscope_reader *reader = context;
    struct decimal value;
    if (!json_as_decimal(weight, &value))
        return json_error(weight, "a weight is not a number");
    vector_push(&reader->weights, value);
    return NULL;
}

static struct error *take_event(void *context, const struct json_value *event)
{
    struct speedscope_reader *reader = context;
    struct decimal at;
    if (!json_as_decimal(json_member(event, "at"), &at))
        return json_error(event, "an event has no time");
    if (slice_is(json_member_text(event, "type"), "O")) {
        TRY(json_locate(event, import_check_depth(++reader->depth)));
        TRY(json_locate(event, push_frame(reader, json_member(event, "frame"), &reader->open)));
    } else if (reader->open && json_member_integer(event, "frame", -1) == reader->stacks.items[reader->open].frame) {
        reader->open = reader->stacks.items[reader->open].parent;
        reader->depth--;
    } else {
        return json_error(event, "an event closes a frame that is not the innermost open one");
    }
    vector_push(&reader->rows, (struct pending_row){at, reader->open});
    return NULL;
}

/* Keeps as many decimals as fit. False if the difference is negative. */
static bool subtract(struct decimal later, struct decimal earlier, struct decimal *difference)
{
    for (int places = (int)MIN(MAX(decimal_places(later), decimal_places(earlier)), 18); places >= 0; places--) {
        int64_t a, b;
        difference->exponent = -places;
        if (decimal_round(decimal_shift(later, places), &a) && decimal_round(decimal_shift(earlier, places), &b) &&
            !__builtin_sub_overflow(a, b, &difference->digits))
            return difference->digits >= 0;
    }
    return false;
}

/* Turns the times of events into the lengths between them. */
static struct error *end_events(struct speedscope_reader *reader, const struct json_value *profile)
{
    struct pending_row *rows = reader->rows.items;
    struct decimal end = vector_last(&reader->rows)->value, stated_end, length;
    if (reader->open && json_as_decimal(json_member(profile, "endValue"), &stated_end) &&
        subtract(stated_end, end, &length))
        end = stated_end;
    if (reader->open)
        import_add_warning(
            reader->import,
            json_error(profile, "%zu frames of this profile are never closed; they last to its end", reader->depth));
    for (size_t at = reader->first_row; at < reader->rows.count; at++)
        if (!subtract(at + 1 < reader->rows.count ? rows[at + 1].value : end, rows[at].value, &rows[at].value))
            return json_error(profile, "event %zu of this profile is out of order", at + 2 - reader->first_row);
    return NULL;
}

static struct error *end_samples(struct speedscope_reader *reader, const struct json_value *profile)
{
    size_t count = reader->rows.count - reader->first_row;
    bool is_cut = reader->import->profile->quality.unfinished;
    if (reader->weights.count != count && !is_cut && json_has(profile, "weights"))
        return json_error(profile, "this profile has %zu samples but %zu weights", count, reader->weights.count);
    if (reader->weights.count)
        reader->rows.count = reader->first_row + MIN(count, reader->weights.count);
    for (size_t at = 0; at < MIN(count, reader->weights.count); at++)
        reader->rows.items[reader->first_row + at].value = reader->weights.items[at];
    return NULL;
}

static struct error *take_profile(void *context, const struct json_value *json)
{
    struct speedscope_reader *reader = context;
    struct profile *profile = reader->import->profile;
    struct pending_profile pending = {.is_evented = json_has(json, "events") && reader->rows.count > reader->first_row};
    /* Without weights, as when a file is cut before them, samples can only be counted. */
    bool is_weighed = pending.is_evented || reader->weights.count || reader->rows.count == reader->first_row;
    struct foreign_unit unit = foreign_unit_find(is_weighed ? json_member_text(json, "unit") : SLICE(""));
    pending.places = unit.places;
    TRY(track_origin_metric(profile, json, false, &pending.metric));
    if (pending.metric) {
        pending.thread = track_origin_thread(profile, json);
    } else {
        bool is_time = slice_is(unit.name, UNIT_NANOSECONDS);
        struct slice name = is_time ? SLICE("time") : slice_is(unit.name, UNIT_COUNT) ? SLICE("samples") : unit.name;
        TRY(json_locate(
            json, foreign_metric(profile, name, unit, is_time ? METRIC_TIMED | METRIC_INTERVALS : 0, &pending.metric)));
        pending.name = profile_intern(profile, json_member_text(json, "name"));
    }
    if (pending.is_evented)
        decimal_round(decimal_shift(reader->rows.items[reader->first_row].value, unit.places), &pending.start_ns);
    else
        json_as_time(json_member(json, "startValue"), unit.places, &pending.start_ns);
    TRY(pending.is_evented ? end_events(reader, json) : end_samples(reader, json));

    reader->first_row = pending.row_end = reader->rows.count;
    reader->open = reader->depth = reader->weights.count = 0;
    vector_push(&reader->profiles, pending);
    return NULL;
}

static location_id read_frame(struct import *import, const struct json_value *frames, uint32_t number)
{
    const struct json_value *frame = json_item(frames, number);
    AUTO_FREE char *lost = frame->type == JSON_NULL ? string_printf("[frame %u]", number) : NULL;
    return import_frame(import, (struct foreign_frame){
                                    .name = lost ? slice_from_string(lost) : json_member_text(frame, "name"),
                                    .style = NAME_AS_WRITTEN,
                                    .module = import_module(import, json_member_text(frame, "module")),
                                    .file = json_member_text(frame, "file"),
                                    .line = (uint32_t)json_member_integer(frame, "line", 0),
                                });
}

/* The name of a lone profile is the file's title; of several, their threads'. */
static struct error *add_rows(struct speedscope_reader *reader, const stack_id *stacks)
{
    struct profile *profile = reader->import->profile;
    size_t at = 0;
    vector_for_each (pending, &reader->profiles) {
        struct row row = {pending->start_ns, pending->thread, .samples = !pending->is_evented};
        if (pending->name && reader->profiles.count > 1)
            row.thread = profile_add_thread(profile, (struct thread){.name = pending->name});
        for (; at < pending->row_end; at++) {
            struct decimal value = decimal_shift(reader->rows.items[at].value, pending->places);
            int64_t length_ns = 0;
            if (decimal_round(value, &length_ns) &&
                slice_is(profile_slice(profile, pending->metric->unit), UNIT_NANOSECONDS))
                value = (struct decimal){length_ns};
            row.stack = stacks[reader->rows.items[at].stack];
            if (!pending->is_evented || (row.stack && value.digits))
                TRY(import_add_decimal(pending->metric, row, value));
            row.time_ns = json_time_add(row.time_ns, length_ns);
        }
    }
    return NULL;
}

struct error *speedscope_read(struct import *import)
{
    static const struct json_stream streams[] = {
        {"profiles", 1, take_profile},
        {"samples", 3, take_sample},
        {"weights", 3, take_weight},
        {"events", 3, take_event},
        {0},
    };
    CLEANUP(speedscope_reader_deinit) struct speedscope_reader reader = {import};
    CLEANUP(json_document_deinit) struct json_document document = {0};
    vector_resize(&reader.stacks, 1);
    TRY(json_document_read(&document, import, streams, &reader));
    const struct json_value *frames = json_member(json_member(&document.root, "shared"), "frames");
    if (!document.is_cut && !json_has(&document.root, "profiles"))
        return json_error(&document.root, "there is no list of profiles");
    if (!document.is_cut && reader.highest_frame > json_length(frames))
        return json_error(frames->type ? frames : &document.root, "frame %" PRIu32 " is used, but not defined",
                          reader.highest_frame - 1);

    CLEANUP(u64_map_deinit) struct u64_map locations = {0};
    AUTO_FREE stack_id *stacks = memory_new_array(stack_id, reader.stacks.count);
    for (size_t id = 1; id < reader.stacks.count; id++) {
        struct speedscope_stack stack = reader.stacks.items[id];
        struct u64_entry *location = u64_map_insert(&locations, stack.frame);
        location->value = location->value ?: read_frame(import, frames, stack.frame);
        stacks[id] = profile_intern_stack(import->profile, stacks[stack.parent], (location_id)location->value);
    }
    import->profile->run.title = profile_intern(import->profile, json_member_text(&document.root, "name"));
    uint64_t active = (uint64_t)json_member_integer(&document.root, "activeProfileIndex", 0);
    if (active < reader.profiles.count)
        reader.profiles.items[active].metric->flags |= METRIC_DEFAULT;
    return json_locate(&document.root, add_rows(&reader, stacks));
}

enum match speedscope_detect(struct slice start)
{
    start = json_find_start(start);
    if (json_first_character(start) != '{')
        return MATCH_NONE;
    if (slice_find(start, "file-format-schema.json\""))
        return MATCH_CERTAIN;
    bool has_frames = slice_find(start, "\"shared\"") && slice_find(start, "\"frames\"");
    bool has_profile =
        slice_find(start, "\"profiles\"") &&
        (slice_find(start, "\"sampled\"") || slice_find(start, "\"evented\"") || slice_find(start, "\"endValue\""));
    return has_frames || has_profile ? MATCH_LIKELY : MATCH_NONE;
}
