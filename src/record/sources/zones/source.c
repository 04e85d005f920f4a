/* What a command and its children write through libsear. */
#include "record/core/source.h"
#include "base/clock.h"
#include "profile/builder.h"
#include "record/sources/zones/pause_requests.h"
#include "record/sources/zones/rings.h"

struct zone_source {
    struct recording *recording;
    struct zone_globals *globals;
    struct zone_clock clock;
    struct zone_assembler *assembler;
    struct pause_requests pauses;
    struct zone_rings rings;
    struct zone_stream *streams[ZONE_MAX_THREADS]; /* by slot */
};

static void take_batch(void *context, const struct zone_batch *batch, size_t word_count, int64_t start_ns)
{
    struct zone_source *zones = context;
    struct zone_stream **stream = &zones->streams[batch->slot];
    if (!*stream) {
        struct task_moment at = {(uint32_t)(batch->owner >> 32), (uint32_t)batch->owner, start_ns};
        *stream = zone_stream_open(zones->assembler, batch->stream, tracker_thread(zones->recording->tracker, at));
    }
    zone_stream_read(*stream, batch->words, word_count, batch->ticks);
    if (batch->precedes_gap)
        zone_stream_note_gap(*stream);
    if (batch->is_last) {
        zone_stream_close(*stream, zone_clock_convert(&zones->clock, batch->ticks));
        *stream = NULL;
    }
}

static bool is_wanted(const struct recording *recording)
{
    return recording->target.kind == TARGET_COMMAND && record_options_need_samples(recording->options);
}

static void destroy(void *state)
{
    struct zone_source *zones = state;
    pause_requests_deinit(&zones->pauses);
    zone_assembler_destroy(zones->assembler);
    zone_rings_deinit(&zones->rings);
    memory_free(zones);
}

static void set_paused(void *state, bool paused)
{
    struct zone_source *zones = state;
    if (!paused)
        zone_assembler_note_gap(zones->assembler, clock_now_ns());
    runtime_memory_set_paused(&zones->rings.memory, paused);
}

static struct error *create(struct recording *recording, void **state)
{
    struct zone_source *zones = *state = memory_new(struct zone_source);
    TRY(error_wrap(zone_rings_share(&zones->rings), "Zones are not recorded"));
    zones->recording = recording;
    zones->globals = zone_rings_globals(&zones->rings);
    recording->sink.wants_detail = &zones->globals->streams;
    zone_clock_init(&zones->clock);
    zones->rings.handler = take_batch;
    zones->rings.context = zones;
    zones->globals->counts_cycles = zones->rings.counts_cycles = zones->clock.counts_cycles;
    zones->assembler = zone_assembler_create(recording->profile, zones->globals, &zones->clock);
    runtime_memory_hand_over(&zones->rings.memory, &recording->launch, ZONES_VARIABLE);
    set_paused(zones, recording->paused);
    return NULL;
}

static struct error *attach(void *state)
{
    struct zone_source *zones = state;
    zones->pauses = (struct pause_requests){zones->globals, zones->recording->collector};
    zone_rings_start(&zones->rings, zones->recording->collector);
    return NULL;
}

static void take_pause_request(void *state, bool *paused)
{
    pause_requests_take(&((struct zone_source *)state)->pauses, paused);
}

static void answer_pause_request(void *state)
{
    pause_requests_answer(&((struct zone_source *)state)->pauses);
}

static void tick(void *state, UNUSED int64_t time_ns)
{
    zone_assembler_pair_remote_ends(((struct zone_source *)state)->assembler);
}

static void finish(void *state)
{
    struct zone_source *zones = state;
    struct recording *recording = zones->recording;
    collector_stop(recording->collector);
    zone_assembler_finish(zones->assembler, recording->profile->run.end_ns, zones->rings.losses);
    if (zone_rings_header(&zones->rings)->threads_left_out)
        profile_add_note(recording->profile, NOTE_WARNING,
                         "Some threads recorded no zones: they were too many, or in another pid namespace.", NULL);
}

const struct source_type zones_source = {
    .name = "zones",
    .rank = 20,
    .is_wanted = is_wanted,
    .is_optional = true,
    .create = create,
    .attach = attach,
    .set_paused = set_paused,
    .take_pause_request = take_pause_request,
    .answer_pause_request = answer_pause_request,
    .tick = tick,
    .finish = finish,
    .destroy = destroy,
};
