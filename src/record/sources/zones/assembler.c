/* Each thread's open zones are a stack, and nearly every end is that of the innermost. The others are of three kinds:
 *
 * - It ends a zone further out. Those inside it become orphans: open zones that are on no stack.
 * - It ends an orphan. The zones that a thread leaves open when it exits are orphans too.
 * - It ends a zone of another thread. The beginning lies in another ring, which may not have been read yet, so such
 *   remote ends are paired after each delivery. The zone leaves a tombstone in the middle of its stack. */
#include "record/sources/zones/assembler.h"

#include <math.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/number_format.h"
#include "base/u64_map.h"
#include "profile/builder.h"
#include "profile/zone.h"
#include "query/numeric/arrays.h"

enum { MAX_OPEN_ZONES = 1 << 20, MAX_PAIRING_TRIES = 20 };
enum { MAX_JOINED_TEXT_SIZE = 4096, MAX_TEXTS_SIZE = 256 << 20, TEXT_OVERHEAD = 64 };

/* How far another CPU's counter may run ahead of ours. */
#define MAX_SKEW_TICKS (UINT64_C(1) << 32)
#define TICKS_MASK (UINT64_MAX >> ZONE_TIME_SHIFT)

struct open_zone {
    uint64_t id; /* its sear_zone */
    int64_t start_ns;
    span_kind_id kind; /* 0 for a tombstone */
    labels_id labels;
};

struct orphan_zone {
    struct open_zone zone;
    thread_id thread;
    int64_t thread_end_ns; /* if it was still on the stack then; else 0 */
};

struct remote_end {
    uint64_t id;
    int64_t time_ns;
    thread_id thread;
    uint32_t tries;
};

struct zone_stream {
    struct zone_assembler *assembler;
    thread_id thread;
    uint64_t id, last_zone;
    int64_t time_ns, frame_ns;     /* of the last event, and of the last frame's end or 0 */
    VECTOR(struct open_zone) open; /* in the order of their ids */
    size_t tombstones;
};

/* A fault in the program's use of zones. */
struct zone_fault {
    uint64_t count;
    span_kind_id first;
};

struct zone_assembler {
    struct profile *profile;
    const struct zone_globals *globals;
    struct zone_clock *clock;
    span_kind_id *kind_of_site; /* both are made when first needed */
    string_id *counter_of_site;
    int64_t gap_ns;
    size_t text_size; /* of the distinct texts so far */

    struct u64_map streams; /* by id */
    struct u64_map orphans; /* by sear_zone */
    VECTOR(struct remote_end) remote_ends;

    struct zone_fault overlapping, unended;
    uint64_t unmatched_ends, damaged;
    bool has_lost_names, has_lost_texts;
};

struct zone_assembler *zone_assembler_create(struct profile *profile, const struct zone_globals *globals,
                                             struct zone_clock *clock)
{
    struct zone_assembler *assembler = memory_new(struct zone_assembler);
    *assembler = (struct zone_assembler){profile, globals, clock};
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
    u64_map_for_each (entry, &assembler->orphans)
        memory_free(entry->pointer);
    u64_map_deinit(&assembler->streams);
    u64_map_deinit(&assembler->orphans);
    vector_deinit(&assembler->remote_ends);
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

static inline void pop_tombstones(struct zone_stream *stream)
{
    for (; stream->open.count && !vector_last(&stream->open)->kind; stream->tombstones--)
        stream->open.count--;
}

static inline void add_span(struct zone_assembler *assembler, struct open_zone zone, thread_id thread, int64_t end_ns)
{
    vector_push(&assembler->profile->spans,
                (struct span){zone.start_ns, MAX(end_ns - zone.start_ns, 0), zone.kind, thread, 0, zone.labels});
}

static void note_fault(struct zone_fault *fault, span_kind_id kind)
{
    if (!fault->count++)
        fault->first = kind;
}

/* Takes the zones from `depth` on off the stack. */
static void make_orphans(struct zone_stream *stream, size_t depth, int64_t thread_end_ns)
{
    struct zone_assembler *assembler = stream->assembler;
    while (stream->open.count > depth) {
        struct open_zone zone = vector_pop(&stream->open);
        if (!zone.kind) {
            stream->tombstones--;
        } else if (assembler->orphans.count >= MAX_OPEN_ZONES || u64_map_find(&assembler->orphans, zone.id)) {
            note_fault(&assembler->unended, zone.kind);
        } else {
            struct orphan_zone *orphan = memory_new(struct orphan_zone);
            *orphan = (struct orphan_zone){zone, stream->thread, thread_end_ns};
            u64_map_insert(&assembler->orphans, zone.id)->pointer = orphan;
        }
    }
}

void zone_stream_close(struct zone_stream *stream, int64_t time_ns)
{
    make_orphans(stream, 0, MAX(time_ns, stream->time_ns));
    u64_map_remove(&stream->assembler->streams, stream->id);
    destroy_stream(stream);
}

static struct open_zone *find_open(struct zone_stream *stream, uint64_t id)
{
    struct open_zone *zones = stream->open.items;
    size_t found = partition_point(at, 0, stream->open.count, zones[at].id < id);
    return found < stream->open.count && zones[found].id == id && zones[found].kind ? &zones[found] : NULL;
}

static void add_detached(struct zone_assembler *assembler, struct open_zone zone, thread_id began_on,
                         struct remote_end end)
{
    string_id key = profile_intern_string(assembler->profile, LABEL_ENDED_ON);
    zone.labels = profile_intern_label(assembler->profile, (struct label){zone.labels, key, LABEL_THREAD, end.thread});
    add_span(assembler, zone, began_on, end.time_ns);
}

static bool end_orphan(struct zone_assembler *assembler, struct remote_end end)
{
    struct u64_entry *entry = u64_map_find(&assembler->orphans, end.id);
    if (!entry)
        return false;
    AUTO_FREE struct orphan_zone *orphan = entry->pointer;
    u64_map_remove(&assembler->orphans, end.id);
    if (orphan->thread == end.thread && !orphan->thread_end_ns)
        note_fault(&assembler->overlapping, orphan->zone.kind);
    add_detached(assembler, orphan->zone, orphan->thread, end);
    return true;
}

/* Any end but that of the stream's innermost zone. */
static __attribute__((noinline)) void end_out_of_turn(struct zone_stream *stream, uint64_t id, int64_t time_ns)
{
    struct zone_assembler *assembler = stream->assembler;
    struct remote_end end = {id, time_ns, stream->thread};
    const struct open_zone *zone = find_open(stream, id);
    if (zone) {
        make_orphans(stream, (size_t)(zone - stream->open.items) + 1, 0);
        add_span(assembler, vector_pop(&stream->open), stream->thread, time_ns);
        pop_tombstones(stream);
    } else if (!end_orphan(assembler, end)) {
        if (id >> ZONE_SERIAL_BITS == stream->id || assembler->remote_ends.count >= 4 * (size_t)MAX_OPEN_ZONES)
            assembler->unmatched_ends++;
        else
            vector_push(&assembler->remote_ends, end);
    }
}

static void remove_tombstones(struct zone_stream *stream)
{
    size_t kept = 0;
    vector_for_each (zone, &stream->open)
        if (zone->kind)
            stream->open.items[kept++] = *zone;
    stream->open.count = kept;
    stream->tombstones = 0;
}

static bool end_on_other_stack(struct zone_assembler *assembler, struct remote_end end)
{
    const struct u64_entry *entry = u64_map_find(&assembler->streams, end.id >> ZONE_SERIAL_BITS);
    struct zone_stream *stream = entry ? entry->pointer : NULL;
    struct open_zone *zone = stream ? find_open(stream, end.id) : NULL;
    if (!zone)
        return false;
    add_detached(assembler, *zone, stream->thread, end);
    zone->kind = 0;
    stream->tombstones++;
    pop_tombstones(stream);
    if (stream->tombstones > stream->open.count / 2)
        remove_tombstones(stream);
    return true;
}

void zone_assembler_pair_remote_ends(struct zone_assembler *assembler)
{
    size_t kept = 0;
    vector_for_each (end, &assembler->remote_ends) {
        if (end_orphan(assembler, *end) || end_on_other_stack(assembler, *end))
            continue;
        if (++end->tries < MAX_PAIRING_TRIES)
            assembler->remote_ends.items[kept++] = *end;
        else
            assembler->unmatched_ends++;
    }
    assembler->remote_ends.count = kept;
}

void zone_assembler_note_gap(struct zone_assembler *assembler, int64_t time_ns)
{
    assembler->gap_ns = time_ns;
}

void zone_stream_note_gap(struct zone_stream *stream)
{
    stream->frame_ns = 0;
}

/* The text is copied before it is interned, since the target could change it meanwhile. */
static struct span_kind read_site(struct zone_assembler *assembler, uint32_t site)
{
    struct profile *profile = assembler->profile;
    const struct zone_globals *globals = assembler->globals;
    struct cursor bytes = cursor_over(globals->site_bytes, ZONE_SITES_SIZE);
    cursor_seek(&bytes, (uint32_t)__atomic_load_n(&globals->sites[site], __ATOMIC_ACQUIRE) - sizeof(struct zone_site));
    uint32_t line = cursor_u32(&bytes);
    size_t name_size = cursor_u16(&bytes), file_size = cursor_u16(&bytes);
    struct slice shared = cursor_slice(&bytes, name_size + file_size);
    if (site == ZONE_SITE_OVERFLOW || bytes.failed || !name_size || MAX(name_size, file_size) > ZONE_MAX_TEXT_SIZE) {
        assembler->has_lost_names |= site == ZONE_SITE_OVERFLOW;
        assembler->damaged += site != ZONE_SITE_OVERFLOW;
        return (struct span_kind){profile_intern_string(profile, FRAME_UNKNOWN)};
    }
    char text[2 * ZONE_MAX_TEXT_SIZE];
    memcpy(text, shared.data, shared.size);
    return (struct span_kind){profile_intern(profile, (struct slice){text, name_size}),
                              profile_intern(profile, (struct slice){text + name_size, file_size}), line, SPAN_ZONE};
}

static inline void begin_zone(struct zone_stream *stream, uint32_t site, int64_t time_ns)
{
    struct zone_assembler *assembler = stream->assembler;
    span_kind_id *kind = &assembler->kind_of_site[site];
    if (UNLIKELY(!*kind))
        *kind = profile_intern_span_kind(assembler->profile, read_site(assembler, site));
    if (UNLIKELY(stream->open.count == MAX_OPEN_ZONES))
        make_orphans(stream, MAX_OPEN_ZONES / 2, 0); /* bounds the memory of zones that never end */
    vector_push(&stream->open, (struct open_zone){++stream->last_zone, time_ns, *kind});
}

static inline void end_zone(struct zone_stream *stream, uint64_t id, int64_t time_ns)
{
    if (UNLIKELY(!stream->open.count || vector_last(&stream->open)->id != id)) {
        end_out_of_turn(stream, id, time_ns);
        return;
    }
    add_span(stream->assembler, vector_pop(&stream->open), stream->thread, time_ns);
    pop_tombstones(stream);
}

/* Equal texts are kept once, and for good. So new ones are refused at some point. */
static string_id intern_text(struct zone_assembler *assembler, struct slice text)
{
    struct string_table *strings = &assembler->profile->strings;
    string_id id = 0;
    if (assembler->text_size > MAX_TEXTS_SIZE) {
        assembler->has_lost_texts |= !string_table_find(strings, text, &id);
        return id;
    }
    size_t known = strings->entries.count;
    id = string_table_intern(strings, text);
    assembler->text_size += id == known ? text.size + TEXT_OVERHEAD : 0;
    return id;
}

static void add_mark(struct zone_stream *stream, struct slice text, int64_t time_ns)
{
    vector_push(&stream->assembler->profile->markers,
                (struct marker){time_ns, MARKER_TEXT, stream->thread, intern_text(stream->assembler, text)});
}

/* Without an open zone, the text becomes a mark. */
static void add_text(struct zone_stream *stream, struct slice text, int64_t time_ns)
{
    struct profile *profile = stream->assembler->profile;
    if (!stream->open.count) {
        add_mark(stream, text, time_ns);
        return;
    }
    struct open_zone *zone = vector_last(&stream->open);
    CLEANUP(buffer_deinit) struct buffer joined = {0};
    if (zone->labels) {
        struct slice earlier = profile_slice(profile, (string_id)profile->labels.items[zone->labels].value);
        if (earlier.size >= MAX_JOINED_TEXT_SIZE)
            return;
        buffer_append_slice(&joined, earlier);
        buffer_append_string(&joined, "; ");
        buffer_append_slice(&joined, text);
        text = buffer_slice(&joined);
    }
    string_id id = intern_text(stream->assembler, text);
    if (id)
        zone->labels = profile_intern_label(
            profile, (struct label){0, profile_intern_string(profile, LABEL_SPAN_TEXT), LABEL_TEXT, id});
}

static void end_frame(struct zone_stream *stream, int64_t time_ns)
{
    struct zone_assembler *assembler = stream->assembler;
    struct profile *profile = assembler->profile;
    bool spans_gap = stream->frame_ns < assembler->gap_ns && assembler->gap_ns < time_ns;
    if (stream->frame_ns && !spans_gap) {
        span_kind_id kind =
            profile_intern_span_kind(profile, (struct span_kind){profile_intern_string(profile, SPAN_NAME_FRAME)});
        add_span(assembler, (struct open_zone){0, stream->frame_ns, kind}, stream->thread, time_ns);
    }
    vector_push(&profile->markers, (struct marker){time_ns, MARKER_FRAME, stream->thread});
    stream->frame_ns = time_ns;
}

static void add_counter(struct zone_stream *stream, const struct zone_counter *counter, int64_t time_ns)
{
    struct zone_assembler *assembler = stream->assembler;
    string_id *name = &assembler->counter_of_site[counter->site % ZONE_SITE_COUNT];
    if (!*name)
        *name = read_site(assembler, counter->site % ZONE_SITE_COUNT).name;
    if (isfinite(counter->value))
        vector_push(&assembler->profile->counter_values,
                    (struct counter_value){time_ns, counter->value, *name, stream->thread});
}

static bool read_long(struct zone_stream *stream, uint32_t type, struct slice bytes, int64_t time_ns)
{
    if (type == ZONE_LONG_END && bytes.size == sizeof(uint64_t))
        end_zone(stream, *(const uint64_t *)bytes.data, time_ns);
    else if (type == ZONE_LONG_TEXT && bytes.size <= ZONE_MAX_TEXT_SIZE)
        add_text(stream, bytes, time_ns);
    else if (type == ZONE_LONG_MARK && bytes.size <= ZONE_MAX_TEXT_SIZE)
        add_mark(stream, bytes, time_ns);
    else if (type == ZONE_LONG_FRAME)
        end_frame(stream, time_ns);
    else if (type == ZONE_LONG_COUNTER && bytes.size == sizeof(struct zone_counter))
        add_counter(stream, (const void *)bytes.data, time_ns);
    else
        return false;
    return true;
}

/* An event has only the low bits of its ticks. Times on a thread never go back. */
static inline int64_t read_time(struct zone_stream *stream, uint64_t word, uint64_t latest_ticks)
{
    uint64_t ticks = latest_ticks - ((latest_ticks - (word >> ZONE_TIME_SHIFT)) & TICKS_MASK);
    int64_t time_ns = zone_clock_convert(stream->assembler->clock, ticks);
    return stream->time_ns = MAX(stream->time_ns, time_ns);
}

void zone_stream_read(struct zone_stream *stream, const uint64_t *words, size_t count, uint64_t ticks)
{
    zone_clock_cover(stream->assembler->clock, ticks);
    ticks += MAX_SKEW_TICKS;
    for (const uint64_t *end = words + count; words < end;) {
        uint64_t word = *words++;
        uint32_t type = word & 3, payload = word >> 2 & (ZONE_SITE_COUNT - 1);
        if (type == ZONE_EVENT_BEGIN) {
            begin_zone(stream, payload, read_time(stream, word, ticks));
            continue;
        }
        if (type == ZONE_EVENT_END) {
            end_zone(stream, stream->last_zone - payload, read_time(stream, word, ticks));
            continue;
        }
        struct slice bytes = {(const char *)words, payload >> ZONE_LONG_TYPE_BITS};
        uint32_t long_type = payload & ((1 << ZONE_LONG_TYPE_BITS) - 1);
        if (type != ZONE_EVENT_LONG || (bytes.size + 7) / 8 > (size_t)(end - words) ||
            (long_type != ZONE_LONG_PADDING && !read_long(stream, long_type, bytes, read_time(stream, word, ticks)))) {
            stream->assembler->damaged++;
            return;
        }
        words += (bytes.size + 7) / 8;
    }
}

static void end_orphans(struct zone_assembler *assembler)
{
    struct profile *profile = assembler->profile;
    u64_map_for_each (entry, &assembler->orphans) {
        struct orphan_zone orphan = *(struct orphan_zone *)entry->pointer;
        if (!orphan.thread_end_ns) {
            note_fault(&assembler->unended, orphan.zone.kind);
            continue;
        }
        int64_t end_ns = profile->threads.items[orphan.thread].end_ns;
        orphan.zone.labels =
            profile_intern_text_label(profile, orphan.zone.labels, SLICE(LABEL_UNFINISHED), SLICE("yes"));
        add_span(assembler, orphan.zone, orphan.thread,
                 end_ns > orphan.zone.start_ns ? MIN(end_ns, orphan.thread_end_ns) : orphan.thread_end_ns);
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
    zone_assembler_pair_remote_ends(assembler);
    u64_map_for_each (entry, &assembler->streams)
        make_orphans(entry->pointer, 0, time_ns);
    uint64_t damaged = assembler->damaged + losses.damaged;

    /* Where an end was dropped, a zone that looks open may have ended long ago. */
    if (!losses.dropped_ends && !damaged)
        end_orphans(assembler);

    warn(profile, (struct zone_fault){losses.dropped + losses.dropped_ends}, "zone event", "could not be kept",
         "They came faster than sear could take them, or from a signal handler that interrupted another.");
    warn(profile, (struct zone_fault){damaged}, "zone buffer", "had to be skipped as damaged",
         "Something in the program writes to memory that is not its own.");
    warn(profile, assembler->overlapping, "zone", "ended after the enclosing zone: bad nesting",
         "Such zones keep their true times, and are shown apart from the others.");
    warn(profile, assembler->unended, "zone", "never ended, though the enclosing zone did: bad nesting",
         "Such zones are left out. Call sear_zone_end() on every path, or use SEAR_ZONE().");
    warn(profile, (struct zone_fault){assembler->unmatched_ends + assembler->remote_ends.count}, "zone end",
         "matched no open zone: bad nesting", "Call sear_zone_end() once for each zone.");
    if (assembler->has_lost_names)
        profile_add_note(profile, NOTE_WARNING, "There were too many zone names, and the later ones are [unknown].",
                         "Keep names constant, and put what varies in SEAR_TEXT().");
    if (assembler->has_lost_texts)
        profile_add_note(profile, NOTE_WARNING, "Distinct zone texts passed 256 MiB, and later ones were left out.",
                         NULL);
}
