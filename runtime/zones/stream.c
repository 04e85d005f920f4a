#include "runtime/zones/stream.h"

#include "runtime/identity.h"

enum { BLOCKS_KEPT_FOR_ENDS = 2 };

struct zone_header *zone_header;
struct zone_globals *globals;
bool counts_cycles;
uint64_t first_own_stream;
__thread struct stream stream;

static struct shared_file file;
static uint32_t known_pid;    /* atomic: this process's, or in a new child its parent's; 0 in another pid namespace */
static pthread_key_t end_key; /* its destructor closes a thread's stream, however the thread ends */

static void forget_stream(void)
{
    struct zone_ring *ring = stream.ring;
    size_t size = stream.mapped_size;
    stream.is_writing = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stream = (struct stream){.is_writing = true};
    if (ring)
        CALL(CALL_UNMAP, (long)ring, (long)size);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stream.is_writing = false;
}

static void close_stream(__attribute__((unused)) void *value)
{
    struct zone_slot *slot = stream.ring ? &zone_header->slots[stream.slot_index] : NULL;
    forget_stream();
    if (slot)
        __atomic_store_n(&slot->is_done, 1, __ATOMIC_RELEASE);
}

static void in_forked_child(void)
{
    forget_stream();
    first_own_stream = __atomic_load_n(&globals->streams, __ATOMIC_RELAXED) + 1;
}

/* A free slot, which the thread then owns; or ZONE_MAX_THREADS. */
static uint32_t take_slot(uint64_t owner)
{
    uint32_t index = 0;
    for (uint64_t none = 0; index < ZONE_MAX_THREADS; index++, none = 0) {
        uint64_t *field = &zone_header->slots[index].owner;
        if (!__atomic_load_n(field, __ATOMIC_RELAXED) &&
            __atomic_compare_exchange_n(field, &none, owner, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            break;
    }
    if (index < ZONE_MAX_THREADS)
        runtime_note_used(&zone_header->used_slots, index);
    return index;
}

/* 0 if the recorder would not know it by its ids. */
static uint64_t identify_thread(void)
{
    uint32_t known = __atomic_load_n(&known_pid, __ATOMIC_RELAXED), pid = (uint32_t)CALL(CALL_GET_PID, 0);
    if (known && known != pid) {
        known = identity_is_inherited(known, &zone_header->common) ? pid : 0;
        __atomic_store_n(&known_pid, known, __ATOMIC_RELAXED);
    }
    return known ? runtime_thread(pid, (uint32_t)CALL(CALL_GET_TID, 0)) : 0;
}

/* A child that is made behind libc's back goes on with its parent's ring. */
static void take_ring(size_t size)
{
    uint64_t owner = identify_thread();
    uint32_t index = owner ? take_slot(owner) : ZONE_MAX_THREADS;
    if (index == ZONE_MAX_THREADS)
        return;
    stream.ring = shared_file_map(&file, zone_ring_offset(index), size);
    stream.mapped_size = size;
    stream.slot_index = index;
    if (stream.ring)
        pthread_setspecific(end_key, &end_key);
    else
        __atomic_store_n(&zone_header->slots[index].is_done, 1, __ATOMIC_RELEASE);
}

/* The first thread gets all of its ring now, and so makes no system call once the program may have sandboxed itself. */
bool stream_set_up(void)
{
    if (shared_file_find(&file, ZONES_VARIABLE, zone_ring_offset(ZONE_MAX_THREADS)))
        zone_header = shared_file_map_header(&file, sizeof *zone_header, ZONE_VERSION);
    struct zone_globals *shared =
        zone_header ? shared_file_map(&file, zone_ring_offset(ZONE_GLOBALS_SLOT), sizeof *shared) : NULL;
    if (!shared || pthread_key_create(&end_key, close_stream) != 0)
        return false;
    globals = shared;
    counts_cycles = globals->counts_cycles;
    __atomic_store_n(&globals->is_linked, 1, __ATOMIC_RELAXED);
    pthread_atfork(NULL, NULL, in_forked_child);
    known_pid = shared_file_shares_pids(&zone_header->common) ? (uint32_t)CALL(CALL_GET_PID, 0) : 0;
    take_ring(zone_ring_reach(ZONE_BLOCK_COUNT));
    return true;
}

/* A plug-in that holds this code may be unloaded before its threads end. */
__attribute__((destructor)) static void tear_down(void)
{
    if (globals)
        pthread_key_delete(end_key);
}

static void open_stream(void)
{
    if (!stream.ring)
        take_ring(zone_ring_reach(0));
    if (!stream.ring) {
        __atomic_fetch_add(&zone_header->threads_left_out, 1, __ATOMIC_RELAXED);
        stream.is_left_out = true;
        return;
    }
    stream.last_zone = (uint64_t)__atomic_add_fetch(&globals->streams, 1, __ATOMIC_RELAXED) << ZONE_SERIAL_BITS;
    stream.ring->stream = stream.last_zone >> ZONE_SERIAL_BITS;
    stream.ring->start_ns = (int64_t)zone_read_ticks(false);
    stream.slot = &zone_header->slots[stream.slot_index];
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_fetch_add(&stream.slot->dropped, stream.early_drops, __ATOMIC_RELAXED);
}

/* A signal handler may count a lost end meanwhile, so the ring must not move from under it. */
static bool reach_block(uint8_t place)
{
    size_t size = zone_ring_reach(place);
    if (size <= stream.mapped_size)
        return true;
    struct zone_ring *earlier = stream.ring, *ring = shared_file_map(&file, zone_ring_offset(stream.slot_index), size);
    if (!ring)
        return false;
    stream.ring = ring;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    CALL(CALL_UNMAP, (long)earlier, (long)stream.mapped_size);
    stream.mapped_size = size;
    return true;
}

static uint8_t lowest_free_place(uint64_t oldest, uint64_t next)
{
    bool is_taken[UINT8_MAX + 1] = {0};
    for (uint64_t block = oldest; block < next; block++)
        is_taken[stream.ring->places[block % ZONE_BLOCK_COUNT]] = true;
    uint8_t place = 0;
    while (is_taken[place])
        place++;
    return place;
}

/* In the blocks that are kept for ends the limit stays at what is written, so that every event comes here. */
static bool make_room(size_t count, bool ends_zone)
{
    uint64_t used = stream.written % ZONE_BLOCK_WORDS, left = used ? ZONE_BLOCK_WORDS - used : 0;
    uint64_t block = (stream.written + count - 1) / ZONE_BLOCK_WORDS;
    uint64_t oldest = __atomic_load_n(&stream.slot->consumed, __ATOMIC_ACQUIRE) / ZONE_BLOCK_WORDS;
    bool is_scarce = block - oldest >= ZONE_BLOCK_COUNT - BLOCKS_KEPT_FOR_ENDS;
    if (block - oldest >= ZONE_BLOCK_COUNT || (is_scarce && !ends_zone))
        return false;
    if (count > left) {
        if (left)
            stream.words[used] = zone_event(0, (left - 1) * 8 << ZONE_LONG_TYPE_BITS, ZONE_EVENT_LONG);
        uint8_t place = lowest_free_place(oldest, block);
        if (!reach_block(place))
            return false;
        stream.written += left;
        stream.ring->places[block % ZONE_BLOCK_COUNT] = place;
        stream.words = stream.ring->blocks[place];
    }
    stream.limit = is_scarce ? stream.written : (block + 1) * ZONE_BLOCK_WORDS;
    return true;
}

bool stream_find_room(size_t count, bool ends_zone)
{
    if (!stream.is_writing && !stream.is_left_out) {
        stream.is_writing = true;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (!stream.slot)
            open_stream();
        if (stream.slot && make_room(count, ends_zone))
            return true;
        stream.is_writing = false;
    }
    if (stream.slot)
        __atomic_fetch_add(ends_zone ? &stream.ring->lost_ends : &stream.slot->dropped, 1, __ATOMIC_RELAXED);
    else
        stream.early_drops++;
    return false;
}
