#include "linux/perf_event/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "linux/perf_event/events.h"

const struct cpu any_cpu = {-1};

struct perf_event_attr perf_idle_attributes(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static int open_ring(struct perf_rings *rings, pid_t tid, struct cpu cpu)
{
    struct perf_event_attr attributes = perf_idle_attributes();
    attributes.disabled = 1;
    attributes.watermark = 1;
    attributes.wakeup_watermark = (uint32_t)rings->wakeup_size;
    int fd = event_open(&attributes, tid, cpu.number, -1, 0);
    if (fd < 0)
        return errno;
    void *memory = mmap(NULL, (size_t)getpagesize() + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int failure = errno == EPERM ? ENOMEM : errno;
        close(fd);
        return failure;
    }
    vector_push(&rings->each, (struct perf_ring){cpu, fd, memory});
    return 0;
}

static void close_rings_from(struct perf_rings *rings, size_t first)
{
    while (rings->each.count > first) {
        struct perf_ring ring = vector_pop(&rings->each);
        munmap(ring.control, (size_t)getpagesize() + rings->size);
        close(ring.fd);
    }
}

void perf_rings_close(struct perf_rings *rings)
{
    close_rings_from(rings, 0);
    vector_deinit(&rings->each);
    *rings = (struct perf_rings){0};
}

int perf_rings_add_shard(struct perf_rings *rings, pid_t tid)
{
    size_t first = rings->each.count;
    int failure = 0;
    for (const struct cpu *cpu = rings->cpus; !failure && cpu < rings->cpus + rings->rings_per_shard; cpu++)
        failure = open_ring(rings, cpu == &any_cpu ? tid : 0, *cpu);
    if (failure)
        close_rings_from(rings, first);
    return failure;
}

int perf_rings_open(struct perf_rings *rings, const struct cpu *cpus, size_t count, size_t size, size_t wakeup_size)
{
    *rings = (struct perf_rings){.cpus = cpus, .size = size, .wakeup_size = wakeup_size, .rings_per_shard = count};
    int failure = perf_rings_add_shard(rings, 0);
    if (failure)
        perf_rings_close(rings);
    return failure;
}

bool perf_rings_can_follow_children(void)
{
    CLEANUP(perf_rings_close) struct perf_rings rings;
    if (perf_rings_open(&rings, &any_cpu, 1, (size_t)getpagesize(), 0) || !rings.each.items)
        return false;
    struct perf_event_attr attributes = perf_idle_attributes();
    attributes.inherit = 1;
    CLEANUP(fd_close) int fd = event_open(&attributes, 0, any_cpu.number, -1, 0);
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings.each.items[0].fd) == 0;
}

uint64_t ring_record_word(const struct ring_record *record, size_t offset)
{
    uint64_t word = 0;
    if (offset < record->header.size)
        memcpy(&word, record->data + ((record->start + offset) & (record->ring_size - 1)), sizeof word);
    return word;
}

struct task_moment ring_record_subject(const struct ring_record *record, int64_t time_ns)
{
    size_t peer_size = record->header.type == PERF_RECORD_SWITCH_CPU_WIDE ? sizeof(uint64_t) : 0;
    uint64_t first = ring_record_word(record, sizeof record->header + peer_size);
    bool has_parent = record->header.type == PERF_RECORD_FORK || record->header.type == PERF_RECORD_EXIT;
    uint64_t tid = has_parent ? ring_record_word(record, sizeof record->header + sizeof first) : first >> 32;
    return (struct task_moment){(uint32_t)first, (uint32_t)tid, time_ns};
}

void ring_record_copy(const struct ring_record *record, void *to, size_t size)
{
    size = MIN(size, record->header.size);
    size_t before_end = MIN(size, record->ring_size - record->start);
    memcpy(to, record->data + record->start, before_end);
    memcpy((char *)to + before_end, record->data, size - before_end);
}

/* The kernel writes a record and then moves `data_head`, with a barrier between. Loading the head with acquire order
 * pairs with that, so all before it is whole. In turn the kernel loads `data_tail` before it overwrites anything, and
 * storing the tail with release order keeps our reads of a record ahead of that. Both count bytes and never wrap. Only
 * we write the tail, under the collector's lock, so a plain load of it will do. It moves after each record, since a
 * sample may take a quarter of the ring. A record's size is a multiple of 8, so no header or word is split by the end.
 */
void perf_rings_drain(const struct perf_rings *rings, struct collector *collector,
                      void (*take)(void *context, struct collector *collector, const struct ring_record *record),
                      void *context)
{
    vector_for_each (ring, &rings->each) {
        uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        uint64_t tail = ring->control->data_tail;
        struct ring_record record = {.data = (const char *)ring->control + getpagesize(), .ring_size = rings->size};
        size_t room = rings->size - MIN(head - tail, rings->size);
        while (tail != head) {
            record.start = tail & (rings->size - 1);
            memcpy(&record.header, record.data + record.start, sizeof record.header);
            size_t size = record.header.size;
            if (size && size % 8 == 0 && size <= MIN(head - tail, rings->size)) {
                record.room_after = tail + size == head ? room : rings->size;
                take(context, collector, &record);
                tail += size;
            } else {
                tail = head;
            }
            __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
        }
    }
}

void perf_rings_watch(const struct perf_rings *rings, struct collector *collector)
{
    vector_for_each (ring, &rings->each)
        collector_watch(collector, ring->fd);
}
