#include <math.h>

#include "base/cursor.h"
#include "profile/builder.h"
#include "profile/zone.h"
#include "record/sources/zones/assembler_state.h"

enum { MAX_JOINED_TEXT_SIZE = 4096, MAX_TEXTS_SIZE = 256 << 20, TEXT_OVERHEAD = 64 };

/* How far another CPU's counter may run ahead of ours. */
#define MAX_SKEW_TICKS (UINT64_C(1) << 32)
#define TICKS_MASK (UINT64_MAX >> ZONE_TIME_SHIFT)

/* The text is copied before it is interned, since the target could change it meanwhile. */
static struct span_kind read_site(struct zone_assembler *assembler, uint32_t site)
{
    struct profile *profile = assembler->profile;
    const struct zone_commons *commons = assembler->commons;
    struct cursor bytes = cursor_over(commons->site_bytes, ZONE_SITES_SIZE);
    cursor_seek(&bytes, (uint32_t)__atomic_load_n(&commons->sites[site], __ATOMIC_ACQUIRE) - sizeof(struct zone_site));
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
        zone_stream_limit_depth(stream);
    vector_push(&stream->open, (struct open_zone){++stream->last_zone, time_ns, *kind});
}

static inline void end_zone(struct zone_stream *stream, uint64_t id, int64_t time_ns)
{
    if (UNLIKELY(!stream->open.count || vector_last(&stream->open)->id != id)) {
        zone_stream_end_out_of_turn(stream, id, time_ns);
        return;
    }
    zone_assembler_add_span(stream->assembler, vector_pop(&stream->open), stream->thread, time_ns);
    zone_stream_drop_hollow(stream);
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
        zone_assembler_add_span(assembler, (struct open_zone){0, stream->frame_ns, kind}, stream->thread, time_ns);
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
