/* The memory that a target shares with the recorder. Each source is run as the recorder runs it, and this process
 * plays a command with two threads. The input is pieces, which the threads write in turn. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "fuzz/targets.h"
#include "profile/builder.h"
#include "record/core/cpu_accounting.h"
#include "record/engines/timer/engine.h"
#include "record/runtime/preload.h"
#include "runtime/preload/layout.h"
#include "runtime/zones/layout.h"

extern const struct source_type heap_source, zones_source;

enum { FIRST_SLOT = 1, THREADS = 2, MOST_BYTES = 1 << 20, MOST_PIECES = 16 };

/* These take the place of preload.c, as no command is started. */
struct error *preload_check(UNUSED const struct recording *recording, UNUSED const char *purpose)
{
    return NULL;
}

struct error *preload_library(UNUSED struct launch *launch, UNUSED const char *name, UNUSED int *library_fd)
{
    return NULL;
}

struct ring_kind {
    const struct source_type *source;
    size_t size;
    void (*prepare)(char *memory, struct cursor *input); /* or NULL */
    void (*write_piece)(char *memory, uint32_t thread, struct slice piece);
};

/* Each thread keeps to a channel, whose cells follow one another. */
static void write_to_pool(char *memory, uint32_t thread, struct slice piece)
{
    struct pool *pool = (struct pool *)memory;
    struct pool_channel *channel = &pool->channels[thread];
    uint32_t first = POOL_FIRST_CELL + thread * (MOST_BYTES / POOL_CELL_SIZE + 1);
    uint64_t start = channel->committed >> POOL_CELL_BITS, end = start + piece.size / 8 * 8;
    uint32_t last = end ? first + (uint32_t)((end - 1) / POOL_CELL_SIZE) : 0;
    memcpy(pool_cell(pool, first) + start, piece.data, end - start);
    channel->first_cell = (uint16_t)first;
    for (uint32_t cell = first; cell < last; cell++)
        pool->next_cells[cell] = (uint16_t)(cell + 1);
    channel->committed = end << POOL_CELL_BITS | last;
    channel->holder = piece.size & 1 ? runtime_thread(INT32_MAX, INT32_MAX) : 0;
    pool->dropped = piece.size & 2;
    pool->used_channels = THREADS;
}

static void write_to_ring(char *memory, uint32_t thread, struct slice piece)
{
    struct zone_header *header = (struct zone_header *)memory;
    struct zone_slot *slot = &header->slots[FIRST_SLOT + thread];
    struct zone_ring *ring = (void *)(memory + zone_ring_offset(FIRST_SLOT + thread));
    slot->owner = runtime_thread((uint32_t)getpid(), (uint32_t)getpid());
    slot->is_done = piece.size & 1;
    slot->dropped = piece.size & 2;
    memcpy((uint64_t *)ring->blocks + slot->written, piece.data, piece.size / 8 * 8);
    slot->written += piece.size / 8;
    header->used_slots = FIRST_SLOT + THREADS;
}

static void play_command(const struct ring_kind *kind, struct recording *recording, void *state, struct slice bytes)
{
    const char *place = *vector_last(&recording->launch.variables);
    int fd = (int)strtol(strchr(place, ':') + 1, NULL, 10);
    char *memory = mmap(NULL, kind->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(memory != MAP_FAILED);
    struct cursor input = cursor_over(bytes.data, MIN(bytes.size, MOST_BYTES));
    if (kind->prepare)
        kind->prepare(memory, &input);
    for (uint32_t turn = 0; turn < MOST_PIECES; turn++) {
        struct slice piece = fuzz_take_piece(&input);
        kind->write_piece(memory, turn % THREADS, piece);
        kind->source->tick(state, collector_deliver(recording->collector));
        if (!piece.size)
            break;
    }
    munmap(memory, kind->size);
}

static void record_rings(const struct ring_kind *kind, struct slice bytes)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    profile->run.start_ns = clock_now_ns();
    const struct record_options options = {.heap = bytes.size & 1 ? 4096 : HEAP_EXACT};
    struct recording recording = {&options,
                                  &timer_engine,
                                  .profile = profile,
                                  .collector = collector_create(),
                                  .tracker = tracker_create(profile, &(struct tracker_options){0}),
                                  .accounting = cpu_accounting_create(profile)};
    recording.sink = (struct sink){&recording.target, recording.tracker, recording.accounting};
    launch_init(&recording.launch);
    void *state = NULL;
    REQUIRE(!kind->source->create(&recording, &state) && !kind->source->attach(state));
    play_command(kind, &recording, state, bytes);
    profile->run.end_ns = collector_deliver(recording.collector);
    cpu_accounting_reconcile(recording.accounting, RECONCILE_FULLY, profile->run.end_ns);
    kind->source->finish(state);
    tracker_finish_names(recording.tracker);
    collector_destroy(recording.collector);
    kind->source->destroy(state);
    cpu_accounting_destroy(recording.accounting);
    tracker_destroy(recording.tracker);
    launch_deinit(&recording.launch);
    profile_finish(profile);
    fuzz_use_profile(profile);
}

void fuzz_timer_ring(struct slice bytes)
{
    record_rings(&(struct ring_kind){&timer_engine, POOL_SIZE, NULL, write_to_pool}, bytes);
}

void fuzz_heap_ring(struct slice bytes)
{
    record_rings(&(struct ring_kind){&heap_source, POOL_SIZE, NULL, write_to_pool}, bytes);
}

/* Two pieces come first: the start of the table of sites, and their bytes. */
static void prepare_zones(char *memory, struct cursor *input)
{
    struct zone_globals *globals = (void *)(memory + zone_ring_offset(ZONE_GLOBALS_SLOT));
    struct slice table = fuzz_take_piece(input), sites = fuzz_take_piece(input);
    memcpy(globals->sites, table.data, table.size);
    memcpy(globals->site_bytes, sites.data, sites.size);
    globals->sites_size = (uint32_t)sites.size;
    globals->streams = THREADS;
    for (uint32_t thread = 0; thread < THREADS; thread++) {
        struct zone_ring *ring = (void *)(memory + zone_ring_offset(FIRST_SLOT + thread));
        ring->stream = thread + 1;
        for (size_t block = 0; block < ZONE_BLOCK_COUNT; block++)
            ring->places[block] = (uint8_t)block;
    }
}

void fuzz_zone_ring(struct slice bytes)
{
    record_rings(
        &(struct ring_kind){&zones_source, zone_ring_offset(FIRST_SLOT + THREADS), prepare_zones, write_to_ring},
        bytes);
}
