#include "linux/perf_event/collector.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "process/time_queue.h"

enum {
    BLOCK_SIZE = 512 << 10,
    SPARE_BLOCK_LIMIT = 16,
    QUEUE_LIMIT = 64 << 20,
    ESSENTIAL_QUEUE_LIMIT = 80 << 20,
    URGENT_SIZE = 2 << 20, /* enough to be worth a delivery before the next tick */
};

/* Events lie end to end in blocks, and are handled where they lie. */
struct queue_block {
    struct queue_block *next;
    size_t size, capacity;
    size_t unhandled;
    _Alignas(8) char bytes[];
};

struct queue_entry {
    const struct feed *feed;
    struct queue_block *block;
    int64_t time_ns;
    size_t size;
    _Alignas(8) char bytes[];
};

struct collector {
    VECTOR(const struct feed *) feeds;
    VECTOR(int) watched_fds;
    int epoll_fd, stop_fd, ready_fd;
    pthread_t thread;
    bool is_running;

    /* The lock covers draining, and these. */
    pthread_mutex_t lock;
    struct queue_block *first, *last; /* filled since the last delivery */
    struct queue_block *spare;
    size_t spare_count;
    size_t held_size;  /* of all blocks but the spare ones */
    size_t fresh_size; /* of the events since the last delivery */
    bool has_fresh_essentials;
    int64_t horizon_ns;

    struct time_queue order; /* the recording thread's */
};

struct collector *collector_create(void)
{
    struct collector *collector = memory_new(struct collector);
    collector->epoll_fd = collector->stop_fd = collector->ready_fd = -1;
    pthread_mutex_init(&collector->lock, NULL);
    return collector;
}

static void release_block(struct collector *collector, struct queue_block *block)
{
    pthread_mutex_lock(&collector->lock);
    collector->held_size -= block->capacity;
    if (block->capacity == BLOCK_SIZE && collector->spare_count < SPARE_BLOCK_LIMIT) {
        block->next = collector->spare;
        collector->spare = block;
        collector->spare_count++;
    } else {
        memory_free(block);
    }
    pthread_mutex_unlock(&collector->lock);
}

static void free_blocks(struct queue_block *block)
{
    for (struct queue_block *next; block; block = next) {
        next = block->next;
        memory_free(block);
    }
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    collector_stop(collector);
    for (struct queue_entry *entry; (entry = time_queue_pop(&collector->order, INT64_MAX));)
        if (--entry->block->unhandled == 0)
            memory_free(entry->block);
    time_queue_deinit(&collector->order);
    free_blocks(collector->first);
    free_blocks(collector->spare);
    vector_deinit(&collector->feeds);
    vector_deinit(&collector->watched_fds);
    fd_close(&collector->epoll_fd);
    fd_close(&collector->stop_fd);
    fd_close(&collector->ready_fd);
    pthread_mutex_destroy(&collector->lock);
    memory_free(collector);
}

void collector_add_feed(struct collector *collector, const struct feed *feed)
{
    vector_push(&collector->feeds, feed);
}

void collector_watch(struct collector *collector, int fd)
{
    vector_push(&collector->watched_fds, fd);
}

static size_t entry_room(size_t size)
{
    return sizeof(struct queue_entry) + (size + 7) / 8 * 8;
}

static void append_block(struct collector *collector, size_t capacity)
{
    struct queue_block *block = collector->spare;
    if (block && capacity == BLOCK_SIZE) {
        collector->spare = block->next;
        collector->spare_count--;
    } else {
        block = memory_alloc(sizeof *block + capacity);
    }
    *block = (struct queue_block){.capacity = capacity};
    *(collector->last ? &collector->last->next : &collector->first) = block;
    collector->last = block;
    collector->held_size += capacity;
}

void *collector_reserve(struct collector *collector, const struct feed *feed, int64_t time_ns, size_t size)
{
    size_t room = entry_room(size);
    if (!collector->last || room > collector->last->capacity - collector->last->size) {
        size_t capacity = MAX(room, (size_t)BLOCK_SIZE);
        if (collector->held_size + capacity > (feed->essential ? ESSENTIAL_QUEUE_LIMIT : QUEUE_LIMIT))
            return NULL;
        append_block(collector, capacity);
    }
    struct queue_block *block = collector->last;
    struct queue_entry *entry = (struct queue_entry *)(block->bytes + block->size);
    *entry = (struct queue_entry){feed, block, time_ns, size};
    block->size += room;
    block->unhandled++;
    collector->fresh_size += room;
    collector->has_fresh_essentials |= feed->essential;
    return entry->bytes;
}

void collector_hurry(struct collector *collector)
{
    collector->fresh_size += URGENT_SIZE;
}

int64_t collector_horizon(const struct collector *collector)
{
    return collector->horizon_ns;
}

static void drain_feeds(struct collector *collector, int64_t horizon_ns)
{
    collector->horizon_ns = horizon_ns;
    vector_for_each (feed, &collector->feeds)
        (*feed)->drain((*feed)->context, collector);
}

static void *drain_until_stopped(void *argument)
{
    struct collector *collector = argument;
    thread_ask_for_short_slices(); /* a small ring fills in 8 ms */
    for (;;) {
        struct epoll_event events[16];
        int count = epoll_wait(collector->epoll_fd, events, ARRAY_COUNT(events), -1);
        for (int i = 0; i < count; i++)
            if (events[i].data.fd == collector->stop_fd)
                return NULL;

        pthread_mutex_lock(&collector->lock);
        drain_feeds(collector, INT64_MIN);
        /* A mapped file must be opened before it is deleted. */
        bool has_essentials = collector->has_fresh_essentials, is_large = collector->fresh_size >= URGENT_SIZE;
        pthread_mutex_unlock(&collector->lock);
        if (has_essentials || is_large)
            eventfd_write(collector->ready_fd, 1);

        /* A target that starts threads by the thousand would wake us for each. */
        if (has_essentials && !is_large)
            nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    }
}

struct error *collector_start(struct collector *collector)
{
    collector->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    collector->stop_fd = eventfd(0, EFD_CLOEXEC);
    collector->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (collector->epoll_fd < 0 || collector->stop_fd < 0 || collector->ready_fd < 0)
        return error_from_system(errno, "cannot watch the rings");
    collector_watch(collector, collector->stop_fd);
    vector_for_each (fd, &collector->watched_fds) {
        struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = *fd};
        if (epoll_ctl(collector->epoll_fd, EPOLL_CTL_ADD, *fd, &event) != 0)
            return error_from_system(errno, "cannot watch the rings");
    }

    int failure = thread_start(&collector->thread, "sear-drain", drain_until_stopped, collector);
    if (failure)
        return error_from_system(failure, "cannot start the thread that drains the rings");
    collector->is_running = true;
    return NULL;
}

void collector_stop(struct collector *collector)
{
    if (!collector->is_running)
        return;
    eventfd_write(collector->stop_fd, 1);
    pthread_join(collector->thread, NULL);
    collector->is_running = false;
}

int collector_ready_fd(const struct collector *collector)
{
    return collector->ready_fd;
}

static struct queue_block *take_blocks(struct collector *collector, int64_t horizon_ns)
{
    eventfd_t wakeups;
    eventfd_read(collector->ready_fd, &wakeups);
    pthread_mutex_lock(&collector->lock);
    drain_feeds(collector, horizon_ns);
    struct queue_block *blocks = collector->first;
    collector->first = collector->last = NULL;
    collector->fresh_size = 0;
    collector->has_fresh_essentials = false;
    pthread_mutex_unlock(&collector->lock);
    return blocks;
}

static void catch_up(const struct collector *collector, int64_t time_ns)
{
    vector_for_each (feed, &collector->feeds)
        if ((*feed)->catch_up)
            (*feed)->catch_up((*feed)->context, time_ns);
}

int64_t collector_deliver(struct collector *collector)
{
    /* The clock is read before any ring is. */
    int64_t horizon_ns = clock_now_ns();
    struct queue_block *blocks = take_blocks(collector, horizon_ns);

    /* A time in the future, from another clock or a damaged ring, must not hold its block for good. */
    int64_t latest_ns = clock_now_ns();
    for (struct queue_block *block = blocks; block; block = block->next) {
        for (size_t at = 0; at < block->size;) {
            struct queue_entry *entry = (struct queue_entry *)(block->bytes + at);
            time_queue_push(&collector->order, MIN(entry->time_ns, latest_ns), entry);
            at += entry_room(entry->size);
        }
    }

    for (struct queue_entry *entry; (entry = time_queue_pop(&collector->order, horizon_ns));) {
        if (entry->feed->essential)
            catch_up(collector, MIN(entry->time_ns, horizon_ns));
        entry->feed->handle(entry->feed->context, (struct slice){entry->bytes, entry->size}, entry->time_ns);
        if (--entry->block->unhandled == 0)
            release_block(collector, entry->block);
    }
    catch_up(collector, horizon_ns);
    return horizon_ns;
}
