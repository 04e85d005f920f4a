#include "linux/bpf/stack_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/hash.h"
#include "linux/procfs/procfs.h"

enum {
    MIN_SLOTS = 4096, /* room for the largest stack, and then some */
    MIN_SLOTS_FOR_SMALL_STACKS = 1024,
    MAX_SLOTS = 65536,
    SLOTS_PER_CPU = 256,
    COPIED_BYTES_PER_SECOND = 256 << 20, /* for a thread; past that its samples are thinned out */
    MIN_BYTES_PER_SAMPLE = 128 << 10,
};

/* A delivery reads stacks where they lie, which saves a copy, but holds their slots until it has got through them. That
 * is done only while the rest of the ring would outlast a stall of this length. */
#define LONGEST_STALL_NS (150 * NS_PER_MS)

/* In the collector's queue. The segments' bytes follow, unless they are read in place. */
struct queued_sample {
    struct ring_sample origin;
    bool is_in_place;
    size_t segment_count;
    struct stack_segment segments[];
};

static int ignore_record(UNUSED void *context, UNUSED void *data, UNUSED size_t size)
{
    return 0;
}

static void *map_array(struct bpf_object *object, const char *name, size_t size, int protection)
{
    void *memory = mmap(NULL, size, protection, MAP_SHARED, bpf_object__find_map_fd_by_name(object, name), 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct error *stack_ring_load(struct stack_ring *ring, struct bpf_object *object, size_t cpu_count, int64_t rate_hz)
{
    TRY(procfs_own_pid_namespace(&ring->pid_namespace_inode));
    ring->slot_count = ring->has_small_stacks ? MIN_SLOTS_FOR_SMALL_STACKS : MIN_SLOTS;
    while (ring->slot_count < MIN(cpu_count * SLOTS_PER_CPU, MAX_SLOTS))
        ring->slot_count *= 2;
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "ring_slots"), ring->slot_count);
    TRY(embedded_bpf_load(object));

    ring->control = map_array(object, "ring_control", RING_SLOT_SIZE, PROT_READ | PROT_WRITE);
    ring->slots = map_array(object, "ring_slots", (size_t)ring->slot_count * RING_SLOT_SIZE, PROT_READ);
    ring->doorbell =
        ring_buffer__new(bpf_object__find_map_fd_by_name(object, "ring_doorbell"), ignore_record, NULL, NULL);
    if (!ring->control || !ring->slots || !ring->doorbell)
        return error_from_system(errno, "cannot map the BPF program's ring");
    if (getrandom(&ring->control->salt, sizeof ring->control->salt, GRND_NONBLOCK) < 0)
        ring->control->salt = hash_u64((uint64_t)clock_now_ns());
    ring->control->slot_count = ring->slot_count;
    ring->control->pid_namespace_inode = ring->pid_namespace_inode;
    ring->control->bytes_per_sample = (uint64_t)MAX(COPIED_BYTES_PER_SECOND / rate_hz, MIN_BYTES_PER_SAMPLE);
    return NULL;
}

void stack_ring_deinit(struct stack_ring *ring)
{
    ring_buffer__free(ring->doorbell);
    if (ring->slots)
        munmap((void *)ring->slots, (size_t)ring->slot_count * RING_SLOT_SIZE);
    if (ring->control)
        munmap(ring->control, RING_SLOT_SIZE);
    vector_deinit(&ring->segments);
}

static const void *slot_at(const struct stack_ring *ring, uint64_t position)
{
    return ring->slots + (position & (ring->slot_count - 1)) * RING_SLOT_SIZE;
}

/* Joins resident pages that are neighbours both in the target and in the ring. Returns their size. */
static size_t find_segments(struct stack_ring *ring, const struct ring_header *header, uint64_t position)
{
    size_t size = 0;
    ring->segments.count = 0;
    uint32_t page = 0, page_count = MIN(header->page_count, RING_MAX_PAGES);
    for (const struct stack_range *range = header->ranges; range < header->ranges + RING_MAX_RANGES; range++) {
        for (uint32_t index = 0; index < stack_range_pages(*range) && page < page_count; index++, page++) {
            if (!header->is_resident[page])
                continue;
            struct stack_range part = stack_range_page(*range, index);
            const char *bytes = (const char *)slot_at(ring, position + 1 + page) + part.start % RING_SLOT_SIZE;
            struct stack_segment *last = ring->segments.count ? vector_last(&ring->segments) : NULL;
            if (last && last->address + last->size == part.start && (const char *)last->data + last->size == bytes)
                last->size += part.end - part.start;
            else
                vector_push(&ring->segments, {part.start, bytes, part.end - part.start});
            size += part.end - part.start;
        }
    }
    return size;
}

/* Also joins the two parts of a stack that ran past the ring's end. */
static void copy_segments(struct queued_sample *queued)
{
    const struct stack_segment *end = queued->segments + queued->segment_count;
    char *out = (char *)end;
    queued->segment_count = 0;
    for (const struct stack_segment *from = queued->segments; from < end; from++) {
        struct stack_segment copy = {from->address, memcpy(out, from->data, from->size), from->size};
        struct stack_segment *last = queued->segment_count ? &queued->segments[queued->segment_count - 1] : NULL;
        if (last && last->address + last->size == copy.address)
            last->size += copy.size;
        else
            queued->segments[queued->segment_count++] = copy;
        out += copy.size;
    }
}

static void queue_sample(struct stack_ring *ring, struct collector *collector, uint64_t position,
                         int64_t in_place_until_ns)
{
    const struct ring_header *header = slot_at(ring, position);
    int64_t time_ns = (int64_t)header->sample.time_ns;
    bool is_in_place =
        time_ns <= in_place_until_ns && position % ring->slot_count + header->page_count < ring->slot_count;
    size_t stack_size = find_segments(ring, header, position);
    size_t list_size = ring->segments.count * sizeof *ring->segments.items;
    struct queued_sample *queued =
        collector_reserve(collector, &ring->feed, time_ns, sizeof *queued + list_size + (is_in_place ? 0 : stack_size));
    if (!queued) {
        __atomic_fetch_add(&ring->control->lost, 1, __ATOMIC_RELAXED);
        return;
    }
    size_t frame_count = MIN(header->sample.kernel_frame_count, RING_MAX_KERNEL_FRAMES);
    memcpy(&queued->origin, &header->sample, offsetof(struct ring_sample, kernel_frames) + frame_count * sizeof(__u64));
    queued->is_in_place = is_in_place;
    queued->segment_count = ring->segments.count;
    if (list_size)
        memcpy(queued->segments, ring->segments.items, list_size);
    if (is_in_place) {
        ring->in_place_end = position + 1 + header->page_count;
        __atomic_fetch_add(&ring->in_place_count, 1, __ATOMIC_RELAXED);
    } else {
        copy_segments(queued);
    }
}

/* `consumed` has one writer at a time. While samples wait to be read in place, that is the recording thread, and the
 * drains on the other thread leave it alone. The release and acquire on `in_place_count` hand it back. */
static void free_queued_slots(struct stack_ring *ring)
{
    if (!__atomic_load_n(&ring->in_place_count, __ATOMIC_ACQUIRE))
        __atomic_store_n(&ring->control->consumed, ring->queued, __ATOMIC_RELEASE);
}

static void drain(void *context, struct collector *collector)
{
    struct stack_ring *ring = context;
    ring_buffer__consume(ring->doorbell);
    free_queued_slots(ring);
    uint64_t end = __atomic_load_n(&ring->control->reserved, __ATOMIC_RELAXED);
    int64_t now_ns = clock_now_ns(), used = (int64_t)(end - ring->queued);
    bool has_room =
        (ring->slot_count - used) * MIN(now_ns - ring->drained_ns, NS_PER_SECOND) >= used * LONGEST_STALL_NS;
    int64_t in_place_until_ns = has_room ? collector_horizon(collector) : INT64_MIN;
    ring->drained_ns = now_ns;
    while (ring->queued < end) {
        const struct ring_header *header = slot_at(ring, ring->queued);
        if (__atomic_load_n(&header->seal, __ATOMIC_ACQUIRE) != (ring->queued ^ ring->control->salt))
            break;
        queue_sample(ring, collector, ring->queued, in_place_until_ns);
        ring->queued += 1 + header->page_count;
        free_queued_slots(ring);
    }
}

static void release_in_place(struct stack_ring *ring)
{
    if (__atomic_load_n(&ring->in_place_count, __ATOMIC_RELAXED) == 1)
        __atomic_store_n(&ring->control->consumed, ring->in_place_end, __ATOMIC_RELEASE);
    __atomic_fetch_sub(&ring->in_place_count, 1, __ATOMIC_RELEASE);
}

static const uint8_t register_places[REGISTERS_MAX] = {PT_REGISTERS};

static void handle(void *context, struct slice bytes, UNUSED int64_t time_ns)
{
    struct stack_ring *ring = context;
    const struct queued_sample *queued = (const void *)bytes.data;
    const struct ring_sample *origin = &queued->origin;
    struct sample sample = {
        .kernel_chain = {origin->kernel_frames, MIN(origin->kernel_frame_count, RING_MAX_KERNEL_FRAMES)},
        .segments = queued->segments,
        .segment_count = queued->segment_count,
        .user_state_missing = !pt_is_64_bit_user(origin->registers),
    };
    for (unsigned number = 0; number < NATIVE_CPU->register_count && !sample.user_state_missing; number++)
        registers_set(&sample.registers, number, origin->registers[register_places[number]]);
    ring->take(ring->context, origin, &sample);
    if (queued->is_in_place)
        release_in_place(ring);
}

void stack_ring_start(struct stack_ring *ring, struct collector *collector)
{
    ring->feed = (struct feed){.drain = drain, .handle = handle, .context = ring};
    collector_add_feed(collector, &ring->feed);
    collector_watch(collector, ring_buffer__epoll_fd(ring->doorbell));
}

uint64_t stack_ring_take_lost(struct stack_ring *ring)
{
    return __atomic_exchange_n(&ring->control->lost, 0, __ATOMIC_RELAXED);
}
