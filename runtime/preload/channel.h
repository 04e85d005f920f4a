/* Writes one record to a pool: see runtime/preload/layout.h. Async-signal-safe, and it never waits.
 *
 *     struct channel_writer writer;
 *     if (channel_open(&writer, ...)) {
 *         channel_add(&writer, word);
 *         is_written = channel_close(&writer);
 *     } */
#pragma once

#include <stddef.h>

#include "runtime/preload/layout.h"

/* A pool, as far as this process has mapped it. */
struct pool_view {
    struct pool *pool; /* NULL where no recorder is watching */
    uint32_t cell_count;
};

struct channel_writer {
    struct pool *pool;
    struct pool_channel *channel;
    uint64_t position, end; /* `end` is that of the cell in hand */
    uint32_t cell, cell_limit;
    bool has_failed;
    uint64_t spare; /* what is written once it has */
};

/* Takes any channel, and returns it; or POOL_CHANNELS. */
uint32_t channel_seek(const struct pool_view *view, uint64_t thread);

/* False, and the record has failed, if there is none to be had. */
bool channel_take_cell(struct channel_writer *writer);

static inline bool channel_try(const struct pool_view *view, uint32_t index, uint64_t thread)
{
    struct pool_channel *channel = &view->pool->channels[index];
    uint64_t none = 0;
    if (!__atomic_compare_exchange_n(&channel->holder, &none, thread, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    if (__builtin_expect(pool_committed_cell(channel->committed) < view->cell_count, 1))
        return true;
    __atomic_store_n(&channel->holder, 0, __ATOMIC_RELEASE);
    return false;
}

/* `*preferred` is the thread's own, and starts at 0. False if every channel is in use. */
static inline bool channel_open(struct channel_writer *writer, const struct pool_view *view, uint64_t thread,
                                uint32_t *preferred)
{
    uint32_t index = *preferred;
    if (__builtin_expect(!channel_try(view, index, thread), 0) && (index = channel_seek(view, thread)) == POOL_CHANNELS)
        return false;
    *preferred = index;
    struct pool_channel *channel = &view->pool->channels[index];
    uint64_t committed = __atomic_load_n(&channel->committed, __ATOMIC_RELAXED);
    uint64_t position = (committed >> POOL_CELL_BITS) / sizeof position * sizeof position;
    uint64_t end = (position + POOL_CELL_SIZE - 1) / POOL_CELL_SIZE * POOL_CELL_SIZE;
    *writer =
        (struct channel_writer){view->pool, channel, position, end, pool_committed_cell(committed), view->cell_count};
    return true;
}

static inline void *channel_place(const struct channel_writer *writer)
{
    return pool_cell(writer->pool, writer->cell) + writer->position % POOL_CELL_SIZE;
}

/* The position must be a multiple of 8. Returns where the word lies, so that it can be changed until the close. */
static inline uint64_t *channel_add(struct channel_writer *writer, uint64_t word)
{
    if (__builtin_expect(writer->position == writer->end, 0) && !channel_take_cell(writer))
        return &writer->spare;
    uint64_t *place = channel_place(writer);
    *place = word;
    writer->position += sizeof word;
    return place;
}

/* Fills `to` with up to `size` bytes that start at `offset` of its source, and returns how many they are. */
typedef size_t channel_source(void *to, uint64_t source, size_t offset, size_t size);

/* Adds bytes until the source gives none or there are `size` of them, and pads them. Returns their number. */
size_t channel_add_from(struct channel_writer *writer, channel_source *read, uint64_t source, size_t size);

/* A source that is an address. */
channel_source channel_copy;

/* Commits the record, unless it has failed. */
static inline bool channel_close(struct channel_writer *writer)
{
    if (__builtin_expect(writer->has_failed, 0)) {
        pool_abandon_channel(writer->pool, writer->channel);
        return false;
    }
    __atomic_store_n(&writer->channel->committed, writer->position << POOL_CELL_BITS | writer->cell, __ATOMIC_RELEASE);
    __atomic_store_n(&writer->channel->holder, 0, __ATOMIC_RELEASE);
    return true;
}
