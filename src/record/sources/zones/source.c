/* What a command and its children write through libsear. */
#include <limits.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "profile/builder.h"
#include "record/core/source.h"
#include "record/sources/zones/rings.h"

struct zone_source {
    struct recording *recording;
    struct zone_globals *globals;
    struct zone_clock clock;
    struct zone_assembler *assembler;
    struct zone_rings rings;
    struct zone_stream *streams[ZONE_MAX_THREADS]; /* by slot */

    /* The callers of sear_pause() and sear_resume() wait, so a thread of our own listens for their requests. */
    uint32_t taken, answered;
    bool is_listening, stops;
    pthread_t listener;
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

static void wake_all(uint32_t *futex)
{
    syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX);
}

/* The timeout covers a stop that a target's own writes to the count have hidden. */
static void *listen_for_requests(void *argument)
{
    struct zone_source *zones = argument;
    uint32_t *count = &zones->globals->pause_requests;
    for (uint32_t seen = 0; !__atomic_load_n(&zones->stops, __ATOMIC_ACQUIRE);) {
        syscall(SYS_futex, count, FUTEX_WAIT, seen, &(struct timespec){.tv_sec = 1});
        uint32_t now = __atomic_load_n(count, __ATOMIC_ACQUIRE);
        if (now != seen)
            eventfd_write(collector_ready_fd(zones->recording->collector), 1);
        seen = now;
    }
    return NULL;
}

static void take_pause_request(void *state, bool *paused)
{
    struct zone_source *zones = state;
    uint32_t count = __atomic_load_n(&zones->globals->pause_requests, __ATOMIC_ACQUIRE);
    if (count == zones->taken)
        return;
    zones->taken = count;
    *paused = __atomic_load_n(&zones->globals->wishes_pause, __ATOMIC_RELAXED);

    /* Few programs ever ask, so the thread starts only now. Without it, requests are still seen ten times a second. */
    if (!zones->is_listening)
        zones->is_listening = thread_start(&zones->listener, "sear-pauses", listen_for_requests, zones) == 0;
}

/* Lets the callers of the requests taken go on. */
static void answer_pause_request(void *state)
{
    struct zone_source *zones = state;
    if (zones->answered == zones->taken)
        return;
    __atomic_store_n(&zones->globals->pause_answers, zones->answered = zones->taken, __ATOMIC_RELEASE);
    wake_all(&zones->globals->pause_answers);
}

static void stop_listening(struct zone_source *zones)
{
    __atomic_store_n(&zones->stops, true, __ATOMIC_RELEASE);
    zones->taken = __atomic_add_fetch(&zones->globals->pause_requests, 1, __ATOMIC_RELEASE);
    wake_all(&zones->globals->pause_requests);
    answer_pause_request(zones);
    if (zones->is_listening)
        pthread_join(zones->listener, NULL);
}

static bool is_wanted(const struct recording *recording)
{
    return recording->target.kind == TARGET_COMMAND && record_options_need_samples(recording->options);
}

static void destroy(void *state)
{
    struct zone_source *zones = state;
    if (zones->globals)
        stop_listening(zones);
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
    zone_rings_start(&zones->rings, zones->recording->collector);
    return NULL;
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
