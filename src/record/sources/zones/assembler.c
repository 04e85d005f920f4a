#include "base/number_format.h"
#include "profile/builder.h"
#include "profile/zone.h"
#include "record/sources/zones/assembler_state.h"

/* A zone's end can be drained before its beginning, which lies in another ring. */
enum { MAX_PAIRING_TRIES = 20 };

/* An open zone that has left its thread's stack. */
struct stray_zone {
    struct open_zone zone;
    thread_id thread;
    int64_t thread_end_ns; /* if it was still on the stack then; else 0 */
};

struct zone_assembler *zone_assembler_create(struct profile *profile, const struct zone_commons *commons,
                                             struct zone_clock *clock)
{
    struct zone_assembler *assembler = memory_new(struct zone_assembler);
    *assembler = (struct zone_assembler){profile, commons, clock};
    return assembler;
}

static void destroy_stream(struct zone_stream *stream)
{
    vector_deinit(&stream->open);
    memory_free(stream);
}

void zone_assembler_destroy(struct zone_assembler *assembler)
{
    if (!assembler)
        return;
    u64_map_for_each (entry, &assembler->streams)
        destroy_stream(entry->pointer);
    u64_map_for_each (entry, &assembler->strays)
        memory_free(entry->pointer);
    u64_map_deinit(&assembler->streams);
    u64_map_deinit(&assembler->strays);
    vector_deinit(&assembler->distant_ends);
    memory_free(assembler->kind_of_site);
    memory_free(assembler->counter_of_site);
    memory_free(assembler);
}

struct zone_stream *zone_stream_open(struct zone_assembler *assembler, uint64_t id, thread_id thread)
{
    if (!assembler->kind_of_site) {
        assembler->kind_of_site = memory_new_array(span_kind_id, ZONE_SITE_COUNT);
        assembler->counter_of_site = memory_new_array(string_id, ZONE_SITE_COUNT);
    }
    struct zone_stream *stream = memory_new(struct zone_stream);
    *stream = (struct zone_stream){assembler, thread, .last_zone = id << ZONE_SERIAL_BITS};
    /* Only a damaged ring repeats an id. */
    stream->id = stream->last_zone >> ZONE_SERIAL_BITS;
    while (u64_map_find(&assembler->streams, stream->id))
        stream->id += UINT64_C(1) << 32;
    u64_map_insert(&assembler->streams, stream->id)->pointer = stream;
    return stream;
}

static void note_fault(struct zone_fault *fault, span_kind_id kind)
{
    if (!fault->count++)
        fault->first = kind;
}

/* Takes the zones from `depth` on off the stack. */
static void make_strays(struct zone_stream *stream, size_t depth, int64_t thread_end_ns)
{
    struct zone_assembler *assembler = stream->assembler;
    while (stream->open.count > depth) {
        struct open_zone zone = vector_pop(&stream->open);
        if (!zone.kind) {
            stream->hollow_count--;
        } else if (assembler->strays.count >= MAX_OPEN_ZONES || u64_map_find(&assembler->strays, zone.id)) {
            note_fault(&assembler->unended, zone.kind);
        } else {
            struct stray_zone *stray = memory_new(struct stray_zone);
            *stray = (struct stray_zone){zone, stream->thread, thread_end_ns};
            u64_map_insert(&assembler->strays, zone.id)->pointer = stray;
        }
    }
}

void zone_stream_limit_depth(struct zone_stream *stream)
{
    make_strays(stream, MAX_OPEN_ZONES / 2, 0);
}

void zone_stream_close(struct zone_stream *stream, int64_t time_ns)
{
    make_strays(stream, 0, MAX(time_ns, stream->time_ns));
    u64_map_remove(&stream->assembler->streams, stream->id);
    destroy_stream(stream);
}

static struct open_zone *find_open(struct zone_stream *stream, uint64_t id)
{
    for (size_t low = 0, high = stream->open.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct open_zone *zone = &stream->open.items[middle];
        if (zone->id == id)
            return zone->kind ? zone : NULL;
        if (zone->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static void add_detached(struct zone_assembler *assembler, struct open_zone zone, thread_id began_on,
                         struct distant_end end)
{
    string_id key = profile_intern_string(assembler->profile, LABEL_ENDED_ON);
    zone.labels = profile_intern_label(assembler->profile, (struct label){zone.labels, key, LABEL_THREAD, end.thread});
    zone_assembler_add_span(assembler, zone, began_on, end.time_ns);
}

static bool end_stray(struct zone_assembler *assembler, struct distant_end end)
{
    struct u64_entry *entry = u64_map_find(&assembler->strays, end.id);
    if (!entry)
        return false;
    AUTO_FREE struct stray_zone *stray = entry->pointer;
    u64_map_remove(&assembler->strays, end.id);
    if (stray->thread == end.thread && !stray->thread_end_ns)
        note_fault(&assembler->overlapping, stray->zone.kind);
    add_detached(assembler, stray->zone, stray->thread, end);
    return true;
}

void zone_stream_end_out_of_turn(struct zone_stream *stream, uint64_t id, int64_t time_ns)
{
    struct zone_assembler *assembler = stream->assembler;
    struct distant_end end = {id, time_ns, stream->thread};
    const struct open_zone *zone = find_open(stream, id);
    if (zone) {
        make_strays(stream, (size_t)(zone - stream->open.items) + 1, 0);
        zone_assembler_add_span(assembler, vector_pop(&stream->open), stream->thread, time_ns);
        zone_stream_drop_hollow(stream);
    } else if (!end_stray(assembler, end)) {
        if (id >> ZONE_SERIAL_BITS == stream->id || assembler->distant_ends.count >= 4 * (size_t)MAX_OPEN_ZONES)
            assembler->unmatched_ends++;
        else
            vector_push(&assembler->distant_ends, end);
    }
}

static void squeeze_out_hollow(struct zone_stream *stream)
{
    size_t kept = 0;
    vector_for_each (zone, &stream->open)
        if (zone->kind)
            stream->open.items[kept++] = *zone;
    stream->open.count = kept;
    stream->hollow_count = 0;
}

static bool end_on_other_stack(struct zone_assembler *assembler, struct distant_end end)
{
    const struct u64_entry *entry = u64_map_find(&assembler->streams, end.id >> ZONE_SERIAL_BITS);
    struct zone_stream *stream = entry ? entry->pointer : NULL;
    struct open_zone *zone = stream ? find_open(stream, end.id) : NULL;
    if (!zone)
        return false;
    add_detached(assembler, *zone, stream->thread, end);
    zone->kind = 0;
    stream->hollow_count++;
    zone_stream_drop_hollow(stream);
    if (stream->hollow_count > stream->open.count / 2)
        squeeze_out_hollow(stream);
    return true;
}

void zone_assembler_settle(struct zone_assembler *assembler)
{
    size_t kept = 0;
    vector_for_each (end, &assembler->distant_ends) {
        if (end_stray(assembler, *end) || end_on_other_stack(assembler, *end))
            continue;
        if (++end->tries < MAX_PAIRING_TRIES)
            assembler->distant_ends.items[kept++] = *end;
        else
            assembler->unmatched_ends++;
    }
    assembler->distant_ends.count = kept;
}

void zone_assembler_note_gap(struct zone_assembler *assembler, int64_t time_ns)
{
    assembler->gap_ns = time_ns;
}

void zone_stream_note_gap(struct zone_stream *stream)
{
    stream->frame_ns = 0;
}

/* Where an end was dropped, a zone that looks open may have ended long ago. */
static void end_strays(struct zone_assembler *assembler, bool has_dropped_ends)
{
    struct profile *profile = assembler->profile;
    u64_map_for_each (entry, &assembler->strays) {
        struct stray_zone stray = *(struct stray_zone *)entry->pointer;
        if (has_dropped_ends)
            continue;
        if (!stray.thread_end_ns) {
            note_fault(&assembler->unended, stray.zone.kind);
            continue;
        }
        int64_t end_ns = profile->threads.items[stray.thread].end_ns;
        stray.zone.labels =
            profile_intern_text_label(profile, stray.zone.labels, SLICE(LABEL_UNFINISHED), SLICE("yes"));
        zone_assembler_add_span(assembler, stray.zone, stray.thread,
                                end_ns > stray.zone.start_ns ? MIN(end_ns, stray.thread_end_ns) : stray.thread_end_ns);
    }
}

/* The sentence is "COUNT zones REST", with the name of the first where it is known. */
static void warn(struct profile *profile, struct zone_fault fault, const char *noun, const char *rest,
                 const char *advice)
{
    if (!fault.count)
        return;
    const char *name = profile_text(profile, profile->span_kinds.items[fault.first].name);
    AUTO_FREE char *example = string_printf(fault.count == 1 ? " ('%s')" : " (such as '%s')", name);
    AUTO_FREE char *text = string_printf("%s %s%s%s %s.", format_count(fault.count).text, noun,
                                         fault.count == 1 ? "" : "s", fault.first ? example : "", rest);
    profile_add_note(profile, NOTE_WARNING, text, advice);
}

void zone_assembler_finish(struct zone_assembler *assembler, int64_t time_ns, struct zone_losses losses)
{
    struct profile *profile = assembler->profile;
    zone_assembler_settle(assembler);
    u64_map_for_each (entry, &assembler->streams)
        make_strays(entry->pointer, 0, time_ns);
    uint64_t damaged = assembler->damaged + losses.damaged;
    end_strays(assembler, losses.dropped_ends || damaged);

    warn(profile, (struct zone_fault){losses.dropped + losses.dropped_ends}, "zone event", "could not be kept",
         "They came faster than sear could take them, or from a signal handler that interrupted another.");
    warn(profile, (struct zone_fault){damaged}, "zone buffer", "had to be skipped as damaged",
         "Something in the program writes to memory that is not its own.");
    warn(profile, assembler->overlapping, "zone", "ended after the enclosing zone: bad nesting",
         "Such zones keep their true times, and are shown apart from the others.");
    warn(profile, assembler->unended, "zone", "never ended, though the enclosing zone did: bad nesting",
         "Such zones are left out. Call sear_zone_end() on every path, or use SEAR_ZONE().");
    warn(profile, (struct zone_fault){assembler->unmatched_ends + assembler->distant_ends.count}, "zone end",
         "matched no open zone: bad nesting", "Call sear_zone_end() once for each zone.");
    if (assembler->has_lost_names)
        profile_add_note(profile, NOTE_WARNING, "There were too many zone names, and the later ones are [unknown].",
                         "Keep names constant, and put what varies in SEAR_TEXT().");
    if (assembler->has_lost_texts)
        profile_add_note(profile, NOTE_WARNING, "Distinct zone texts passed 256 MiB, and later ones were left out.",
                         NULL);
}
