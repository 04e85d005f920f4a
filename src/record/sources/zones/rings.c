#include "record/sources/zones/rings.h"

#include <sys/mman.h>

#include "base/clock.h"

enum {
    MAX_QUEUED_SIZE = 40 << 20, /* past it events wait in their rings, so that samples still find room */
    LIVENESS_CHECKS_PER_DRAIN = 64,
};

#define DRAIN_INTERVAL_NS (25 * NS_PER_MS)
#define LOADING_NS (100 * NS_PER_MS)

/* One ring, while it is drained. */
struct draining {
    struct zone_rings *rings;
    struct collector *collector;
    struct zone_slot *slot;
    struct zone_reader *reader;
    struct zone_batch head;
};

struct error *zone_rings_share(struct zone_rings *rings)
{
    TRY(runtime_memory_init(&rings->memory, ZONE_VERSION, zone_ring_offset(ZONE_MAX_THREADS),
                            zone_ring_offset(ZONE_GLOBALS_SLOT) + sizeof(struct zone_globals)));
    zone_rings_header(rings)->slots[ZONE_GLOBALS_SLOT].owner = UINT64_MAX;
    return NULL;
}

static void unmap_ring(const struct zone_reader *reader)
{
    if (reader->ring)
        munmap((void *)reader->ring, reader->mapped_size);
}

void zone_rings_deinit(struct zone_rings *rings)
{
    for (size_t i = 0; i < rings->mapped_slots; i++)
        unmap_ring(&rings->readers[i]);
    runtime_memory_deinit(&rings->memory);
}

static bool reach_block(const struct draining *draining, size_t place)
{
    struct zone_reader *reader = draining->reader;
    size_t size = zone_ring_reach(place);
    if (size <= reader->mapped_size)
        return true;
    const void *ring = runtime_memory_map(&draining->rings->memory, zone_ring_offset(draining->head.slot), size);
    if (!ring)
        return false;
    unmap_ring(reader);
    reader->ring = ring;
    reader->mapped_size = size;
    draining->rings->mapped_slots = MAX(draining->rings->mapped_slots, draining->head.slot + 1);
    return true;
}

static bool queue_batch(const struct draining *draining, const uint64_t *words, size_t word_count)
{
    struct zone_rings *rings = draining->rings;
    size_t size = sizeof draining->head + word_count * sizeof *words;
    if (__atomic_load_n(&rings->queued_size, __ATOMIC_RELAXED) + size > MAX_QUEUED_SIZE)
        return false;
    struct zone_batch *batch = collector_reserve(draining->collector, &rings->feed, draining->reader->start_ns, size);
    if (!batch)
        return false;
    *batch = draining->head;
    if (word_count)
        memcpy(batch->words, words, word_count * sizeof *words);
    __atomic_fetch_add(&rings->queued_size, size, __ATOMIC_RELAXED);
    return true;
}

/* False if some must wait. */
static bool queue_words(const struct draining *draining, uint64_t written)
{
    struct zone_reader *reader = draining->reader;
    if (written - reader->consumed > (uint64_t)ZONE_BLOCK_COUNT * ZONE_BLOCK_WORDS) {
        draining->rings->losses.damaged++;
        reader->consumed = written;
    }
    while (reader->consumed != written) {
        uint64_t block = reader->consumed / ZONE_BLOCK_WORDS, first = reader->consumed % ZONE_BLOCK_WORDS;
        size_t place = __atomic_load_n(&reader->ring->places[block % ZONE_BLOCK_COUNT], __ATOMIC_RELAXED);
        size_t word_count = MIN(written - reader->consumed, ZONE_BLOCK_WORDS - first);
        place %= ZONE_BLOCK_COUNT;
        if (!reach_block(draining, place) || !queue_batch(draining, reader->ring->blocks[place] + first, word_count))
            return false;
        reader->consumed += word_count;
    }
    return true;
}

static bool count_drops(const struct draining *draining)
{
    struct zone_losses *losses = &draining->rings->losses;
    uint32_t lost_ends = __atomic_load_n(&draining->reader->ring->lost_ends, __ATOMIC_RELAXED), dropped = 0;
    losses->dropped_ends += lost_ends - draining->reader->lost_ends;
    draining->reader->lost_ends = lost_ends;
    if (__atomic_load_n(&draining->slot->dropped, __ATOMIC_RELAXED))
        dropped = __atomic_exchange_n(&draining->slot->dropped, 0, __ATOMIC_RELAXED);
    losses->dropped += dropped;
    return dropped;
}

static bool drain_ring(struct draining *draining, bool is_last)
{
    struct zone_rings *rings = draining->rings;
    struct zone_reader *reader = draining->reader;
    uint64_t written = __atomic_load_n(&draining->slot->written, __ATOMIC_ACQUIRE);
    if (written == reader->consumed && !(is_last && reader->start_ns))
        return true;
    if (!reach_block(draining, 0))
        return true;
    if (!reader->start_ns) {
        /* A process in a time namespace has a clock of its own. */
        int64_t start_ns = __atomic_load_n(&reader->ring->start_ns, __ATOMIC_RELAXED), now_ns = clock_now_ns();
        reader->start_ns = start_ns < rings->start_ns || start_ns > now_ns ? now_ns : start_ns;
    }
    draining->head.stream = __atomic_load_n(&reader->ring->stream, __ATOMIC_RELAXED);
    draining->head.ticks = zone_read_ticks(rings->counts_cycles);
    bool is_drained = queue_words(draining, written);
    draining->head.precedes_gap = count_drops(draining);
    draining->head.is_last = is_last && is_drained;
    if (draining->head.precedes_gap || draining->head.is_last)
        is_drained &= queue_batch(draining, NULL, 0);
    __atomic_store_n(&draining->slot->consumed, reader->consumed, __ATOMIC_RELEASE);
    return is_drained;
}

static void release_ring(const struct draining *draining)
{
    struct zone_reader *reader = draining->reader;
    runtime_memory_clear(&draining->rings->memory, zone_ring_offset(draining->head.slot), ZONE_RING_SIZE);
    *reader = (struct zone_reader){.ring = reader->ring, .mapped_size = reader->mapped_size};
    __atomic_store_n(&draining->slot->written, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&draining->slot->consumed, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&draining->slot->is_done, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&draining->slot->owner, 0, __ATOMIC_RELEASE);
}

/* Most programs have no zones, and are not worth waking up for. A delivery notices one that comes later. */
static void review_timer(struct zone_rings *rings)
{
    bool is_needless = !__atomic_load_n(&zone_rings_globals(rings)->is_linked, __ATOMIC_RELAXED) &&
                       clock_now_ns() - rings->start_ns > LOADING_NS;
    if (is_needless != rings->is_timer_off)
        runtime_memory_set_timer(&rings->memory, is_needless ? 0 : DRAIN_INTERVAL_NS);
    rings->is_timer_off = is_needless;
}

/* The first ring changes each time, so that a full queue is not always the same threads' loss. */
static void drain(void *context, struct collector *collector)
{
    struct zone_rings *rings = context;
    review_timer(rings);
    bool checks = !rings->is_timer_off && runtime_memory_timer_fired(&rings->memory);
    uint32_t used = __atomic_load_n(&zone_rings_header(rings)->used_slots, __ATOMIC_ACQUIRE);
    uint32_t first = rings->next_to_drain++;
    used = MIN(used, ZONE_MAX_THREADS);
    for (uint32_t turn = 0; turn < used; turn++) {
        uint32_t index = (first % used + turn) % used;
        struct zone_slot *slot = &zone_rings_header(rings)->slots[index];
        uint64_t owner = __atomic_load_n(&slot->owner, __ATOMIC_ACQUIRE);
        if (!owner || index == ZONE_GLOBALS_SLOT)
            continue;
        bool is_last =
            __atomic_load_n(&slot->is_done, __ATOMIC_ACQUIRE) ||
            (checks && index - rings->next_to_check < LIVENESS_CHECKS_PER_DRAIN && runtime_thread_has_vanished(owner));
        struct draining draining = {rings, collector, slot, &rings->readers[index], .head = {owner, .slot = index}};
        if (drain_ring(&draining, is_last) && is_last)
            release_ring(&draining);
    }
    if (checks && (rings->next_to_check += LIVENESS_CHECKS_PER_DRAIN) >= used)
        rings->next_to_check = 0;
}

static void handle(void *context, struct slice bytes, int64_t time_ns)
{
    struct zone_rings *rings = context;
    const struct zone_batch *batch = (const void *)bytes.data;
    rings->handler(rings->context, batch, (bytes.size - sizeof *batch) / sizeof *batch->words, time_ns);
    __atomic_fetch_sub(&rings->queued_size, bytes.size, __ATOMIC_RELAXED);
}

void zone_rings_start(struct zone_rings *rings, struct collector *collector)
{
    rings->start_ns = clock_now_ns();
    rings->feed = (struct feed){drain, handle, rings};
    collector_add_feed(collector, &rings->feed);
    runtime_memory_start_timer(&rings->memory, collector, DRAIN_INTERVAL_NS);
}
